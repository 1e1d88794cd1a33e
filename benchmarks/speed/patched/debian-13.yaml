# A change to the code of one file of libtorch_cpu, the largest library.
rules:
  - when: {compiles: torch}
    packages:
      torch:
        edits:
          a-change:
            file: aten/src/ATen/native/Fill.cpp
            sed: "$a int a_change() { return 1; }"
            needed: true
