// A Transformer in Marian's own files as a checkpoint: the models of Firefox and HPLT, and OPUS-MT as it was trained.
#pragma once

#include "convert/direction.h"

namespace nmt::convert {

// As import_model().
std::string import_marian(const std::string& path, const std::vector<std::string>& vocabularies,
                          const Direction& direction, const std::string& output);

}  // namespace nmt::convert
