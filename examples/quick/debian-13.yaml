# The quickest whole PyTorch, for trying the pipeline on a small machine:
#
#   farm build --target debian --catalog examples/quick
#
# It is not optimised, so it is slow to run. clang can instantiate templates once, in a
# precompiled header, where gcc does so again for every file.
rules:
  - when: {compiles: torch}
    image:
      cc: clang-19
      cxx: clang++-19
      build_packages: [clang-19]
      host_packages: [clang-19]
    packages:
      torch:
        prepare:
          - >-
            printf '#include <%s>\n' ATen/ATen.h ATen/TensorIterator.h torch/library.h
            torch/csrc/autograd/function.h torch/csrc/jit/api/module.h torch/csrc/jit/ir/ir.h
            >>aten/src/ATen/core/ATen_pch.h
          # These files do not compile with all of that in sight.
          - >-
            for file in src/aten/src/ATen/native/BlasKernel src/aten/src/ATen/native/PixelShuffle
            src/aten/src/ATen/native/TensorTransformations src/build/aten/src/ATen/UfuncCPU_add
            src/build/aten/src/ATen/core/TensorMethods;
            do sed -i "/so PCH is invalid/a /build/$file.cpp" caffe2/CMakeLists.txt; done
          - sed -i 's|:ATen/ATen.h>|:torch/csrc/jit/python/pybind_utils.h>|' torch/CMakeLists.txt
          - >-
            echo 'set_source_files_properties(csrc/utils/object_ptr.cpp
            PROPERTIES SKIP_PRECOMPILE_HEADERS ON)' >>torch/CMakeLists.txt
        env:
          OPT_LEVEL: 0
          USE_PRECOMPILED_HEADERS: 1
          USE_OPENMP: 0  # A stock board has gcc's OpenMP library, not clang's.
          # The ABI flag names templates as g++ does, so that its programs link.
          CXXFLAGS: -I/usr -w -fclang-abi-compat=17 -Xclang -fno-pch-timestamp
