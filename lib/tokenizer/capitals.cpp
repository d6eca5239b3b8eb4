#include "tokenizer/capitals.h"

#include <unicode/bytestream.h>
#include <unicode/casemap.h>

#include "base/error.h"
#include "base/random.h"
#include "tokenizer/lexicon.h"
#include "tokenizer/word_counts.h"

namespace nmt::tokenizer {

std::string in_capitals(std::string_view text) {
  std::string capitals;
  icu::StringByteSink<std::string> sink(&capitals);
  UErrorCode status = U_ZERO_ERROR;
  icu::CaseMap::utf8ToUpper("", 0, {text.data(), static_cast<int32_t>(text.size())}, sink, nullptr, status);
  if (U_FAILURE(status) != 0) fail("cannot put a text in capitals: {}", u_errorName(status));
  return capitals;
}

// A fraction is rounded up or down by the word's hash, so that rare words together keep their weight.
void add_capitals(WordCounts& words, double weight) {
  const std::vector<uint64_t> counts(words.counts.begin(), words.counts.end());
  for (int32_t id = 0; id < std::ssize(counts); ++id) {
    const std::string_view word = words.words[id];
    const auto count =
        static_cast<uint64_t>(weight * static_cast<double>(counts[id]) + Random(hash_bytes(word)).uniform());
    if (count == 0 || word.find_first_of("<>") != std::string_view::npos || is_added_token(word)) continue;
    if (const std::string capitals = in_capitals(word); capitals != word) words.add(Buffer(capitals).view(), count);
  }
}

std::vector<Twins> find_twins(const Vocabulary& vocabulary) {
  std::vector<Twins> twins;
  std::vector<bool> is_taken(vocabulary.size());
  for (int32_t plain = Vocabulary::control_count; plain < vocabulary.size(); ++plain) {
    const int32_t capitals = vocabulary.find(in_capitals(vocabulary.token(plain))).value_or(plain);
    if (capitals == plain || is_taken[capitals] || is_taken[plain]) continue;
    is_taken[capitals] = is_taken[plain] = true;
    twins.push_back({capitals, plain});
  }
  return twins;
}

}  // namespace nmt::tokenizer
