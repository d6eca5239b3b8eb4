#include "tokenizer/word_counts.h"

#include <algorithm>

#include "base/stages.h"
#include "text/block_reader.h"

namespace nmt::tokenizer {
namespace {

// About what a word costs at the peak of learning: its table entry, and a gap and its listings for each character.
constexpr uint64_t cost_of_word = 64, cost_of_byte = 22;
// Positions in the learner have 32 bits.
constexpr uint64_t most_memory = cost_of_byte << 30;

uint64_t cost_of(const text::StringTable& words) {
  return cost_of_word * words.size() + cost_of_byte * words.text_bytes();
}

// Keeps the most frequent words that fit. A hash decides between equal counts, so no part of the corpus is favoured.
void prune(WordCounts& all, uint64_t memory, uint64_t seed) {
  std::vector<std::pair<uint64_t, int32_t>> ranked;
  ranked.reserve(all.counts.size());
  for (int32_t id = 0; id < all.words.size(); ++id) {
    ranked.emplace_back(std::min<uint64_t>(all.counts[id], UINT32_MAX) << 32 | mix(seed, id) >> 32, id);
  }
  std::sort(ranked.rbegin(), ranked.rend());
  WordCounts kept;
  for (const auto& [rank, id] : ranked) {
    if (cost_of(kept.words) >= memory) break;
    kept.add(all.words[id], all.counts[id]);
  }
  all = std::move(kept);
}

void add_all(const WordCounts& part, WordCounts& all) {
  constexpr int32_t ahead = 12;
  for (int32_t id = 0; id < part.words.size(); ++id) {
    if (id + ahead < part.words.size()) all.words.prefetch_padded(part.words[id + ahead]);
    all.add(part.words[id], part.counts[id]);
  }
}

struct Worker {
  text::TextBlock block;
  WordCounts counted;
};

}  // namespace

// Blocks are counted apart and added up in order, so that what is pruned does not depend on the threads.
CorpusWords count_words(const std::vector<std::string>& paths, uint64_t memory, int threads) {
  memory = std::min(memory, most_memory);
  CorpusWords corpus;
  std::vector<Worker> workers(threads);
  for (const std::string& path : paths) {
    text::BlockReader reader(path, {.bytes = 2 << 20});
    reader.show_progress();
    const auto count = [&](int worker) {
      text::TextBlock& block = workers[worker].block;
      WordCounts& counted = workers[worker].counted;
      block.prepare(reader.name());
      counted.words.clear();
      counted.counts.clear();
      const auto foresee = [&](std::string_view word) { counted.words.prefetch_padded(word); };
      text::for_each_word(block.text.view(), foresee, [&](std::string_view word, char) {
        if (!word.empty()) counted.add(word, 1);
      });
    };
    const auto add_up = [&](int worker) {
      add_all(workers[worker].counted, corpus.counted);
      corpus.lines += workers[worker].block.lines;
      if (cost_of(corpus.counted.words) <= memory) return;
      prune(corpus.counted, memory / 3 * 2, corpus.lines);
      corpus.pruned = true;
    };
    run_stages(threads, [&](int worker) { return reader.next(workers[worker].block); },
               {in_parallel(count), in_order(add_up)});
  }
  return corpus;
}

}  // namespace nmt::tokenizer
