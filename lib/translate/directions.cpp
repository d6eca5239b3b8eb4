#include "translate/directions.h"

#include <algorithm>

#include "text/language.h"
#include "text/scan.h"

namespace nmt::translate {
namespace {

// Whether the default is the language that is asked for, or a variety of it.
bool stays(const std::string& asked, const std::string& usual) {
  return asked.empty() || (!usual.empty() && text::matches_language(usual, asked));
}

bool fits(const std::string& asked, const std::string& own) {
  return asked.empty() || own.empty() || text::is_same_language(asked, own);
}

std::vector<std::string> ordinary_codes(std::vector<std::string> names) {
  for (std::string& name : names) name = checkpoint::ordinary_code(name);
  std::erase(names, "");
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

}  // namespace

Directions::Directions(tokenizer::Lexicon lexicon, const checkpoint::Traits& traits)
    : lexicon_(std::move(lexicon)), default_{traits.source_language, traits.target_language} {
  const tokenizer::Vocabulary& vocabulary = lexicon_.vocabulary();
  if (const tokenizer::ImportedFile* file = lexicon_.imported()) {
    targets_ = tags_.emplace(*file, vocabulary).languages();
    // MADLAD reads every language that it writes.
    if (tags_->are_on_both_sides() || file->family == tokenizer::Family::t5) sources_ = targets_;
    for (const auto& [languages, prefix] : file->known_prefixes) {
      if (!file->prefix.empty() && default_.target.empty()) break;  // with_known_prefix() would not use it
      std::string_view rest = languages;
      sources_.emplace_back(text::take_until(rest, ','));
      targets_.emplace_back(rest);
    }
  }
  for (int32_t id = tokenizer::Vocabulary::control_count; !tags_ && id < vocabulary.size(); ++id) {
    const std::string_view token = vocabulary.token(id);
    if (text::language_tag_at(token) != token) continue;
    own_tags_.emplace_back(token);
    own_languages_.emplace_back(text::language_of_tag(token));
  }
  if (!tags_ && default_.target.empty()) targets_ = own_languages_;
  sources_.push_back(default_.source), targets_.push_back(default_.target);
  sources_ = ordinary_codes(std::move(sources_)), targets_ = ordinary_codes(std::move(targets_));
}

bool Directions::needs_target() const {
  return (has_tags() || has_prefixes() || !own_tags_.empty()) && default_.target.empty() &&
         lexicon_.prefix(tokenizer::Side::source).empty();
}

Direction Directions::choose(const std::string& source, const std::string& target) const {
  Direction direction{lexicon_, "", source.empty() ? default_.source : source,
                      target.empty() ? default_.target : target};
  if (tags_ && tags_->are_on_both_sides()) return with_tags_on_both_sides(std::move(direction), source, target);
  const bool is_t5 = tags_ && lexicon_.imported()->family == tokenizer::Family::t5;
  const bool has_many_sources = has_prefixes() || (has_tags() && is_t5);
  const Code unfit = is_t5 ? other_prefix : other_language;
  if (!has_many_sources && !fits(source, default_.source))
    fail_usage(unfit, "the model translates from {}, not {}", default_.source, source);
  if (has_tags()) return with_target_tag(std::move(direction), target);
  if (has_prefixes()) return with_known_prefix(std::move(direction), source, target);
  if (!fits(target, default_.target))
    fail_usage(unfit, "the model translates into {}, not {}", default_.target, target);
  if (target.empty() || own_tags_.empty()) return direction;
  const std::optional<size_t> found = text::closest_language(own_languages_, target);
  if (!found && needs_target()) fail_usage(other_language, "the model has no tag for {}", target);
  if (found) direction.tag = own_tags_[*found] + " ";
  return direction;
}

Direction Directions::with_tags_on_both_sides(Direction direction, const std::string& source,
                                              const std::string& target) const {
  const convert::Direction stored = convert::direction_of(*lexicon_.imported());
  const auto tag_for = [&](const std::string& asked, const std::string& usual, const std::string& own) {
    const std::string& language = stays(asked, usual) && !own.empty() ? own : asked;
    if (language.empty()) fail_usage(needs_languages, "the model translates among many languages, and has no default");
    return tags_->tag_for(language, other_language);
  };
  direction.lexicon =
      lexicon_.with_prefixes(tag_for(source, default_.source, stored.source) + " " + stored.prefix.value_or(""),
                             tag_for(target, default_.target, stored.target));
  return direction;
}

Direction Directions::with_target_tag(Direction direction, const std::string& target) const {
  const std::string& prefix = lexicon_.imported()->prefix;
  if (target.empty() || (!prefix.empty() && stays(target, default_.target))) return direction;
  const std::string tag = tags_->tag_for(target, other_language) + " ";
  if (prefix.empty()) direction.tag = tag;
  if (!prefix.empty()) direction.lexicon = lexicon_.with_prefixes(convert::with_tag(prefix, tag), "");
  return direction;
}

// A model that was tuned with a prefix of the user's keeps that for its own languages.
Direction Directions::with_known_prefix(Direction direction, const std::string& source,
                                        const std::string& target) const {
  const tokenizer::ImportedFile& file = *lexicon_.imported();
  const bool is_default =
      !file.prefix.empty() && fits(source, default_.source) && text::is_same_language(target, default_.target);
  // With a prefix that names no languages, nothing says that another one would serve better.
  const bool is_unstated = !file.prefix.empty() && default_.target.empty();
  if (is_default || is_unstated || (target.empty() && fits(source, default_.source))) return direction;
  const std::optional<std::string> prefix = convert::known_prefix(file, source, direction.target);
  if (!prefix)
    fail_usage(other_language, "the model has no prefix for that direction; it translates from {} into {}",
               join_list(sources_, ", "), join_list(targets_, ", "));
  direction.lexicon = lexicon_.with_prefixes(convert::with_known_words(file.prefix, *prefix), "");
  return direction;
}

}  // namespace nmt::translate
