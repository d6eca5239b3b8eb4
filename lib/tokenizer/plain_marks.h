// OPUS-MT and NLLB were trained on text whose quotes and dashes had been made plain, and have no tokens for the others.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace nmt::tokenizer {

class PlainMarks {
 public:
  // It replaces the typographic marks for which `is_lacked` holds.
  explicit PlainMarks(const std::function<bool(std::string_view mark)>& is_lacked);

  // Those marks, in one text.
  std::string lacked() const;
  // The text is valid UTF-8.
  std::string apply(std::string_view text) const;

 private:
  std::vector<std::pair<std::string_view, std::string_view>> forms_;
};

}  // namespace nmt::tokenizer
