// Which way an imported model translates: the prefix and language tags that its tokenizer adds.
#pragma once

#include <map>

#include "checkpoint/traits.h"
#include "tokenizer/lexicon.h"

namespace nmt::convert {

constexpr Code needs_languages{"needs-languages"}, needs_prefix{"needs-prefix"};

// What is not given stays as it is.
struct Direction {
  std::optional<std::string> prefix;
  std::string source, target;  // languages, as the family names them; both or neither

  bool is_given() const { return prefix || !source.empty(); }
  // Takes "SRC,TGT". Throws UsageError.
  void set_languages(const std::string& both);
};

// The prefixes that a T5 model was trained with, by "SRC,TGT".
using KnownPrefixes = std::map<std::string, std::string>;

// Sets the file's prefix and target tag. A language or tag that the vocabulary lacks is refused, with the right ones.
void set_direction(tokenizer::ImportedFile& file, const tokenizer::Vocabulary& vocabulary, const Direction& direction,
                   const KnownPrefixes& known = {});
// The reverse. Only a family that tags both sides has languages; the others have their tag in the prefix.
Direction direction_of(const tokenizer::ImportedFile& file);

// Once the lexicon has its direction: states the given languages, or else those that its prefix and tags name.
void state_languages(checkpoint::Traits& traits, const tokenizer::Lexicon& lexicon, const Direction& given);

[[noreturn]] void fail_prefix_of_own_model(const std::string& path);

}  // namespace nmt::convert
