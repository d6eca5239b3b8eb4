// The weights of a pretrained model, in whichever files it has them, read a part at a time.
#pragma once

#include <map>

#include "checkpoint/safetensors.h"

namespace nmt::convert {

// Its `offset` counts from the start of its file.
struct ForeignTensor : checkpoint::TensorInfo {
  std::vector<int64_t> strides;  // in elements; empty if it lies row by row
  size_t file = 0;
  float scale = 0;  // of the type I8: the value of a byte of 1
};

// Of a matrix. Nothing is read.
ForeignTensor transposed(ForeignTensor tensor);

// Trusts no length or offset.
class ForeignWeights {
 public:
  // Takes model.safetensors, or else pytorch_model.bin, whole or in shards.
  explicit ForeignWeights(const std::string& folder);
  // Finds the tensors of a file, each wholly within it. It may throw an Error that does not name the file.
  using Lister = std::function<std::vector<ForeignTensor>(const File&)>;
  ForeignWeights(const std::string& path, const Lister& list, std::string_view cure) { add_file(path, list, cure); }

  const std::map<std::string, ForeignTensor>& tensors() const { return tensors_; }
  // Null if there is none.
  const ForeignTensor* find(const std::string& name) const;

  // Gives `count` values from number `first` on, counting row by row.
  void read(const ForeignTensor& tensor, uint64_t first, uint64_t count, const checkpoint::FloatSink& take);
  bool are_equal(const ForeignTensor& a, const ForeignTensor& b);

 private:
  void add_file(const std::string& path, const Lister& list, std::string_view cure);
  void read_stored(const ForeignTensor& tensor, uint64_t first, uint64_t count,
                   const checkpoint::FloatSink& take) const;
  const std::vector<float>& gathered(const ForeignTensor& tensor);

  std::vector<File> files_;
  std::map<std::string, ForeignTensor> tensors_;
  // A matrix that is stored turned can only be read whole. The last two are kept.
  std::vector<std::pair<std::string, std::vector<float>>> gathered_;
};

}  // namespace nmt::convert
