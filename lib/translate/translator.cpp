#include "translate/translator.h"

#include <algorithm>
#include <deque>

#include "base/diagnostics.h"
#include "base/hash.h"
#include "base/units.h"
#include "text/unicode.h"
#include "translate/draft.h"

namespace nmt::translate {
namespace {

// Warns once if the lines so far seem to be pairs, text that is already segmented, or a catalogue.
class InputCheck {
 public:
  explicit InputCheck(bool wants_raw_text) : wants_raw_text_(wants_raw_text) {}

  void add(std::string_view line) {
    const size_t tab = line.find('\t');
    ++lines_;
    if (tab != std::string_view::npos && text::has_letter(line.substr(0, tab)) && text::has_letter(line.substr(tab)))
      ++pairs_;
    is_catalogue_ =
        is_catalogue_ || line.starts_with("msgid \"") || line.starts_with("<?xml") || line.starts_with("<xliff");
    if (line.find("@@ ") != std::string_view::npos || line.starts_with(tokenizer::word_start)) ++segmented_;
  }

  void report(const std::string& name) {
    if (2 * pairs_ > lines_ && !std::exchange(said_pairs_, true))
      warn(
          "{} seems to hold pairs, and both sides are being translated; take the sources with cut -f 1, or give "
          "--score-pairs",
          name);
    if (is_catalogue_ && !std::exchange(said_catalogue_, true))
      warn(
          "{} seems to be a catalogue or XML, and is being translated as prose; name a PO or XLIFF file on the command "
          "line",
          name);
    // Many short lines have no rare word, and so no @@.
    if (wants_raw_text_ && 5 * segmented_ > lines_ && !std::exchange(said_segmented_, true))
      warn("{} seems to be segmented already, and this model takes raw text; pass it through nmt-bpe decode", name);
  }

