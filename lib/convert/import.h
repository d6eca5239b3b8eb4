// A pretrained model as a checkpoint: a Hugging Face folder, an export of ours, or the files of Marian or fairseq.
// See nmt-ckpt(1).
#pragma once

#include "convert/direction.h"

namespace nmt::convert {

// Which of the files beside a model are its vocabularies is not clear.
constexpr Code needs_vocabularies{"needs-vocabularies"};

// `vocabularies` are for Marian and fairseq; if there are none, they are looked for beside the file.
// The output appears whole or not at all. Returns a description of it.
std::string import_model(const std::string& path, const std::string& output, const Direction& direction,
                         const std::vector<std::string>& vocabularies = {});

}  // namespace nmt::convert
