// program kernels [LIBRARY...]        loads them, and prints the kernels of aten::empty_strided
// program throw                       has libtorch throw, and prints what was caught here
// program passes DEVICE PLAN STEM...  see run_passes in checks.cpp
#include <c10/util/Exception.h>
#include <dlfcn.h>

#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

std::string registered_kernels();
void multiply_mismatched_shapes();
void run_passes(const std::string& device, const std::string& plan, const std::string& stem);

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  try {
    if (words.at(0) == "kernels") {
      for (size_t index = 1; index < words.size(); ++index) {
        if (!dlopen(words[index].c_str(), RTLD_NOW)) throw std::runtime_error(dlerror());
      }
      std::cout << registered_kernels();
    } else if (words.at(0) == "throw") {
      try {
        multiply_mismatched_shapes();
      } catch (const c10::Error& error) {
        std::cout << "caught c10::Error: " << error.what_without_backtrace() << "\n";
      }
    } else {
      for (size_t index = 3; index < words.size(); ++index) {
        run_passes(words[1], words[2], words[index]);
      }
    }
  } catch (const std::exception& error) {
    std::cout << error.what() << "\n";
    return 1;
  }
}
