// Finds the tensors in a file that torch.save() wrote: a zip archive, or before PyTorch 1.6 a run of pickles and data.
// All here throws Error, which does not name the file.
#pragma once

#include "convert/foreign_weights.h"
#include "convert/pickle.h"
#include "convert/stored_zip.h"

namespace nmt::convert {

class TorchFile {
 public:
  TorchFile(const File& file, Pickle::Names names);

  const Pickle& pickle() const { return *pickle_; }
  // Of a dictionary in the pickle that holds only tensors. Each lies wholly within the file.
  std::vector<ForeignTensor> tensors_in(const Pickle::Value& dictionary) const;

 private:
  void open_zip(const File& file, Pickle::Names names);
  void open_legacy(const File& file, Pickle::Names names);

  std::optional<Pickle> pickle_;
  std::map<std::string, Extent> extents_;  // of the storages
};

// Of a file that is just such a dictionary.
std::vector<ForeignTensor> list_torch_tensors(const File& file);

}  // namespace nmt::convert
