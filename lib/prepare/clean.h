// Turns records into a clean pair stream, and accounts for every one that it drops.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "base/output.h"
#include "formats/corpus/records.h"
#include "prepare/exclusions.h"
#include "text/damage.h"

namespace nmt::prepare {

struct CleanOptions {
  size_t min_words = 1, max_words = 80, max_word_characters = 1000;
  double max_ratio = 9;
  bool mono = false, dedup = false, unescape = false, drop_damaged = false;
  std::string encoding = "UTF-8";  // of the input, for messages
  const Exclusions* excluded = nullptr;
  int threads = 1;
};

struct CleanSummary {
  struct Tally {
    uint64_t count = 0, first_line = 0;
  };

  std::array<Tally, text::damage_count> damage{};           // by Damage, of the pairs kept, or dropped for it
  std::array<uint64_t, formats::drop_count> counts{};       // by Drop; `none` counts those kept
  std::array<uint64_t, formats::drop_count> first_lines{};  // by Drop
  std::string invalid_file;                                 // that holds the first invalid line

  uint64_t count(formats::Drop drop) const { return counts[static_cast<size_t>(drop)]; }
  uint64_t first_line(formats::Drop drop) const { return first_lines[static_cast<size_t>(drop)]; }
  // Without header rows.
  uint64_t total() const;
};

// `dropped` may be null. It gets reason, line number, source and target, between tabs.
// Throws if invalid UTF-8 is common.
CleanSummary clean(formats::RecordReader& reader, const CleanOptions& options, Output& output, Output* dropped);

}  // namespace nmt::prepare
