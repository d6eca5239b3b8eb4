#include "prepare/filter/section.h"

#include <algorithm>

#include "base/error.h"
#include "base/units.h"
#include "prepare/filter/languages.h"
#include "prepare/filter/rules.h"
#include "text/scan.h"
#include "text/string_table.h"
#include "text/unicode.h"

namespace nmt::prepare::filter {
namespace {

// The work on a pair grows with the product of its sides' lengths.
constexpr size_t most_tokens_a_side = 400;

// The lowest bit tells whether it has letters.
uint32_t marked_stem(const Token& token) { return (token.stem & ~1U) | (token.has_letters() ? 1 : 0); }

}  // namespace

void check_pairs(text::TextBlock& block, const std::string& name) {
  block.prepare(name);
  uint64_t number = block.first_line;
  for (std::string_view lines = block.text.view(); !lines.empty(); ++number) {
    const std::string_view line = text::take_until(lines, '\n');
    const size_t tab = line.find('\t');
    if ((tab != std::string_view::npos && line.find('\t', tab + 1) == std::string_view::npos) || text::is_blank(line))
      continue;
    fail_at({name, number}, {}, "has {}, where source<TAB>target is needed; pass the file through nmt-clean first",
            tab == std::string_view::npos ? "no tab" : format_count(std::ranges::count(line, '\t'), "tab"));
  }
}

Section::Section(std::span<const text::TextBlock> trusted_blocks, std::span<const text::TextBlock> blocks,
                 const Checks& checks, WorkerTeam& team) {
  std::vector<std::string_view> texts;
  std::vector<size_t> starts{0};
  for (const auto& some : {trusted_blocks, blocks}) {
    for (const text::TextBlock& block : some) {
      texts.push_back(block.text.view());
      starts.push_back(starts.back() + block.lines);
    }
  }
  trusted = starts[trusted_blocks.size()];
  pairs.resize(starts.back());
  stems_.resize(texts.size());
  team.run(static_cast<int>(texts.size()), [&](int block, int /*thread*/) {
    std::array<Wording, 2> wordings;
    Stems& stems = stems_[block];
    std::string_view lines = texts[block];
    for (size_t index = starts[block]; index < starts[block + 1]; ++index) {
      Pair& pair = pairs[index];
      std::string_view rest = text::take_until(lines, '\n');
      pair.line = {rest.data(), rest.size() + 1};
      for (int which = 0; which < 2; ++which) {
        Side& side = pair.sides[which];
        Wording& wording = wordings[which];
        side.text = text::take_until(rest, '\t');
        wording.read(side.text);
        side.length =
            text::count_characters(side.text) + std::ranges::count(wording.tokens, Token::Kind::gram, &Token::kind) / 2;
        side.weight = wording.weight();
        side.script = wording.main_script();
        side.language = identify(wording.text);
        for (const Token& token : std::span(wording.tokens).first(std::min(wording.tokens.size(), most_tokens_a_side)))
          stems.all.push_back(marked_stem(token));
        stems.ends.push_back(stems.all.size());
      }
      pair.reason = first_broken_rule(wordings[0], wordings[1], checks);
      pair.is_repeat = repeats_source(wordings[0], wordings[1]);
    }
    stems.all.shrink_to_fit();
  });
  number_stems();
}

void Section::number_stems() {
  text::StringTable table;
  std::vector<size_t> last_seen;  // for each stem, the side that had it, counting from 1
  std::array<uint32_t, Buffer::padding / sizeof(uint32_t)> padded{};
  size_t side = 0;
  for (Stems& stems : stems_) {
    size_t from = 0;
    for (const uint32_t end : stems.ends) {
      uint32_t* const first = stems.all.data() + from;
      size_t count = 0;
      for (; from < end; ++from) {
        padded[0] = stems.all[from];
        const size_t number = table.add_padded({reinterpret_cast<const char*>(padded.data()), sizeof padded[0]});
        if (number == last_seen.size()) {
          last_seen.push_back(0);
          is_lettered.push_back((padded[0] & 1) != 0);
        }
        if (std::exchange(last_seen[number], side + 1) != side + 1) first[count++] = number;
      }
      pairs[side / 2].sides[side % 2].stems = {first, count};
      ++side;
    }
  }
}

}  // namespace nmt::prepare::filter
