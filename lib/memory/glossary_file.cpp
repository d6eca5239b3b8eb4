// Reads a glossary from its file.
#include "memory/glossary.h"

namespace nmt::memory {

Glossary Glossary::read(const PairFile& file) {
  Glossary glossary;
  std::vector<Term> second_choices;
  read_pairs(file, {.tags = formats::Tags::strip, .any_cells = true, .has_notes = true}, {"term", most_term_bytes},
             [&](std::string_view source, std::string_view target, const formats::RecordBlock::Record& record) {
               record.is_other_variety ? second_choices.push_back({std::string(source), std::string(target)})
                                       : glossary.add(source, target);
             });
  for (const Term& term : second_choices) glossary.add(term.source, term.target);
  return glossary;
}

}  // namespace nmt::memory
