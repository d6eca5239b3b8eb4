#include "text/aligned_reader.h"

#include "base/error.h"
#include "base/units.h"
#include "text/unicode.h"

namespace nmt::text {
namespace {

// Reads to the end.
bool rest_is_blank(BlockReader& reader) {
  bool blank = true;
  for (TextBlock block; reader.next(block);) {
    block.strip_marks();
    blank = blank && is_blank(block.text.view());
  }
  return blank;
}

}  // namespace

void fail_unaligned(const std::string& name, uint64_t lines, const std::string& other_name, uint64_t other_lines) {
  fail("{} has {} but {} has {}; the files must be line-aligned", name, format_count(lines, "line"), other_name,
       format_count(other_lines));
}

AlignedReader::AlignedReader(const InputSource& source, const InputSource& target, BlockLimits limits,
                             const std::string& encoding)
    : source_(source, limits, encoding), target_(target, limits, encoding) {
  if (is_standard_input(source.path) && is_standard_input(target.path)) {
    fail_usage("only one of the two files can be standard input");
  }
}

bool AlignedReader::next(TextBlock& source, TextBlock& target) {
  const size_t source_lines = source_.lines_ahead();
  const size_t lines = std::min(source_lines, target_.lines_ahead());
  if (lines > 0) return source_.take(lines, source) && target_.take(lines, target);
  BlockReader& shorter = source_lines == 0 ? source_ : target_;
  BlockReader& longer = source_lines == 0 ? target_ : source_;
  if (!rest_is_blank(longer))
    fail_unaligned(shorter.name(), shorter.lines_taken(), longer.name(), longer.lines_taken());
  return false;
}

void check_alignment(const InputSource& source, const InputSource& target, const std::string& encoding) {
  if (!source.zip && !(is_regular_file(source.path) && is_regular_file(target.path))) return;
  AlignedReader reader(source, target, {}, encoding);
  reader.source().show_progress();
  for (TextBlock sources, targets; reader.next(sources, targets);) {
  }
}

}  // namespace nmt::text
