#include "translate/phrases.h"

#include <algorithm>
#include <set>

#include "text/unicode.h"

namespace nmt::translate {
namespace {

using text::character_at;
using text::character_before;
using text::is_ascii_digit;
using text::is_in_word;
using text::Range;

constexpr size_t nowhere = std::string_view::npos;

// In nats.
double price_of(const Phrase& phrase) {
  const double tokens = static_cast<double>(phrase.spelling.size());
  return phrase.kind == Phrase::Kind::number ? 6 : phrase.kind == Phrase::Kind::term ? 8 + tokens : 12;
}

bool is_whole_stand_in(std::string_view text, const Range& place) {
  const char32_t before = character_before(text, place.begin), after = character_at(text, place.end);
  if (text[place.begin] == '-') return !is_in_word(before) && before != '-' && !is_in_word(after);
  return !is_ascii_digit(text[place.end - 1]) || !is_ascii_digit(after);
}

Range find_stand_in(std::string_view text, std::string_view stand_in) {
  for (size_t at = text.find(stand_in); at != nowhere; at = text.find(stand_in, at + 1)) {
    if (is_whole_stand_in(text, {at, at + stand_in.size()})) return {at, at + stand_in.size()};
  }
  return {};
}

// Whether nothing but signs comes between a place and the start of the text, a colon or an opening quote.
bool opens_clause(std::string_view text, size_t at) {
  const char32_t before = character_before(text, at);
  return !text::has_letter(text.substr(0, at)) || text.substr(0, at).ends_with(": ") || before == '"' || before == U'„';
}

// A whole word is taken before one that only begins with the term. A very short term takes no ending.
Range find_term(std::string_view text, std::string_view term) {
  const bool is_spaced = is_in_word(character_at(term, 0));
  const bool takes_ending = text::count_characters(term) > 2 && !is_ascii_digit(term.back());
  Range found;
  for (const std::string& form : {std::string(term), text::capitalised(term)}) {
    for (size_t at = text.find(form); at != nowhere; at = text.find(form, at + 1)) {
      if ((is_spaced && is_in_word(character_before(text, at))) || (form != term && !opens_clause(text, at))) continue;
      const Range place{at, at + form.size()};
      if (!is_in_word(character_at(text, place.end)) || !is_in_word(character_before(text, place.end))) return place;
      if (takes_ending && found.size() == 0) found = place;
    }
  }
  return found;
}

// Finds numbers by their runs of digits. A separator of thousands may come or go, and any other may only change.
class NumberFinder {
 public:
  explicit NumberFinder(std::string_view text) : text_(text) {
    for (size_t at = 0; at < text.size(); ++at) {
      if (!is_ascii_digit(text[at])) continue;
      if (runs_.empty() || runs_.back().end < at) runs_.push_back({at, at});
      runs_.back().end = at + 1;
    }
    taken_.resize(runs_.size());
  }

  // With `whole`, it is no part of a longer number. Else it may be, as 7 and 30 of "7:30" are of "7.30".
  Range take(std::string_view number, bool whole) {
    const NumberFinder own(number);
    std::string wanted;
    for (size_t run = 0; run < own.runs_.size(); ++run) own.append(run, wanted);
    for (size_t first = 0; first < runs_.size(); ++first) {
      std::string digits;
      size_t end = first;
      for (; end < runs_.size() && !taken_[end] && digits.size() < wanted.size() && (end == first || is_near(end));
           ++end)
        append(end, digits);
      if (digits != wanted || (whole && (is_joined(first) || is_joined(end)))) continue;
      if (own.signs_in(0, own.runs_.size()) > 1 && signs_in(first, end) == 1 && end - first > 2) continue;  // 1.234.56
      std::fill(taken_.begin() + first, taken_.begin() + end, true);
      return {runs_[first].begin, runs_[end - 1].end};
    }
    return {};
  }

