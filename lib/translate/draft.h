// The step after the search: makes what the model said into a translation that has all that its source protects.
// The guarantee is made here, whatever the model and the search did.
#pragma once

#include "translate/alignment.h"

namespace nmt::translate {

// One hypothesis for one source. All three arguments outlive it.
class Draft {
 public:
  Draft(const PreparedText& text, const Source& source, const search::Hypothesis& hypothesis,
        const tokenizer::Lexicon& lexicon);

  const Source& source() const { return source_; }
  const search::Hypothesis& hypothesis() const { return hypothesis_; }
  // The parts of the source without each of which the hypothesis must be scored. Most drafts have none.
  const std::vector<text::Range>& hidden_parts() const { return hidden_; }
  // Takes those scores. Puts in the phrases that are missing, and places the marks.
  void finish(std::span<const search::Hypotheses> scores, const tokenizer::Lexicon& lexicon);
  // Whether a phrase had to be put in or moved, or something that the model made up taken out.
  bool was_mended() const { return mended_; }

  // Terms and emoji, which may be spans that the source lacks. Each is on a line of its own.
  const std::string& additions() const { return additions_; }

  // What gets a space between it and a literal, which might else run into it. With `everything`, the model's signs
  // that could make a span are left out too.
  enum class Spacing : uint8_t { nothing, words, everything };
  std::string render(Spacing spacing) const;

 private:
  void delete_inventions(std::string& said, const Matches& matches, const PreparedText& text);
  void split(std::string_view said, const Matches& matches);
  bool is_missing(size_t phrase) const;
  bool mend_number(size_t phrase);
  void weigh_words(const tokenizer::Lexicon& lexicon);
  bool was_forced(const Word& word) const;
  void drop_if_said_twice(size_t phrase);
  void take_losses(std::span<const search::Hypotheses> scores, const tokenizer::Lexicon& lexicon);
  void put_in(size_t phrase);
  void keep_order();

  const Source& source_;
  const search::Hypothesis& hypothesis_;
  std::vector<Word> words_;
  std::vector<size_t> token_words_;  // the word of each token, once they are weighed
  std::vector<text::Range> hidden_;
  std::vector<PlacedMark> marks_;
  std::string additions_;
  bool mended_ = false;
};

// Joins a finished draft of each source with all that is copied. Nothing, if that lacks the text's placeholders and
// tags however it is spaced.
std::optional<std::string> assemble(const PreparedText& text, std::span<const Draft* const> drafts);

}  // namespace nmt::translate
