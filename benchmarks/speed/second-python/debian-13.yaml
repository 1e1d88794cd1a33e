pythons: {standalone: ">=3.9"}
rules:
  - when: {standalone_python: true}
    image:
      pip_packages: [numpy, pyyaml, typing-extensions]
