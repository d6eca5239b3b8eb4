// Why a pair is dropped.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <string_view>

#include "base/names.h"

namespace nmt::prepare::filter {

// A pair that has several faults is counted under the first.
enum class Reason : uint8_t { none, empty, garbled, copy, script, language, numbers, misaligned, rank };
constexpr std::array<std::string_view, 9> names_of(Reason) {
  return {"", "empty", "garbled", "copy", "script", "language", "numbers", "misaligned", "rank"};
}
constexpr size_t reason_count = names_of(Reason{}).size();

// The tests that are made.
class Checks {
 public:
  void skip(Reason reason) { skipped_.set(static_cast<size_t>(reason)); }
  bool has(Reason reason) const { return !skipped_[static_cast<size_t>(reason)]; }

 private:
  std::bitset<reason_count> skipped_;
};

}  // namespace nmt::prepare::filter
