// Takes the user's paths out of what a model that is handed on holds.
#pragma once

#include <string>

#include "base/fields.h"

namespace nmt::checkpoint {

Fields settings_without_paths(Fields settings);

// spm_train records the names of its files in the model. Any other tokenizer, and an imported one, stays as it is.
// `name` is for messages.
std::string tokenizer_without_paths(std::string tokenizer, const std::string& name);

}  // namespace nmt::checkpoint
