#include "convert/model_card.h"

#include <algorithm>

#include "base/units.h"
#include "convert/direction.h"
#include "text/language.h"
#include "text/scan.h"
#include "text/unicode.h"
#include "tokenizer/plain_marks.h"

namespace nmt::convert {
namespace {

std::vector<std::string> language_tags_of(const tokenizer::Lexicon& lexicon) {
  std::vector<std::string> tags;
  if (lexicon.is_imported()) {
    const LanguageTags own(*lexicon.imported(), lexicon.vocabulary());
    for (const std::string& language : own.languages()) tags.push_back(own.tag_for(language));
  }
  for (int32_t id = 0; !lexicon.is_imported() && id < lexicon.vocabulary().size(); ++id) {
    const std::string_view token = lexicon.vocabulary().token(id);
    if (text::language_tag_at(token) == token) tags.emplace_back(token);
  }
  return tags;
}

// The hub takes a language without its region. In quotes, "no" is not read as false.
std::string front_matter(const checkpoint::Traits& traits, std::string_view library) {
  std::string matter =
      fmt::format("---\nlibrary_name: {}\npipeline_tag: translation\ntags: [translation, nmt-tools]\n", library);
  std::vector<std::string> languages;
  for (const std::string& code : {traits.source_language, traits.target_language}) {
    const std::string quoted = fmt::format("\"{}\"", text::main_language(code));
    if (!code.empty() && std::ranges::count(languages, quoted) == 0) languages.push_back(quoted);
  }
  if (!languages.empty()) matter += fmt::format("language: [{}]\n", join_list(languages, ", "));
  if (!traits.base_model.empty()) matter += fmt::format("base_model: \"{}\"\n", traits.base_model);
  return matter + "---\n";
}

std::string note_on_marks(const Fields& forms) {
  if (forms.empty()) return "";
  Fields marks;  // by their plain form
  for (const auto& [mark, plain] : forms) marks[plain] += mark;
  std::vector<std::string> rules;
  for (const auto& [plain, some] : marks)
    rules.push_back(
        fmt::format("`{}` by `{}`{}", some, text::trim(plain), plain.starts_with(' ') ? " between spaces" : ""));
  return fmt::format(
      "The model has no tokens for some typographic marks. nmt-tools makes them plain, but other programs read them as "
      "unknown. So first replace each of {}.\n\n",
      join_list(rules, "; "));
}

}  // namespace

Fields plain_forms(const tokenizer::Lexicon& lexicon) {
  if (!lexicon.is_imported()) return {};
  const auto subwords = [&](const std::string& text) {
    std::string all;
    lexicon.for_each_subword(text, tokenizer::Side::source, [&](std::string_view subword) { all += subword; });
    return all;
  };
  const tokenizer::PlainMarks all([](std::string_view /*mark*/) { return true; });
  const std::string marks = all.lacked();
  Fields forms;
  for (size_t at = 0; at < marks.size(); at += text::character_size(marks[at])) {
    const std::string mark = marks.substr(at, text::character_size(marks[at])), plain = all.apply(mark);
    if (subwords(mark) == subwords(plain)) forms[mark] = plain;
  }
  return forms;
}

std::string model_card(const checkpoint::CheckpointHeader& header, const tokenizer::Lexicon& lexicon,
                       std::string_view library, std::string_view test_scores) {
  std::string card = fmt::format("{}\n# Translation model\n\nA {}, exported by nmt-tools.\n\n",
                                 front_matter(header, library), model::describe(header.config));
  const auto add = [&](std::string_view label, const std::string& value) {
    if (!value.empty()) card += fmt::format("- {}: {}\n", label, value);
  };
  add("Languages", checkpoint::Languages{header.source_language, header.target_language}.text());
  const std::vector<std::string> tags = language_tags_of(lexicon);
  add("Language tags", tags.empty() ? "" : "`" + join_list(tags, "`, `") + "`");
  add("Base model", header.base_model);
  if (header.training_pairs > 0) add("Training data", format_count(header.training_pairs, "pair"));
  if (header.score)
    add("Validation", fmt::format("{} {:.2f}", header.score->metric == checkpoint::Metric::bleu ? "BLEU" : "loss",
                                  header.score->value));
  while (!test_scores.empty()) {
    const std::string line = text::repair_utf8(text::take_until(test_scores, '\n'));
    add("Test", line.empty() ? "" : "`" + line + "`");
  }
  return card + "\n" + note_on_marks(plain_forms(lexicon));
}

}  // namespace nmt::convert
