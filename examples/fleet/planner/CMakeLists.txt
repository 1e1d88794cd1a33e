cmake_minimum_required(VERSION 3.16)  # JetPack 5's.
project(planner VERSION 1.0.0 LANGUAGES CXX)

# A libtorch with CUDA looks for nvcc, which JetPack leaves off the PATH.
if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX} AND EXISTS /usr/local/cuda/bin/nvcc)
  set(CMAKE_CUDA_COMPILER /usr/local/cuda/bin/nvcc)
endif()
find_package(Torch REQUIRED)

add_executable(planner main.cpp)
target_link_libraries(planner PRIVATE ${TORCH_LIBRARIES})

# The standard goes on the target, because CMake 3.16 knows nothing after C++14 for CUDA.
get_target_property(standard torch CXX_STANDARD)
if(standard)
  set_property(TARGET planner PROPERTY CXX_STANDARD ${standard})
endif()

# farm ships what is installed, and points it at the libtorch of its own release.
install(TARGETS planner DESTINATION bin)
