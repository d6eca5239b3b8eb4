#include "score/fidelity.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "markup/segment.h"
#include "text/numbers.h"
#include "text/scan.h"
#include "text/terms.h"
#include "text/unicode.h"
#include "text/words.h"

namespace nmt::score {
namespace {

// With no capital but its first, so that it counts in any letter case.
std::string recased(std::string_view term) {
  const std::string lower = text::to_lower(term);
  return text::is_upper(text::character_at(term, 0)) ? text::capitalised(lower) : lower;
}

struct Placeholders {
  std::multiset<std::string> spellings;  // %2$s counts as %s, since a translator may number formats to move them
  std::multiset<std::pair<std::string, std::string>> arguments;  // each printf format's position, with its spelling
  std::vector<std::string_view> tags;

  explicit Placeholders(std::string_view line) {
    int unnumbered = 0;
    for (const markup::Span& span : markup::find_spans(line)) {
      std::string spelling(span.in(line));
      const size_t dollar = spelling.find_first_not_of("0123456789", 1);
      if (span.kind == markup::SpanKind::printf && dollar != std::string::npos && spelling[dollar] == '$') {
        const std::string position = spelling.substr(1, dollar - 1);
        arguments.emplace(position, spelling.erase(1, dollar));
      } else if (markup::is_unnumbered(spelling)) {
        arguments.emplace(std::to_string(++unnumbered), spelling);
      }
      if (span.kind == markup::SpanKind::tag) tags.push_back(span.in(line));
      spellings.insert(std::move(spelling));
    }
  }

  // Closing tags that do not close the innermost open one. A tag that is never closed, such as <br>, opens nothing.
  size_t misnested_tags() const {
    const auto name_of = [](std::string_view tag) {
      tag.remove_prefix(tag.starts_with("</") ? 2 : 1);
      return tag.substr(0, tag.find_first_of(" \t>"));
    };
    std::set<std::string_view> closed;
    for (const std::string_view tag : tags) {
      if (tag.starts_with("</")) closed.insert(name_of(tag));
    }
    std::vector<std::string_view> open;
    size_t misnested = 0;
    for (const std::string_view tag : tags) {
      if (!tag.starts_with("</")) {
        if (!tag.ends_with("/>") && closed.contains(name_of(tag))) open.push_back(name_of(tag));
      } else if (!open.empty() && open.back() == name_of(tag)) {
        open.pop_back();
      } else {
        ++misnested;
      }
    }
    return misnested;
  }
};

void tally_each(const std::multiset<std::string>& wanted, std::multiset<std::string> given, uint64_t line,
                Tally& tally) {
  for (const std::string& each : wanted) tally.add(!given.extract(each).empty(), line);
}

}  // namespace

void Tally::add(bool is_found, uint64_t line) {
  ++total;
  found += is_found ? 1 : 0;
  if (!is_found && first_miss == 0) first_miss = line;
}

Tally count_terms(const Document& hypotheses, const Document& terms) {
  Tally tally;
  for (size_t i = 0; i < terms.lines.size(); ++i) {
    for (std::string_view fields = terms.lines[i]; !text::is_blank(fields);) {
      const std::string_view source = text::take_until(fields, '\t');
      const std::string target = recased(text::trim(text::take_until(fields, '\t')));
      if (target.empty()) {
        fail("{} line {} has no translation for {}; give each term as source, tab, target", terms.name, i + 1,
             text::quote(source));
      }
      tally.add(text::has_term(hypotheses.lines[i], target), i + 1);
    }
  }
  return tally;
}

Kept count_kept(const Document& hypotheses, const Document& sources) {
  Kept kept;
  for (size_t i = 0; i < sources.lines.size(); ++i) {
    const Placeholders wanted(sources.lines[i]), given(hypotheses.lines[i]);
    tally_each(wanted.spellings, given.spellings, i + 1, kept.placeholders);
    for (const text::NumberUse& use :
         text::match_numbers(markup::scan(sources.lines[i]).prose(), markup::scan(hypotheses.lines[i]).prose()))
      kept.numbers.add(use.is_in_other, i + 1);
    kept.lines.add(given.spellings == wanted.spellings && given.arguments == wanted.arguments &&
                       given.misnested_tags() <= wanted.misnested_tags(),
                   i + 1);
  }
  return kept;
}

}  // namespace nmt::score
