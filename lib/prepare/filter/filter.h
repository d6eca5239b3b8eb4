// Judges a pair stream of any size, one section at a time.
#pragma once

#include <array>
#include <set>
#include <string>

#include "prepare/filter/model_evidence.h"
#include "prepare/filter/selection.h"

namespace nmt::prepare::filter {

struct FilterOptions {
  std::array<std::string, 2> languages;  // empty: what most of the side is in
  std::string trusted_path;
  Checks checks;
  int threads = 1;
  // A section ends once it has either. The last may be half as large again, so that none is small.
  size_t section_lines = 150'000, section_bytes = 24 << 20;
};

// What the user should be told of how the pairs were judged.
struct FilterNotes {
  std::array<std::set<std::string>, 2> expected, commonest;  // the languages of each side, in any section
  bool had_too_few = false, seemed_unrelated = false, cut_trusted = false;
  uint64_t too_long_for_model = 0;
};

// `model` may be null.
FilterNotes filter_pairs(text::BlockReader& input, const FilterOptions& options, ModelEvidence* model,
                         Selection& selection);

}  // namespace nmt::prepare::filter
