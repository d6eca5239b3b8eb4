#include "convert/direction.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "base/error.h"
#include "base/fields.h"
#include "text/language.h"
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

std::string listed_directions(const tokenizer::ImportedFile& file) {
  std::vector<std::string> pairs;
  for (const auto& [languages, prefix] : file.known_prefixes) pairs.push_back(languages);
  return join_list(pairs, " or ");
}

std::string joined(std::string_view first, std::string_view second) {
  return std::string(text::trim(fmt::format("{} {}", text::trim(first), text::trim(second))));
}

// Whether a T5 has a prefix already that names no other languages.
bool suits(const tokenizer::ImportedFile& file, const Direction& direction) {
  using checkpoint::Languages;
  const Languages named = checkpoint::languages_named_by(file);
  return !file.prefix.empty() && (named == Languages{} || (text::is_same_language(named.source, direction.source) &&
                                                           text::is_same_language(named.target, direction.target)));
}

// Other languages may be meant, as a related model is a good start. The reverse ones are nearly always a slip.
void check_corpus_languages(const checkpoint::Languages& own, const Direction& corpus) {
  const auto fits = [](const std::string& stated, const std::string& other) {
    return stated.empty() || text::is_same_language(stated, other);
  };
  if (fits(own.source, corpus.source) && fits(own.target, corpus.target)) return;
  const checkpoint::Languages wanted{corpus.source, corpus.target};
  if (fits(own.source, corpus.target) && fits(own.target, corpus.source))
    fail_usage("the model translates the other way: it has {}, but is wanted for {}", own.text(), wanted.text());
  warn("the model has {}, but is wanted for {}", own.text(), wanted.text());
}

}  // namespace

