// Raw text in; its translations, or the scores of pairs, out. A text is prepared, searched and restored.
#pragma once

#include "base/output.h"
#include "text/line_reader.h"
#include "translate/preparer.h"

namespace nmt::translate {

// Counts the lines of which something is true.
struct LineTally {
  uint64_t count = 0, first = 0;

  void add(uint64_t line, bool holds = true) {
    if (holds && count++ == 0) first = line;
  }
};

struct TranslationCounts {
  uint64_t lines = 0, source_tokens = 0, unknown_tokens = 0, output_tokens = 0;
  LineTally overlong_pairs;
  LineTally invalid;     // had bytes that are not UTF-8
  LineTally cut;         // had a sentence that was too long for the model
  LineTally incomplete;  // an imported model said <unk>
  LineTally looped, at_limit;
  LineTally mended;  // see Draft::was_mended()
  LineTally copied;  // could not be mended
};

struct AnswerOptions {
  search::Method method = search::Method::beam;  // that of the team
  int n_best = 0;       // above 0, a line is answered by this many lines of `number<TAB>score<TAB>text`
  uint64_t seed = 1;    // a sample follows from this, the line's number and its text
  bool protect = true;  // if not, the model gets each line as it is, and the next two count for nothing
  bool split = true;    // into sentences
  const memory::Glossary* glossary = nullptr;
  bool replace_invalid = false;  // bytes that are not UTF-8, in place of failing
};

class Translator {
 public:
  Translator(search::SearchTeam& team, tokenizer::Lexicon lexicon, const AnswerOptions& options);

  // Line N answers line N. It holds a bounded number of lines, and answers all that it has whenever it must wait for
  // more. Line N of `terms`, if that is given, has the terms of line N.
  void translate(text::LineReader& input, Output& output, text::LineReader* terms = nullptr);
  // The best translation of each valid text, which may hold line breaks. `lines` are their numbers in the counts.
  std::vector<std::string> translate(std::span<const std::string> texts, std::span<const uint64_t> lines);

  // Of all that it has translated.
  const TranslationCounts& counts() const { return counts_; }

 private:
  struct Answer {
    std::string text;
    double score = 0;
  };
  struct Line {
    uint64_t number;
    PreparedText text;        // has no sources if there is nothing to translate; of a bare line, only their ids
    search::Sentence target;  // of a pair
    bool overlong = false;    // a pair that cannot be scored; it has no source
    std::vector<Answer> answers;
  };

  void count_tokens(const search::Sentence& ids);
  void add_text(uint64_t number, std::string_view text, std::span<const memory::Term> terms, const std::string& name);
  void add_pair(uint64_t number, std::string_view text, const std::string& name);
  bool is_full() const;
  int draws() const { return options_.method == search::Method::sample ? std::max(options_.n_best, 1) : 1; }
  std::vector<search::Hypotheses> search();
  void answer_lines();
  void write_answers(Output& output);

  search::SearchTeam& team_;
  tokenizer::Lexicon lexicon_;
  AnswerOptions options_;
  Preparer preparer_;
  std::vector<std::string> token_texts_;
  std::vector<Line> lines_;
  size_t held_bytes_ = 0;
  TranslationCounts counts_;
};

}  // namespace nmt::translate
