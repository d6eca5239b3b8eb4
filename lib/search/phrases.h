// Constraints that ask for phrases: mask tokens, and the translations of terms.
#pragma once

#include <string>

#include "search/job.h"

namespace nmt::search {

// Stands for <unk> among the texts of ids. That may be the capital of a term.
constexpr char unknown_sign = '\x02';

struct Phrase {
  enum class Kind : uint8_t {
    mask,  // is wanted exactly as often as it is listed
    term,  // may take an ending, stand in a compound, or begin with a capital
  };

  Kind kind;
  std::string text;
  bool is_ordered = false;  // it must keep its place in the list among others that must
  Ids spelling;             // of `text`; empty if the vocabulary has none

  // Of leaving it out, in nats.
  double price() const;
  // Whether it counts as said between these two bytes, of which 0 is an end of the text.
  bool may_follow(char before) const;
  bool may_precede(char after) const;
  // `text`, and any other way to write it.
  std::vector<std::string> forms() const;
  // The first place from `from` on where a text says it, or npos.
  size_t find_in(std::string_view said, size_t from = 0) const;
};

// A missing phrase has a price. So the search finds a place for it where the model thinks that plausible, and else does
// without it, which does less harm than to force it on a model that has finished its sentence.
// The automaton reads the bytes of each id, so any subwords may spell a phrase.
class PhraseConstraints : public Constraints {
 public:
  // The phrases are in the order of their source. `id_texts` has the bytes of each id, with spaces between words.
  PhraseConstraints(std::span<const Phrase> phrases, std::span<const std::string> id_texts);

  State start() const override;
  State advance(State state, int32_t id) const override;
  double penalty(const State& state, bool has_ended) const override;
  std::vector<int32_t> suggest(const State& state) const override;

 private:
  struct Goal {
    Phrase phrase;
    std::string spelt;  // the form that its spelling gives
    int times = 0;
  };
  struct Form {
    std::string text;
    size_t goal;
  };

  // A state is the last byte, how many of `order_` have come, how often each goal is said, and how much of each form.
  static constexpr size_t last_byte = 0, in_order = 1, counts = 2;
  size_t progress(size_t form) const { return counts + goals_.size() + form; }

  void read(State& state, char byte, std::vector<size_t>* said = nullptr) const;
  State settled(State state) const;
  bool is_due(size_t goal, const State& done) const;
  size_t ids_begun(size_t form, const State& state) const;

  std::span<const std::string> id_texts_;
  std::vector<Goal> goals_;  // one for each text
  std::vector<Form> forms_;
  std::vector<size_t> order_;  // the goals that are ordered, as they must come
};

}  // namespace nmt::search
