#include "formats/document/catalogue.h"

#include <algorithm>
#include <numeric>

#include "base/diagnostics.h"
#include "base/units.h"
#include "markup/spans.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

// Every kind of format string that gettext knows begins its directives with one of these, and XML its tags.
constexpr std::string_view code_marks = "%{}$~<>\\";
constexpr std::string_view spaces = " \t\r\n";

bool may_hold_code(std::string_view text) { return text.find_first_of(code_marks) != std::string_view::npos; }

struct Fragment {
  std::string_view text;
  bool is_copied;
};
using Splitter = std::vector<Fragment> (*)(std::string_view);

std::vector<Fragment> keep_whole(std::string_view text) { return {{text, false}}; }

// The length of the word or tag that begins a text. A space may be a flag of printf, as in "% d".
size_t word_size(std::string_view text) {
  size_t size = 1;
  for (; size < text.size() && text[size] != '<' && text[size - 1] != '>'; ++size) {
    if (spaces.find(text[size]) != std::string_view::npos && text[size - 1] != '%') break;
  }
  return size;
}

// Copies every word that might be a placeholder in any syntax, with the white space round it, and line breaks.
std::vector<Fragment> split_at_codes(std::string_view text) {
  std::string words(text);  // in which a placeholder or tag with spaces is one word
  for (const markup::Span& span : markup::find_spans(text))
    std::replace(words.data() + span.begin, words.data() + span.end, ' ', '%');
  std::vector<Fragment> fragments;
  size_t copied_from = 0, words_from = 0, words_to = 0;
  const auto end_words = [&] {
    if (words_from == words_to) return;
    fragments.push_back({text.substr(copied_from, words_from - copied_from), true});
    fragments.push_back({text.substr(words_from, words_to - words_from), false});
    copied_from = words_from = words_to;
  };
  for (size_t at = text.find_first_not_of(spaces); at < text.size(); at = text.find_first_not_of(spaces, at)) {
    const size_t size = word_size(std::string_view(words).substr(at));
    if (words_from != words_to && text.substr(words_to, at - words_to).find('\n') != std::string_view::npos)
      end_words();
    if (may_hold_code(text.substr(at, size))) {
      end_words();
    } else {
      if (words_from == words_to) words_from = at;
      words_to = at + size;
    }
    at += size;
  }
  end_words();
  fragments.push_back({text.substr(copied_from), true});
  return fragments;
}

// Returns the entries that refused their translations.
std::vector<size_t> attempt(Catalogue& catalogue, const std::vector<size_t>& entries, Splitter split,
                            const TranslateTexts& translate) {
  if (entries.empty()) return {};
  std::vector<std::string> texts;
  std::vector<uint64_t> lines;
  for (const size_t index : entries) {
    const Catalogue::Entry& entry = catalogue.empty_entries()[index];
    for (const std::string& source : entry.sources) {
      for (const Fragment& fragment : split(source)) {
        if (!fragment.is_copied) texts.emplace_back(fragment.text);
      }
    }
    lines.resize(texts.size(), entry.line);
  }
  const std::vector<std::string> answers = translate(texts, lines);
  std::vector<size_t> refused;
  size_t next = 0;
  for (const size_t index : entries) {
    std::vector<std::string> translations;
    bool is_complete = true;
    for (const std::string& source : catalogue.empty_entries()[index].sources) {
      std::string& translation = translations.emplace_back();
      for (const Fragment& fragment : split(source)) {
        const std::string_view answer = fragment.is_copied ? fragment.text : answers.at(next++);
        is_complete = is_complete && (!text::is_blank(answer) || text::is_blank(fragment.text));
        translation += answer;
      }
    }
    if (!is_complete || !catalogue.fill(index, translations)) refused.push_back(index);
  }
  return refused;
}

}  // namespace

FillReport fill_catalogue(Catalogue& catalogue, const TranslateTexts& translate) {
  std::vector<size_t> all(catalogue.empty_entries().size());
  std::iota(all.begin(), all.end(), 0);
  const std::vector<size_t> refused = attempt(catalogue, all, keep_whole, translate);
  const std::vector<size_t> empty = attempt(catalogue, refused, split_at_codes, translate);
  FillReport report{.filled = all.size() - empty.size(), .unchanged = catalogue.other_entries()};
  for (const size_t index : refused) {
    auto& lines = std::ranges::binary_search(empty, index) ? report.left_empty : report.in_fragments;
    lines.push_back(catalogue.empty_entries()[index].line);
  }
  return report;
}

void print_report(const FillReport& report) {
  const auto entries = [](size_t count) { return format_count(count) + (count == 1 ? " entry" : " entries"); };
  note("filled {}, marked for review{}", entries(report.filled),
       report.unchanged > 0 ? fmt::format("; left {} as before", format_count(report.unchanged)) : "");
  if (!report.in_fragments.empty()) {
    warn("{} had to be translated in fragments to keep the placeholders, the first on line {}; review with care",
         entries(report.in_fragments.size()), report.in_fragments.front());
  }
  if (!report.left_empty.empty()) {
    warn("left {} empty, as the model gave no valid translation, the first on line {}; translate by hand",
         entries(report.left_empty.size()), report.left_empty.front());
  }
}

}  // namespace nmt::formats
