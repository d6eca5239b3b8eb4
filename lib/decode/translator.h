// Lines of raw text in, lines of raw text out.
#pragma once

#include "checkpoint/checkpoint.h"
#include "decode/beam_search.h"

namespace nmt {

class LineReader;
class Output;

// Cuts a sentence into parts of at most `most` ids: after a full stop if it can, else between words.
std::vector<Sentence> split_sentence(const Sentence& ids, size_t most, const Lexicon& lexicon);

struct TranslationCounts {
  uint64_t lines = 0, source_tokens = 0, unknown_tokens = 0, output_tokens = 0;
};

class Translator {
 public:
  // `lexicon` has the checkpoint's vocabulary.
  Translator(Device& device, const Checkpoint& checkpoint, Lexicon lexicon, DType precision,
             const SearchOptions& options);

  // Line N answers line N; or with `n_best` above 0, that many lines of `number<TAB>score<TAB>text` do.
  // It holds a bounded number of lines, and answers all that it has whenever the input makes it wait.
  TranslationCounts translate(LineReader& input, Output& output, int n_best);

 private:
  struct Line {
    uint64_t number;
    size_t first_part, parts;  // among the pending sources; a blank line has none
  };

  void add_line(std::string_view text, const LineReader& input);
  void answer_lines(Output& output, int n_best);

  Lexicon lexicon_;
  std::unique_ptr<Model> model_;
  DeviceBuffer weights_;
  BeamSearch search_;
  std::vector<Line> lines_;
  std::vector<Sentence> sources_;
  size_t pending_bytes_ = 0;
  TranslationCounts counts_;
};

}  // namespace nmt
