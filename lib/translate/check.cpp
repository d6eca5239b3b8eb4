#include "translate/check.h"

#include <algorithm>

#include "base/error.h"
#include "text/numbers.h"
#include "text/unicode.h"

namespace nmt::translate {

using enum Issue::Kind;

void check_sentence(const MaskedSentence& sentence, const search::Hypothesis& hypothesis, std::string_view said,
                    std::vector<Issue>& issues) {
  if (hypothesis.ending == search::Ending::loop)
    issues.push_back({loop, "the model kept repeating itself, and was stopped"});
  if (hypothesis.ending == search::Ending::limit)
    issues.push_back({length, "the translation is cut off at the limit of length"});
  if (std::ranges::count(hypothesis.ids, tokenizer::Vocabulary::unk) > 0)
    issues.push_back({unknown, "a character that the model's vocabulary lacks is missing"});
  for (const search::Phrase& wanted : sentence.terms) {
    if (wanted.find_in(said) == std::string_view::npos)
      issues.push_back({term, fmt::format("the term {} is missing", text::quote(wanted.text))});
  }
}

void check_segment(const Masked& masked, const markup::Segment& translation, std::string_view language,
                   std::vector<Issue>& issues) {
  if (masked.was_cut) issues.push_back({split, "the text was too long for the model, and was translated in parts"});
  if (!masked.is_protected) return;
  const std::string source = masked.segment.prose().substr(masked.own_tag.end);
  for (const text::NumberUse& use : text::match_numbers(source, translation.prose(), language)) {
    if (!use.is_in_other)
      issues.push_back(
          {number, fmt::format("the number {} is missing, or has another value", text::quote(use.range.in(source)))});
  }
}

}  // namespace nmt::translate