 private:
  bool wants_raw_text_, said_pairs_ = false, said_segmented_ = false;
  bool is_catalogue_ = false, said_catalogue_ = false;
  uint64_t lines_ = 0, pairs_ = 0, segmented_ = 0;
};

std::vector<memory::Term> terms_of_line(text::LineReader& terms, const text::LineReader& input) {
  std::string_view line;
  if (!terms.next(line)) {
    fail("{} has no line for line {} of {}; it needs one for each, which may be empty", terms.name(),
         input.line_number(), input.name());
  }
  return memory::parse_terms(line, terms.name(), terms.line_number());
}

// The hypothesis of each source that goes into one answer to a line.
struct Choice {
  size_t line;
  bool is_first;  // of the line's answers
  std::vector<const search::Hypothesis*> parts;
  std::vector<const Draft*> drafts;
};

// Scores each draft without each of its hidden parts, all in one run, and hands it the results.
void finish_drafts(std::deque<Draft>& drafts, std::span<const PreparedText* const> texts, const Preparer& preparer,
                   search::SearchTeam& team, const tokenizer::Lexicon& lexicon) {
  std::deque<search::Sentence> sides;
  std::vector<model::Example> pairs;
  const std::span<const int32_t> prefix = lexicon.prefix(tokenizer::Side::target);
  for (size_t i = 0; i < drafts.size(); ++i) {
    if (drafts[i].hidden_parts().empty()) continue;
    search::Sentence& target = sides.emplace_back(prefix.begin(), prefix.end());
    target.insert(target.end(), drafts[i].hypothesis().ids.begin(), drafts[i].hypothesis().ids.end());
    target.resize(std::min(target.size(), team.longest_target()));
    for (const text::Range& part : drafts[i].hidden_parts())
      pairs.push_back({sides.emplace_back(preparer.encode_without(*texts[i], drafts[i].source(), part)), target});
  }
  const std::vector<search::Hypotheses> scores = team.score(pairs);
  std::span<const search::Hypotheses> rest = scores;
  for (Draft& draft : drafts) {
    draft.finish(rest.first(draft.hidden_parts().size()), lexicon);
    rest = rest.subspan(draft.hidden_parts().size());
  }
}

std::string bare_text(const Choice& choice, const tokenizer::Lexicon& lexicon) {
  search::Sentence ids;
  for (const search::Hypothesis* const part : choice.parts) ids.insert(ids.end(), part->ids.begin(), part->ids.end());
  const std::string text = lexicon.decode(ids);
  return !text::is_blank(text) ? text : choice.parts.empty() ? "" : "?";  // Only a useless model says nothing.
}

void count_outcome(const Choice& choice, uint64_t line, TranslationCounts& counts) {
  const auto any = [&](const auto& holds) { return std::ranges::any_of(choice.parts, holds); };
  for (const search::Hypothesis* const part : choice.parts) counts.output_tokens += part->ids.size();
  counts.incomplete.add(line, any([](const search::Hypothesis* part) {
                          return std::ranges::count(part->ids, tokenizer::Vocabulary::unk) > 0;
                        }));
  counts.looped.add(line, any([](const search::Hypothesis* part) { return part->ending == search::Ending::loop; }));
  counts.at_limit.add(line, any([](const search::Hypothesis* part) { return part->ending == search::Ending::limit; }));
  counts.mended.add(line, std::ranges::any_of(choice.drafts, &Draft::was_mended));
}

}  // namespace

Translator::Translator(search::SearchTeam& team, tokenizer::Lexicon lexicon, const AnswerOptions& options)
    : team_(team),
      lexicon_(std::move(lexicon)),
      options_(options),
      preparer_(team, lexicon_, options.split, options.glossary) {}

void Translator::translate(text::LineReader& input, Output& output, text::LineReader* terms) {
  InputCheck check(lexicon_.has_tokenizer());
  std::string repaired;
  for (std::string_view text; input.next_unchecked(text);) {
    const uint64_t number = input.line_number();
    if (!text::is_valid_utf8(text)) {
      if (!options_.replace_invalid)
        fail("{} line {} is not valid UTF-8; convert it with iconv, or give --replace-invalid", input.name(), number);
      if (counts_.invalid.count == 0)
        warn("{} line {} is not valid UTF-8; each bad byte is read as U+FFFD", input.name(), number);
      counts_.invalid.add(number);
      text = repaired = text::repair_utf8(text);
    }
    if (options_.method == search::Method::score) {
      add_pair(number, text, input.name());
    } else {
      const bool is_blank = options_.protect ? markup::shows_nothing(text) : text::is_blank(text);
      if (!is_blank) check.add(text);
      add_text(number, is_blank ? "" : text,
               terms != nullptr ? terms_of_line(*terms, input) : std::vector<memory::Term>(), input.name());
    }
    const bool waiting = input.would_block();
    if (waiting || is_full()) {
      check.report(input.name());
      write_answers(output);
    }
    if (waiting) output.flush();
  }
  for (std::string_view line; terms != nullptr && terms->next(line);) {
    if (!text::is_blank(line))
      fail("{} has terms on line {}, but {} has only {}; line N must hold the terms of line N", terms->name(),
           terms->line_number(), input.name(), format_count(input.line_number(), "line"));
  }
  check.report(input.name());
  write_answers(output);
}

std::vector<std::string> Translator::translate(std::span<const std::string> texts, std::span<const uint64_t> lines) {
  std::vector<std::string> translations;
  for (size_t i = 0; i < texts.size(); ++i) {
    add_text(lines[i], texts[i], {}, "the file's");
    if (!is_full() && i + 1 < texts.size()) continue;
    answer_lines();
    for (Line& line : std::exchange(lines_, {})) translations.push_back(std::move(line.answers.front().text));
  }
  return translations;
}

void Translator::count_tokens(const search::Sentence& ids) {
  counts_.source_tokens += ids.size();
  counts_.unknown_tokens += std::ranges::count(ids, tokenizer::Vocabulary::unk);
}

void Translator::add_text(uint64_t number, std::string_view text, std::span<const memory::Term> terms,
                          const std::string& name) {
  Line& line = lines_.emplace_back(Line{number});
  ++counts_.lines;
  held_bytes_ += text.size();
  if (options_.protect) {
    line.text = preparer_.prepare(text, terms);
    for (const Source& source : line.text.sources) count_tokens(source.ids);
    counts_.cut.add(number, line.text.was_cut);
    return;
  }
  const search::Sentence ids = lexicon_.encode(text);
  count_tokens(ids);
  if (ids.empty()) return;
  for (search::Sentence& part : split_sentence(ids, team_.longest_source(), lexicon_))
    line.text.sources.push_back({.ids = std::move(part)});
  if (line.text.sources.size() > 1) {
    warn("{} line {} has {} pieces, over the model's {}, and was split into {} parts; give one sentence a line", name,
         number, format_count(ids.size()), team_.longest_source(), line.text.sources.size());
  }
}

void Translator::add_pair(uint64_t number, std::string_view text, const std::string& name) {
  Line& line = lines_.emplace_back(Line{number});
  ++counts_.lines;
  held_bytes_ += text.size();
  if (text::is_blank(text)) return;
  if (const auto tabs = std::ranges::count(text, '\t'); tabs != 1) {
    fail("{} line {} has {}; --score-pairs needs source<TAB>target, as nmt-clean writes it", name, number,
         tabs == 0 ? "no tab" : format_count(tabs, "tab"));
  }
  search::Sentence source = lexicon_.encode(text.substr(0, text.find('\t')));
  line.target = lexicon_.encode(text.substr(text.find('\t') + 1), tokenizer::Side::target);
  count_tokens(source);
  count_tokens(line.target);
  line.overlong = source.size() > team_.longest_source() || line.target.size() > team_.longest_target();
  counts_.overlong_pairs.add(number, line.overlong);
  if (!line.overlong) line.text.sources.push_back({.ids = std::move(source)});
}

// Long lists of answers take the room of further lines.
bool Translator::is_full() const {
  const size_t share = divide_up(std::max(options_.n_best, 1), 8);
  return lines_.size() >= 8192 / share || held_bytes_ >= (1 << 20) / share;
}

// The hypotheses of each source, of each draw, of each line.
std::vector<search::Hypotheses> Translator::search() {
  held_bytes_ = 0;
  std::vector<model::Example> examples;
  std::deque<PhraseConstraints> steering;
  std::vector<const search::Constraints*> constraints;
  for (const Line& line : lines_) {
    uint64_t place = 0;
    for (int draw = 0; draw < draws(); ++draw) {
      for (const Source& source : line.text.sources) {
        examples.push_back({source.ids, line.target, mix(mix(options_.seed, line.number), place++)});
        // A model seldom loses a number, and many sentences have one. So numbers alone are only mended afterwards.
        const bool is_steered = options_.method == search::Method::beam && !source.phrases.empty() &&
                                source.phrases[0].kind != Phrase::Kind::number;
        if (is_steered && token_texts_.empty()) token_texts_ = token_texts(lexicon_);
        constraints.push_back(is_steered ? &steering.emplace_back(source.phrases, token_texts_) : nullptr);
      }
    }
  }
  return team_.run(examples, constraints);
}

// Answer N of a line joins hypothesis N of each of its sources, and has the mean of their scores.
void Translator::answer_lines() {
  const std::vector<search::Hypotheses> results = search();
  std::span<const search::Hypotheses> rest = results;
  std::vector<Choice> choices;
  std::deque<Draft> drafts;
  std::vector<const PreparedText*> texts;  // of each draft
  for (size_t index = 0; index < lines_.size(); ++index) {
    const PreparedText& text = lines_[index].text;
    const size_t sources = text.sources.size();
    for (int draw = 0; draw < (sources == 0 ? 1 : draws()); ++draw, rest = rest.subspan(sources)) {
      size_t count = 1;
      for (const search::Hypotheses& all : rest.first(sources))
        count = std::max(count, std::min<size_t>(all.size(), options_.n_best));
      for (size_t place = 0; place < count; ++place) {
        Choice& choice = choices.emplace_back(Choice{index, draw == 0 && place == 0});
        for (size_t i = 0; i < sources; ++i) {
          choice.parts.push_back(&rest[i][std::min(place, rest[i].size() - 1)]);
          if (!options_.protect) continue;
          choice.drafts.push_back(&drafts.emplace_back(text, text.sources[i], *choice.parts.back(), lexicon_));
          texts.push_back(&text);
        }
      }
    }
  }
  finish_drafts(drafts, texts, preparer_, team_, lexicon_);
  for (const Choice& choice : choices) {
    Line& line = lines_[choice.line];
    const std::optional<std::string> text =
        options_.protect ? assemble(line.text, choice.drafts) : bare_text(choice, lexicon_);
    Answer& answer = line.answers.emplace_back(Answer{text.value_or(line.text.original)});
    for (const search::Hypothesis* const part : choice.parts)
      answer.score += part->score / static_cast<double>(choice.parts.size());
    if (!choice.is_first) continue;
    count_outcome(choice, line.number, counts_);
    counts_.copied.add(line.number, !text);
  }
}

void Translator::write_answers(Output& output) {
  if (options_.method == search::Method::score) {
    const std::vector<search::Hypotheses> results = search();
    auto result = results.begin();
    for (const Line& line : lines_) {
      const bool is_scored = !line.text.sources.empty();
      counts_.output_tokens += is_scored ? line.target.size() : 0;
      output.write(is_scored ? fmt::format("{:.4f}\n", (result++)->front().score) : line.overlong ? "-inf\n" : "\n");
    }
  } else {
    answer_lines();
    for (const Line& line : lines_) {
      for (const auto& [text, score] : line.answers)
        output.write(options_.n_best > 0 ? fmt::format("{}\t{:.4f}\t{}\n", line.number, score, text) : text + "\n");
    }
  }
  lines_.clear();
}

}  // namespace nmt::translate
