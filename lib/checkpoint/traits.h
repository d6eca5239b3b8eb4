// What a model states about itself: its languages, and the kind of text that it was trained on.
#pragma once

#include <string>
#include <string_view>

#include "base/fields.h"
#include "tokenizer/imported_file.h"

namespace nmt::checkpoint {

// They are settled by training or import.
struct Traits {
  // Ordinary codes, such as de or pt-BR. Empty if it is not known, or if there are several.
  std::string source_language, target_language;
  bool knows_formats = false;  // it has seen printf formats and options as they are, and so needs no mask tokens
  bool knows_escapes = false;  // it has seen text with Moses' escapes, so that &apos; is a word
  std::string base_model;      // the hub's name for the pretrained model that it comes from, if that is known
  int64_t training_pairs = 0;  // in the data of its last training here; 0 if it had none, or that is not known

  bool operator==(const Traits&) const = default;
};

Fields trait_fields(const Traits& traits);
// Throws Error.
Traits parse_traits(const Fields& fields);
// OWNER/NAME
bool is_hub_name(std::string_view name);

// Ordinary codes, of which either may be empty.
struct Languages {
  std::string source, target;

  bool operator==(const Languages&) const = default;
  // For people.
  std::string text() const;
};

// de for DE, deu, deu_Latn, __de__, <2de> or >>deu<<. Empty for what is no code, and for mul, which means several.
std::string ordinary_code(std::string_view name);
// Whether the code is known to be that of one language, and not of a group such as gem.
bool is_one_language(const std::string& code);
// Its ordinary code if so, and else nothing.
std::string language_if_one(std::string_view name);
// From "SRC,TGT". Throws UsageError.
Languages parse_languages(const std::string& both);
// Those that its tags name, or a prefix such as T5's "translate English to German:".
Languages languages_named_by(const tokenizer::ImportedFile& file);

}  // namespace nmt::checkpoint
