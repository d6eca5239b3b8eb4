#include "model/parameters.h"

#include "base/random.h"
#include "device/tensor.h"

namespace nmt {

Param ParameterLayout::add_matrices(const std::vector<std::string>& names, int64_t rows, int64_t cols, Init init) {
  return add(names, rows, cols, false, init);
}

Param ParameterLayout::add_vectors(const std::vector<std::string>& names, int64_t size, Init init) {
  const Param stacked = add(names, 1, size, true, init);
  return {stacked.offset, 1, stacked.size()};
}

Param ParameterLayout::add(const std::vector<std::string>& names, int64_t rows, int64_t cols, bool is_vector,
                           Init init) {
  const Param stacked{size_, rows * std::ssize(names), cols};
  for (const std::string& name : names) {
    tensors_.push_back({{size_, rows, cols}, name, is_vector, stage_, init});
    size_ += rows * cols;
  }
  size_ = round_up(size_, alignment);
  return stacked;
}

int64_t ParameterLayout::parameter_count() const {
  int64_t count = 0;
  for (const NamedParam& tensor : tensors_) count += tensor.size();
  return count;
}

void initial_values(const NamedParam& tensor, uint64_t seed, std::span<float> values) {
  Random random(mix(seed, hash_bytes(tensor.name)));
  for (float& value : values)
    value = tensor.init.centre + tensor.init.spread * static_cast<float>(random.uniform(-1, 1));
}

}  // namespace nmt
