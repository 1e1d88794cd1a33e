packages:
  torchvision:
    source:
      kind: archive
      files:
        - location: pool/main/p/pytorch-vision/pytorch-vision_0.14.1.orig.tar.gz
          sha256: ced67e1cf1f97e168cdf271851a4d0b6d382ab7936e7bcbb39aaa87239c324b6
rules:
  - when: {torch_wheel: true}  # PyPI's arm64 torch of that time has no CUDA.
    packages:
      torchvision: {env: {FORCE_CUDA: 0}}
