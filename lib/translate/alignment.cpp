#include "translate/alignment.h"

#include <algorithm>
#include <cmath>

#include "text/unicode.h"

namespace nmt::translate {
namespace {

using text::Range;

// A sentence with more gets them by position, as the work grows with their square.
constexpr size_t most_marks = 64;

// Widened to whole words, and without spaces at its ends.
Range whole_words(std::string_view shown, Range part) {
  const auto is_inside = [&](size_t at) {
    return text::is_in_word(text::character_before(shown, at)) && text::is_in_word(text::character_at(shown, at));
  };
  while (part.size() > 0 && shown[part.begin] == ' ') ++part.begin;
  while (part.size() > 0 && shown[part.end - 1] == ' ') --part.end;
  if (part.size() == 0) return part;
  while (is_inside(part.begin)) {
    for (--part.begin; (shown[part.begin] & 0xC0) == 0x80;) --part.begin;
  }
  while (is_inside(part.end)) part.end += text::character_size(shown[part.end]);
  return part;
}

// The mark that closes this one, or else this one.
size_t closer_of(std::span<const markup::Mark> marks, size_t index) {
  for (size_t other = index + 1; marks[index].pair >= 0 && other < marks.size(); ++other) {
    if (marks[other].pair == marks[index].pair) return other;
  }
  return index;
}

bool is_sign(const Word& word) {
  return word.phrase < 0 && !text::has_letter(word.text) && !text::is_ascii_digit(word.text[0]);
}

}  // namespace

// A pair of marks, or a single one.
struct Alignment::Child {
  size_t opener, closer;
  Range part, words;
  double score = 0;
};

std::vector<Range> parts_for_marks(const Source& source) {
  std::vector<Range> parts;
  const std::span<const markup::Mark> marks = source.marks;
  if (marks.size() > most_marks) return parts;
  std::vector<bool> is_closer(marks.size());
  for (size_t i = 0; i < marks.size(); ++i) {
    if (is_closer[i]) continue;
    const size_t closer = closer_of(marks, i);
    is_closer[closer] = true;
    const Range part = whole_words(source.shown, {marks[i].at, closer > i ? marks[closer].at : source.shown.size()});
    const auto is_it = [&](const Phrase& phrase) { return phrase.source == part; };
    if (part.size() > 0 && part.size() < source.shown.size() && std::ranges::none_of(source.phrases, is_it))
      parts.push_back(part);
  }
  return parts;
}

// From 0 to 1.
double Alignment::position_of(size_t word) const {
  return (static_cast<double>(word) + 0.5) / static_cast<double>(words_.size());
}

// The gap that is as far into the translation as a byte is into the source. It is at a space, or before a final sign.
size_t Alignment::word_at(size_t byte) const {
  const std::vector<Range> source_words = text::split_words(source_.shown);
  const size_t before = std::ranges::upper_bound(source_words, byte, {}, &Range::end) - source_words.begin();
  size_t word = (before * words_.size() + source_words.size() / 2) / std::max<size_t>(source_words.size(), 1);
  const auto is_inside = [&](size_t at) {
    return words_[at].gap.empty() && words_[at].text[0] > 0 && at + 1 < words_.size();
  };
  while (word > 0 && word < words_.size() && is_inside(word)) ++word;
  return word;
}

// For each word, the evidence that it answers a part of the source: for if above 0, and against if below.
std::vector<double> Alignment::gains_for(const Range& part) const {
  const double most_loss = 6, usual_loss = 1.5, distance_weight = 3;
  const size_t probe = std::ranges::find(hidden_, part) - hidden_.begin();
  const auto size = static_cast<double>(source_.shown.size());
  std::vector<double> gains;
  for (size_t i = 0; i < words_.size(); ++i) {
    const Word& word = words_[i];
    const double distance = std::max({0.0, static_cast<double>(part.begin) / size - position_of(i),
                                      position_of(i) - static_cast<double>(part.end) / size});
    double gain = probe < word.losses.size() ? std::clamp<double>(word.losses[probe], 0, most_loss) - usual_loss
                  : distance == 0            ? 0.1
                                             : -0.1;
    gain -= distance_weight * distance;
    if (word.phrase >= 0 && source_.phrases[word.phrase].source.size() > 0)
      gain = part.overlaps(source_.phrases[word.phrase].source) ? 2 * most_loss : -2 * most_loss;
    gains.push_back(gain);
  }
  return gains;
}

Range Alignment::words_instead_of(const Phrase& phrase, double least_evidence) const {
  const size_t gap = phrase.source.size() > 0 ? word_at(phrase.source.begin) : word_at(source_.shown.size() - 1);
  Choice best{{gap, gap}, least_evidence};
  if (phrase.source.size() == 0) return best.words;
  const std::vector<double> gains = gains_for(phrase.source);
  const size_t most = text::split_words(phrase.source.in(source_.shown)).size();
  for (size_t begin = 0; begin < words_.size(); ++begin) {
    // A weak model also loses the word after the one that it misses.
    double sum = begin > 0 && words_[begin - 1].phrase < 0 ? -0.15 * std::max(gains[begin - 1], 0.0) : 0;
    size_t spaces = 0;
    for (size_t last = begin; last < words_.size() && words_[last].phrase < 0 && !is_sign(words_[begin]); ++last) {
      spaces += last > begin && !words_[last].gap.empty() ? 1 : 0;
      if (spaces >= most) break;
      sum += gains[last];
      if (sum > best.score && !is_sign(words_[last])) best = {{begin, last + 1}, sum};
    }
  }
  return best.words;
}

// The run of words with the most evidence, among those that no other pair has. It should be about as long as the part,
// and begin and end with a sign only if that does.
Alignment::Choice Alignment::best_words(const Range& part, const Range& within, std::span<const Child> others) const {
  const auto is_taken = [&](const Range& range) {
    return std::ranges::any_of(others, [&](const Child& other) { return other.words.overlaps(range); });
  };
  for (size_t i = within.begin; i < within.end; ++i) {
    if (words_[i].phrase >= 0 && source_.phrases[words_[i].phrase].source == part && !is_taken({i, i + 1}))
      return {{i, i + 1}, HUGE_VAL};
  }
  const std::vector<double> gains = gains_for(part);
  const std::string_view own = part.in(source_.shown);
  const auto is_bare = [](char32_t code) { return !text::is_any_letter(code) && !text::is_ascii_digit(code); };
  const bool first_is_sign = is_bare(text::character_at(own, 0)),
             last_is_sign = is_bare(text::character_before(own, own.size()));
  const double expected = static_cast<double>(words_.size() * text::split_words(own).size()) /
                          static_cast<double>(text::split_words(source_.shown).size());
  Choice best{{within.end, within.end}, -HUGE_VAL};
  for (size_t begin = within.begin; begin < within.end; ++begin) {
    double sum = 0;
    for (size_t end = begin + 1; end <= within.end && !is_taken({begin, end}); ++end) {
      sum += gains[end - 1];
      const int misfits =
          (is_sign(words_[begin]) != first_is_sign ? 1 : 0) + (is_sign(words_[end - 1]) != last_is_sign ? 1 : 0);
      const double score =
          sum - 3 * misfits - 3 * std::abs(static_cast<double>(end - begin) - expected) / std::sqrt(expected);
      if (score > best.score) best = {{begin, end}, score};
    }
  }
  return best;
}

// For a single mark: the gap that best parts the words that answer the rest of the source from those before them.
size_t Alignment::gap_for(size_t at, const Range& part, const Range& within, std::span<const Child> others) const {
  if (at <= part.begin || at >= part.end) return at <= part.begin ? within.begin : within.end;
  const std::vector<double> gains = gains_for(whole_words(source_.shown, {at, source_.shown.size()}));
  const std::string_view before = text::trim(std::string_view(source_.shown).substr(0, at));
  const bool wants_space = before.size() < at || source_.shown[at] == ' ';
  const size_t expected = word_at(at);
  Choice best{{within.end, within.end}, -HUGE_VAL};
  double sum = 0;
  for (size_t gap = within.end + 1; gap-- > within.begin; sum += gap > 0 ? gains[gap - 1] : 0) {
    const auto surrounds = [&](const Child& other) { return other.words.begin < gap && gap < other.words.end; };
    const bool is_space = gap > 0 && gap < words_.size() && !words_[gap].gap.empty();
    const bool follows_same = gap > 0 && before.ends_with(words_[gap - 1].text);
    const double score = sum + (follows_same ? 3 : 0) - (wants_space && !is_space ? 10 : 0) -
                         0.5 * std::abs(static_cast<double>(gap) - static_cast<double>(expected));
    if (score > best.score && std::ranges::none_of(others, surrounds)) best = {{gap, gap}, score};
  }
  return best.words.begin;
}

// Places a range of the marks, which stand in `part` of the source, among the words `within`. The surest pair is first
// to choose its words.
void Alignment::place(const Range& marks, const Range& part, const Range& within,
                      std::vector<PlacedMark>& placed) const {
  std::vector<Child> pairs, singles;
  for (size_t i = marks.begin; i < marks.end; ++i) {
    Child child{i, closer_of(source_.marks, i)};
    child.part = whole_words(source_.shown, {source_.marks[i].at, source_.marks[child.closer].at});
    if (child.closer == i && source_.marks[i].pair >= 0) {
      // Its partner is in another sentence, so no other mark may cross it.
      const size_t at = source_.marks[i].at, gap = gap_for(at, part, within, {});
      place({marks.begin, i}, {part.begin, std::max(part.begin, at)}, {within.begin, gap}, placed);
      placed.push_back({gap, &source_.marks[i]});
      return place({i + 1, marks.end}, {std::min(at, part.end), part.end}, {gap, within.end}, placed);
    }
    if (child.part.size() > 0) child.score = best_words(child.part, within, {}).score;
    (child.part.size() > 0 ? pairs : singles).push_back(child);
    i = child.closer;
  }
  std::ranges::stable_sort(pairs, std::greater(), &Child::score);
  for (size_t i = 0; i < pairs.size(); ++i) {
    const bool takes_all = pairs.size() == 1 && pairs[i].part.covers(part);
    pairs[i].words = takes_all ? within : best_words(pairs[i].part, within, std::span(pairs).first(i)).words;
  }
  size_t gap = within.begin;
  for (Child& single : singles) {
    gap = gap_for(source_.marks[single.opener].at, part, {gap, within.end}, pairs);
    single.words = {gap, gap};
  }
  pairs.insert(pairs.end(), singles.begin(), singles.end());
  std::ranges::sort(pairs, {},
                    [](const Child& child) { return std::tuple(child.words.begin, child.words.end, child.opener); });
  for (const Child& child : pairs) {
    placed.push_back({child.words.begin, &source_.marks[child.opener]});
    if (child.closer == child.opener) continue;
    place({child.opener + 1, child.closer}, child.part, child.words, placed);
    placed.push_back({child.words.end, &source_.marks[child.closer]});
  }
}

std::vector<PlacedMark> Alignment::place_marks() const {
  std::vector<PlacedMark> placed;
  if (source_.marks.size() <= most_marks) {
    place({0, source_.marks.size()}, {0, source_.shown.size()}, {0, words_.size()}, placed);
  } else {
    for (const markup::Mark& mark : source_.marks) {
      const bool is_next_to_last = !placed.empty() && placed.back().mark->at == mark.at;
      placed.push_back({is_next_to_last ? placed.back().word : word_at(mark.at), &mark});
    }
  }
  return placed;
}

}  // namespace nmt::translate
