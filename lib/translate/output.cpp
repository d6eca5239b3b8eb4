#include "translate/output.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "text/unicode.h"

namespace nmt::translate {
namespace {

using markup::SpanKind;
using text::Range;

constexpr size_t nowhere = std::string_view::npos;

// The signs that begin a code in the syntaxes that a sentence's segment uses, unless its prose has them too.
std::string stray_signs_of(const Masked& masked) {
  std::string signs;
  for (const markup::InlineCode& code : masked.segment.codes) {
    const char first = masked.segment.text[code.range.begin];
    const bool is_directive = code.syntax == SpanKind::native && std::string_view("%~{}").find(first) != nowhere;
    if ((markup::is_active(code.syntax) || is_directive) && signs.find(first) == nowhere)
      signs += first == '<' ? "<>&" : first == '{' ? "{}" : std::string(1, first);
  }
  if (masked.knows_escapes) std::erase(signs, '&');
  return signs;
}

class Reader {
 public:
  Reader(const Masked& masked, const MaskedSentence& sentence, const std::string& said)
      : masked_(masked),
        sentence_(sentence),
        said_(said),
        rest_(said),
        places_(sentence.masks.size()),
        is_deleted_(said.size()) {}

  Wording run() {
    if (masked_.is_protected) {
      find_masks();
      delete_inventions();
    }
    split();
    if (std::ranges::none_of(wording_.words, [](const Word& word) { return !word.text.empty(); })) return {};
    for (size_t i = 0; i < places_.size(); ++i) {
      if (places_[i].size() == 0) put_in(static_cast<int>(i));
    }
    keep_order();
    return std::move(wording_);
  }

 private:
  std::string_view literal_of(size_t mask) const { return sentence_.masks[mask].literal.in(masked_.segment.text); }

  void note(std::string_view what, std::string_view was) {
    if (wording_.mending.empty()) wording_.mending = fmt::format("{} had to be {}", text::quote(what), was);
  }

  Range take(size_t at, size_t size) {
    if (at == nowhere) return {};
    rest_.replace(at, size, size, ' ');
    return {at, at + size};
  }

  void erase(const Range& range) {
    note(range.in(said_), "taken out");
    for (size_t at = range.begin; at < range.end; ++at) is_deleted_[at] = is_deleted_[at] || rest_[at] == said_[at];
  }

  // A token is sought before those that may be a part of it. A further copy of one, or a token that the model has made
  // up, is taken for one that is missing.
  void find_masks() {
    const std::vector<Mask>& masks = sentence_.masks;
    std::vector<size_t> order(masks.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return masks[i].phrase.text.size(); });
    const auto take_next = [&](size_t i) { return take(masks[i].phrase.find_in(rest_), masks[i].phrase.text.size()); };
    for (const size_t i : order) places_[i] = take_next(i);
    std::vector<Range> spare;
    for (const size_t i : order) {
      for (Range place; (place = take_next(i)).size() > 0;) spare.push_back(place);
    }
    for (const Range& word : masks.empty() ? std::vector<Range>() : text::split_words(rest_)) {
      const std::string_view own = word.in(said_);
      if (own.size() > 1 && own[0] == 'X' && own.find_first_not_of("0123456789", 1) == nowhere &&
          sentence_.shown.find(own) == nowhere)
        spare.push_back(take(word.begin, word.size()));
    }
    std::ranges::sort(spare, std::greater(), &Range::begin);
    for (size_t i = 0; i < masks.size() && !spare.empty(); ++i) {
      if (places_[i].size() > 0) continue;
      note(literal_of(i), "put in");
      places_[i] = spare.back();
      spare.pop_back();
    }
    for (const Range& place : spare) {
      note("a copy of a placeholder", "taken out");
      std::fill(is_deleted_.begin() + place.begin, is_deleted_.begin() + place.end, true);
    }
  }

  void delete_inventions() {
    for (const markup::Span& span : markup::find_spans(rest_)) {
      if (is_invention(span, rest_, masked_)) erase(span);
    }
    for (const char sign : stray_signs_of(masked_)) {
      const auto has_it = [&](const WantedTerm& term) { return term.phrase.text.find(sign) != nowhere; };
      if (std::ranges::count(sentence_.shown, sign) > signs_in_masks(sign) ||
          std::ranges::any_of(sentence_.terms, has_it))
        continue;
      for (size_t at = 0; (at = rest_.find(sign, at)) != nowhere; ++at) erase({at, at + 1});
    }
  }

  int64_t signs_in_masks(char sign) const {
    int64_t count = 0;
    for (const Mask& mask : sentence_.masks) count += std::ranges::count(mask.phrase.text, sign);
    return count;
  }

