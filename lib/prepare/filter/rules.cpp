#include "prepare/filter/rules.h"

#include <unicode/uchar.h>

#include <algorithm>
#include <span>
#include <string>
#include <tuple>

#include "text/damage.h"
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

// Such as 1,250.5, 12:30 or 3.7.2013.
struct Number {
  std::vector<std::string> groups;  // without leading zeros
  std::string digits;               // of all the groups
  bool is_imperial = false;         // so that a translator may have converted it
};

std::string ascii_digits(std::string_view digits) {
  std::string ascii;
  while (!digits.empty())
    ascii += static_cast<char>('0' + u_charDigitValue(static_cast<UChar32>(text::take_character(digits))));
  return ascii;
}

std::string without_leading_zeros(const std::string& digits) {
  return digits.substr(std::min(digits.find_first_not_of('0'), digits.size()));
}

bool joins_groups(std::string_view gap, size_t digits_after) {
  const std::string_view sign = text::trim(gap);
  if (sign.size() == gap.size())
    return text::count_characters(sign) == 1 && std::string_view(".,:'’٫٬").find(sign) != std::string_view::npos;
  return digits_after == 3 && (sign.empty() || sign == "," || sign == ".");  // 1 000, or tokenised as 1 , 000
}

// The unit may come a little later, as in 3 to 6 inches, or 2 million square feet.
bool has_imperial_unit(const Wording& side, const Token& digits) {
  constexpr std::string_view units =
      " mile miles mph mpg yard yards foot feet ft inch inches acre acres pound pounds lb lbs ounce ounces oz gallon"
      " gallons degrees fahrenheit ° ";
  const std::span<const Token> rest(&digits, side.tokens.data() + side.tokens.size());
  return std::ranges::any_of(rest.first(std::min<size_t>(rest.size(), 5)), [&](const Token& token) {
    return units.find(" " + text::to_lower(side.text.substr(token.begin, token.end - token.begin)) + " ") !=
           std::string_view::npos;
  });
}

std::vector<Number> numbers_of(const Wording& side) {
  std::vector<Number> numbers;
  size_t last_end = 0;
  for (const Token& token : side.tokens) {
    if (token.kind != Token::Kind::digits) continue;
    const char before = token.begin > 0 ? side.text[token.begin - 1] : ' ';
    if (before == '{' || before == '%' || before == '<') continue;  // {0}, %1$s and <2de>
    const std::string digits = ascii_digits(side.text.substr(token.begin, token.end - token.begin));
    if (numbers.empty() || !joins_groups(side.text.substr(last_end, token.begin - last_end), digits.size()))
      numbers.emplace_back();
    numbers.back().groups.push_back(without_leading_zeros(digits));
    numbers.back().digits = without_leading_zeros(numbers.back().digits + digits);
    numbers.back().is_imperial = has_imperial_unit(side, token);
    last_end = token.end;
  }
  return numbers;
}

std::string_view significant(std::string_view digits) { return digits.substr(0, digits.find_last_not_of('0') + 1); }

// Also 5 and 17 o'clock, and 1980s and 80s.
bool is_same_group(const std::string& one, const std::string& other) {
  const auto& [low, high] = one.size() < other.size() || (one.size() == other.size() && one < other)
                                ? std::tie(one, other)
                                : std::tie(other, one);
  if (high.size() == 2 && !low.empty())
    return low == high || (std::stoi(high) <= 24 && std::stoi(high) == std::stoi(low) + 12);
  return low == high || (high.size() == 4 && low.size() == 2 && high.ends_with(low) &&
                         (high.starts_with("19") || high.starts_with("20")));
}

// `any_scale` lets 15 be 150, as 15 million is 1500万 and 150 lakh.
bool is_among(const Number& number, const std::vector<Number>& others, bool any_scale) {
  const auto has_same_value = [&](const Number& other) {
    const bool may_scale = any_scale || number.groups.size() > 1 || other.groups.size() > 1 ||
                           number.digits.size() % 3 == other.digits.size() % 3;
    return may_scale && significant(number.digits) == significant(other.digits);
  };
  const auto is_found = [&](const std::string& group) {
    return group.empty() || std::ranges::any_of(others, [&](const Number& other) {
             return std::ranges::any_of(other.groups,
                                        [&](const std::string& own) { return is_same_group(group, own); });
           });
  };
  return std::ranges::any_of(others, has_same_value) || std::ranges::all_of(number.groups, is_found);
}

// The scripts of India and East Asia take three bytes a letter.
bool may_count_in_other_units(const Wording& side) {
  return std::ranges::any_of(side.tokens, [&](const Token& token) {
    return token.has_letters() && !is_latin(token.script) && text::character_size(side.text[token.begin]) > 2;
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
  const bool any_scale = may_count_in_other_units(source) || may_count_in_other_units(target);
  const auto has_own_number = [&](const std::vector<Number>& numbers, const std::vector<Number>& others) {
    return std::ranges::any_of(
        numbers, [&](const Number& number) { return !number.is_imperial && !is_among(number, others, any_scale); });
  };
  const std::vector<Number> in_source = numbers_of(source), in_target = numbers_of(target);
  return has_own_number(in_source, in_target) && has_own_number(in_target, in_source);
}

Reason first_broken_rule(const Wording& source, const Wording& target, const Checks& checks) {
  if (source.tokens.empty() || target.tokens.empty()) return Reason::empty;
  if (checks.has(Reason::garbled) && (is_garbled(source, target) || is_garbled(target, source))) return Reason::garbled;
  if (checks.has(Reason::copy) && repeats_source(source, target) && needs_translation(target)) return Reason::copy;
  if (checks.has(Reason::numbers) && numbers_differ(source, target)) return Reason::numbers;
  return Reason::none;
}

}  // namespace nmt::prepare::filter
