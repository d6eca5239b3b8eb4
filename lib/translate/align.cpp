#include "translate/align.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "text/unicode.h"

namespace nmt::translate {
namespace {

using text::Range;

// A sentence with more gets them by position, as the work grows with their square.
constexpr size_t most_marks = 64;
constexpr size_t most_probes = 16;  // for marks; each costs a pass of the model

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
  return word.mask < 0 && !text::has_letter(word.text) && !text::is_ascii_digit(word.text[0]);
}

// The word between spaces that begins at an origin.
Range word_from(std::string_view shown, size_t at) {
  const std::vector<Range> words = text::split_at_spaces(shown.substr(at, shown.find(' ', at) - at));
  return {at, at + words[0].end};
}

// For each word, the evidence that it answers a part of the source: for if above 0, and against if below.
std::vector<double> gains_for(const Range& part, std::string_view shown, std::span<const Word> words,
                              std::span<const Probe> probes, double most_loss = 6) {
  constexpr double usual_loss = 1.5, distance_weight = 3;
  const auto probe = std::ranges::find(probes, part, &Probe::hidden);
  const auto size = static_cast<double>(shown.size());
  std::vector<double> gains;
  for (size_t i = 0; i < words.size(); ++i) {
    const double position = (static_cast<double>(i) + 0.5) / static_cast<double>(words.size());
    const double distance = std::max(
        {0.0, static_cast<double>(part.begin) / size - position, position - static_cast<double>(part.end) / size});
    const double gain = probe != probes.end() ? std::clamp<double>(probe->losses[i], 0, most_loss) - usual_loss
                        : distance == 0       ? 0.1
                                              : -0.1;
    const Range& anchor = words[i].anchor;
    gains.push_back(anchor.size() == 0 ? gain - distance_weight * distance
                                       : (part.overlaps(anchor) ? 2 : -2) * most_loss);
  }
  return gains;
}

// A word that each side has just once, spelt alike, is a name or a loan, and answers itself. A short one may be chance.
std::vector<Word> with_twins_anchored(std::string_view shown, std::span<const Word> words) {
  std::map<std::string_view, std::vector<Range>> in_source;
  std::map<std::string_view, size_t> counts;
  for (const Range& range : text::split_words(shown)) in_source[range.in(shown)].push_back(range);
  for (const Word& word : words) ++counts[word.text];
  std::vector<Word> anchored(words.begin(), words.end());
  for (Word& word : anchored) {
    const std::vector<Range>& twins = in_source[word.text];
    if (word.mask < 0 && word.text.size() > 2 && text::has_letter(word.text) && twins.size() == 1 &&
        counts[word.text] == 1)
      word.anchor = twins[0];
  }
  return anchored;
}

// A range of words is a Range that counts them.
class MarkPlacer {
 public:
  MarkPlacer(const MaskedSentence& sentence, std::span<const Word> words, std::span<const Probe> probes)
      : source_(sentence), words_(words), probes_(probes) {}

  void place(const Range& marks, const Range& part, const Range& within, std::vector<PlacedMark>& placed) const;

 private:
  // A pair of marks, or a single one.
  struct Child {
    size_t opener, closer;
    Range part, words;
    double score = 0;
  };
  struct Choice {
    Range words;
    double score;
  };

  Choice best_words(const Range& part, const Range& within, std::span<const Child> others) const;
  size_t gap_for(size_t at, const Range& part, const Range& within, std::span<const Child> others) const;

