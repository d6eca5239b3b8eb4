#include "score/fidelity.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "markup/placeholders.h"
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
    const markup::Placeholders wanted(sources.lines[i]), given(hypotheses.lines[i]);
    tally_each(wanted.spellings(), given.spellings(), i + 1, kept.placeholders);
    for (const text::NumberUse& use :
         text::match_numbers(markup::scan(sources.lines[i]).prose(), markup::scan(hypotheses.lines[i]).prose()))
      kept.numbers.add(use.is_in_other, i + 1);
    kept.lines.add(wanted.are_kept_in(given), i + 1);
  }
  return kept;
}

}  // namespace nmt::score
