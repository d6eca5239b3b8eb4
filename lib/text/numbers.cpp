#include "text/numbers.h"

#include <unicode/uchar.h>

#include <algorithm>
#include <optional>
#include <set>
#include <tuple>

#include "text/number_words.h"
#include "text/unicode.h"

namespace nmt::text {
namespace {

// 1,250.5 is 12505 times 10 to the -1.
struct Value {
  std::string digits;  // with no zero at either end
  int exponent = 0;

  Value(const std::string& all, int power) : digits(all.substr(std::min(all.find_first_not_of('0'), all.size()))) {
    for (exponent = digits.empty() ? 0 : power; digits.ends_with('0'); digits.pop_back()) ++exponent;
  }
  auto operator<=>(const Value&) const = default;
};

// Such as 1,250.5, 12:30 or 3.7.2013.
struct Number {
  Range range;
  std::vector<std::string> groups;  // of ASCII digits
  std::string signs;                // one between each two groups
  std::string next;                 // the start of what follows, in lower case
  int scale = 0;                    // the power of ten of the word that follows, such as million
  int shared_scale = 0;             // that of the next number, as in 3 to 5 million
  bool may_have_scale = false;      // as in 5m, or 3 to 5 million, or before a word that is not known
  bool may_lack_century = false;    // as in 80s, '99, 2014-15 and 3.7.13

