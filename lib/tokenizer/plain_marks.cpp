#include "tokenizer/plain_marks.h"

#include <algorithm>

#include "base/strings.h"
#include "text/unicode.h"

namespace nmt::tokenizer {
namespace {

constexpr std::array<std::pair<std::string_view, std::string_view>, 4> plain_forms{
    {{"‘’‚‛‹›′ʼ", "'"}, {"“”„‟«»″", "\""}, {"‐‑‒–−", "-"}, {"—―", " - "}}};

// French sets these inside its quotes, where plain ones have no space.
constexpr std::array<std::string_view, 2> fixed_spaces{"\u00A0", "\u202F"};

}  // namespace

PlainMarks::PlainMarks(const std::function<bool(std::string_view)>& is_lacked) {
  for (const auto& [marks, plain] : plain_forms) {
    for (size_t at = 0; at < marks.size(); at += text::character_size(marks[at])) {
      const std::string_view mark = marks.substr(at, text::character_size(marks[at]));
      if (is_lacked(mark)) forms_.emplace_back(mark, plain);
    }
  }
}

std::string PlainMarks::lacked() const {
  std::string marks;
  for (const auto& [mark, plain] : forms_) marks += mark;
  return marks;
}

std::string PlainMarks::apply(std::string_view text) const {
  std::string changed;
  while (!text.empty()) {
    const std::string_view character = text.substr(0, text::character_size(text[0]));
    text.remove_prefix(character.size());
    const auto form = character.size() == 1
                          ? forms_.end()
                          : std::ranges::find(forms_, character, &decltype(forms_)::value_type::first);
    if (form == forms_.end()) {
      changed += character;
      continue;
    }
    for (const std::string_view space : fixed_spaces) {
      if (contains("«‹", character) && text.starts_with(space)) text.remove_prefix(space.size());
      if (contains("»›", character) && changed.ends_with(space)) changed.resize(changed.size() - space.size());
    }
    changed += form->second;
  }
  return changed;
}

}  // namespace nmt::tokenizer
