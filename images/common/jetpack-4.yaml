# Ubuntu 18.04 with CUDA 10.2, whose nvcc takes gcc up to 8. The board's libstdc++ is gcc 8's.
extends: common/jetson
boards: [nano, tx2, xavier]

variables: {openblas: libopenblas-base}

system:
  python: 3.6
  gcc: 8.4
  glibc: 2.27
  glibcxx: 3.4.25
  cxxabi: 1.3.11
  cuda: 10.2
  openblas: 0.2.20
  libraries: [libcudart.so.10.2, libcublas.so.10, libcublasLt.so.10, libcufft.so.10,
              libcusolver.so.10, libcusparse.so.10, libnvrtc.so.10.2, libnvToolsExt.so.1,
              libcupti.so.10.2, libcudnn.so.8, libgfortran.so.4]

torch: {default: 1.10.2}
pythons: {apt: [3.7, 3.8]}
needs: {disk: 20, memory: 4, memory_per_job: 2, memory_per_nvcc: 2}

image:
  # The parts of this toolkit changed names between releases; the whole did not.
  stock_packages: [cuda-toolkit-10-2, libcudnn8, libopenblas-base, libpng16-16]
  build_packages: [libcudnn8-dev]
  on_demand: {libgfortran.so.4: libgfortran4, libpng16.so.16: libpng16-16}
  mounted: [cuda-toolkit-10-2, libcudnn8]
  host_base: {reference: "ubuntu:18.04"}

packages:
  torch:
    env: {USE_BREAKPAD: 0, USE_FAKELOWP: 0, BUILD_CAFFE2_OPS: 0}
    features:
      USE_PYTORCH_QNNPACK: &needs_clang every published recipe for JetPack 4 leaves it out or uses clang
      USE_QNNPACK: *needs_clang
      USE_XNNPACK: *needs_clang
      USE_NNPACK: *needs_clang

rules:
  - when: {gpu: &few_registers [5.3, 6.2]}
    packages:
      torch:
        patches:
          - ../../docker/patches/threads-per-block.patch
          - ../../docker/patches/threads-aten.patch
  - when: {gpu: *few_registers, torch: <1.10}
    packages:
      torch: {patches: [../../docker/patches/threads-thcunn.patch]}
  - when: {torch: <1.10}
    packages:
      torch: {patches: [../../docker/patches/neon-off-for-old-gcc-1.7.patch]}
  - when: {torch: ">=1.10"}
    packages:
      torch: {patches: [../../docker/patches/neon-off-for-old-gcc-1.10.patch]}
  - when: {torch: ">=1.11"}
    packages:
      torch: {check: ['/native/cuda/CopysignKernel\.cu\.o$']}  # gcc 7 and 8 have crashed on it.
