#include "model/parameters.h"

#include <algorithm>

#include "base/error.h"
#include "base/random.h"
#include "base/rounding.h"

namespace nmt::model {

Param ParameterLayout::add_embedding(const std::string& name, int64_t rows, int64_t cols, const Init& init,
                                     Multiplied use) {
  return add({name}, rows, cols, Role::embedding, init, use);
}

Param ParameterLayout::add_matrices(const std::vector<std::string>& names, int64_t rows, int64_t cols, const Init& init,
                                    Multiplied use) {
  return add(names, rows, cols, Role::matrix, init, use);
}

Param ParameterLayout::add_vectors(const std::vector<std::string>& names, int64_t size, const Init& init) {
  Param joined = add(names, 1, size, Role::vector, init, Multiplied::never);
  joined.cols = joined.size();
  joined.rows = 1;
  return joined;
}

Param ParameterLayout::add_factors(const std::vector<std::string>& names, int64_t rows, int64_t cols, Role role,
                                   const Init& init) {
  return add(names, rows, cols, role, init, Multiplied::never);
}

Param ParameterLayout::add(const std::vector<std::string>& names, int64_t rows, int64_t cols, Role role,
                           const Init& init, Multiplied use) {
  const auto is_named = [&](const std::string& name) {
    return role != Role::down && role != Role::up && freezer_ && freezer_(name);
  };
  const bool is_base = role == Role::matrix && adapter_rank_ > 0, frozen = is_base || is_named(names.front());
  const int64_t room = round_up(rows * cols * std::ssize(names), alignment);
  if (frozen && role == Role::vector) discarded_size_ += room;
  int64_t& end = is_base ? base_size_ : size_;
  Param next{end, rows, cols, frozen, frozen ? -discarded_size_ : trained_size_};
  next.is_base = is_base;
  if (role != Role::matrix) next.compact_offset = compact_size_;
  if (use != Multiplied::never) next.packed_index = packed_count_;
  Param stacked = next;
  stacked.rows *= std::ssize(names);
  for (const std::string& name : names) {
    if (is_named(name) != is_named(names.front()))
      fail_usage("{} and {} are computed as one, so freeze both or neither", names.front(), name);
    tensors_.push_back({next, name, role, stage_, init, names.front()});
    next.offset += next.size();
    next.gradient_offset += next.size();
    if (next.compact_offset) *next.compact_offset += next.size();
    if (use == Multiplied::apart) ++next.packed_index;
  }
  if (use != Multiplied::never) packed_count_ = tensors_.back().packed_index + 1;
  end += room;
  compact_size_ += stacked.compact_offset ? room : 0;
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
