# A change to the code of one file of libtorch_cpu, the largest library.
rules:
  - when: {compiles: torch}
    packages:
      torch:
        prepare:
          - echo 'int a_change() { return 1; }' >>aten/src/ATen/native/Fill.cpp
