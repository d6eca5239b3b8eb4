#include "model/parameters.h"

#include <algorithm>

#include "base/error.h"
#include "base/random.h"
#include "base/rounding.h"

namespace nmt::model {

Param ParameterLayout::add_embedding(const std::string& name, int64_t rows, int64_t cols, const Init& init) {
  return add({name}, rows, cols, Role::embedding, init);
}

Param ParameterLayout::add_matrices(const std::vector<std::string>& names, int64_t rows, int64_t cols,
                                    const Init& init) {
  return add(names, rows, cols, Role::matrix, init);
}

Param ParameterLayout::add_vectors(const std::vector<std::string>& names, int64_t size, const Init& init) {
  const Param stacked = add(names, 1, size, Role::vector, init);
  return {stacked.offset, 1, stacked.size(), stacked.frozen, stacked.gradient_offset};
}

Param ParameterLayout::add(const std::vector<std::string>& names, int64_t rows, int64_t cols, Role role,
                           const Init& init) {
  const bool frozen = freezer_ && freezer_(names.front());
  const int64_t room = round_up(rows * cols * std::ssize(names), alignment);
  if (frozen && role == Role::vector) discarded_size_ += room;
  const Param stacked{size_, rows * std::ssize(names), cols, frozen, frozen ? -discarded_size_ : trained_size_};
  int64_t start = 0;
  for (const std::string& name : names) {
    if (freezer_ && freezer_(name) != frozen)
      fail_usage("{} and {} are computed as one, so freeze both or neither", names.front(), name);
    tensors_.push_back(
        {{size_ + start, rows, cols, frozen, stacked.gradient_offset + start}, name, role, stage_, init});
    start += rows * cols;
  }
  size_ += room;
  trained_size_ += frozen ? 0 : room;
  return stacked;
}

int64_t ParameterLayout::trained_count() const {
  int64_t count = 0;
  for (const NamedParam& tensor : tensors_) count += tensor.frozen ? 0 : tensor.size();
  return count;
}

const NamedParam& ParameterLayout::input_embedding() const {
  return *std::ranges::find_if(
      tensors_, [](const NamedParam& tensor) { return tensor.role == Role::embedding && tensor.stage == input_stage; });
}

int64_t ParameterLayout::parameter_count() const {
  int64_t count = 0;
  for (const NamedParam& tensor : tensors_) count += tensor.size();
  return count;
}

void initial_values(const NamedParam& tensor, uint64_t seed, std::span<float> values) {
  if (tensor.init.pattern) {
    for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = tensor.init.pattern(i / tensor.cols, i % tensor.cols);
    return;
  }
  Random random(mix(seed, hash_bytes(tensor.name)));
  for (float& value : values)
    value = tensor.init.centre + tensor.init.spread * static_cast<float>(random.uniform(-1, 1));
}

}  // namespace nmt::model
