// Why a pair is dropped.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <string_view>

namespace nmt::prepare::filter {

// A pair that has several faults is counted under the first.
enum class Reason : uint8_t { none, empty, garbled, copy, script, language, numbers, misaligned, rank };

struct ReasonText {
  std::string_view name;     // for --dropped and --skip
  std::string_view summary;  // after a count
};

constexpr std::array<ReasonText, 9> reason_texts{{{"", ""},
                                                  {"empty", "with an empty side"},
                                                  {"garbled", "garbled"},
                                                  {"copy", "untranslated"},
                                                  {"script", "in the wrong script"},
                                                  {"language", "in the wrong language"},
                                                  {"numbers", "with mismatched numbers"},
                                                  {"misaligned", "misaligned"},
                                                  {"rank", "more to meet --keep"}}};

// The tests that are made.
class Checks {
 public:
  void skip(Reason reason) { skipped_.set(static_cast<size_t>(reason)); }
  bool has(Reason reason) const { return !skipped_[static_cast<size_t>(reason)]; }

 private:
  std::bitset<reason_texts.size()> skipped_;
};

}  // namespace nmt::prepare::filter
