# Debian 11 has Ubuntu 20.04's glibc and gcc, and the next Python.
system: {python: 3.9, libraries: [libjpeg.so.62]}
image:
  base: &bullseye {reference: "debian:bullseye-slim", debian_suite: bullseye}
  host_base: *bullseye
packages:
  torch: {env: {LAPACK_LIBRARY: openblas}}
  torchvision:
    source:
      kind: archive
      files:
        - location: pool/main/p/pytorch-vision/pytorch-vision_0.14.1.orig.tar.gz
          sha256: ced67e1cf1f97e168cdf271851a4d0b6d382ab7936e7bcbb39aaa87239c324b6
needs: {disk: 5}
rules:
  - when: {torch_wheel: true}  # PyPI's arm64 torch of that time has no CUDA.
    packages:
      torchvision: {env: {FORCE_CUDA: 0}}
