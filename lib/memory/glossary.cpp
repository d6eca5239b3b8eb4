#include "memory/glossary.h"

#include "base/error.h"
#include "base/units.h"
#include "text/sentence.h"
#include "text/unicode.h"

namespace nmt::memory {
namespace {

// As the words of a segment are: with single plain spaces, and nothing invisible.
std::string tidied_term(std::string_view term) {
  if (std::ranges::all_of(term, [](char byte) { return byte > ' ' && byte < 0x7F; })) return std::string(term);
  std::string visible;
  while (!term.empty()) {
    const char32_t code = text::take_character(term);
    if (!text::is_invisible(code)) text::append_character(text::is_space(code) ? ' ' : code, visible);
  }
  Buffer tidied;
  text::append_tidied(Buffer(visible).view(), tidied);
  return std::string(tidied.view());
}

constexpr auto plural_endings = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"", ""}, {"s", ""}, {"ses", "s"}, {"xes", "x"}, {"hes", "h"}, {"ies", "y"}});

void extend_key(std::string& key, std::string_view word) {
  if (!key.empty()) key += ' ';
  if (text::count_characters(word) == word.size()) {
    for (const char byte : word) key += byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte + 32) : byte;
  } else {
    key += word == "’" ? "'" : text::to_lower(text::compose_accents(word));
  }
}

}  // namespace

void Glossary::add(std::string_view source, std::string_view target) {
  Term term{tidied_term(source), tidied_term(target)};
  std::string key;
  int32_t id = -1;
  for (const text::Range& word : text::split_words(term.source)) {
    extend_key(key, word.in(term.source));
    id = keys_.add(key);
  }
  last_terms_.resize(keys_.size(), -1);
  if (id < 0 || term.target.empty()) return;
  earlier_terms_.push_back(std::exchange(last_terms_[id], static_cast<int32_t>(terms_.size())));
  terms_.push_back(std::move(term));
}

bool Glossary::has_target_in(std::string_view text) const {
  Glossary swapped;
  for (const Term& term : terms_) {
    if (term.source != term.target) swapped.add(term.target, term.source);
  }
  return !swapped.find(text, false).empty();
}

const Term* Glossary::best_spelling(int32_t key, std::string_view found, bool any_case) const {
  const Term *exact = nullptr, *other = nullptr;
  for (int32_t index = last_terms_[key]; index >= 0; index = earlier_terms_[index]) {
    const Term& term = terms_[index];
    const std::string lower = text::to_lower(term.source);
    const bool is_acronym =
        lower != term.source && text::count_characters(lower) > 1 && text::to_upper(lower) == term.source;
    const bool is_name = lower != term.source && term.source == term.target;
    if (term.source == found) exact = &term;
    if (any_case || (is_acronym ? found == text::to_upper(found) : !is_name || found != text::to_lower(found)))
      other = &term;
  }
  return exact != nullptr ? exact : other;
}

std::vector<TermUse> Glossary::find(std::string_view sentence, bool any_case) const {
  std::vector<TermUse> uses;
  if (empty()) return uses;
  const std::vector<text::Range> words = text::split_words(sentence);
  for (size_t first = 0, next = 0; first < words.size(); first = next) {
    next = first + 1;
    TermUse longest;
    std::string key;
    for (size_t last = first; last < words.size(); ++last) {
      extend_key(key, words[last].in(sentence));
      const text::Range range{words[first].begin, words[last].end};
      for (const auto& [ending, in_its_place] : plural_endings) {
        if (!key.ends_with(ending) || (!ending.empty() && words[last].size() < 4)) continue;
        const int32_t id = keys_.find(key.substr(0, key.size() - ending.size()).append(in_its_place));
        const std::string_view found = range.in(sentence).substr(0, range.size() - ending.size());
        const Term* const term = id == text::StringTable::absent ? nullptr : best_spelling(id, found, any_case);
        if (term == nullptr) continue;
        longest = {range, term->target, term->source == term->target, !ending.empty()};
        next = last + 1;
        break;
      }
      if (keys_.find(key) == text::StringTable::absent) break;
    }
    if (!longest.target.empty()) uses.push_back(std::move(longest));
  }
  return uses;
}

std::vector<Term> parse_terms(std::string_view line, const std::string& name, uint64_t number) {
  std::vector<Term> terms;
  for (line = text::trim(line); !line.empty();) {
    const size_t tab = line.find('\t'), end = tab == std::string_view::npos ? tab : line.find('\t', tab + 1);
    Term term{tidied_term(line.substr(0, tab))};
    if (tab != std::string_view::npos) term.target = tidied_term(line.substr(tab + 1, end - tab - 1));
    if (term.source.empty() || term.target.empty() || term.target.size() > most_term_bytes) {
      fail("{} line {} has a term without its translation, or one of over {} bytes; give source, tab, target, repeated",
           name, number, format_count(most_term_bytes));
    }
    terms.push_back(std::move(term));
    line.remove_prefix(end == std::string_view::npos ? line.size() : end + 1);
  }
  return terms;
}

}  // namespace nmt::memory
