#include <Python.h>

static PyModuleDef module = {PyModuleDef_HEAD_INIT, "torch._C"};

PyMODINIT_FUNC PyInit__C(void) { return PyModuleDef_Init(&module); }
