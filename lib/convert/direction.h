// Which way an imported model translates: the prefix and language tags that its tokenizer adds.
#pragma once

#include <map>

#include "tokenizer/imported_file.h"

namespace nmt::convert {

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

}  // namespace nmt::convert