  void add_word(const Range& range, int mask) {
    std::string gap(Range{done_, range.begin}.in(said_));
    // What was taken out before a sign takes its space along.
    const bool is_spaced = gap.find(' ') != nowhere && (gap.ends_with(' ') || text::is_blank(gap) || mask >= 0 ||
                                                        text::is_in_word(text::character_at(said_, range.begin)));
    if (masked_.is_protected && (is_spaced || !text::is_blank(gap))) gap = is_spaced ? " " : "";
    Word word{wording_.words.empty() ? "" : gap, std::string(range.in(said_)), range, mask};
    // A number that both sides have once helps to place tags.
    const size_t twin = mask < 0 && text::is_ascii_digit(word.text[0]) ? sentence_.shown.find(word.text) : nowhere;
    if (twin != nowhere && sentence_.shown.rfind(word.text) == twin) word.anchor = {twin, twin + word.text.size()};
    wording_.words.push_back(std::move(word));
    done_ = range.end;
  }

  // Each mask token is one word.
  void split() {
    for (size_t at = 0; at < said_.size(); ++at) rest_[at] = is_deleted_[at] ? ' ' : rest_[at];
    std::vector<std::pair<Range, int>> parts;
    for (const Range& word : text::split_words(rest_)) parts.emplace_back(word, -1);
    for (int i = 0; i < std::ssize(places_); ++i) {
      if (places_[i].size() > 0) parts.emplace_back(places_[i], i);
    }
    std::ranges::sort(parts, {}, [](const auto& part) { return part.first.begin; });
    for (const auto& [range, mask] : parts) add_word(range, mask);
  }

  void put_in(int mask) {
    note(literal_of(mask), "put in");
    std::vector<Word>& words = wording_.words;
    const size_t at = gap_like(sentence_.masks[mask].shown.begin, sentence_.shown, words);
    const auto is_spaced = [&](size_t i) {
      return text::script_of(text::character_at(words[i].text, 0)) <= text::Script::spaced;
    };
    if (at == 0 && is_spaced(0)) words[0].gap = " ";
    words.insert(words.begin() + at,
                 {at > 0 && is_spaced(at - 1) ? " " : "", sentence_.masks[mask].phrase.text, {}, mask});
  }

  // The ordered literals take the places of their tokens from left to right.
  void keep_order() {
    int next = -1;
    for (Word& word : wording_.words) {
      if (word.mask < 0) continue;
      if (sentence_.masks[word.mask].phrase.is_ordered) {
        while (!sentence_.masks[++next].phrase.is_ordered) continue;
        if (std::exchange(word.mask, next) != next) note(literal_of(next), "moved");
      }
      word.anchor = sentence_.masks[word.mask].shown;
    }
  }

  const Masked& masked_;
  const MaskedSentence& sentence_;
  const std::string& said_;
  std::string rest_;           // what was said, with spaces for the mask tokens
  std::vector<Range> places_;  // of each mask's token; empty if it is missing
  std::vector<bool> is_deleted_;
  size_t done_ = 0;  // the bytes before this are in words
  Wording wording_;
};

}  // namespace

Wording read_output(const Masked& masked, const MaskedSentence& sentence, const std::string& said) {
  return Reader(masked, sentence, said).run();
}

bool is_invention(const markup::Span& span, std::string_view text, const Masked& masked) {
  const std::string_view own = span.in(text);
  if (!markup::is_active(span.kind) || (masked.knows_escapes && markup::is_moses_escape(own))) return false;
  return std::ranges::none_of(masked.sentences, [&](const MaskedSentence& sentence) {
    return std::ranges::any_of(sentence.terms,
                               [&](const WantedTerm& term) { return term.phrase.text.find(own) != nowhere; });
  });
}

size_t gap_like(size_t byte, std::string_view shown, std::span<const Word> words) {
  const std::vector<Range> source_words = text::split_words(shown);
  const size_t before = std::ranges::upper_bound(source_words, byte, {}, &Range::end) - source_words.begin();
  size_t gap = (before * words.size() + source_words.size() / 2) / std::max<size_t>(source_words.size(), 1);
  const auto is_inside = [&](size_t at) {
    return words[at].gap.empty() && static_cast<unsigned char>(words[at].text[0]) < 0x80 &&
           (at + 1 < words.size() || text::is_in_word(words[at].text[0]));
  };
  while (gap > 0 && gap < words.size() && is_inside(gap)) ++gap;
  return gap;
}

}  // namespace nmt::translate
