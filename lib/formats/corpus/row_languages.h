// The direction of each row, in a table that has columns such as source_lang and target_lang, or lang_pair.
#pragma once

#include <map>
#include <span>

#include "formats/corpus/rows.h"

namespace nmt::formats {

class RowLanguages {
 public:
  enum class Direction : uint8_t { forward, backward, other };

  RowLanguages() = default;
  // `wanted` is two codes, or none for those of the first row.
  RowLanguages(const Row& header, std::span<const Row* const> sample, std::vector<std::string> wanted);

  bool are_stated() const { return columns_[0] != none || columns_[1] != none; }
  // A row that states nothing runs forward.
  Direction direction_of(const Row& row);
  // "'en' to 'de'"
  std::string describe(const Row& row) const;
  std::string describe_wanted() const;

 private:
  static constexpr size_t none = SIZE_MAX;
  using Codes = std::array<std::string, 2>;

  Codes codes_of(const Row& row) const;

  std::array<size_t, 2> columns_{none, none};  // the same one, if it has both codes
  std::vector<std::string> wanted_;
  std::map<Codes, Direction> known_;
};

}  // namespace nmt::formats
