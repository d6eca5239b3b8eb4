// Reads two line-aligned files in step.
#pragma once

#include <string>

#include "text/block_reader.h"

namespace nmt::text {

[[noreturn]] void fail_unaligned(const std::string& name, uint64_t lines, const std::string& other_name,
                                 uint64_t other_lines);

class AlignedReader {
 public:
  AlignedReader(const InputSource& source, const InputSource& target, BlockLimits limits = {},
                const std::string& encoding = "");

  BlockReader& source() { return source_; }
  BlockReader& target() { return target_; }

  // Gives blocks of equally many lines. Surplus blank lines at an end are ignored; any other surplus is refused.
  bool next(TextBlock& source, TextBlock& target);

 private:
  BlockReader source_, target_;
};

// Refuses unequal line counts before any output has gone down a pipe, if both files can be read twice.
void check_alignment(const InputSource& source, const InputSource& target, const std::string& encoding = "");

}  // namespace nmt::text
