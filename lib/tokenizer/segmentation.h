// Tells from a sample whether, how and how often a text has been segmented.
#pragma once

#include <cstdint>
#include <string_view>

#include "tokenizer/pieces.h"

namespace nmt::tokenizer {

class SegmentationSigns {
 public:
  // Adds whole lines.
  void add(std::string_view lines);

  Marking marking() const;
  bool segmented_twice() const { return 4 * twice_ > fields_ && twice_ > 0; }
  // Whether no piece at all has a mark of either kind.
  bool unmarked() const { return with_starts_ + with_continuations_ == 0; }

 private:
  uint64_t fields_ = 0, with_starts_ = 0, with_continuations_ = 0, twice_ = 0;
};

}  // namespace nmt::tokenizer
