#include "translate/fill.h"

#include <algorithm>

namespace nmt::translate {
namespace {

constexpr size_t units_at_once = 8192;

void fill_units(formats::Document& document, std::span<const size_t> units, const Translate& translate,
                const Request& request, std::vector<Filling>& fillings) {
  std::vector<markup::Segment> sources;
  for (const size_t unit : units) std::ranges::copy(document.units()[unit].sources, std::back_inserter(sources));
  std::vector<Result> results = translate(sources, request);
  auto result = results.begin();
  for (const size_t unit : units) {
    auto& [texts, score, issues, is_annotated, tokens, is_from_memory] = fillings[unit];
    is_from_memory = true;
    std::vector<markup::Segment> translations;
    for (; translations.size() < document.units()[unit].sources.size(); ++result) {
      texts.push_back(translations.emplace_back(std::move(result->segment)).text);
      score = std::min(score, result->score);
      add_new_issues(issues, result->issues);
      tokens += result->tokens;
      is_from_memory = is_from_memory && result->is_from_memory;
    }
    // A model that is merely weak seems to invent too, so its reviewer gets such a draft, with the note.
    const auto failure = std::ranges::find_if(issues, [&](const Issue& issue) {
      return issue.is_failure() && (issue.kind != Issue::Kind::invention || !document.marks_drafts());
    });
    const std::string reason = failure != issues.end() ? failure->message : document.fill(unit, translations);
    if (!reason.empty()) issues = {{Issue::Kind::untranslated, reason}}, texts.clear(), is_from_memory = false;
  }
}

}  // namespace

std::vector<Filling> fill_document(formats::Document& document, const Translate& translate, const Request& request) {
  const std::vector<formats::Document::Unit>& units = document.units();
  std::vector<Filling> fillings(units.size());
  double done = 0;
  for (const bool protects : {true, false}) {
    const auto has_codes = [](const markup::Segment& source) { return !source.codes.empty(); };
    std::vector<size_t> chosen;
    for (size_t unit = 0; unit < units.size(); ++unit) {
      const bool needs_protection = request.protects || std::ranges::any_of(units[unit].sources, has_codes);
      if (units[unit].obstacle.empty() && needs_protection == protects) chosen.push_back(unit);
    }
    Request own = request;
    own.protects = protects;
    if (own.language.empty()) own.language = document.language();
    for (size_t first = 0; first < chosen.size(); first += units_at_once, own.first_number += units_at_once) {
      const std::span<const size_t> part =
          std::span(chosen).subspan(first, std::min(units_at_once, chosen.size() - first));
      own.progress = [&](double share) {
        if (request.progress)
          request.progress((done + share * static_cast<double>(part.size())) / static_cast<double>(units.size()));
      };
      fill_units(document, part, translate, own, fillings);
      done += static_cast<double>(part.size());
    }
  }
  for (size_t unit = 0; unit < units.size(); ++unit) {
    Filling& filling = fillings[unit];
    if (!units[unit].obstacle.empty()) filling.issues = {{Issue::Kind::untranslated, units[unit].obstacle}};
    filling.is_annotated = !filling.issues.empty() && document.annotate(unit, describe(filling.issues));
  }
  return fillings;
}

}  // namespace nmt::translate
