// Lines of raw text in; their translations, or the scores of pairs, out.
#pragma once

#include "base/output.h"
#include "decode/search_team.h"
#include "text/line_reader.h"

namespace nmt::decode {

// Cuts a sentence into parts of at most `most` ids: after a full stop if it can, else between words.
// Each part gets the lexicon's prefix, which `ids` begin with.
std::vector<Sentence> split_sentence(const Sentence& ids, size_t most, const tokenizer::Lexicon& lexicon);

struct TranslationCounts {
  uint64_t lines = 0, source_tokens = 0, unknown_tokens = 0, output_tokens = 0;
  uint64_t overlong_pairs = 0, first_overlong_line = 0;
  uint64_t incomplete_lines = 0, first_incomplete_line = 0;  // where an imported model said <unk>
};

struct AnswerOptions {
  Method method = Method::beam;  // that of the team
  int n_best = 0;                // above 0, a line is answered by this many lines of `number<TAB>score<TAB>text`
  uint64_t seed = 1;             // a sample follows from this, the line's number and its text
};

// Line N answers line N. It holds a bounded number of lines, and answers all that it has whenever it must wait for
// more.
class Translator {
 public:
  Translator(SearchTeam& team, tokenizer::Lexicon lexicon, const AnswerOptions& options)
      : team_(team), lexicon_(std::move(lexicon)), options_(options) {}

  TranslationCounts translate(text::LineReader& input, Output& output);

 private:
  struct Line {
    uint64_t number;
    std::vector<Sentence> parts;  // of the source; none if the line is blank
    Sentence target;              // of a pair
    bool overlong = false;        // a pair that cannot be scored; it has no parts
  };

  Sentence encode(std::string_view text, tokenizer::Side side = tokenizer::Side::source);
  void read_source(Line& line, std::string_view text, const text::LineReader& input);
  void read_pair(Line& line, std::string_view text, const text::LineReader& input);
  int draws() const { return options_.method == Method::sample ? std::max(options_.n_best, 1) : 1; }
  void answer_lines(Output& output);
  void write_translations(const Line& line, std::span<const Hypotheses> parts, Output& output);

  SearchTeam& team_;
  tokenizer::Lexicon lexicon_;
  AnswerOptions options_;
  std::vector<Line> lines_;
  TranslationCounts counts_;
};

}  // namespace nmt::decode
