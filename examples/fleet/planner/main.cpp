// Runs the release's policy on one reading, on the GPU if there is one.
#include <torch/csrc/jit/serialization/import.h>
#include <torch/cuda.h>
#include <torch/types.h>
#include <torch/version.h>

#include <cstdlib>
#include <iostream>
#include <string>

int main() {
  const char* files = std::getenv("FARM_FILES");
  if (!files) {
    std::cerr << "FARM_FILES is not set. Start planner through the release's `run`.\n";
    return 2;
  }
  const torch::Device device(torch::cuda::is_available() ? torch::kCUDA : torch::kCPU);
  auto policy = torch::jit::load(std::string(files) + "/policy.pt", device);
  policy.eval();

  const torch::NoGradGuard no_gradients;
  const auto reading = torch::arange(1, 5, torch::kFloat).reshape({1, 4}).to(device);
  const auto action = policy.forward({reading}).toTensor().flatten()[0].item<float>();

  std::cout << "libtorch " << TORCH_VERSION << " action " << action << "\n";
}
