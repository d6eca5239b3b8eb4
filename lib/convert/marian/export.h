// A model that came from Marian's own files, as such files again.
#pragma once

#include "checkpoint/checkpoint.h"

namespace nmt::convert {

// As export_model(). `card` begins the folder's README.
std::string export_for_marian(const checkpoint::Checkpoint& checkpoint, const std::string& folder,
                              const std::string& card);

}  // namespace nmt::convert
