// Reads a glossary from its file.
#include "memory/glossary.h"

namespace nmt::memory {

Glossary Glossary::read(const PairFile& file) {
  Glossary glossary;
  read_pairs(
      file, {.tags = formats::Tags::strip, .any_cells = true, .has_notes = true}, {"term", most_term_bytes},
      [&](std::string_view source, std::string_view target, uint64_t /*date*/) { glossary.add(source, target); });
  return glossary;
}

}  // namespace nmt::memory
