#include "corpus/text_pair.h"

#include <algorithm>

#include "text/language.h"

namespace nmt::corpus {

std::optional<TextPair> text_of(const PairView& pair, const tokenizer::Lexicon& lexicon) {
  for (const std::span<const int32_t> ids : {pair.source, pair.target}) {
    if (std::ranges::count(ids, tokenizer::Vocabulary::unk) > 0) return std::nullopt;
  }
  TextPair text{"", lexicon.decode(pair.source), lexicon.decode(pair.target)};
  const std::string_view source = text.source, first = source.substr(0, source.find(' '));
  const bool is_reserved = tokenizer::is_added_token(first) && lexicon.vocabulary().find(first);
  size_t size = is_reserved ? first.size() : text::language_tag_at(source).size();
  if (size > 0 && source.substr(size).starts_with(' ')) ++size;
  text.tag = source.substr(0, size);
  text.source.erase(0, size);
  if (text.source.empty() || text.target.empty()) return std::nullopt;
  return text;
}

}  // namespace nmt::corpus
