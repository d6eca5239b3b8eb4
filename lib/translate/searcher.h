// The searches and scorings of one request, and what they have found for each sentence so far.
#pragma once

#include "translate/mask.h"
#include "translate/model.h"
#include "translate/request.h"

namespace nmt::translate {

struct Draft : search::Hypothesis {
  search::Ids spelt;  // the ids, with the small letter in place of each <unk> that stands for a capital
  std::string said;
};
using Drafts = std::vector<Draft>;

// One sentence, while its translation is sought.
struct Quest {
  const Masked& masked;
  const MaskedSentence& sentence;
  Drafts drafts;  // best first; or its samples
  bool is_invented = false, is_copied = false;
  std::vector<float> own_log_probs;  // of the model's own choice, if that lacked a term or a mask token
  bool is_remembered = false;        // its one draft is the memory's, and no search may replace it
  std::vector<memory::TranslationMemory::Example> examples;
  std::optional<search::Guide> guide;  // by those
  bool is_vetted = false;              // against being misled by that

  const search::Guide* guide_or_null() const { return guide ? &*guide : nullptr; }
  // The ids of another text in the sentence's place.
  search::Ids other_source(const std::string& text, const MaskRules& rules) const {
    const Respelling whole{{0, sentence.shown.size()}, text};
    return ids_with(masked, sentence, {&whole, 1}, rules);
  }
};

// The first stays first, and the others follow by their scores, if those are no higher.
void fill_list(Drafts& list, const Drafts& others);

class Searcher {
 public:
  struct Attempt {
    const Quest* quest;
    search::Job job;
    bool wants_only_best = false;
  };
  // The source has the model's prefix, and the target has not.
  struct Pair {
    search::Ids source, target;
  };

  Searcher(const Model& model, search::Scheduler& scheduler, const Request& request);

  const Model& model() const { return model_; }
  const Request& request() const { return request_; }
  const MaskRules& rules() const { return rules_; }
  search::SearchOptions options(search::Method method) const;

  std::vector<Drafts> search(std::span<const Attempt> attempts, const search::Progress& progress = {}) const;
  // Each target as a search of its source would have given it.
  search::Hypotheses score(std::span<const Pair> pairs) const;

 private:
  const Model& model_;
  search::Scheduler& scheduler_;
  const Request& request_;
  Direction direction_;
  MaskRules rules_;
};

}  // namespace nmt::translate