void Direction::set_languages(const std::string& both) {
  const size_t comma = both.find(',');
  if (comma == 0 || comma == std::string::npos || comma + 1 == both.size() || !text::is_valid_utf8(both))
    fail_usage("give two languages with a comma, such as en,fr");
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

// MADLAD's tags are pieces of its SentencePiece model.
LanguageTags::LanguageTags(const tokenizer::ImportedFile& file, const tokenizer::Vocabulary& vocabulary)
    : family_(file.family) {
  const TagForm form = form_of(family_);
  const auto add = [&](std::string_view token) {
    if (form.fits(token) && token != "<mask>") languages_.push_back(form.language_of(token));
  };
  if (family_ != Family::t5) std::ranges::for_each(file.tags, add);
  for (int32_t id = tokenizer::Vocabulary::control_count; family_ == Family::t5 && id < vocabulary.size(); ++id)
    add(vocabulary.token(id));
}

bool LanguageTags::are_on_both_sides() const { return form_of(family_).on_both_sides; }

std::string LanguageTags::tag_for(const std::string& language, Code code) const {
  const TagForm form = form_of(family_);
  const std::optional<size_t> found = text::closest_language(languages_, form.language_of(language));
  if (!found)
    fail_usage(code, "the model has no language {}; it has {}", text::quote(form.language_of(language)),
               join_list(languages_, ", "));
  return form.tag_of(languages_[*found]);
}

std::optional<std::string> known_prefix(const tokenizer::ImportedFile& file, std::string_view source,
                                        std::string_view target) {
  for (const auto& [languages, prefix] : file.known_prefixes) {
    std::string_view to = languages;
    const std::string_view from = text::take_until(to, ',');
    if ((source.empty() || text::is_same_language(from, source)) && text::is_same_language(to, target)) return prefix;
  }
  return std::nullopt;
}

std::string_view direction_words_at(std::string_view text) {
  constexpr std::string_view verb = "translate ", to = " to ";
  const size_t colon = text.find(':'), middle = text.find(to);
  const auto is_name_at = [&](size_t at) { return at < text.size() && text[at] >= 'A' && text[at] <= 'Z'; };
  const bool is_request = text.starts_with(verb) && colon != std::string_view::npos && middle < colon &&
                          is_name_at(verb.size()) && is_name_at(middle + to.size());
  return is_request ? text.substr(0, colon + 1) : text::language_tag_at(text);
}

std::string with_tag(std::string_view prefix, std::string_view tag) {
  return joined(tag, prefix.substr(direction_words_at(prefix).size()));
}

std::string with_known_words(std::string_view prefix, std::string_view known) {
  return with_tag(direction_words_at(prefix).empty() ? "" : prefix, known);
}

void set_direction(tokenizer::ImportedFile& file, const tokenizer::Vocabulary& vocabulary, const Direction& direction) {
  const TagForm form = form_of(file.family);
  const LanguageTags tags(file, vocabulary);
  const Direction before = direction_of(file);
  const bool has_languages = !direction.source.empty();
  std::string words = direction.prefix.value_or(before.prefix.value_or(""));
  if (!text::is_valid_utf8(words) || words.find_first_of("\t\n\r") != std::string::npos)
    fail_usage("the prefix must be text on one line, with no tab");

  if (const Direction& chosen = has_languages ? direction : before; form.on_both_sides && !chosen.source.empty()) {
    words = joined(tags.tag_for(chosen.source), words);
    file.target_tag = tags.tag_for(chosen.target);
  } else if (form.on_both_sides) {
    if (!words.empty())
      fail_usage("a prefix of this {} model follows its source language, so give its languages too",
                 name_of(file.family));
  } else if (has_languages && !tags.languages().empty()) {
    const std::string tag = tags.tag_for(direction.target);
    if (const std::string_view own = text::language_tag_at(words); direction.prefix && !own.empty() && own != tag)
      fail_usage("the prefix asks for {}, but the languages for {}; give only one of them", own, tag);
    words = with_tag(words, tag);
  } else if (has_languages && file.family == Family::t5 && !direction.prefix && !suits(file, direction) &&
             (!direction.is_of_corpus || !file.known_prefixes.empty())) {
    const std::optional<std::string> known = known_prefix(file, direction.source, direction.target);
    if (!known)
      fail_usage(needs_prefix, "the model has no prefix for {},{}{}", direction.source, direction.target,
                 file.known_prefixes.empty() ? "" : ", but only for " + listed_directions(file));
    words = with_known_words(words, *known);
  }
  text::for_each_token(words, [&](std::string_view word) {
    if (form.on_both_sides || !form.fits(word) || tags.languages().empty()) return;
    if (const std::string tag = tags.tag_for(std::string(word)); tag != word)
      fail_usage("the model has no tag {}; write {}", text::quote(word), tag);
  });
  file.prefix = text::trim(words);
}

void state_languages(checkpoint::Traits& traits, const tokenizer::Lexicon& lexicon, const Direction& given) {
  const tokenizer::ImportedFile* const file = lexicon.imported();
  const bool has_tags = file != nullptr && !LanguageTags(*file, lexicon.vocabulary()).languages().empty();
  const std::optional<std::string> known =
      file != nullptr ? known_prefix(*file, given.source, given.target) : std::nullopt;
  const bool is_turned = has_tags || (known && file->prefix.starts_with(text::trim(*known)));
  checkpoint::Languages languages = file != nullptr ? checkpoint::languages_named_by(*file) : checkpoint::Languages{};
  if (given.source.empty() || (given.is_of_corpus && !is_turned)) {
    if (languages.source.empty()) languages.source = traits.source_language;
    if (languages.target.empty() && !has_tags) languages.target = traits.target_language;
    if (!given.source.empty()) check_corpus_languages(languages, given);
  } else if (has_tags) {
    languages.source = checkpoint::ordinary_code(given.source);
  } else {
    languages = checkpoint::parse_languages(given.source + "," + given.target);
  }
  traits.source_language = languages.source;
  traits.target_language = languages.target;
}

void fail_prefix_of_own_model(const std::string& path) {
  fail_usage(
      "{} has no tokenizer of a pretrained family, and so takes no prefix; begin each line with its tag yourself",
      path);
}

}  // namespace nmt::convert
