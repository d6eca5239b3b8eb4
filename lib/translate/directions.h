// The languages that a model translates between, and what it must be shown for each two of them.
#pragma once

#include "convert/direction.h"

namespace nmt::translate {

constexpr Code other_language{"other-language"}, needs_languages{"needs-languages"};
// The same as the first, for a T5 that has only its stored prefix.
constexpr Code other_prefix{"other-prefix"};

struct Direction {
  tokenizer::Lexicon lexicon;  // with the prefixes that ask for it
  std::string tag;             // such as "<2de> ", for each source that has no tag of its own; or empty
  std::string source, target;  // if they are known
};

class Directions {
 public:
  Directions(tokenizer::Lexicon lexicon, const checkpoint::Traits& traits);

  // Ordinary codes, sorted. Empty if the model does not say.
  const std::vector<std::string>& sources() const { return sources_; }
  const std::vector<std::string>& targets() const { return targets_; }
  // Whether it has several targets, and no default among them.
  bool needs_target() const;

  // An empty code stands for the model's default. Throws UsageError if the model does not serve them.
  Direction choose(const std::string& source, const std::string& target) const;

 private:
  bool has_tags() const { return tags_ && !tags_->languages().empty(); }
  bool has_prefixes() const { return tags_ && !lexicon_.imported()->known_prefixes.empty(); }
  Direction with_tags_on_both_sides(Direction direction, const std::string& source, const std::string& target) const;
  Direction with_target_tag(Direction direction, const std::string& target) const;
  Direction with_known_prefix(Direction direction, const std::string& source, const std::string& target) const;

  tokenizer::Lexicon lexicon_;
  checkpoint::Languages default_;
  std::optional<convert::LanguageTags> tags_;          // of an imported model
  std::vector<std::string> own_tags_, own_languages_;  // of any other, side by side
  std::vector<std::string> sources_, targets_;
};

}  // namespace nmt::translate