  // How many groups make the whole part of an amount. All but the first are of thousands, or in India of hundreds.
  size_t whole_groups() const {
    size_t count = 1;
    if (groups[0].size() > 3 || groups[0][0] == '0') return count;
    for (size_t i = 1; i < groups.size() && signs[i - 1] == signs[0] && signs[0] != ':'; ++i) {
      if (groups[i].size() == 3) count = i + 1;
      if (groups[i].size() != 3 && (groups[i].size() != 2 || signs[0] != ',')) break;
    }
    return count;
  }
  // As an amount. Nothing for a date, a time or a version.
  std::optional<Value> value(int power = 0) const {
    const size_t whole = whole_groups();
    const bool has_fraction =
        whole + 1 == groups.size() && signs.back() != ':' && (whole == 1 || signs.back() != signs[0]);
    if (whole < groups.size() && !has_fraction) return std::nullopt;
    std::string all;
    for (const std::string& group : groups) all += group;
    return Value(all, power - (has_fraction ? static_cast<int>(groups.back().size()) : 0));
  }
  bool is_followed_by(std::initializer_list<std::string_view> words) const {
    return std::ranges::any_of(words, [&](std::string_view word) {
      return next.starts_with(word) && !is_in_word(character_at(next, word.size()));
    });
  }
  bool is_morning() const { return is_followed_by({"am", "a.m"}); }
  bool is_time() const {
    return (groups.size() > 1 && groups[1].size() == 2 && signs[0] != ',') ||
           is_followed_by({"am", "a.m", "pm", "p.m", "o'clock", "h", "uhr", "uur", "heures", "horas", "時", "点"}) ||
           (next.starts_with('h') && is_ascii_digit(character_at(next, 1))) || next.starts_with("時") ||
           next.starts_with("点");
  }
};

int digit_value(char32_t code) {
  return code < 0x80                                  ? (is_ascii_digit(code) ? static_cast<int>(code - '0') : -1)
         : u_isdigit(static_cast<UChar32>(code)) != 0 ? u_charDigitValue(static_cast<UChar32>(code))
                                                      : -1;
}

// The sign, as one byte, with which a gap joins a group of digits to the number before it; or 0.
char joining_sign(std::string_view gap, const Number& before, size_t digits) {
  const std::string_view sign = trim(gap);
  const bool is_spaced = sign.size() < gap.size();  // 1 000, or tokenised as 1 , 000
  if (gap.size() > 4 || (is_spaced && (digits != 3 || before.groups.back().size() > 3))) return 0;
  if (sign == "." || sign == "," || (sign == ":" && !is_spaced)) return sign[0];
  if (gap == "٫") return '.';
  return sign.empty() || gap == "'" || gap == "’" || gap == "٬" ? ' ' : 0;
}

bool contains_any(char32_t code, std::u32string_view set) { return set.find(code) != std::u32string_view::npos; }

std::vector<Number> find_numbers(std::string_view text) {
  std::vector<Number> numbers;
  for (size_t at = 0; at < text.size();) {
    const size_t begin = at;
    std::string digits;
    for (int digit = 0; (digit = digit_value(character_at(text, at))) >= 0; at += character_size(text[at]))
      digits += static_cast<char>('0' + digit);
    if (digits.empty()) {
      at += character_size(text[at]);
      continue;
    }
    const char sign =
        numbers.empty() ? '\0'
                        : joining_sign(Range{numbers.back().range.end, begin}.in(text), numbers.back(), digits.size());
    if (sign == 0) numbers.push_back({{begin, at}});
    if (sign != 0) numbers.back().signs += sign;
    numbers.back().groups.push_back(digits);
    numbers.back().range.end = at;
  }
  for (Number& number : numbers) {
    const std::string_view rest = text.substr(number.range.end, 40);
    number.next = to_lower(trim(rest.substr(0, valid_utf8_prefix(rest))));
    number.scale = scale_of_word(number.next);
    number.may_have_scale = number.is_followed_by({"m", "b", "k", "mn", "md", "mil"}) ||
                            number.next.starts_with("milj") || character_at(number.next, 0) >= 0x370;
    number.may_lack_century = number.groups.size() > 2 || number.is_followed_by({"s", "'s", "er", "ern"}) ||
                              contains_any(character_before(text, number.range.begin), U"-–/'’") ||
                              text.substr(0, number.range.begin).ends_with("s ");
  }
  for (size_t i = 1; i < numbers.size(); ++i) {
    if (numbers[i].scale != 0 && numbers[i].range.begin < numbers[i - 1].range.end + 8)
      numbers[i - 1].may_have_scale = true, numbers[i - 1].shared_scale = numbers[i].scale;
  }
  return numbers;
}

bool is_same_amount(const Number& one, const Number& other) {
  const std::optional<Value> ours = one.value(one.scale), theirs = other.value(other.scale);
  if (!ours || !theirs || ours->digits != theirs->digits) return false;
  const Number& bare = one.scale == 0 ? one : other;
  if (bare.scale == 0 && bare.may_have_scale && one.value() == other.value()) return true;
  if (bare.scale == 0 && bare.value(bare.shared_scale) == (&bare == &one ? theirs : ours)) return true;
  // A billion is 10^9 or 10^12.
  const bool has_billion = one.next.starts_with("bil") || other.next.starts_with("bil");
  return ours == theirs ||
         (has_billion && std::min(one.scale, other.scale) >= 9 && std::abs(ours->exponent - theirs->exponent) == 3);
}

// Also 5 and 17 o'clock, and 1980s and 80s.
bool is_same_group(const Number& one, size_t ours, const Number& other, size_t theirs) {
  const std::string &a = one.groups[ours], &b = other.groups[theirs];
  if (a.size() > b.size() || (a.size() == b.size() && a > b)) return is_same_group(other, theirs, one, ours);
  if (Value(a, 0) == Value(b, 0)) return true;
  if (a.size() == 2 && b.size() == 4) {
    return (one.may_lack_century || other.may_lack_century) && b.ends_with(a) &&
           (b.starts_with("19") || b.starts_with("20"));
  }
  if (b.size() > 2 || ours + theirs > 0 || !(one.is_time() || other.is_time())) return false;
  const int low = std::stoi(a), high = std::stoi(b);
  return high == low + 12 && high <= 24 && (!one.is_morning() || low == 12);
}

// Whether each group of a number is somewhere among the others, as when 3.7.2013 becomes 3 July 2013.
bool are_parts_among(const Number& number, const std::vector<Number>& own, const std::vector<Number>& others) {
  const auto is_own = [&](const std::string& group) {
    return std::ranges::any_of(own, [&](const Number& one) { return Value(one.groups[0], 0) == Value(group, 0); });
  };
  const auto has_group = [&](const Number& other, size_t ours) {
    if (number.scale != 0 || other.scale != 0) return false;
    // 1,250,50 is no amount.
    if (number.groups == other.groups) return !number.value() || other.value() || number.groups.size() == 2;
    // A whole number is no part of an amount: 15 is not in 15.5.
    if (number.groups.size() == 1 && other.groups.size() > 1 && other.value() && !other.is_time() &&
        !is_own(other.groups[1]))
      return false;
    const bool keeps_places = number.groups.size() == 2 && other.groups.size() == 2;
    for (size_t theirs = 0; theirs < other.groups.size(); ++theirs) {
      if ((ours == theirs || !keeps_places) && is_same_group(number, ours, other, theirs)) return true;
    }
    return false;
  };
  for (size_t i = 0; i < number.groups.size(); ++i) {
    const bool is_full_hour = i > 0 && number.groups[i] == "00";
    if (!is_full_hour && std::ranges::none_of(others, [&](const Number& other) { return has_group(other, i); }))
      return false;
  }
  return true;
}

// Whole numbers that are short enough for anyone to spell out.
bool is_spelt_out(const Number& number, std::string_view lower, std::string_view language) {
  std::optional<Value> value = number.value();
  if (!value || value->exponent < 0 || value->digits.size() > 3 || value->exponent > 12) return false;
  // The word for a million has many forms, so "two" and any word of scale stand for 2,000,000.
  const auto is_scale = [&](const Range& word) { return scale_of_word(lower.substr(word.begin)) != 0; };
  if ((value->exponent >= 6 || number.scale != 0) && std::ranges::none_of(split_words(lower), is_scale)) return false;
  value->exponent %= value->exponent >= 6 ? 3 : 6;
  return has_number_word(lower, std::stoi("0" + value->digits + std::string(value->exponent, '0')), language);
}

}  // namespace

std::vector<NumberUse> match_numbers(std::string_view text, std::string_view other, std::string_view other_language) {
  constexpr size_t most_compared = 100;  // each with each. In a longer text, a number must keep its digits
  const std::vector<Number> own = find_numbers(text);
  if (own.empty()) return {};
  const std::vector<Number> others = find_numbers(other);
  std::set<std::tuple<std::vector<std::string>, int, bool>> spellings;
  for (const Number& number : others) spellings.emplace(number.groups, number.scale, number.value().has_value());
  std::vector<NumberUse> uses;
  for (const Number& number : own) {
    // 24/7 is a saying.
    if (text.substr(number.range.begin).starts_with("24/7") || text.substr(0, number.range.end).ends_with("24/7"))
      continue;
    const auto is_same = [&](const Number& one) { return is_same_amount(number, one); };
    uses.push_back({number.range, spellings.contains({number.groups, number.scale, number.value().has_value()}) ||
                                      (std::max(own.size(), others.size()) <= most_compared &&
                                       (std::ranges::any_of(others, is_same) || are_parts_among(number, own, others) ||
                                        is_spelt_out(number, to_lower(other), other_language)))});
  }
  return uses;
}

}  // namespace nmt::text