  const MaskedSentence& source_;
  std::span<const Word> words_;
  std::span<const Probe> probes_;
};

// The run of words with the most evidence, among those that no other pair has. It should be about as long as the part,
// and begin and end with a sign only if that does. A short one stays within its clause.
MarkPlacer::Choice MarkPlacer::best_words(const Range& part, const Range& within, std::span<const Child> others) const {
  const auto is_taken = [&](const Range& range) {
    return std::ranges::any_of(others, [&](const Child& other) { return other.words.overlaps(range); });
  };
  for (size_t i = within.begin; i < within.end; ++i) {
    if (words_[i].anchor == part && !is_taken({i, i + 1})) return {{i, i + 1}, HUGE_VAL};
  }
  const std::vector<double> gains = gains_for(part, source_.shown, words_, probes_);
  const std::string_view own = part.in(source_.shown);
  const auto is_bare = [](char32_t code) { return !text::is_any_letter(code) && !text::is_ascii_digit(code); };
  const bool first_is_sign = is_bare(text::character_at(own, 0)),
             last_is_sign = is_bare(text::character_before(own, own.size()));
  const double expected = static_cast<double>(words_.size() * text::split_words(own).size()) /
                          static_cast<double>(text::split_words(source_.shown).size());
  const bool may_have_comma = own.find(',') != own.npos || expected > 5;
  Choice best{{within.end, within.end}, -HUGE_VAL};
  for (size_t begin = within.begin; begin < within.end; ++begin) {
    double sum = 0;
    for (size_t end = begin + 1; end <= within.end && !is_taken({begin, end}); ++end) {
      sum += gains[end - 1] - (words_[end - 1].text == "," && !may_have_comma ? 6 : 0);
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
size_t MarkPlacer::gap_for(size_t at, const Range& part, const Range& within, std::span<const Child> others) const {
  if (at <= part.begin || at >= part.end) return at <= part.begin ? within.begin : within.end;
  const std::vector<double> gains =
      gains_for(whole_words(source_.shown, {at, source_.shown.size()}), source_.shown, words_, probes_);
  const std::string_view before = text::trim(std::string_view(source_.shown).substr(0, at));
  const bool wants_space = before.size() < at || source_.shown[at] == ' ';
  const size_t expected = gap_like(at, source_.shown, words_);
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
void MarkPlacer::place(const Range& marks, const Range& part, const Range& within,
                       std::vector<PlacedMark>& placed) const {
  std::vector<Child> pairs, singles;
  for (size_t i = marks.begin; i < marks.end; ++i) {
    Child child{i, closer_of(source_.marks, i)};
    child.part = whole_words(source_.shown, {source_.marks[i].at, source_.marks[child.closer].at});
    if (child.closer == i && source_.marks[i].pair >= 0) {
      // Its partner is in another sentence, so no other mark may cross it.
      const size_t at = source_.marks[i].at, gap = gap_for(at, part, within, {});
      place({marks.begin, i}, {part.begin, std::max(part.begin, at)}, {within.begin, gap}, placed);
      placed.push_back({gap, source_.marks[i]});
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
    placed.push_back({child.words.begin, source_.marks[child.opener]});
    if (child.closer == child.opener) continue;
    place({child.opener + 1, child.closer}, child.part, child.words, placed);
    placed.push_back({child.words.end, source_.marks[child.closer]});
  }
}

}  // namespace

std::vector<Probe> choose_probes(const MaskedSentence& sentence, std::span<const Word> words, bool aligns) {
  std::vector<Probe> probes;
  const auto add = [&](const Range& part) {
    if (std::ranges::count(probes, part, &Probe::hidden) == 0) probes.push_back({part});
  };
  const std::span<const markup::Mark> marks = sentence.marks;
  if (words.empty()) return probes;
  std::vector<bool> is_closer(marks.size());
  for (size_t i = 0; marks.size() <= most_marks && i < marks.size() && probes.size() < most_probes; ++i) {
    if (is_closer[i]) continue;
    const size_t closer = closer_of(marks, i);
    is_closer[closer] = true;
    const Range part =
        whole_words(sentence.shown, {marks[i].at, closer > i ? marks[closer].at : sentence.shown.size()});
    if (part.size() > 0 && part.size() < sentence.shown.size() && std::ranges::count(words, part, &Word::anchor) == 0)
      add(part);
  }
  for (size_t i = 0; aligns && i < sentence.origins.size(); ++i) add(word_from(sentence.shown, sentence.origins[i].at));
  return probes;
}

std::vector<PlacedMark> place_marks(const MaskedSentence& sentence, std::span<const Word> words,
                                    std::span<const Probe> probes) {
  std::vector<PlacedMark> placed;
  if (sentence.marks.empty()) return placed;
  if (sentence.marks.size() <= most_marks) {
    const std::vector<Word> anchored = with_twins_anchored(sentence.shown, words);
    MarkPlacer(sentence, anchored, probes)
        .place({0, sentence.marks.size()}, {0, sentence.shown.size()}, {0, words.size()}, placed);
  } else {
    for (const markup::Mark& mark : sentence.marks) {
      const bool is_next_to_last = !placed.empty() && placed.back().mark.at == mark.at;
      placed.push_back({is_next_to_last ? placed.back().word : gap_like(mark.at, sentence.shown, words), mark});
    }
  }
  return placed;
}

// The pairs of words with the most evidence are linked first, one to one. A word that is left over on either side, such
// as an article or a part of a compound, then goes to its best partner.
std::vector<Link> link_words(const MaskedSentence& sentence, std::span<const Word> words,
                             std::span<const Probe> probes) {
  constexpr double most_loss = 30, least_gain = -1.5, strong_gain = 1;
  std::vector<std::tuple<double, size_t, size_t>> pairs;  // the gain, a source word and a word
  for (size_t source = 0; source < sentence.origins.size(); ++source) {
    const std::vector<double> gains =
        gains_for(word_from(sentence.shown, sentence.origins[source].at), sentence.shown, words, probes, most_loss);
    for (size_t word = 0; word < words.size(); ++word) {
      const bool is_attached =
          (word > 0 && words[word].gap.empty()) || (word + 1 < words.size() && words[word + 1].gap.empty());
      if (gains[word] > least_gain && !(is_sign(words[word]) && is_attached))
        pairs.emplace_back(gains[word], source, word);
    }
  }
  std::ranges::sort(pairs, std::greater());
  std::vector<Link> links;
  std::vector<bool> has_source(words.size()), has_word(sentence.origins.size());
  for (const bool is_one_to_one : {true, false}) {
    for (const auto& [gain, source, word] : pairs) {
      const bool is_wanted = is_one_to_one ? !has_source[word] && !has_word[source] && gain > 0
                                           : !has_source[word] || (!has_word[source] && gain > strong_gain);
      if (!is_wanted) continue;
      links.push_back({sentence.origins[source].byte, word});
      has_source[word] = has_word[source] = true;
    }
  }
  std::ranges::sort(links, {}, &Link::word);
  return links;
}

}  // namespace nmt::translate
