// Templates, exceptions and thread-local storage, through the image's own libstdc++ headers.
#include <algorithm>
#include <stdexcept>
#include <vector>

thread_local int calls;

double median(std::vector<double> values) {
  calls++;
  if (values.empty()) throw std::invalid_argument("no values");
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}
