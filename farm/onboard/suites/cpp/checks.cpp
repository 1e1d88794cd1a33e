// All that needs torch's big headers. It only reports; Python judges. C++14, for torch 1.7 on.
#include <ATen/ATen.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/core/grad_mode.h>
#include <torch/csrc/jit/serialization/import.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <string>
#include <vector>

std::string registered_kernels() {
  return c10::Dispatcher::singleton().findSchemaOrThrow("aten::empty_strided", "").dumpState();
}

void multiply_mismatched_shapes() {
  at::mm(at::ones({2, 3}), at::ones({5, 7}));
}

namespace {

template <typename T>
std::vector<T> read(std::istream& file, int64_t count) {
  std::vector<T> numbers(count);
  file.read(reinterpret_cast<char*>(numbers.data()), count * sizeof(T));
  return numbers;
}

void write(std::ostream& file, const at::Tensor& tensor) {
  const at::Tensor flat = tensor.cpu().contiguous();
  file.write(static_cast<const char*>(flat.data_ptr()), flat.nbytes());
}

}  // namespace

// Runs STEM.pt once for each letter of the plan: b for a from_blob input and c for its clone(), in
// capitals if primed with NaN. STEM.in holds the input's rank and shape (int64), then its values
// for each pass (float32). STEM.out gets, for each pass, the input as it reads afterwards and
// every output.
void run_passes(const std::string& device_name, const std::string& plan, const std::string& stem) {
  const at::NoGradGuard no_gradients;
  at::globalContext().setUserEnabledMkldnn(false);
  at::globalContext().setAllowTF32CuBLAS(false);
  at::globalContext().setAllowTF32CuDNN(false);
  const at::Device device(device_name);
  torch::jit::Module model = torch::jit::load(stem + ".pt", device);

  std::ifstream in(stem + ".in", std::ios::binary);
  std::ofstream out(stem + ".partial", std::ios::binary);
  in.exceptions(std::ios::failbit);
  const std::vector<int64_t> shape = read<int64_t>(in, read<int64_t>(in, 1)[0]);
  int64_t count = 1;
  for (const int64_t extent : shape) count *= extent;

  const at::Tensor nans = at::full({32, 32}, NAN, at::kFloat).to(device);
  const at::Tensor zeros = at::zeros({32, 32}).to(device);
  const at::Tensor set_bits = at::full({1024}, -1, at::kLong).to(device);

  for (const char pass : plan) {
    std::vector<float> buffer = read<float>(in, count);
    at::Tensor input = at::from_blob(buffer.data(), shape);
    if (pass == 'c' || pass == 'C') input = input.clone();
    input = input.to(device);
    std::vector<c10::IValue> arguments{input};

    const bool primed = pass == 'B' || pass == 'C';
    at::mm(primed ? nans : zeros, primed ? nans : zeros);
    if (primed) set_bits.clone();
    const c10::IValue outputs = model.forward(std::move(arguments));

    write(out, input);
    for (const c10::IValue& output : outputs.toTuple()->elements()) write(out, output.toTensor());
  }
  out.close();
  if (!out || std::rename((stem + ".partial").c_str(), (stem + ".out").c_str()) != 0) {
    std::perror(stem.c_str());
    throw std::runtime_error("could not write the results");
  }
}
