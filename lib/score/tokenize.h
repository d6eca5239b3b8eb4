// The tokens that BLEU counts, as sacreBLEU makes them.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace nmt::score {

enum class ScoreTokens : uint8_t { mteval_13a, none, characters, chinese };
constexpr std::array<std::string_view, 4> names_of(ScoreTokens /*any*/) { return {"13a", "none", "char", "zh"}; }

// The tokens that suit these references, which are valid UTF-8: `zh` for Chinese, `char` for other scripts without
// spaces between words, and else `13a`.
ScoreTokens suitable_tokens(std::span<const std::string> references);

struct TokenOptions {
  ScoreTokens tokens = ScoreTokens::mteval_13a;
  bool lowercase = false;
  bool compound_split = false;  // a hyphen inside a word becomes a token, as in the scores of Vaswani et al. 2017
  size_t chrf_word_orders = 0;
};

// The text is valid UTF-8.
std::vector<std::string> score_tokens(std::string_view text, const TokenOptions& options);

// The characters that chrF counts: all but white space.
std::u32string score_characters(std::string_view text);
// The words that chrF++ counts. One ASCII mark is taken off the end of each, or else off its start.
std::vector<std::string> chrf_words(std::string_view text);

}  // namespace nmt::score
