#include "convert/direction.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "base/error.h"
#include "base/fields.h"
#include "text/scan.h"
#include "text/unicode.h"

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
  const std::string words =
      direction.prefix.value_or(has_languages && !form.on_both_sides ? "" : before.prefix.value_or(""));
  if (!text::is_valid_utf8(words) || words.find_first_of("\t\n\r") != std::string::npos)
    fail_usage("--prefix must be text on one line, with no tab");

  if (form.on_both_sides) {
    const Direction& chosen = has_languages ? direction : before;
    if (chosen.source.empty())
      fail_usage("this {} model needs --langs SRC,TGT, of: {}", name_of(file.family), join_list(languages, ", "));
    file.prefix = joined(tag_of(chosen.source), words);
    file.target_tag = tag_of(chosen.target);
    return;
  }
  text::for_each_token(words, [&](std::string_view word) {
    if (form.fits(word) && !languages.empty()) tag_of(std::string(word));
  });
  std::string start;
  if (has_languages && !languages.empty()) {
    start = tag_of(direction.target);
  } else if (has_languages && file.family == Family::t5 && !direction.prefix) {
    const auto found = known.find(direction.source + "," + direction.target);
    if (found == known.end())
      fail_usage("the model has no prefix for these languages; give --prefix TEXT{}",
                 known.empty() ? "" : ", or --langs " + listed(known));
    start = found->second;
  } else if (has_languages) {
    note_later("the model has no language tags, so --langs changes nothing");
  }
  file.prefix = joined(start, words);
  if (!file.prefix.empty() || direction.prefix) return;
  if (!languages.empty()) {
    note_later("warning: without --langs SRC,TGT, each line must begin with the tag of its target language, such as {}",
               form.tag_of(languages.front()));
  } else if (!known.empty()) {
    note_later("warning: the model translates only after a prefix; give --prefix TEXT, or --langs {}", listed(known));
  }
}

}  // namespace nmt::convert
