// A glossary or a translation memory, in any file of pairs that nmt-clean reads.
#pragma once

#include <functional>

#include "formats/corpus/records.h"

namespace nmt::memory {

struct PairFile {
  std::string path;
  std::string source_language, target_language;  // if both are given, a file that names languages is read in these

  // As RecordOptions have them.
  std::vector<std::string> languages() const;
};

struct PairKind {
  std::string_view noun;   // for a source
  size_t most_bytes;       // of a side
  bool takes_all = false;  // whether a row that is no pair is refused
};

// Takes two valid sides, and the record that they come from.
using TakePair =
    std::function<void(std::string_view source, std::string_view target, const formats::RecordBlock::Record& record)>;

// Warns of the rows that are no pairs, and refuses a file that has none.
void read_pairs(const PairFile& file, formats::RecordOptions options, const PairKind& kind, const TakePair& take);

}  // namespace nmt::memory
