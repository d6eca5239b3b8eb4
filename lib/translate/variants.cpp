#include "translate/variants.h"

#include <algorithm>

#include "base/error.h"
#include "base/strings.h"
#include "text/terms.h"
#include "text/unicode.h"
#include "translate/check.h"
#include "translate/speller.h"

namespace nmt::translate {
namespace {

using markup::Segment;

// Thai and its like end a sentence with a mere space, but also a clause. This copy has a boundary at each such space.
std::optional<Segment> parted_at_spaces(const Segment& segment) {
  const auto is_unspaced = [](char32_t code) { return text::script_of(code) == text::Script::unspaced; };
  if (segment.text.find('\xE0') == std::string::npos && segment.text.find('\xE1') == std::string::npos)
    return std::nullopt;
  const std::string prose = segment.prose();
  Segment parted{.is_prose = segment.is_prose};
  size_t done = 0;
  for (size_t at = 0; (at = prose.find(' ', at)) != std::string::npos; ++at) {
    if (segment.text[at] != ' ' || !is_unspaced(text::character_before(prose, at)) ||
        !is_unspaced(text::character_at(prose, at + 1)))
      continue;
    parted.append(segment, {done, at});
    const int id = parted.codes.empty() ? -1 : parted.codes.back().id;
    parted.codes.push_back({{at, at + 1}, markup::Role::boundary, markup::SpanKind::skeleton, false, id});
    parted.text += ' ';
    done = at + 1;
  }
  parted.append(segment, {done, segment.text.size()});
  return done > 0 ? std::optional(parted) : std::nullopt;
}

bool lacks_term(const Segment& source, const Segment& translation, const MaskRules& rules) {
  return rules.glossary != nullptr &&
         std::ranges::any_of(rules.glossary->find(source.prose(), false), [&](const memory::TermUse& use) {
           return !text::has_inflected_term(translation.text, use.target);
         });
}

// The whole reads better than its parts, unless the model has dropped some of it.
Result& whole_or_parts(Result& whole, Result& parts) {
  std::erase_if(parts.segment.codes,
                [](const markup::InlineCode& code) { return code.syntax == markup::SpanKind::skeleton; });
  const bool is_short = 10 * whole.segment.text.size() < 7 * parts.segment.text.size();
  return (is_short || whole.has_failed()) && !parts.has_failed() ? parts : whole;
}

}  // namespace

Variants::Variants(const Segment& source, const MaskRules& rules, const memory::TranslationMemory* memory)
    : source_(source), segments_{source} {
  if (memory != nullptr) remembered_ = memory->find(source, rules.language);
  if (remembered_ && lacks_term(source, *remembered_, rules) && !memory->holds(source.text)) remembered_.reset();
  if (remembered_) {
    check_remembered(source, *remembered_, rules.language, issues_);
    segments_.clear();
    return;
  }
  if (rules.protects && markup::Message::is_one(source)) {
    segments_ = message_.emplace(source, rules.language).variants();
  } else if (rules.protects && !source.is_prose && markup::mentions_choice(source.text)) {
    segments_.clear();
  } else if (rules.protects && rules.splits) {
    if (std::optional<Segment> parted = parted_at_spaces(source)) segments_.push_back(*std::move(parted));
  }
  const markup::SignRules sign_rules{
      .is_word = [&](std::string_view word) { return spell(rules.lexicon, word).size() == 1; },
      .takes_entities = !rules.knows_escapes,
      .takes_ellipses = contains(source.text, "…") && !can_pass(rules.lexicon, "…")};
  for (Segment& segment : segments_)
    signs_.push_back(rules.protects ? markup::take_signs(segment, sign_rules) : markup::Signs());
}

// Alternative N joins that of each variant.
Result Variants::join(std::span<Result> results) const {
  if (remembered_)
    return {.segment = *remembered_, .issues = issues_, .tokens = {.remembered = 1}, .is_from_memory = true};
  std::vector<std::vector<Result>> others;
  size_t count = 0;
  for (Result& result : results) count = std::max(count, others.emplace_back(std::move(result.alternatives)).size());
  std::vector<Result> alternatives;
  for (size_t place = 0; place < count; ++place) {
    std::vector<Result> chosen;
    for (size_t i = 0; i < results.size(); ++i)
      chosen.push_back(place < others[i].size() ? others[i][place] : results[i]);
    alternatives.push_back(join_one(std::move(chosen)));
  }
  Result joined = join_one({std::make_move_iterator(results.begin()), std::make_move_iterator(results.end())});
  joined.alternatives = std::move(alternatives);
  return joined;
}

Result Variants::join_one(std::vector<Result> results) const {
  if (results.empty()) {
    const std::string reason = message_
                                   ? fmt::format("its choices make over {} sentences", markup::Message::most_variants)
                                   : "its choice is no ICU plural or select with a branch 'other'";
    return {.segment = source_, .issues = {{Issue::Kind::untranslated, reason}}};
  }
  const auto is_untranslated = [](const Result& result) {
    return std::ranges::count(result.issues, Issue::Kind::untranslated, &Issue::kind) > 0;
  };
  for (size_t i = 0; i < results.size(); ++i) markup::put_signs(results[i].segment, signs_[i]);
  if (!message_) {
    Result& result = results.size() == 1 ? results[0] : whole_or_parts(results[0], results[1]);
    if (is_untranslated(result) && segments_[0].text != source_.text) result.segment = source_;
    return std::move(result);
  }
  Result joined;
  std::vector<Segment> translations;
  for (Result& result : results) {
    joined.score = std::min(joined.score, result.score);
    joined.tokens += result.tokens;
    add_new_issues(joined.issues, result.issues);
    translations.push_back(std::move(result.segment));
  }
  if (!is_untranslated(joined)) {
    joined.segment = message_->join(translations);
    if (markup::find_skeleton(joined.segment.with_scanned_codes()).empty())
      joined.issues = {{Issue::Kind::untranslated, "the translation is no valid ICU message"}};
  }
  if (is_untranslated(joined)) joined.segment = source_;
  return joined;
}

}  // namespace nmt::translate
