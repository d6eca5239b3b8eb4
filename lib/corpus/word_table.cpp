#include "corpus/word_table.h"

#include <algorithm>

#include "base/activity.h"
#include "text/association.h"
#include "text/unicode.h"

namespace nmt::corpus {
namespace {

constexpr size_t sample_blocks = 16, longest_sampled = 80;

// The words of each sentence.
using Sentences = std::vector<std::vector<uint32_t>>;

std::vector<uint32_t> distinct_words(std::string_view sentence, text::StringTable& words) {
  std::vector<uint32_t> ids;
  for (const text::Range& range : free_words(sentence)) ids.push_back(words.add(text::to_lower(range.in(sentence))));
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  return ids;
}

// For each word, the word of the other side that it correlates with most, or -1.
// A close second means that the translation has two words, or that the two always come together, so there is none.
std::vector<int32_t> best_partners(const text::Occurrences& words, const Sentences& translations,
                                   const text::Occurrences& others) {
  constexpr int fewest_sentences = 4;
  constexpr float least_correlation = 0.5, closest_second = 0.75;
  // One more than there are, so that no share is 1.
  const auto frequency = [&](size_t count) { return text::frequency_of(count, translations.size() + 1); };
  std::vector<int32_t> partners(words.starts.size() - 1, -1);
  text::PartnerCounts together(others.starts.size());
  for (size_t word = 0; word < partners.size(); ++word) {
    const auto count = static_cast<int>(words.of(word).size());
    if (count < fewest_sentences) continue;
    for (const uint32_t sentence : words.of(word)) together.add(translations[sentence]);
    float best = 0, second = 0;
    for (const uint32_t other : together.partners()) {
      const float strength = text::association(together[other], count, frequency(others.of(other).size()));
      second = std::max(second, std::min(strength, best));
      if (strength > best) partners[word] = static_cast<int32_t>(other);
      best = std::max(best, strength);
    }
    together.clear();
    if (best * frequency(count).scale < least_correlation || second > closest_second * best) partners[word] = -1;
  }
  return partners;
}

std::vector<int32_t> ids_of(const std::vector<text::Range>& ranges, std::string_view sentence,
                            const text::StringTable& words) {
  std::vector<int32_t> ids;
  ids.reserve(ranges.size());
  for (const text::Range& range : ranges) ids.push_back(words.find(text::to_lower(range.in(sentence))));
  return ids;
}

bool is_spaced_letter(char32_t code) {
  if (code < 0x80) return (code | 0x20) >= 'a' && (code | 0x20) <= 'z';
  return text::is_in_word(code);
}

}  // namespace

std::vector<text::Range> free_words(std::string_view text) {
  std::vector<text::Range> words;
  for (size_t begin = 0, end = 0; begin < text.size(); begin = end + 1) {
    end = std::min(text.find(' ', begin), text.size());
    size_t at = begin;
    while (at < end && is_spaced_letter(text::character_at(text, at))) at += text::character_size(text[at]);
    const bool is_free = at == end || (at + 1 == end && std::string_view(".,;:!?").find(text[at]) != std::string::npos);
    if (at > begin && is_free) words.push_back({begin, at});
  }
  return words;
}

WordTable::WordTable(const std::vector<WeightedFolder>& folders, const tokenizer::Lexicon& lexicon) {
  Sentences sources, targets;
  PairBlock block;
  for (const WeightedFolder& one : folders) {
    const size_t blocks = one.folder.block_count(),
                 taken = std::clamp<size_t>(sample_blocks / folders.size(), 1, blocks);
    for (size_t i = 0; i < taken; ++i) {
      one.folder.read_block(i * blocks / taken, block);
      for (size_t at = 0; at < block.size(); ++at) {
        if (std::max(block[at].source.size(), block[at].target.size()) > longest_sampled) continue;
        const std::optional<TextPair> pair = text_of(block[at], lexicon);
        if (!pair) continue;
        sources.push_back(distinct_words(pair->source, source_words_));
        targets.push_back(distinct_words(pair->target, target_words_));
      }
      note_activity();
    }
  }
  const text::Occurrences source_places(source_words_.size(), sources.size(),
                                        [&](size_t i) { return text::WordIds(sources[i]); });
  const text::Occurrences target_places(target_words_.size(), targets.size(),
                                        [&](size_t i) { return text::WordIds(targets[i]); });
  translations_ = best_partners(source_places, targets, target_places);
  const std::vector<int32_t> back = best_partners(target_places, sources, source_places);
  for (int32_t word = 0; word < source_words_.size(); ++word) {
    counts_.push_back(static_cast<int32_t>(source_places.of(word).size()));
    if (translations_[word] >= 0 && back[translations_[word]] != word) translations_[word] = -1;
  }
}

std::vector<WordTable::Link> WordTable::links(const TextPair& pair) const {
  const std::vector<text::Range> sources = free_words(pair.source), targets = free_words(pair.target);
  const std::vector<int32_t> source_ids = ids_of(sources, pair.source, source_words_),
                             target_ids = ids_of(targets, pair.target, target_words_);
  std::vector<Link> found;
  for (size_t i = 0; i < sources.size(); ++i) {
    const int32_t word = source_ids[i], translation = word < 0 ? -1 : translations_[word];
    if (translation < 0 || std::ranges::count(source_ids, word) != 1 ||
        std::ranges::count(target_ids, translation) != 1)
      continue;
    found.push_back(
        {sources[i], targets[std::ranges::find(target_ids, translation) - target_ids.begin()], counts_[word]});
  }
  return found;
}

}  // namespace nmt::corpus