  // Whether digits that are no number's go on from those at a place, as in 3.14.14.
  bool has_stray_digits(const Range& place) const {
    const size_t first = std::ranges::lower_bound(runs_, place.begin, {}, &Range::begin) - runs_.begin();
    const size_t end = std::ranges::upper_bound(runs_, place.end, {}, &Range::end) - runs_.begin();
    return (is_joined(first) && !taken_[first - 1]) || (is_joined(end) && !taken_[end]);
  }

 private:
  std::string_view gap_before(size_t run) const { return Range{runs_[run - 1].end, runs_[run].begin}.in(text_); }
  bool is_joined(size_t run) const {
    return run > 0 && run < runs_.size() && (gap_before(run) == "." || gap_before(run) == ",");
  }
  bool is_near(size_t run) const {
    const std::string_view gap = gap_before(run);
    const bool parts_thousands = gap == " " || gap == "'" || gap == "\u00A0" || gap == "\u202F";
    return is_joined(run) || gap == ":" || (parts_thousands && runs_[run].size() == 3);
  }
  size_t signs_in(size_t first, size_t end) const {
    std::set<std::string_view> signs;
    for (size_t run = first + 1; run < end; ++run) signs.insert(gap_before(run));
    return signs.size();
  }
  void append(size_t run, std::string& digits) const {
    digits.append(digits.empty() || runs_[run].size() == 3 ? "" : ".").append(runs_[run].in(text_));
  }

