// Finds the tensors in a file that torch.save() wrote: a zip archive, or before PyTorch 1.6 a run of pickles and data.
#pragma once

#include "convert/foreign_weights.h"

namespace nmt::convert {

// Each lies wholly within the file. Throws Error, which does not name the file.
std::vector<ForeignTensor> list_torch_tensors(const File& file);

}  // namespace nmt::convert
