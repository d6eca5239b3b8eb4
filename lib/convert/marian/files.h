// Marian's two containers of tensors: .npz, and .bin, which may hold matrices in 8 bits.
#pragma once

#include "convert/foreign_weights.h"

namespace nmt::convert {

// The item that holds the settings, as YAML.
constexpr const char* marian_settings_item = "special:model.yml";

// As a ForeignWeights::Lister. The settings are left in `yaml`.
std::vector<ForeignTensor> list_marian_tensors(const File& file, std::string& yaml);

// One member of a .npz file. `type` is NumPy's, such as <f4.
std::string npy_file(std::string_view type, const std::vector<int64_t>& shape, std::string_view data);

}  // namespace nmt::convert
