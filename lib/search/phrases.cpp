#include "search/phrases.h"

#include <algorithm>
#include <cctype>

#include "text/unicode.h"
#include "text/words.h"

namespace nmt::search {
namespace {

constexpr double mask_price = 12, term_price = 10;  // in nats; a term costs one more for each of its ids

bool is_alphanumeric(char byte) { return std::isalnum(static_cast<unsigned char>(byte)) != 0; }

}  // namespace

double Phrase::price() const {
  return kind == Kind::mask ? mask_price : term_price + static_cast<double>(spelling.size());
}

// A short term would be found in too many words, as "alt" in "kalt".
bool Phrase::may_follow(char before) const {
  if (text::is_ascii_digit(text[0])) return !is_alphanumeric(before);
  if (kind == Kind::mask) return text[0] != '-' || (!is_alphanumeric(before) && before != '-');
  return !is_alphanumeric(before) || !is_alphanumeric(text[0]) || text.size() > 3;
}

bool Phrase::may_precede(char after) const {
  if (text::is_ascii_digit(text.back()) && text::is_ascii_digit(after)) return false;
  const bool is_closed = kind == Kind::mask ? text[0] == '-' : text.size() <= 2;
  return !is_closed || !is_alphanumeric(after);
}

std::vector<std::string> Phrase::forms() const {
  if (kind == Kind::mask) return {text};
  const size_t first = text::character_size(text[0]);
  const std::string small = text::to_lower(text.substr(0, first)) + text.substr(first);
  const std::string other = small != text ? small : text::capitalised(text);
  if (other == text) return {text};
  return first == 1 ? std::vector{text, other} : std::vector{text, other, unknown_sign + text.substr(first)};
}

size_t Phrase::find_in(std::string_view said, size_t from) const {
  size_t first = std::string_view::npos;
  for (const std::string& form : forms()) {
    for (size_t at = said.find(form, from); at < first; at = said.find(form, at + 1)) {
      const size_t end = at + form.size();
      if (may_follow(at > 0 ? said[at - 1] : '\0') && may_precede(end < said.size() ? said[end] : '\0')) first = at;
    }
  }
  return first;
}

// One phrase may hold another, so what is wanted is whatever the automaton finds in the list itself.
PhraseConstraints::PhraseConstraints(std::span<const Phrase> phrases, std::span<const std::string> id_texts)
    : id_texts_(id_texts) {
  std::string list;
  for (const Phrase& phrase : phrases) {
    if (phrase.spelling.empty()) continue;
    list += phrase.text + ' ';
    if (std::ranges::any_of(goals_, [&](const Goal& goal) { return goal.phrase.text == phrase.text; })) continue;
    for (std::string& form : phrase.forms()) forms_.push_back({std::move(form), goals_.size()});
    const auto is_unknown = [&](int32_t id) { return id_texts[id].starts_with(unknown_sign); };
    goals_.push_back({phrase, std::ranges::any_of(phrase.spelling, is_unknown) ? forms_.back().text : phrase.text});
  }
  State state(progress(forms_.size()));
  std::vector<size_t> said;
  for (const char byte : list) read(state, byte, &said);
  for (const size_t goal : said) {
    ++goals_[goal].times;
    if (goals_[goal].phrase.is_ordered) order_.push_back(goal);
  }
}

Constraints::State PhraseConstraints::start() const { return State(progress(forms_.size())); }

// A form that is complete counts once the next byte has shown that it ends there.
void PhraseConstraints::read(State& state, char byte, std::vector<size_t>* said) const {
  for (size_t index = 0; index < forms_.size(); ++index) {
    const auto& [text, goal] = forms_[index];
    const Phrase& phrase = goals_[goal].phrase;
    int16_t& matched = state[progress(index)];
    if (matched == std::ssize(text)) {
      matched = 0;
      if (phrase.may_precede(byte)) {
        ++state[counts + goal];
        if (state[in_order] < std::ssize(order_) && order_[state[in_order]] == goal) ++state[in_order];
        if (said != nullptr) said->push_back(goal);
      }
    }
    if (matched > 0 && text[matched] == byte) {
      ++matched;
    } else {
      matched = text[0] == byte && phrase.may_follow(static_cast<char>(state[last_byte])) ? 1 : 0;
    }
  }
  state[last_byte] = static_cast<unsigned char>(byte);
}

Constraints::State PhraseConstraints::advance(State state, int32_t id) const {
  for (const char byte : id_texts_[id]) read(state, byte);
  return state;
}

// As if the text ended here. Only its counts are of use.
Constraints::State PhraseConstraints::settled(State state) const {
  read(state, '\0');
  return state;
}

// Whether it is missing, and none that must come before it is.
bool PhraseConstraints::is_due(size_t goal, const State& done) const {
  return done[counts + goal] < goals_[goal].times &&
         (!goals_[goal].phrase.is_ordered || (done[in_order] < std::ssize(order_) && order_[done[in_order]] == goal));
}

// A phrase that is begun costs only a part of its price, or else the beam would lose it before its end.
double PhraseConstraints::penalty(const State& state, bool has_ended) const {
  const State done = settled(state);
  double total = mask_price * static_cast<double>(std::ssize(order_) - done[in_order]), credit = 0;
  for (size_t goal = 0; goal < goals_.size(); ++goal) {
    const auto& [phrase, spelt, times] = goals_[goal];
    const int missing = times - done[counts + goal];
    if (missing > 0 ? !phrase.is_ordered : phrase.kind == Phrase::Kind::mask)
      total += phrase.price() * std::abs(missing);
  }
  for (size_t index = 0; index < forms_.size() && !has_ended; ++index) {
    const auto& [text, goal] = forms_[index];
    const auto matched = static_cast<size_t>(state[progress(index)]);
    if (is_due(goal, done) && ids_begun(index, state) > 0)
      credit = std::max(credit, goals_[goal].phrase.price() * static_cast<double>(matched + 1) /
                                    static_cast<double>(text.size() + 2));
  }
  return total - credit;
}

// How many ids of the phrase's own spelling give just what is matched of a form; 0 if the match ends inside an id.
size_t PhraseConstraints::ids_begun(size_t form, const State& state) const {
  const Phrase& phrase = goals_[forms_[form].goal].phrase;
  if (forms_[form].text != goals_[forms_[form].goal].spelt) return 0;
  const std::string& first = id_texts_[phrase.spelling[0]];
  int64_t bytes = first.starts_with(' ') ? -1 : 0;
  for (size_t count = 1; count < phrase.spelling.size(); ++count) {
    bytes += std::ssize(id_texts_[phrase.spelling[count - 1]]);
    if (bytes == state[progress(form)] && (bytes > 0 || state[last_byte] == ' ')) return count;
  }
  return 0;
}

// The next id of each phrase that is begun, and then the first of those that come first in the source.
std::vector<int32_t> PhraseConstraints::suggest(const State& state) const {
  const State done = settled(state);
  std::vector<std::pair<size_t, int32_t>> ranked;
  for (size_t index = 0; index < forms_.size(); ++index) {
    const auto& [text, goal] = forms_[index];
    if (text != goals_[goal].spelt || !is_due(goal, done)) continue;
    const size_t begun = ids_begun(index, state);
    ranked.emplace_back(begun, goals_[goal].phrase.spelling[begun]);
  }
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& one) { return one.first; });
  std::vector<int32_t> ids;
  for (const auto& [begun, id] : ranked) {
    if (ids.size() < most_suggestions && std::ranges::count(ids, id) == 0) ids.push_back(id);
  }
  return ids;
}

}  // namespace nmt::search
