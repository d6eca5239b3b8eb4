#include "prepare/filter/rules.h"

#include <algorithm>
#include <span>
#include <string>

#include "base/strings.h"
#include "markup/placeholders.h"
#include "markup/segment.h"
#include "text/damage.h"
#include "text/language.h"
#include "text/numbers.h"
#include "text/unicode.h"

namespace nmt::prepare::filter {
namespace {

// A word or two, or a few with capitals, are often the same in both languages: OK, Status, New York Times.
bool needs_translation(const Wording& side) {
  const auto is_small = [](const Token& token) {
    return token.is_prose && !token.is_capitalised && token.end > token.begin + 1;
  };
  return side.weight() >= (std::ranges::any_of(side.tokens, is_small) ? 2 : 5) * word_weight;
}

bool is_garbled(const Wording& side, const Wording& other) {
  return text::is_damaged(side.text) ||
         (other.weight() >= 4 * word_weight && std::ranges::none_of(side.tokens, &Token::has_letters));
}

// A translator may have converted it. The unit may come a little later, as in 3 to 6 inches, or 2 million square feet.
bool has_imperial_unit(std::string_view after) {
  constexpr std::string_view units =
      " mile miles mph mpg yard yards foot feet ft inch inches acre acres pound pounds lb lbs ounce ounces oz gallon"
      " gallons degrees fahrenheit ° ";
  const std::vector<text::Range> words = text::split_words(after);
  return std::ranges::any_of(std::span(words).first(std::min<size_t>(words.size(), 4)),
                             [&](const text::Range& word) { return lists(units, text::to_lower(word.in(after))); });
}

// As much as its tokens cover, without placeholders and a language tag.
std::string prose_of(const Wording& side) {
  const std::string_view read = side.text.substr(0, side.tokens.back().end);
  return markup::scan(read.substr(text::language_tag_at(read).size())).prose();
}

bool has_own_number(std::string_view side, std::string_view other) {
  return std::ranges::any_of(text::match_numbers(side, other), [&](const text::NumberUse& use) {
    return !use.is_in_other && !has_imperial_unit(side.substr(use.range.end));
  });
}

}  // namespace

bool repeats_source(const Wording& source, const Wording& target) {
  const int allowed = target.weight() / (10 * word_weight) * word_weight;
  int own = 0;
  auto next = source.tokens.begin();
  for (const Token& token : target.tokens) {
    if (!token.has_letters()) continue;
    const auto found =
        std::find_if(next, source.tokens.end(), [&](const Token& one) { return one.whole == token.whole; });
    if (found != source.tokens.end()) {
      next = found + 1;
    } else if (!token.is_prose || (own += token.weight()) > allowed) {
      return false;
    }
  }
  return true;
}

bool numbers_differ(const Wording& source, const Wording& target) {
  const auto has_own_digits = [](const Wording& side, const Wording& other) {
    return std::ranges::any_of(
        side.tokens, [&](const Token& token) { return token.kind == Token::Kind::digits && !other.has(token); });
  };
  if (!has_own_digits(source, target) || !has_own_digits(target, source)) return false;
  const std::string first = prose_of(source), second = prose_of(target);
  return has_own_number(first, second) && has_own_number(second, first);
}

Reason first_broken_rule(const Wording& source, const Wording& target, const Checks& checks) {
  if (source.tokens.empty() || target.tokens.empty()) return Reason::empty;
  if (checks.has(Reason::garbled) && (is_garbled(source, target) || is_garbled(target, source))) return Reason::garbled;
  if (checks.has(Reason::copy) && repeats_source(source, target) && needs_translation(target)) return Reason::copy;
  if (checks.has(Reason::numbers) && numbers_differ(source, target)) return Reason::numbers;
  if (checks.has(Reason::placeholders) &&
      !markup::Placeholders(source.text).are_kept_in(markup::Placeholders(target.text)))
    return Reason::placeholders;
  return Reason::none;
}

}  // namespace nmt::prepare::filter
