// Reads a glossary from its file.
#include "base/diagnostics.h"
#include "base/units.h"
#include "formats/corpus/records.h"
#include "memory/glossary.h"
#include "text/unicode.h"

namespace nmt::memory {

Glossary Glossary::read(const std::string& path) {
  const std::unique_ptr<formats::RecordReader> reader = formats::open_records({path}, {.any_cells = true});
  Glossary glossary;
  uint64_t skipped = 0, first_skipped = 0;
  formats::RecordBlock block;
  for (bool more = true; more; block.clear()) {
    more = reader->read(block);
    for (const formats::RecordBlock::Record& record : block.records) {
      const auto [source, target] = block.sides(record);
      if (!text::is_valid_utf8(source) || !text::is_valid_utf8(target))
        text::fail_invalid_utf8(reader->name(0), record.line);
      if (record.drop == formats::Drop::header || (text::is_blank(source) && text::is_blank(target))) continue;
      const bool is_term = record.drop == formats::Drop::none && !text::shows_nothing(source) &&
                           !text::shows_nothing(target) && std::max(source.size(), target.size()) <= most_term_bytes;
      if (is_term) glossary.add(source, target);
      if (!is_term && skipped++ == 0) first_skipped = record.line;
    }
  }
  if (glossary.empty()) fail("{} has no terms; give a term, a tab and its translation on each line", reader->name(0));
  for (Diagnostic assumption : reader->assumptions()) {
    if (assumption.level == Diagnostic::Level::note) assumption.level = Diagnostic::Level::later;
    report_diagnostic(assumption);
  }
  if (skipped > 0) {
    warn("left out {} of {}, the first on line {}; each needs a term and its translation, of up to {} bytes",
         format_count(skipped, "row"), reader->name(0), first_skipped, format_count(most_term_bytes));
  }
  return glossary;
}

}  // namespace nmt::memory
