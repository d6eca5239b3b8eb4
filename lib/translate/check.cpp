#include "translate/check.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "markup/placeholders.h"
#include "text/language.h"
#include "text/numbers.h"
#include "text/unicode.h"

namespace nmt::translate {

using enum Issue::Kind;

namespace {

void check_numbers(std::string_view source, std::string_view target, std::string_view language,
                   std::vector<Issue>& issues) {
  for (const text::NumberUse& use : text::match_numbers(source, target, language)) {
    if (!use.is_in_other)
      issues.push_back(
          {number, fmt::format("the number {} is missing, or has another value", text::quote(use.range.in(source)))});
  }
}

}  // namespace

bool is_copy(std::string_view source, std::string_view target) {
  std::set<std::string_view> said;
  for (const text::Range& word : text::split_words(target)) said.insert(word.in(target));
  size_t words = 0, copied = 0;
  for (const text::Range& word : text::split_words(source)) {
    if (!text::is_lower(text::character_at(source, word.begin))) continue;
    ++words;
    copied += said.count(word.in(source));
  }
  return copied >= 3 && 5 * copied >= 4 * words;
}

bool wants_other_language(const Masked& masked, std::string_view source_language) {
  return !source_language.empty() && !masked.language.empty() &&
         !text::is_same_language(source_language, masked.language);
}

void check_sentence(const MaskedSentence& sentence, const Draft& draft, std::vector<Issue>& issues) {
  if (draft.ending == search::Ending::loop)
    issues.push_back({loop, "the model kept repeating itself, and was stopped"});
  if (draft.ending == search::Ending::limit)
    issues.push_back({length, "the translation is cut off at the limit of length"});
  if (std::ranges::count(draft.spelt, tokenizer::Vocabulary::unk) > 0)
    issues.push_back({unknown, "a character that the model's vocabulary lacks is missing"});
  for (const WantedTerm& wanted : sentence.terms) {
    if (!wanted.is_in(draft.said))
      add_new_issues(issues, {{{term, fmt::format("the term {} is missing", text::quote(wanted.phrase.text))}}});
  }
}

void check_segment(const Masked& masked, const markup::Segment& translation, std::string_view source_language,
                   std::vector<Issue>& issues) {
  if (masked.was_cut) issues.push_back({split, "the text was too long for the model, and was translated in parts"});
  if (!masked.is_protected) return;
  const std::string source = masked.segment.prose().substr(masked.own_tag.end);
  const std::string target = translation.prose();
  const auto foreign = std::ranges::find_if(masked.foreign_words, [&](const text::Range& word) {
    return !text::is_upper(text::character_at(masked.segment.text, word.begin));
  });
  if (foreign != masked.foreign_words.end()) {
    issues.push_back({unknown, fmt::format("the model cannot spell {}, which is copied",
                                           text::quote(foreign->in(masked.segment.text)))});
  } else if (wants_other_language(masked, source_language) && issues.empty() && is_copy(source, target)) {
    issues.push_back({copy, "the model copied its source"});
  }
  check_numbers(source, target, masked.language, issues);
}

void check_remembered(const markup::Segment& source, const markup::Segment& translation, std::string_view language,
                      std::vector<Issue>& issues) {
  // The plural form for one may spell out its count.
  const bool shows_count = std::ranges::any_of(source.codes, [](const auto& each) { return !each.token.empty(); });
  if (!shows_count && !markup::Placeholders(source.with_scanned_codes())
                           .are_kept_in(markup::Placeholders(translation.with_scanned_codes())))
    issues.push_back({code, "the memory's translation has other placeholders or tags than its source"});
  check_numbers(source.prose(), translation.prose(), language, issues);
}

}  // namespace nmt::translate
