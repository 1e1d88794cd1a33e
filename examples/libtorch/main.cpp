// Feeds a sensor's buffer through one layer, on the GPU if there is one.
#include <torch/cuda.h>
#include <torch/types.h>

#include <iostream>
#include <vector>

int main() {
  const torch::Device device(torch::cuda::is_available() ? torch::kCUDA : torch::kCPU);

  std::vector<float> readings{1, 2, 3};
  // from_blob only borrows the buffer, so clone() unless it is sure to outlive the tensor.
  const auto input = torch::from_blob(readings.data(), {1, 3}).clone().to(device);
  const auto weights = torch::full({3, 2}, 0.5, input.options());

  std::cout << "sum " << input.mm(weights).sum().item<float>() << " on " << device << "\n";
}
