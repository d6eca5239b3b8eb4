#include "tokenizer/resegmenter.h"

#include "text/string_table.h"

namespace nmt::tokenizer {

void Resegmenter::cut(std::span<const int32_t> ids, Side side, uint64_t seed, std::vector<int32_t>& out) {
  const Vocabulary& vocabulary = lexicon_.vocabulary();
  const bool marks_starts = lexicon_.marking() == Marking::word_starts;
  workspace_.options.side = side;
  workspace_.merger.seed(seed);
  size_t begin = std::min(lexicon_.prefix(side).size(), ids.size());
  out.assign(ids.begin(), ids.begin() + begin);
  for (size_t end = begin; begin < ids.size(); begin = end) {
    bool is_text = true;
    for (word_.clear(); end < ids.size(); ++end) {
      const std::string_view token = vocabulary.token(ids[end]);
      if (end > begin && (marks_starts ? token.starts_with(word_start) : !is_continued(word_.back()))) break;
      is_text = is_text && ids[end] >= Vocabulary::control_count;
      word_.push_back(token);
    }
    const size_t size = out.size();
    if (is_text && append_word(out)) continue;
    out.resize(size);
    out.insert(out.end(), ids.begin() + begin, ids.begin() + end);
  }
}

bool Resegmenter::append_word(std::vector<int32_t>& out) {
  const Vocabulary& vocabulary = lexicon_.vocabulary();
  const text::StringTable& table = vocabulary.table();
  const auto add = [&](std::string_view piece) {
    const int32_t number = table.find_padded(piece);
    if (number != text::StringTable::absent) out.push_back(number + Vocabulary::control_count);
    return number != text::StringTable::absent;
  };
  bool is_known = true;
  pieces_.clear();
  lexicon_.tokenizer()->merge_again(word_, workspace_, pieces_);
  text::for_each_token(pieces_.view(), [&](std::string_view piece) {
    if (add(piece)) return;
    smaller_.clear();
    lexicon_.tokenizer()->split(piece, vocabulary, smaller_);
    text::for_each_token(smaller_.view(), [&](std::string_view part) { is_known = add(part) && is_known; });
  });
  return is_known;
}

}  // namespace nmt::tokenizer
