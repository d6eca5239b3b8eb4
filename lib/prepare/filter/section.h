// A stretch of the corpus that is held in memory, learnt from and judged as a whole.
#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "base/worker_team.h"
#include "prepare/filter/identifier.h"
#include "prepare/filter/reason.h"
#include "prepare/filter/wording.h"
#include "text/block_reader.h"

namespace nmt::prepare::filter {

struct Side {
  std::string_view text;
  std::span<const uint32_t> stems;  // each once, by its number in the section; both sides share the numbers
  uint32_t length = 0;              // in characters; an ideograph counts as two
  uint16_t weight = 0;              // see Token
  LanguageCode language = 0;
  ScriptCode script = no_script;
};

struct Pair {
  std::string_view line;  // with its LF
  std::array<Side, 2> sides;
  Reason reason = Reason::none;
  bool is_repeat = false;  // see repeats_source()
  // The log of the odds that it is a translation, less what a pair needs to be kept.
  float score = 0;
};

class Section {
 public:
  // Splits checked blocks into pairs, and applies the rules. The blocks outlive the section.
  Section(std::span<const text::TextBlock> trusted_blocks, std::span<const text::TextBlock> blocks,
          const Checks& checks, WorkerTeam& team);

  std::span<Pair> corpus() { return std::span(pairs).subspan(trusted); }

  std::vector<Pair> pairs;
  size_t trusted = 0;             // how many of the first pairs are
  std::vector<bool> is_lettered;  // for each stem: whether it is neither a sign nor a number

 private:
  struct Stems {
    std::vector<uint32_t> all;   // of a block: their hashes, and later their numbers
    std::vector<uint32_t> ends;  // of each side
  };

  void number_stems();

  std::vector<Stems> stems_;
};

// Refuses invalid UTF-8, and a line that is neither blank nor two fields.
void check_pairs(text::TextBlock& block, const std::string& name);

// Calls body(index, thread) for each index below `count`.
template <class Body>
void for_each_index(WorkerTeam& team, size_t count, const Body& body) {
  constexpr size_t run = 256;
  team.run(static_cast<int>((count + run - 1) / run), [&](int task, int thread) {
    for (size_t index = task * run; index < count && index < (task + 1) * run; ++index) body(index, thread);
  });
}

}  // namespace nmt::prepare::filter
