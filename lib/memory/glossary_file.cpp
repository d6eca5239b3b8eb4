// Reads a glossary from its file.
#include "base/diagnostics.h"
#include "base/units.h"
#include "formats/corpus/records.h"
#include "memory/glossary.h"
#include "text/unicode.h"

namespace nmt::memory {
namespace {

// Why a record is no term, or "".
std::string fault_of_term(formats::Drop drop, std::string_view source, std::string_view target) {
  switch (drop) {
    case formats::Drop::none: break;
    case formats::Drop::columns: return "has a stray or missing delimiter; give a term, a tab and its translation";
    case formats::Drop::fuzzy: return "is marked fuzzy or for review; confirm it";
    case formats::Drop::locked: return "is locked, or marked not to be translated";
    case formats::Drop::plural: return "has plural forms, but the header has no Plural-Forms; add them";
    default: return "lacks one of the two languages";
  }
  if (text::shows_nothing(source) || text::shows_nothing(target)) return "lacks a term or its translation";
  if (std::max(source.size(), target.size()) <= most_term_bytes) return "";
  return fmt::format("is over the limit of {} bytes for a term", format_count(most_term_bytes));
}

}  // namespace

Glossary Glossary::read(const std::string& path) {
  const std::unique_ptr<formats::RecordReader> reader =
      formats::open_records({path}, {.tags = formats::Tags::strip, .any_cells = true, .has_notes = true});
  Glossary glossary;
  uint64_t skipped = 0;
  std::string first_fault;
  formats::RecordBlock block;
  for (bool more = true; more; block.clear()) {
    more = reader->read(block);
    for (const formats::RecordBlock::Record& record : block.records) {
      const auto [source, target] = block.sides(record);
      if (!text::is_valid_utf8(source) || !text::is_valid_utf8(target))
        text::fail_invalid_utf8(reader->name(0), record.line);
      if (record.drop == formats::Drop::header || (text::is_blank(source) && text::is_blank(target))) continue;
      const std::string fault = fault_of_term(record.drop, source, target);
      if (fault.empty()) glossary.add(source, target);
      if (!fault.empty() && skipped++ == 0) first_fault = fmt::format("line {} {}", record.line, fault);
    }
  }
  if (glossary.empty() && skipped > 0) fail("{} has no terms: {}", reader->name(0), first_fault);
  if (glossary.empty()) fail("{} has no terms; give a term, a tab and its translation on each line", reader->name(0));
  for (Diagnostic assumption : reader->assumptions()) {
    if (assumption.level == Diagnostic::Level::note) assumption.level = Diagnostic::Level::later;
    report_diagnostic(assumption);
  }
  if (skipped > 0) warn("left out {} of {}: {}", format_count(skipped, "row"), reader->name(0), first_fault);
  return glossary;
}

}  // namespace nmt::memory
