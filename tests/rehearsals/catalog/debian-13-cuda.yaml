# For Debian's CUDA torch as a --torch-wheel, whose libraries come from apt.
system:
  libraries: [libtorch.so.2.6, libtorch_cpu.so.2.6, libtorch_cuda.so.2.6, libtorch_python.so.2.6,
              libc10.so.2.6, libc10_cuda.so.2.6, libshm.so.2.6, libcudnn.so.9]
image:
  stock_packages: [nvidia-cudnn, libtorch-cuda-2.6]
  build_packages: [libtorch-cuda-dev]
needs: {disk: 12}
