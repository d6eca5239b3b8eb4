#include "corpus/made_up_literal.h"

#include <array>
#include <string_view>

namespace nmt::corpus {
namespace {

// In a pattern, 9 is a digit, N a number, A a capital, W a name, F a format's letter and D a domain's ending.
// The last two are like the mask tokens that nmt-translate shows a model in place of such things.
constexpr std::array<std::string_view, 24> literal_patterns{"N",
                                                            "N",
                                                            "N",
                                                            "N",
                                                            "N-N",
                                                            "+99-999-9999",
                                                            "AAN",
                                                            "v9.9.N",
                                                            "https://W.D",
                                                            "https://www.W.D/W",
                                                            "W@W.D",
                                                            "www.W.D",
                                                            "http://W.D/W?W=N",
                                                            "/W/W",
                                                            "--W",
                                                            "%F",
                                                            "%F",
                                                            "%(W)F",
                                                            "{W}",
                                                            "{9}",
                                                            "{{W}}",
                                                            "${W}",
                                                            "X9",
                                                            "X9"};

char one_of(std::string_view letters, Random& random) { return letters[random.below(letters.size())]; }

}  // namespace

std::string made_up_literal(Random& random) {
  constexpr std::string_view digits = "0123456789";
  constexpr std::array<std::string_view, 4> endings{"com", "org", "net", "io"};
  std::string literal;
  for (const char sign : literal_patterns[random.below(literal_patterns.size())]) {
    if (sign == 'N') {
      literal += one_of(digits.substr(1), random);
      for (uint64_t more = random.below(6); more > 0; --more) literal += one_of(digits, random);
    } else if (sign == 'W') {
      for (uint64_t left = 3 + random.below(5); left > 0; --left)
        literal += one_of(left % 2 == 0 ? "bcdfghjklmnpqrstvwxz" : "aeiouy", random);
    } else if (sign == 'D') {
      literal += endings[random.below(endings.size())];
    } else {
      literal += sign == '9'   ? one_of(digits, random)
                 : sign == 'A' ? static_cast<char>('A' + random.below(26))
                 : sign == 'F' ? one_of("sssddufx", random)
                               : sign;
    }
  }
  return literal;
}

}  // namespace nmt::corpus
