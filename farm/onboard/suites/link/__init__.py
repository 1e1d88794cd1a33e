"""A C++ program can be built against libtorch, and works."""
