#include "prepare/filter/languages.h"

#include <unicode/uloc.h>
#include <unicode/uscript.h>

#include <algorithm>
#include <bitset>
#include <optional>

#include "base/strings.h"
#include "text/language.h"

namespace nmt::prepare::filter {
namespace {

// Shorter text is too often mistaken.
constexpr int least_weight = 4 * word_weight;

// A tag such as <2de> or >>de<< shows that the corpus has many languages on purpose.
bool is_tagged(const Pair& pair) { return !text::language_tag_at(pair.sides[0].text).empty(); }

bool is_evidence(const Pair& pair) { return pair.reason == Reason::none && !pair.is_repeat && !is_tagged(pair); }

// The identifier cannot tell these apart in one sentence, so none counts as foreign beside another of its group.
bool are_twins(LanguageCode first, LanguageCode second) {
  if (first == unidentified || second == unidentified) return false;
  const auto has_both = [&](std::string_view group) {
    return lists(group, code_of(first)) && lists(group, code_of(second));
  };
  return std::ranges::any_of(std::array<std::string_view, 3>{" bs hr sr sr-ME ", " id ms ", " nn no "}, has_both);
}

// With under 60% of the sentences in one language, the side may be meant to have several, and gets none.
LanguageCode commonest_language(std::span<const Pair> pairs, int which) {
  std::vector<size_t> votes(language_codes);
  size_t voters = 0;
  for (const Pair& pair : pairs) {
    if (!is_evidence(pair) || pair.sides[which].weight < least_weight) continue;
    ++votes[pair.sides[which].language];
    ++voters;
  }
  const auto most = std::ranges::max_element(votes);
  return *most >= 3 && 5 * *most >= 3 * voters ? most - votes.begin() : unidentified;
}

using Scripts = std::bitset<256>;

Scripts scripts_named(const std::string& code) {
  std::array<UScriptCode, 8> codes{};
  UErrorCode status = U_ZERO_ERROR;
  std::array<char, ULOC_FULLNAME_CAPACITY> likely{};
  uloc_addLikelySubtags(code.c_str(), likely.data(), likely.size() - 1, &status);
  Scripts scripts;
  const int count = uscript_getCode(likely.data(), codes.data(), codes.size(), &status);
  for (int i = 0; i < count && U_SUCCESS(status) != 0; ++i) scripts.set(static_cast<ScriptCode>(codes[i]));
  return scripts;
}

// What one side of a section is like, where it is in the expected language.
class Native {
 public:
  Native(const Section& section, int which, LanguageCode expected)
      : section_(section), expected_(expected), in_native_(section.is_lettered.size()), in_foreign_(in_native_) {
    std::array<size_t, 256> by_script{};
    size_t natives = 0;
    for (const Pair& pair : section.pairs) {
      const Side& side = pair.sides[which];
      if (!is_evidence(pair) || side.script == no_script) continue;
      const bool is_native = expected == unidentified || is_expected(side.language, side.script);
      for (const uint32_t stem : side.stems) ++(is_native ? in_native_ : in_foreign_)[stem];
      by_script[side.script] += is_native ? 1 : 0;
      natives += is_native ? 1 : 0;
    }
    // With no language to go by, the corpus may well have several.
    const size_t one_in = expected == unidentified ? 15 : 10;
    for (size_t script = 0; script < scripts.size(); ++script) scripts[script] = by_script[script] * one_in > natives;
  }

  // Serbian in Cyrillic is no twin of Croatian.
  bool is_expected(LanguageCode language, ScriptCode script) const {
    return language == expected_ || (is_latin(script) && are_twins(language, expected_));
  }

  // Names and terms in Latin letters turn up in every language.
  bool has_foreign_script(const Wording& side, const Wording& other) const {
    int weight = 0;
    for (const Token& token : side.tokens) {
      if (token.has_letters() && scripts[token.script]) return false;
      if (!other.has(token)) weight += token.weight() * (is_latin(token.script) ? 1 : 3);
    }
    return scripts.any() && weight >= 3 * word_weight;
  }

  // Whether the corpus agrees with the identifier: text that it merely mistakes has the same words as the rest.
  bool has_foreign_words(const Side& side, const Side& other) const {
    int known = 0, foreign = 0;
    for (const uint32_t stem : side.stems) {
      if (!section_.is_lettered[stem] || std::ranges::find(other.stems, stem) != other.stems.end()) continue;
      ++(2 * in_native_[stem] >= in_foreign_[stem] && in_native_[stem] > 0 ? known : foreign);
    }
    return foreign > known;
  }

  // Asks again, with a leaning to the expected language, and without the names and terms that both sides have.
  bool is_surely_foreign(const Wording& side, const Wording& other, ScriptCode script) const {
    std::string own;
    int weight = 0;
    size_t end = 0;
    for (const Token& token : side.tokens) {
      if (!token.is_prose || (token.kind == Token::Kind::word && other.has(token))) continue;
      weight += token.weight();
      if (token.begin < end) continue;
      if (token.begin > end) own += ' ';
      own += side.text.substr(token.begin, token.end - token.begin);
      end = token.end;
    }
    if (weight < least_weight) return false;
    const LanguageCode language = guess_language(own, expected_);
    return !is_expected(language, script) && language != unidentified;
  }

  Scripts scripts;

 private:
  const Section& section_;
  LanguageCode expected_;
  std::vector<uint32_t> in_native_, in_foreign_;  // for each stem, how many sides have it
};

}  // namespace

// The start is enough to raise a doubt, and takes less time.
LanguageCode identify(std::string_view valid) {
  return guess_language(valid.substr(0, valid.find(' ', 100)), unidentified);
}

SideLanguage mark_foreign(Section& section, int which, const std::string& named, const Checks& checks,
                          WorkerTeam& team) {
  const std::span<Pair> corpus = section.corpus();
  const LanguageCode commonest = commonest_language(corpus, which);
  LanguageCode expected = language_of_code(text::canonical_language(named));
  if (named.empty() && section.trusted > 0)
    expected = commonest_language(std::span(section.pairs).first(section.trusted), which);
  if (named.empty() && expected == unidentified) expected = commonest;
  Native native(section, which, expected);
  if (!named.empty()) native.scripts |= scripts_named(named);

  std::vector<std::array<Wording, 2>> wordings(team.size());
  for_each_index(team, corpus.size(), [&](size_t index, int thread) {
    Pair& pair = corpus[index];
    if ((pair.reason != Reason::none && pair.reason < Reason::numbers) || is_tagged(pair)) return;
    const Side &side = pair.sides[which], &other = pair.sides[1 - which];
    const bool doubts_script = checks.has(Reason::script) && !native.scripts[side.script];
    const bool doubts_language = checks.has(Reason::language) && expected != unidentified &&
                                 !native.is_expected(side.language, side.script) &&
                                 native.has_foreign_words(side, other);
    if (!doubts_script && !doubts_language) return;
    auto& [own, others] = wordings[thread];
    own.read(side.text);
    others.read(other.text);
    if (doubts_script && native.has_foreign_script(own, others)) {
      pair.reason = Reason::script;
    } else if (doubts_language && native.is_surely_foreign(own, others, side.script)) {
      pair.reason = Reason::language;
    }
  });
  return {code_of(expected), code_of(are_twins(commonest, expected) ? expected : commonest)};
}

}  // namespace nmt::prepare::filter
