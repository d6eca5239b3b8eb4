#include "train/setup/corpus_traits.h"

#include <algorithm>
#include <set>

#include "convert/direction.h"
#include "markup/spans.h"

namespace nmt::train {
namespace {

constexpr int64_t sample_tokens = 40'000;
// Of the pairs. Software messages lie far above it, and other text far below.
constexpr double telling_share = 0.02;

// Whether the source has printf formats or options, and the target has each of them too.
bool keeps_formats(std::string_view source, std::string_view target) {
  bool has_format = false;
  for (const markup::Span& span : markup::find_spans(source)) {
    if (span.kind != markup::SpanKind::printf && span.kind != markup::SpanKind::option) continue;
    if (target.find(span.in(source)) == std::string_view::npos) return false;
    has_format = true;
  }
  return has_format;
}

struct Survey {
  std::string_view prefix;  // that the model puts before each source, and that add() does not see
  double pairs = 0, with_formats = 0, with_escaped_quotes = 0, with_plain_quotes = 0, with_second_prefix = 0;
  std::set<std::string> directions;  // the words with which sources ask for one

  void add(const std::string& source, const std::string& target) {
    const std::string both = source + target;
    ++pairs;
    if (keeps_formats(source, target)) ++with_formats;
    if (both.find("&apos;") != std::string::npos || both.find("&quot;") != std::string::npos) ++with_escaped_quotes;
    if (both.find_first_of("'\"") != std::string::npos) ++with_plain_quotes;
    const std::string_view words = convert::direction_words_at(source);
    if (!words.empty()) directions.emplace(words);
    if ((!prefix.empty() && source.starts_with(prefix)) ||
        (!words.empty() && !convert::direction_words_at(prefix).empty()))
      ++with_second_prefix;
  }
};

Survey survey_of(const TrainingData& data, const tokenizer::Lexicon& lexicon) {
  corpus::Batch sample;
  corpus::BatchStream(data.folders, {.batch_tokens = sample_tokens, .max_length = INT32_MAX}).next(sample);
  Survey survey;
  if (lexicon.is_imported()) survey.prefix = lexicon.imported()->prefix;
  for (const corpus::PairView& pair : sample.pairs)
    survey.add(lexicon.decode(pair.source), lexicon.decode(pair.target));
  return survey;
}

// A folder that states no language is taken to have the model's.
std::string common_language(const TrainingData& data, std::string checkpoint::Languages::*side,
                            const std::string& before) {
  std::set<std::string> codes;
  for (const corpus::WeightedFolder& one : data.folders) {
    const std::string& stated = one.folder.manifest().languages.*side;
    codes.insert(stated.empty() ? before : stated);
  }
  return codes.size() == 1 ? *codes.begin() : "";
}

}  // namespace

checkpoint::Traits traits_after_training(const checkpoint::Traits& before, const Settings& settings,
                                         const TrainingData& data, const tokenizer::Lexicon& lexicon) {
  using checkpoint::Languages;
  const Survey survey = survey_of(data, lexicon);
  const Languages languages =
      settings.languages.value_or(Languages{common_language(data, &Languages::source, before.source_language),
                                            common_language(data, &Languages::target, before.target_language)});
  const double telling = telling_share * survey.pairs;
  // Moses escapes every quote, so a few entities among plain quotes are only markup.
  const bool is_escaped = survey.with_escaped_quotes >= std::max(telling, survey.with_plain_quotes);
  int64_t pairs = 0;
  for (const corpus::WeightedFolder& one : data.folders) pairs += static_cast<int64_t>(one.folder.manifest().pairs);
  return {.source_language = languages.source,
          .target_language = survey.directions.size() > 1 ? "" : languages.target,
          .knows_formats = before.knows_formats || survey.with_formats >= telling,
          .knows_escapes = before.knows_escapes || is_escaped,
          .base_model = before.base_model,
          .training_pairs = pairs};
}

void check_direction(const checkpoint::Traits& traits, const TrainingData& data, const tokenizer::Lexicon& lexicon) {
  if (!lexicon.is_imported()) return;
  const tokenizer::ImportedFile& file = *lexicon.imported();
  const Survey survey = survey_of(data, lexicon);
  if (survey.with_second_prefix > survey.pairs / 2)
    fail_usage(
        "the model puts \"{}\" before each source, but the pairs begin with such words already; take them off, or "
        "give nmt-ckpt tag or the recipe --prefix ''",
        file.prefix);
  if (!file.prefix.empty()) return;
  const convert::LanguageTags tags(file, lexicon.vocabulary());
  if (!tags.are_on_both_sides() && !survey.directions.empty()) return;
  constexpr std::string_view cure =
      "give it a direction with nmt-ckpt tag --langs, or in a recipe --model-langs, and make the shards with that "
      "model";
  if (tags.languages().size() > 1)
    fail_usage("the model writes {}, and the pairs have no tag to choose one; {}", join_list(tags.languages(), ", "),
               cure);
  // One that states its languages was meant to have no prefix.
  if (!file.known_prefixes.empty() && traits.target_language.empty())
    fail_usage("this T5 needs a prefix before each source, and the pairs have none; {}", cure);
}

}  // namespace nmt::train
