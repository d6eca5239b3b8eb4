// Which way an imported model translates: the prefix and language tags that its tokenizer adds.
#pragma once

#include "checkpoint/traits.h"
#include "tokenizer/lexicon.h"

namespace nmt::convert {

constexpr Code needs_prefix{"needs-prefix"};

// What is not given stays as it is.
struct Direction {
  std::optional<std::string> prefix;
  std::string source, target;  // ordinary codes, or the family's names for them; both or neither
  bool is_of_corpus = false;   // if so, the languages count only for a model that has tags or prefixes for several

  bool is_given() const { return prefix || !source.empty(); }
  // Takes "SRC,TGT". Throws UsageError.
  void set_languages(const std::string& both);
};

// The languages that a model has tags for, as its family names them.
class LanguageTags {
 public:
  LanguageTags(const tokenizer::ImportedFile& file, const tokenizer::Vocabulary& vocabulary);

  const std::vector<std::string>& languages() const { return languages_; }
  // If not, the source begins with the target's tag.
  bool are_on_both_sides() const;
  // The tag that serves a language best. If there is none, it is refused with the right ones.
  std::string tag_for(const std::string& language, Code code = {}) const;

 private:
  tokenizer::Family family_;
  std::vector<std::string> languages_;
};

// T5's prefix for the languages, if it was trained with one. An empty source stands for any.
std::optional<std::string> known_prefix(const tokenizer::ImportedFile& file, std::string_view source,
                                        std::string_view target);

// The words at the start of a text that ask for a direction: a tag, or such as T5's "translate English to German:".
std::string_view direction_words_at(std::string_view text);
// A prefix with `tag` in the place of those words, or before it if it has none.
std::string with_tag(std::string_view prefix, std::string_view tag);
// The same for one of T5's known prefixes. Any other wording asks for a direction too, and so is replaced whole.
std::string with_known_words(std::string_view prefix, std::string_view known);

// Sets the file's prefix and target tag.
void set_direction(tokenizer::ImportedFile& file, const tokenizer::Vocabulary& vocabulary, const Direction& direction);
// The reverse. Only a family that tags both sides has languages; the others have their tag in the prefix.
Direction direction_of(const tokenizer::ImportedFile& file);

// Once the lexicon has its direction: states the given languages, or else those that its prefix and tags name.
// Throws UsageError if those of a corpus are the reverse of the model's.
void state_languages(checkpoint::Traits& traits, const tokenizer::Lexicon& lexicon, const Direction& given);

[[noreturn]] void fail_prefix_of_own_model(const std::string& path);

}  // namespace nmt::convert
