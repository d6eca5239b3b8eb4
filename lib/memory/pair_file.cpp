#include "memory/pair_file.h"

#include "base/units.h"
#include "text/language.h"
#include "text/unicode.h"
#include "text/words.h"

namespace nmt::memory {
namespace {

// Why a record is no pair, or "".
std::string fault_of_pair(formats::Drop drop, std::string_view source, std::string_view target, const PairKind& kind) {
  switch (drop) {
    case formats::Drop::none: break;
    case formats::Drop::columns:
      return fmt::format("has a stray or missing delimiter; give a {}, a tab and its translation", kind.noun);
    case formats::Drop::fuzzy: return "is marked fuzzy or for review; confirm it";
    case formats::Drop::locked: return "is locked, or marked not to be translated";
    case formats::Drop::plural: return "has plural forms, but the header has no Plural-Forms; add them";
    default: return "lacks one of the two languages";
  }
  if (text::shows_nothing(source) || text::shows_nothing(target))
    return fmt::format("lacks a {} or its translation", kind.noun);
  if (std::max(source.size(), target.size()) <= kind.most_bytes) return "";
  return fmt::format("is over the limit of {} bytes for a {}", format_count(kind.most_bytes), kind.noun);
}

}  // namespace

// A model's pt_BR or deu_Latn is a file's pt or de-DE.
std::vector<std::string> PairFile::languages() const {
  if (source_language.empty() || target_language.empty()) return {};
  if (text::is_same_language(source_language, target_language)) return {source_language, target_language};
  return {text::canonical_language(source_language), text::canonical_language(target_language)};
}

void read_pairs(const PairFile& file, formats::RecordOptions options, const PairKind& kind, const TakePair& take) {
  options.languages = file.languages(), options.may_lack_languages = true;
  if (!options.languages.empty()) options.target_variety = file.target_language;
  const std::unique_ptr<formats::RecordReader> reader = formats::open_records({file.path}, options);
  uint64_t taken = 0, skipped = 0;
  std::string first_fault;
  formats::RecordBlock block;
  for (bool more = true; more; block.clear()) {
    more = reader->read(block);
    for (const formats::RecordBlock::Record& record : block.records) {
      const auto [source, target] = block.sides(record);
      if (!text::is_valid_utf8(source) || !text::is_valid_utf8(target))
        text::fail_invalid_utf8(reader->name(0), record.line);
      if (record.drop == formats::Drop::header || (text::is_blank(source) && text::is_blank(target))) continue;
      const std::string fault = fault_of_pair(record.drop, source, target, kind);
      if (!fault.empty() && kind.takes_all) fail_at({reader->name(0), record.line}, {}, "{}", fault);
      if (fault.empty()) take(source, target, record), ++taken;
      if (!fault.empty() && skipped++ == 0) first_fault = fmt::format("line {} {}", record.line, fault);
    }
  }
  if (taken == 0 && skipped > 0) fail("{} has no {}s: {}", reader->name(0), kind.noun, first_fault);
  if (taken == 0)
    fail("{0} has no {1}s; give a {1}, a tab and its translation on each line", reader->name(0), kind.noun);
  for (Diagnostic assumption : reader->assumptions()) {
    if (assumption.level == Diagnostic::Level::note) assumption.level = Diagnostic::Level::later;
    report_diagnostic(assumption);
  }
  if (skipped > 0) warn("left out {} of {}: {}", format_count(skipped, "row"), reader->name(0), first_fault);
}

}  // namespace nmt::memory
