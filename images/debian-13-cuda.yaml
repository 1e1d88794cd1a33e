# Debian 13 with its CUDA 12.4, for Orin's GPU. It exercises nvcc with nothing but a Debian
# mirror. Debian has no cuDNN, and its nvcc takes gcc up to 13.
extends: debian-13
boards: !replace [debian-cuda]

system:
  gcc: 13.3
  cuda: 12.4
  libraries: [libcuda.so.1, libcudart.so.12, libcublas.so.12, libcublasLt.so.12, libcufft.so.11,
              libcurand.so.10, libcusolver.so.11, libcusparse.so.12, libnvrtc.so.12,
              libnvJitLink.so.12, libnvToolsExt.so.1]

needs: {disk: 25, memory: 6}
evidence: rehearsed

image:
  debian_components: [contrib, non-free]
  stock_packages: [libcudart12, libcublas12, libcufft11, libcurand10, libcusolver11, libcusparse12,
                   libnvrtc12, libnvjitlink12, libnvtoolsext1]
  build_packages: [g++-<gcc>, nvidia-cuda-toolkit]
  nvcc: /usr/bin/nvcc
  host_packages: [nvidia-cuda-toolkit]
  host_programs: [/usr/lib/nvidia-cuda-toolkit/bin/cicc, /usr/bin/cudafe++, /usr/bin/ptxas,
                  /usr/bin/fatbinary, /usr/bin/nvlink]

packages:
  torch:
    env: {USE_CUDA: 1, CUDA_HOME: /usr}
    check:
      - 'c10_cuda\.dir/.*\.cpp\.o$'
      - '/ATen/cuda/(Sleep|detail/IndexUtils)\.cu\.o$'
      - '/native/cuda/(RecordStream|SparseMM|(Fill|Renorm|Copysign|Complex|Step|Zeta)Kernel)\.cu\.o$'
      - '/native/cuda/(airy_ai|bessel_[jy][01]|chebyshev_polynomial_[tuvw]|hermite_polynomial_he?)\.cu\.o$'
      - '/native/cuda/Activation(Hardshrink|Hardtanh|Threshold)Kernel\.cu\.o$'

any_package:
  env: {CUDA_HOME: /usr}

rules:
  - when: {compiles: torch}
    image: {build_packages: [libcutlass-dev]}
  - when: {compiles: torch, package: false}
    evidence: checked
