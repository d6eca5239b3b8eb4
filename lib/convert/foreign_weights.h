// The weights of a Hugging Face folder, in whichever files it has them, read a part at a time.
#pragma once

#include <map>

#include "checkpoint/safetensors.h"

namespace nmt::convert {

// Its `offset` counts from the start of its file.
struct ForeignTensor : checkpoint::TensorInfo {
  std::vector<int64_t> strides;  // in elements; empty if it lies row by row
  size_t file = 0;
};

// Trusts no length or offset.
class ForeignWeights {
 public:
  // Takes model.safetensors, or else pytorch_model.bin, whole or in shards.
  explicit ForeignWeights(const std::string& folder);

  const std::map<std::string, ForeignTensor>& tensors() const { return tensors_; }
  // Null if there is none.
  const ForeignTensor* find(const std::string& name) const;

  // Gives `count` values from number `first` on, counting row by row.
  void read(const ForeignTensor& tensor, uint64_t first, uint64_t count, const checkpoint::FloatSink& take);
  bool are_equal(const ForeignTensor& a, const ForeignTensor& b);

 private:
  void add_file(const std::string& path);
  void read_stored(const ForeignTensor& tensor, uint64_t first, uint64_t count,
                   const checkpoint::FloatSink& take) const;
  const std::vector<float>& gathered(const ForeignTensor& tensor);

  std::vector<File> files_;
  std::map<std::string, ForeignTensor> tensors_;
  // A matrix that is stored turned can only be read whole. The last two are kept.
  std::vector<std::pair<const ForeignTensor*, std::vector<float>>> gathered_;
};

}  // namespace nmt::convert