  std::string_view text_;
  std::vector<Range> runs_;
  std::vector<bool> taken_;
};

void locate_numbers(std::span<const Phrase> numbers, std::string_view text, std::span<Range> places) {
  NumberFinder finder(text);
  for (const bool whole : {true, false}) {
    for (size_t i = 0; i < numbers.size(); ++i) {
      if (places[i].size() == 0) places[i] = finder.take(numbers[i].text, whole);
    }
  }
  for (Range& place : places) {
    if (place.size() > 0 && finder.has_stray_digits(place)) place = {};
  }
}

}  // namespace

void sort_phrases(std::vector<Phrase>& phrases) {
  std::ranges::stable_sort(phrases, {}, [](const Phrase& one) { return std::pair(one.kind, -std::ssize(one.text)); });
}

Matches locate(std::span<const Phrase> phrases, std::string_view translation) {
  Matches matches{std::vector<Range>(phrases.size())};
  std::string rest(translation);
  const auto take = [&](const Range& place) {
    rest.replace(place.begin, place.size(), place.size(), '\x01');
    return place;
  };
  size_t i = 0;
  for (; i < phrases.size() && phrases[i].kind == Phrase::Kind::stand_in; ++i)
    matches.places[i] = take(find_stand_in(rest, phrases[i].text));
  for (const Phrase& stand_in : phrases.first(i)) {
    for (Range place; (place = find_stand_in(rest, stand_in.text)).size() > 0;) matches.surplus.push_back(take(place));
  }
  for (; i < phrases.size() && phrases[i].kind == Phrase::Kind::term; ++i)
    matches.places[i] = take(find_term(rest, phrases[i].text));
  if (i < phrases.size()) locate_numbers(phrases.subspan(i), rest, std::span(matches.places).subspan(i));
  return matches;
}

std::vector<std::string> token_texts(const tokenizer::Lexicon& lexicon) {
  std::vector<std::string> texts(lexicon.vocabulary().size());
  for (int32_t id = tokenizer::Vocabulary::control_count; id < std::ssize(texts); ++id) {
    const std::string_view token = lexicon.vocabulary().token(id);
    std::string& text = texts[id] = token;
    if (lexicon.marking() != tokenizer::Marking::word_starts) {
      const bool goes_on = tokenizer::is_continued(token);
      text.replace(text.size() - (goes_on ? tokenizer::continuation.size() : 0), nowhere, goes_on ? "" : " ");
    } else if (const std::optional<char> byte = tokenizer::byte_of_piece(token)) {
      text = *byte;
    } else if (token.starts_with(tokenizer::word_start)) {
      text.replace(0, tokenizer::word_start.size(), " ");
    }
  }
  return texts;
}

std::string PhraseConstraints::text_of(std::span<const int32_t> ids) const {
  std::string text;
  text.reserve(8 * ids.size());
  for (const int32_t id : ids) text += tokens_[id];
  return text;
}

// How many tokens of a phrase's spelling, but not all, the text ends with. A quote may stand for its first space.
size_t PhraseConstraints::tokens_begun(const Phrase& phrase, std::string_view text) const {
  size_t count = 0;
  std::string start;
  for (size_t i = 0; i + 1 < phrase.spelling.size(); ++i) {
    start += tokens_[phrase.spelling[i]];
    const std::string_view bare = std::string_view(start).substr(start.starts_with(' ') ? 1 : 0);
    const bool follows_sign = !bare.empty() && text.size() > bare.size() && text.ends_with(bare) &&
                              std::isalnum(static_cast<unsigned char>(text[text.size() - bare.size() - 1])) == 0;
    if (text.ends_with(start) || follows_sign) count = i + 1;
  }
  return count;
}

// False for a phrase that is, or would now be, ahead of one that it must follow.
bool PhraseConstraints::is_due(size_t index, const Matches& matches) const {
  for (size_t other = 0; phrases_[index].ordered && other < phrases_.size(); ++other) {
    if (!phrases_[other].ordered || phrases_[other].source.begin >= phrases_[index].source.begin) continue;
    const Range &own = matches.places[index], &earlier = matches.places[other];
    if (earlier.size() == 0 || (own.size() > 0 && own.begin < earlier.begin)) return false;
  }
  return true;
}

// A phrase that is begun costs only a part of its price, or else the beam would lose it before its end.
double PhraseConstraints::penalty(std::span<const int32_t> ids, bool ended) const {
  const std::string text = text_of(ids);
  const Matches matches = locate(phrases_, text::repair_utf8(text));
  double total = 12 * static_cast<double>(matches.surplus.size()), credit = 0;
  for (size_t i = 0; i < phrases_.size(); ++i) {
    const Phrase& phrase = phrases_[i];
    const bool is_missing = matches.places[i].size() == 0, due = is_due(i, matches);
    if (phrase.spelling.empty() || (!is_missing && due)) continue;
    total += price_of(phrase);
    if (ended || !is_missing || !due) continue;
    const std::string begun = text_of(std::span(phrase.spelling).first(tokens_begun(phrase, text)));
    const double share = static_cast<double>(begun.size()) / static_cast<double>(phrase.text.size() + 2);
    credit = std::max(credit, price_of(phrase) * share);
  }
  return total - credit;
}

// The next token of each phrase that is begun, and then the first of those that come first in the source.
std::vector<int32_t> PhraseConstraints::suggest(std::span<const int32_t> ids) const {
  const std::string text = text_of(ids);
  const Matches matches = locate(phrases_, text::repair_utf8(text));
  std::vector<std::tuple<int64_t, size_t, int32_t>> ranked;
  for (size_t i = 0; i < phrases_.size(); ++i) {
    const Phrase& phrase = phrases_[i];
    if (phrase.spelling.empty() || matches.places[i].size() > 0 || !is_due(i, matches)) continue;
    const size_t begun = tokens_begun(phrase, text);
    ranked.emplace_back(-static_cast<int64_t>(begun), phrase.source.begin, phrase.spelling[begun]);
  }
  std::ranges::sort(ranked);
  std::vector<int32_t> tokens;
  for (const auto& [begun, place, token] : ranked) {
    if (tokens.size() < most_suggestions && std::ranges::count(tokens, token) == 0) tokens.push_back(token);
  }
  return tokens;
}

}  // namespace nmt::translate
