#include "decode/translator.h"

#include <algorithm>

#include "base/hash.h"
#include "base/message.h"
#include "base/output.h"
#include "base/units.h"
#include "text/line_reader.h"
#include "text/unicode.h"

namespace nmt::decode {
namespace {

bool ends_sentence(std::string_view token) {
  const auto stops = {".", "!", "?", "。", "！", "？", "।", "؟"};
  return std::any_of(stops.begin(), stops.end(), [&](const char* stop) { return token.ends_with(stop); });
}

}  // namespace

std::vector<Sentence> split_sentence(const Sentence& ids, size_t most, const tokenizer::Lexicon& lexicon) {
  if (ids.size() <= most) return {ids};
  std::vector<Sentence> parts;
  const std::span<const int32_t> prefix = lexicon.prefix(tokenizer::Side::source);
  for (size_t begin = prefix.size(), end = 0; begin < ids.size(); begin = end) {
    const size_t limit = std::min(begin + most - prefix.size(), ids.size());
    size_t last_word = 0;
    for (end = begin + 1; end < limit; ++end) {
      const std::string_view before = lexicon.vocabulary().token(ids[end - 1]);
      const bool between_words = lexicon.is_word_boundary(ids[end - 1], ids[end]);
      // A model knows single sentences best. A stop of more than one byte needs no space after it.
      if (ends_sentence(before) && end - begin > 4 && (between_words || before.back() < '!' || before.back() > '?'))
        break;
      if (between_words) last_word = end;
    }
    if (end == limit && end < ids.size() && last_word > 0 && !lexicon.is_word_boundary(ids[end - 1], ids[end]))
      end = last_word;
    Sentence& part = parts.emplace_back(prefix.begin(), prefix.end());
    part.insert(part.end(), ids.begin() + begin, ids.begin() + end);
  }
  return parts;
}

TranslationCounts Translator::translate(text::LineReader& input, Output& output) {
  // Long lists of answers take the room of further lines.
  const size_t share = divide_up(std::max(options_.n_best, 1), 8);
  const size_t most_lines = 8192 / share, most_bytes = (1 << 20) / share;
  counts_ = {};
  size_t bytes = 0;
  for (std::string_view text; input.next(text);) {
    Line& line = lines_.emplace_back(Line{input.line_number()});
    ++counts_.lines;
    bytes += text.size();
    if (!text::is_blank(text))
      options_.method == Method::score ? read_pair(line, text, input) : read_source(line, text, input);
    const bool waiting = input.would_block();
    if (waiting || lines_.size() >= most_lines || bytes >= most_bytes) {
      answer_lines(output);
      bytes = 0;
    }
    if (waiting) output.flush();
  }
  answer_lines(output);
  return counts_;
}

Sentence Translator::encode(std::string_view text, tokenizer::Side side) {
  Sentence ids = lexicon_.encode(text, side);
  counts_.source_tokens += ids.size();
  counts_.unknown_tokens += std::count(ids.begin(), ids.end(), tokenizer::Vocabulary::unk);
  return ids;
}

void Translator::read_source(Line& line, std::string_view text, const text::LineReader& input) {
  const Sentence ids = encode(text);
  if (ids.empty()) return;
  line.parts = split_sentence(ids, team_.longest_source(), lexicon_);
  if (line.parts.size() > 1) {
    warn("{} line {} has {} pieces, over the model's {}, and was split into {} parts; give one sentence a line",
         input.name(), line.number, format_count(ids.size()), team_.longest_source(), line.parts.size());
  }
}

void Translator::read_pair(Line& line, std::string_view text, const text::LineReader& input) {
  if (const auto tabs = std::count(text.begin(), text.end(), '\t'); tabs != 1) {
    fail("{} line {} has {}; --score-pairs needs source<TAB>target, as nmt-clean writes it", input.name(), line.number,
         tabs == 0 ? "no tab" : format_count(tabs, "tab"));
  }
  Sentence source = encode(text.substr(0, text.find('\t')));
  line.target = encode(text.substr(text.find('\t') + 1), tokenizer::Side::target);
  line.overlong = source.size() > team_.longest_source() || line.target.size() > team_.longest_target();
  if (!line.overlong) {
    line.parts.push_back(std::move(source));
  } else if (counts_.overlong_pairs++ == 0) {
    counts_.first_overlong_line = line.number;
  }
}

void Translator::answer_lines(Output& output) {
  print_held_messages();
  std::vector<model::Example> examples;
  for (const Line& line : lines_) {
    uint64_t place = 0;
    for (int draw = 0; draw < draws(); ++draw) {
      for (const Sentence& part : line.parts)
        examples.push_back({part, line.target, mix(mix(options_.seed, line.number), place++)});
    }
  }
  const std::vector<Hypotheses> results = team_.run(examples);
  std::span<const Hypotheses> rest = results;
  for (const Line& line : lines_) {
    for (int draw = 0; draw < (line.parts.empty() ? 1 : draws()); ++draw, rest = rest.subspan(line.parts.size())) {
      if (options_.method != Method::score) {
        write_translations(line, rest.first(line.parts.size()), output);
      } else if (line.parts.empty()) {
        output.write(line.overlong ? "-inf\n" : "\n");
      } else {
        counts_.output_tokens += line.target.size();
        output.write(fmt::format("{:.4f}\n", rest.front().front().score));
      }
    }
  }
  lines_.clear();
}

void Translator::write_translations(const Line& line, std::span<const Hypotheses> parts, Output& output) {
  size_t count = 1;
  for (const Hypotheses& hypotheses : parts)
    count = std::max(count, std::min<size_t>(hypotheses.size(), options_.n_best));
  for (size_t place = 0; place < count; ++place) {
    Hypothesis whole;
    for (const Hypotheses& hypotheses : parts) {
      const Hypothesis& part = hypotheses[std::min(place, hypotheses.size() - 1)];
      whole.ids.insert(whole.ids.end(), part.ids.begin(), part.ids.end());
      whole.score += part.score / static_cast<double>(parts.size());
    }
    if (place == 0) counts_.output_tokens += whole.ids.size();
    if (place == 0 && std::ranges::count(whole.ids, tokenizer::Vocabulary::unk) > 0 && counts_.incomplete_lines++ == 0)
      counts_.first_incomplete_line = line.number;
    std::string text = lexicon_.decode(whole.ids);
    if (text::is_blank(text)) text = parts.empty() ? "" : "?";  // Only a useless model says nothing up to the limit.
    output.write(options_.n_best > 0 ? fmt::format("{}\t{:.4f}\t{}\n", line.number, whole.score, text) : text + "\n");
  }
}

}  // namespace nmt::decode
