#include "formats/gettext/plural_rule.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <string>

#include "text/language.h"
#include "text/scan.h"

namespace nmt::formats {
namespace {

constexpr size_t max_field_bytes = 2000;
constexpr uint64_t max_forms = 100, greatest_tried = 1000;

struct Operator {
  std::string_view spelling;
  int precedence;
  uint64_t (*apply)(uint64_t, uint64_t);
};

// A spelling stands before any that it begins with. Both sides of && and ?: are computed, so dividing by 0 is no fault.
constexpr std::array<Operator, 13> operators{{
    {"||", 1, [](uint64_t a, uint64_t b) -> uint64_t { return a != 0 || b != 0; }},
    {"&&", 2, [](uint64_t a, uint64_t b) -> uint64_t { return a != 0 && b != 0; }},
    {"==", 3, [](uint64_t a, uint64_t b) -> uint64_t { return a == b; }},
    {"!=", 3, [](uint64_t a, uint64_t b) -> uint64_t { return a != b; }},
    {"<=", 4, [](uint64_t a, uint64_t b) -> uint64_t { return a <= b; }},
    {">=", 4, [](uint64_t a, uint64_t b) -> uint64_t { return a >= b; }},
    {"<", 4, [](uint64_t a, uint64_t b) -> uint64_t { return a < b; }},
    {">", 4, [](uint64_t a, uint64_t b) -> uint64_t { return a > b; }},
    {"+", 5, [](uint64_t a, uint64_t b) { return a + b; }},
    {"-", 5, [](uint64_t a, uint64_t b) { return a - b; }},
    {"*", 6, [](uint64_t a, uint64_t b) { return a * b; }},
    {"/", 6, [](uint64_t a, uint64_t b) { return b == 0 ? 0 : a / b; }},
    {"%", 6, [](uint64_t a, uint64_t b) { return b == 0 ? 0 : a % b; }},
}};

// Computes a formula without spaces while it reads it. libgettextpo keeps its own evaluator to itself.
class Evaluator {
 public:
  Evaluator(std::string_view formula, uint64_t n) : rest_(formula), n_(n) {}

  std::optional<uint64_t> run() {
    const uint64_t value = conditional();
    return valid_ && rest_.empty() ? std::optional(value) : std::nullopt;
  }

 private:
  bool take(std::string_view token) {
    const bool found = rest_.starts_with(token);
    if (found) rest_.remove_prefix(token.size());
    return found;
  }

  uint64_t conditional() {
    const uint64_t condition = binary(1);
    if (!take("?")) return condition;
    const uint64_t if_true = conditional();
    valid_ = take(":") && valid_;
    const uint64_t if_false = conditional();
    return condition != 0 ? if_true : if_false;
  }

  uint64_t binary(int least_precedence) {
    uint64_t value = operand();
    for (size_t i = 0; i < operators.size();) {
      const Operator& op = operators[i++];
      if (op.precedence < least_precedence || !take(op.spelling)) continue;
      value = op.apply(value, binary(op.precedence + 1));
      i = 0;
    }
    return value;
  }

  uint64_t operand() {
    if (take("n")) return n_;
    if (take("!")) return operand() == 0;
    uint64_t value = 0;
    if (take("(")) {
      value = conditional();
      valid_ = take(")") && valid_;
      return value;
    }
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    valid_ = valid_ && error == std::errc();
    rest_.remove_prefix(static_cast<size_t>(end - rest_.data()));
    return value;
  }

