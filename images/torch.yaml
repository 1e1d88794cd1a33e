# PyTorch's releases: the Pythons of each, the oldest CUDA and gcc that it accepts, and the
# companions that go with it. How they are built is in common/.

1.7:
  pythons: [3.6, 3.7, 3.8, 3.9]
  cuda: 9.0
  gcc: 5
  versions:
    1.7.0: {torchvision: 0.8.1, torchaudio: 0.7.0}
    1.7.1: {torchvision: 0.8.2, torchaudio: 0.7.2}

1.8:
  pythons: [3.6, 3.7, 3.8, 3.9]
  cuda: 9.0
  gcc: 5
  versions:
    1.8.0: {torchvision: 0.9.0, torchaudio: 0.8.0}
    1.8.1: {torchvision: 0.9.1, torchaudio: 0.8.1}

1.9:
  pythons: [3.6, 3.7, 3.8, 3.9]
  cuda: 9.0
  gcc: 5
  versions:
    1.9.0: {torchvision: 0.10.0, torchaudio: 0.9.0}
    1.9.1: {torchvision: 0.10.1, torchaudio: 0.9.1}

1.10:
  pythons: [3.6, 3.7, 3.8, 3.9]
  cuda: 10.2
  gcc: 5
  versions:
    1.10.0: {torchvision: 0.11.1, torchaudio: 0.10.0}
    1.10.1: {torchvision: 0.11.2, torchaudio: 0.10.1}
    1.10.2: {torchvision: 0.11.3, torchaudio: 0.10.2}

1.11:
  pythons: [3.7, 3.8, 3.9, 3.10]
  cuda: 10.2
  gcc: 5
  versions:
    1.11.0: {torchvision: 0.12.0, torchaudio: 0.11.0}

1.12:
  pythons: [3.7, 3.8, 3.9, 3.10]
  cuda: 10.2
  gcc: 5
  versions:
    1.12.0: {torchvision: 0.13.0, torchaudio: 0.12.0}
    1.12.1: {torchvision: 0.13.1, torchaudio: 0.12.1}

1.13:
  pythons: [3.7, 3.8, 3.9, 3.10]
  cuda: 10.2
  gcc: 5
  versions:
    1.13.0: {torchvision: 0.14.0, torchaudio: 0.13.0}
    1.13.1: {torchvision: 0.14.1, torchaudio: 0.13.1}

2.0:
  pythons: [3.8, 3.9, 3.10, 3.11]
  cuda: 11.0
  gcc: 7
  versions:
    2.0.0: {torchvision: 0.15.1, torchaudio: 2.0.1}
    2.0.1: {torchvision: 0.15.2, torchaudio: 2.0.2}

2.1:
  pythons: [3.8, 3.9, 3.10, 3.11]
  cuda: 11.0
  gcc: 9.4
  versions:
    2.1.0: {torchvision: 0.16.0, torchaudio: 2.1.0}
    2.1.1: {torchvision: 0.16.1, torchaudio: 2.1.1}
    2.1.2: {torchvision: 0.16.2, torchaudio: 2.1.2}

2.2:
  pythons: [3.8, 3.9, 3.10, 3.11, 3.12]
  cuda: 11.0
  gcc: 9.4
  versions:
    2.2.0: {torchvision: 0.17.0, torchaudio: 2.2.0}
    2.2.1: {torchvision: 0.17.1, torchaudio: 2.2.1}
    2.2.2: {torchvision: 0.17.2, torchaudio: 2.2.2}

2.3:
  pythons: [3.8, 3.9, 3.10, 3.11, 3.12]
  cuda: 11.0
  gcc: 9.4
  versions:
    2.3.0: {torchvision: 0.18.0, torchaudio: 2.3.0}
    2.3.1: {torchvision: 0.18.1, torchaudio: 2.3.1}

2.4:
  pythons: [3.8, 3.9, 3.10, 3.11, 3.12]
  cuda: 11.0
  gcc: 9.4
  versions:
    2.4.0: {torchvision: 0.19.0, torchaudio: 2.4.0}
    2.4.1: {torchvision: 0.19.1, torchaudio: 2.4.1}

2.5:
  pythons: [3.9, 3.10, 3.11, 3.12]
  cuda: 11.0
  gcc: 9.4
  versions:
    2.5.0: {torchvision: 0.20.0, torchaudio: 2.5.0}
    2.5.1: {torchvision: 0.20.1, torchaudio: 2.5.1}

2.6:
  pythons: [3.9, 3.10, 3.11, 3.12, 3.13]
  cuda: 11.0
  gcc: 9.4
  versions:
    2.6.0: {torchvision: 0.21.0, torchaudio: 2.6.0}

2.7:
  pythons: [3.9, 3.10, 3.11, 3.12, 3.13]
  cuda: 11.0
  gcc: 9.4
  versions:
    2.7.0: {torchvision: 0.22.0, torchaudio: 2.7.0}
    2.7.1: {torchvision: 0.22.1, torchaudio: 2.7.1}

2.8:
  pythons: [3.9, 3.10, 3.11, 3.12, 3.13]
  cuda: 11.0
  gcc: 9.4
  versions:
    2.8.0: {torchvision: 0.23.0, torchaudio: 2.8.0}

2.9:
  pythons: [3.10, 3.11, 3.12, 3.13, 3.14]
  cuda: 12.0
  gcc: 9.4
  versions:
    2.9.0: {torchvision: 0.24.0, torchaudio: 2.9.0}
    2.9.1: {torchvision: 0.24.1, torchaudio: 2.9.1}

2.10:
  pythons: [3.10, 3.11, 3.12, 3.13, 3.14]
  cuda: 12.0
  gcc: 9.4
  versions:
    2.10.0: {torchvision: 0.25.0, torchaudio: 2.10.0}

2.11:
  pythons: [3.10, 3.11, 3.12, 3.13, 3.14]
  cuda: 12.0
  gcc: 9.4
  versions:
    2.11.0: {torchvision: 0.26.0, torchaudio: 2.11.0}

2.12:
  pythons: [3.10, 3.11, 3.12, 3.13, 3.14]
  cuda: 12.1
  gcc: 11.3
  versions:
    2.12.0: {torchvision: 0.27.0, torchaudio: 2.11.0}
    2.12.1: {torchvision: 0.27.1, torchaudio: 2.11.0}

2.13:
  pythons: [3.10, 3.11, 3.12, 3.13, 3.14]
  cuda: 12.1
  gcc: 11.3
  versions:
    2.13.0: {torchvision: 0.28.0, torchaudio: 2.11.0}

2.14:
  pythons: [3.10, 3.11, 3.12, 3.13, 3.14]
  cuda: 12.6
  gcc: 11.3
  versions:
    2.14.0: {torchvision: 0.29.0, torchaudio: 2.11.0}
    2.14.1: {torchvision: 0.29.1, torchaudio: 2.11.0}

2.15:
  pythons: [3.11, 3.12, 3.13, 3.14, 3.15]
  cuda: 12.6
  gcc: 11.3
  versions:
    2.15.0: {torchvision: 0.29.2, torchaudio: 2.11.0}

2.16:
  pythons: [3.11, 3.12, 3.13, 3.14, 3.15]
  cuda: 12.6
  gcc: 11.3
  versions:
    2.16.0: {torchvision: 0.29.2, torchaudio: 2.11.0}
