// Why a pair is dropped.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <string_view>

#include "base/names.h"

namespace nmt::prepare::filter {

// A pair that has several faults is counted under the first.
enum class Reason : uint8_t { none, empty, garbled, copy, script, language, numbers, placeholders, misaligned, rank };
constexpr std::array<std::string_view, 10> names_of(Reason) {
  return {"", "empty", "garbled", "copy", "script", "language", "numbers", "placeholders", "misaligned", "rank"};
}
constexpr size_t reason_count = names_of(Reason{}).size();

// The tests that are made.
class Checks {
 public:
  void skip(Reason reason) { skipped_.set(static_cast<size_t>(reason)); }
  // People often add or leave out a URL or a tag, so this test is made only on request.
  void ask_for_placeholders() { wants_placeholders_ = true; }
  bool has(Reason reason) const {
    return !skipped_[static_cast<size_t>(reason)] && (reason != Reason::placeholders || wants_placeholders_);
  }

 private:
  std::bitset<reason_count> skipped_;
  bool wants_placeholders_ = false;
};

}  // namespace nmt::prepare::filter
