// What follows the model card in the README of a Hugging Face folder. The peer tests run each of its code blocks.
#pragma once

#include "base/fields.h"
#include "convert/layouts.h"

namespace nmt::convert {

// `prefix` and `target_tag` are what the programs must add themselves, and `plain_forms` what they must replace.
// Each may be empty.
std::string usage_note(const model::ModelConfig& config, Layout layout, bool segmented, const std::string& prefix,
                       const std::string& target_tag, const Fields& plain_forms);

}  // namespace nmt::convert
