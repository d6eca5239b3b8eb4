#include "translate/fill.h"

#include <algorithm>

namespace nmt::translate {
namespace {

constexpr size_t units_at_once = 8192;

void fill_units(formats::Document& document, std::span<const size_t> units, const Translate& translate,
                const Request& request, Filling& filling) {
  std::vector<markup::Segment> sources;
  for (const size_t unit : units) std::ranges::copy(document.units()[unit].sources, std::back_inserter(sources));
  std::vector<Result> results = translate(sources, request);
  auto result = results.begin();
  for (const size_t unit : units) {
    std::vector<Issue>& issues = filling.issues[unit];
    std::vector<markup::Segment> translations;
    for (; translations.size() < document.units()[unit].sources.size(); ++result) {
      translations.push_back(std::move(result->segment));
      std::ranges::move(result->issues, std::back_inserter(issues));
      filling.tokens += result->tokens;
    }
    const auto failure = std::ranges::find(issues, Issue::Kind::untranslated, &Issue::kind);
    const std::string reason = failure != issues.end() ? failure->message : document.fill(unit, translations);
    if (!reason.empty()) issues = {{Issue::Kind::untranslated, reason}};
    filling.filled += reason.empty() ? 1 : 0;
  }
}

}  // namespace

Filling fill_document(formats::Document& document, const Translate& translate, const Request& request) {
  const std::vector<formats::Document::Unit>& units = document.units();
  Filling filling{std::vector<std::vector<Issue>>(units.size())};
  for (const bool protects : {true, false}) {
    const auto has_codes = [](const markup::Segment& source) { return !source.codes.empty(); };
    std::vector<size_t> chosen;
    for (size_t unit = 0; unit < units.size(); ++unit) {
      if ((request.protects || std::ranges::any_of(units[unit].sources, has_codes)) == protects) chosen.push_back(unit);
    }
    Request own = request;
    own.protects = protects;
    for (size_t first = 0; first < chosen.size(); first += units_at_once, own.first_number += units_at_once)
      fill_units(document, std::span(chosen).subspan(first, std::min(units_at_once, chosen.size() - first)), translate,
                 own, filling);
  }
  return filling;
}

}  // namespace nmt::translate