  std::string_view rest_;
  uint64_t n_;
  bool valid_ = true;
};

struct Family {
  std::string_view languages, field;
};

// A variety, such as pt_BR, stands before its language.
constexpr std::array<Family, 16> families{{
    {"bo dz id ja jv km ko lo ms my su th vi wo yo yue zh", "nplurals=1; plural=0;"},
    {"am br fa fil fr ln mg oc pt_BR ti tl", "nplurals=2; plural=(n > 1);"},
    {"af an as ast az bg bn ca da de el en eo es et eu fi fo fur fy gl gu ha he hi hu hy ia it ka kk kn ku ky lb ml mn "
     "mr nb nds ne nl nn no or pa ps pt rm si so sq sv sw ta te tk tr ug ur uz xh yi zu",
     "nplurals=2; plural=(n != 1);"},
    {"is mk", "nplurals=2; plural=(n%10 != 1 || n%100 == 11);"},
    {"be bs hr ru sr uk",
     "nplurals=3; plural=(n%10==1 && n%100!=11 ? 0 : n%10>=2 && n%10<=4 && (n%100<10 || n%100>=20) ? 1 : 2);"},
    {"cs sk", "nplurals=3; plural=(n==1) ? 0 : (n>=2 && n<=4) ? 1 : 2;"},
    {"pl", "nplurals=3; plural=(n==1 ? 0 : n%10>=2 && n%10<=4 && (n%100<10 || n%100>=20) ? 1 : 2);"},
    {"lt", "nplurals=3; plural=(n%10==1 && n%100!=11 ? 0 : n%10>=2 && (n%100<10 || n%100>=20) ? 1 : 2);"},
    {"lv", "nplurals=3; plural=(n%10==1 && n%100!=11 ? 0 : n != 0 ? 1 : 2);"},
    {"ro", "nplurals=3; plural=n==1 ? 0 : (n==0 || (n%100 > 0 && n%100 < 20)) ? 1 : 2;"},
    {"ga", "nplurals=3; plural=n==1 ? 0 : n==2 ? 1 : 2;"},
    {"sl", "nplurals=4; plural=(n%100==1 ? 0 : n%100==2 ? 1 : n%100==3 || n%100==4 ? 2 : 3);"},
    {"cy", "nplurals=4; plural=(n==1 ? 0 : n==2 ? 1 : n!=8 && n!=11 ? 2 : 3);"},
    {"gd", "nplurals=4; plural=(n==1 || n==11 ? 0 : n==2 || n==12 ? 1 : n>2 && n<20 ? 2 : 3);"},
    {"mt", "nplurals=4; plural=(n==1 ? 0 : n==0 || (n%100>1 && n%100<11) ? 1 : n%100>10 && n%100<20 ? 2 : 3);"},
    {"ar", "nplurals=6; plural=(n==0 ? 0 : n==1 ? 1 : n==2 ? 2 : n%100>=3 && n%100<=10 ? 3 : n%100>=11 ? 4 : 5);"},
}};

// The value of a setting in a field without spaces.
std::string_view setting(std::string_view field, std::string_view key) {
  const size_t at = field.find(key);
  if (at == std::string_view::npos) return "";
  field.remove_prefix(at + key.size());
  return field.substr(0, field.find(';'));
}

}  // namespace

std::optional<PluralRule> parse_plural_rule(std::string_view field) {
  if (field.size() > max_field_bytes) return std::nullopt;
  std::string compact(field);
  std::erase_if(compact, [](char byte) { return byte == ' ' || byte == '\t' || byte == '\r'; });
  const uint64_t forms = Evaluator(setting(compact, "nplurals="), 0).run().value_or(0);
  if (forms > max_forms) return std::nullopt;
  std::array<uint64_t, greatest_tried + 1> form_of{};
  for (uint64_t n = 0; n <= greatest_tried; ++n) {
    form_of[n] = Evaluator(setting(compact, "plural="), n).run().value_or(forms);
    if (form_of[n] >= forms) return std::nullopt;
  }
  std::vector<std::optional<int>> samples(forms);
  for (const int n : {0, 1}) samples[form_of[n]] = n;
  for (int n = greatest_tried; n > 1; --n) samples[form_of[n]] = n;
  return PluralRule{.forms = static_cast<int>(forms),
                    .singular = form_of[1] != form_of[2] ? std::optional(static_cast<int>(form_of[1])) : std::nullopt,
                    .singular_is_shared = std::ranges::count(form_of, form_of[1]) > 1,
                    .one = static_cast<int>(form_of[1]),
                    .many = static_cast<int>(form_of[5]),
                    .samples = std::move(samples)};
}

std::string_view plural_field_of(std::string_view language) {
  language = language.substr(0, language.find_first_of("@."));
  for (const Family& family : families) {
    for (std::string_view codes = family.languages; !codes.empty();) {
      if (text::matches_language(language, text::take_until(codes, ' '))) return family.field;
    }
  }
  return "";
}

}  // namespace nmt::formats
