// A Transformer that fairseq trained, of any release since 2018, as a checkpoint.
#pragma once

#include "convert/direction.h"

namespace nmt::convert {

// As import_model(). `vocabularies` are one or two dictionaries, and any codes or SentencePiece model.
std::string import_fairseq(const std::string& path, std::vector<std::string> vocabularies, const Direction& direction,
                           const std::string& output);

}  // namespace nmt::convert
