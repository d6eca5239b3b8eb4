#include "convert/direction.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "base/error.h"
#include "base/fields.h"
#include "text/scan.h"
#include "text/unicode.h"
#include "tokenizer/tokenizer.h"

namespace nmt::convert {
namespace {

using tokenizer::Family;

// How a family spells the tag of a language.
struct TagForm {
  std::string_view start, end;
  bool on_both_sides;  // if not, the source begins with the target's tag

  std::string tag_of(std::string_view language) const { return fmt::format("{}{}{}", start, language, end); }
  bool fits(std::string_view word) const {
    return word.size() > start.size() + end.size() && word.starts_with(start) && word.ends_with(end);
  }
  std::string language_of(std::string_view tag) const {
    return std::string(fits(tag) ? tag.substr(start.size(), tag.size() - start.size() - end.size()) : tag);
  }
};

TagForm form_of(Family family) {
  constexpr std::array<TagForm, 4> forms{{{">>", "<<", false}, {"__", "__", true}, {"", "", true}, {"<2", ">", false}}};
  return forms[static_cast<size_t>(family)];
}

// MADLAD's tags are pieces of its SentencePiece model.
std::vector<std::string> languages_of(const tokenizer::ImportedFile& file, const tokenizer::Vocabulary& vocabulary) {
  const TagForm form = form_of(file.family);
  std::vector<std::string> languages;
  for (int32_t id = tokenizer::Vocabulary::control_count; id < vocabulary.size(); ++id) {
    const std::string_view token = vocabulary.token(id);
    if (!form.fits(token) || token == "<mask>") continue;
    if (file.family == Family::t5 || std::ranges::find(file.tags, token) != file.tags.end())
      languages.push_back(form.language_of(token));
  }
  return languages;
}

std::string listed(const KnownPrefixes& known) {
  std::vector<std::string> pairs;
  for (const auto& [languages, prefix] : known) pairs.push_back(languages);
  return join_list(pairs, " or ");
}

std::string joined(const std::string& first, std::string_view second) {
  return std::string(text::trim(fmt::format("{} {}", first, text::trim(second))));
}

// Whether a T5 has a prefix already that names no other languages.
bool suits(const tokenizer::ImportedFile& file, const Direction& direction) {
  using checkpoint::Languages;
  const Languages named = checkpoint::languages_named_by(file);
  const Languages wanted{checkpoint::ordinary_code(direction.source), checkpoint::ordinary_code(direction.target)};
  return !file.prefix.empty() && (named == Languages{} || named == wanted);
}

}  // namespace

void Direction::set_languages(const std::string& both) {
  const size_t comma = both.find(',');
  if (comma == 0 || comma == std::string::npos || comma + 1 == both.size() || !text::is_valid_utf8(both))
    fail_usage("give two languages with a comma, such as eng_Latn,fra_Latn");
  source = both.substr(0, comma);
  target = both.substr(comma + 1);
}

Direction direction_of(const tokenizer::ImportedFile& file) {
  const TagForm form = form_of(file.family);
  if (file.target_tag.empty()) return {file.prefix};
  std::string_view rest = file.prefix;
  const std::string_view tag = text::take_until(rest, ' ');
  return {std::string(rest), form.language_of(tag), form.language_of(file.target_tag)};
}

void set_direction(tokenizer::ImportedFile& file, const tokenizer::Vocabulary& vocabulary, const Direction& direction,
                   const KnownPrefixes& known) {
  const TagForm form = form_of(file.family);
  const std::vector<std::string> languages = languages_of(file, vocabulary);
  const auto tag_of = [&](const std::string& given) {
    const std::string language = form.language_of(given);
    if (std::ranges::find(languages, language) == languages.end())
      fail_usage("the model has no language {}; it has {}", text::quote(language), join_list(languages, ", "));
    return form.tag_of(language);
  };
  const Direction before = direction_of(file);
  const bool has_languages = !direction.source.empty();
  std::string words = direction.prefix.value_or(before.prefix.value_or(""));
  if (!text::is_valid_utf8(words) || words.find_first_of("\t\n\r") != std::string::npos)
    fail_usage("the prefix must be text on one line, with no tab");

  if (form.on_both_sides) {
    const Direction& chosen = has_languages ? direction : before;
    if (chosen.source.empty())
      fail_usage(needs_languages, "this {} model needs two languages, of: {}", name_of(file.family),
                 join_list(languages, ", "));
    file.prefix = joined(tag_of(chosen.source), words);
    file.target_tag = tag_of(chosen.target);
    return;
  }
  if (has_languages && !languages.empty()) {
    words = joined(tag_of(direction.target), direction.prefix.value_or(""));
  } else if (has_languages && file.family == Family::t5 && !direction.prefix && !suits(file, direction)) {
    const auto found = known.find(direction.source + "," + direction.target);
    if (found == known.end())
      fail_usage(needs_prefix, "the model has no prefix for these languages{}",
                 known.empty() ? "" : ", but only for " + listed(known));
    words = found->second;
  }
  text::for_each_token(words, [&](std::string_view word) {
    if (form.fits(word) && !languages.empty()) tag_of(std::string(word));
  });
  file.prefix = text::trim(words);
  if (!file.prefix.empty() || direction.prefix) return;
  if (!languages.empty()) {
    note_later(needs_languages, "warning: each line must begin with the tag of its target language, such as {}",
               form.tag_of(languages.front()));
  } else if (!known.empty()) {
    note_later(needs_languages, "warning: the model translates only after a prefix, and has one for {}", listed(known));
  }
}

void state_languages(checkpoint::Traits& traits, const tokenizer::Lexicon& lexicon, const Direction& given) {
  const tokenizer::ImportedFile* const file = lexicon.is_imported() ? lexicon.tokenizer()->imported() : nullptr;
  const bool has_tags = file != nullptr && !languages_of(*file, lexicon.vocabulary()).empty();
  checkpoint::Languages languages = file != nullptr ? checkpoint::languages_named_by(*file) : checkpoint::Languages{};
  if (given.source.empty()) {
    if (languages.source.empty()) languages.source = traits.source_language;
    if (languages.target.empty() && !has_tags) languages.target = traits.target_language;
  } else if (has_tags) {
    languages.source = checkpoint::ordinary_code(given.source);
  } else {
    languages = checkpoint::parse_languages(given.source + "," + given.target);
  }
  traits.source_language = languages.source;
  traits.target_language = languages.target;
}

void fail_prefix_of_own_model(const std::string& path) {
  fail_usage("{} was trained by nmt-train, and so takes no prefix; begin each line with its tag yourself", path);
}

}  // namespace nmt::convert
