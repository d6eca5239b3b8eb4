#include "markup/outline.h"

#include <algorithm>

#include "markup/carry.h"
#include "text/unicode.h"

namespace nmt::markup {
namespace {

using text::character_at;
using text::character_before;
using text::Range;

class Outliner {
 public:
  Outliner(const Segment& segment, const OutlineRules& rules, size_t from)
      : text_(segment.text), rules_(rules), items_(items_of(segment, from)), copied_(from) {
    outline_.foreign_words = carry_over(items_, text_, rules.can_pass);
  }

  Outline run() {
    std::vector<size_t> breaks;
    if (rules_.is_common) breaks = text::find_sentence_breaks(masked(), rules_.is_common);
    size_t first = 0, next_break = 0;
    for (size_t i = 0; i < items_.size(); ++i) {
      const size_t passed = next_break;
      while (next_break < breaks.size() && breaks[next_break] <= items_[i].begin) ++next_break;
      if (next_break == passed && items_[i].kind != Item::wall) continue;
      // The tags that open a sentence belong to it.
      size_t end = i;
      while (end > first && items_[end - 1].kind == Item::mark && items_[end - 1].partner >= static_cast<int>(end))
        --end;
      add_sentence(first, end);
      first = items_[i].kind == Item::wall ? i + 1 : end;
    }
    add_sentence(first, items_.size());
    outline_.after = {copied_, text_.size()};
    return std::move(outline_);
  }

 private:
  // As long as the text, with a name for each literal, and spaces for all else that is not prose.
  std::string masked() const {
    std::string shown = std::string(copied_, ' ').append(text_.substr(copied_));
    for (const Item& item : items_) {
      const bool is_name = item.kind == Item::literal && !item.is(SpanKind::emoji);
      if (item.kind != Item::prose) shown.replace(item.begin, item.size(), item.size(), is_name ? 'X' : ' ');
    }
    return shown;
  }

  bool is_edge(const Item& item) const {
    return item.kind == Item::prose ? text::shows_nothing(item.in(text_))
                                    : item.kind != Item::literal || item.is(SpanKind::emoji);
  }

  // What stands at the ends is copied, but for a tag whose partner is among the words: those two may move.
  void add_sentence(size_t first, size_t end) {
    const auto is_word = [&](const Item& item) { return item.kind == Item::prose && has_word(item); };
    if (std::none_of(items_.begin() + first, items_.begin() + end, is_word)) return;
    size_t low = first, high = end;
    while (is_edge(items_[low])) ++low;
    while (is_edge(items_[high - 1])) --high;
    const Range core{low, high};
    for (size_t i = core.begin; i < core.end; ++i) {
      const auto partner = static_cast<size_t>(items_[i].partner);
      if (partner >= first && partner < end) {
        low = std::min(low, partner);
        high = std::max(high, partner + 1);
      }
    }
    Sentence& sentence = outline_.sentences.emplace_back();
    sentence.before = {copied_, items_[low].begin};
    copied_ = items_[high - 1].end;
    for (size_t i = low; i < high; ++i) {
      const bool leads_literal = i + 1 < high && items_[i + 1].kind == Item::literal && items_[i].kind == Item::prose &&
                                 std::ranges::all_of(items_[i].in(text_), text::is_ascii_digit);
      switch (leads_literal ? Item::literal : items_[i].kind) {
        case Item::literal: i = add_literal(i, high, sentence); break;
        case Item::mark: add_mark(i, sentence); break;
        case Item::space: add_space(sentence); break;
        default: add_prose(items_[i], sentence);
      }
    }
    if (sentence.words.ends_with(' ')) sentence.words.pop_back();
    for (Mark& mark : sentence.marks) mark.at = std::min(mark.at, sentence.words.size());
  }

  // A name such as A380 is no word.
  bool has_word(const Item& item) const {
    const std::string_view word = item.in(text_);
    return text::has_letter(word) &&
           !(text::is_ascii_digit(word.back()) && text::count_characters(word) == word.size());
  }

  static void add_space(Sentence& sentence) {
    if (!sentence.words.empty() && !sentence.words.ends_with(' ')) sentence.words += ' ';
  }

  static void add_character(char32_t code, size_t byte, Sentence& sentence) {
    if (sentence.words.empty() || sentence.words.ends_with(' '))
      sentence.origins.push_back({sentence.words.size(), byte});
    text::append_character(code, sentence.words);
  }

  void add_prose(const Item& item, Sentence& sentence) const {
    for (std::string_view prose = item.in(text_); !prose.empty();) {
      const char32_t code = text::take_character(prose);
      if (!text::is_invisible(code)) add_character(code, item.begin, sentence);
    }
  }

  // It takes in the digits next to it, and any literal that only signs part it from, as in %s:%d. Returns its last
  // item.
  size_t add_literal(size_t first, size_t end, Sentence& sentence) const {
    Literal literal{.at = sentence.words.size()};
    literal.syntax = items_[first].code != nullptr ? items_[first].code->syntax : SpanKind::native;
    size_t last = first;
    for (size_t i = first; i < end; ++i) {
      const Item& item = items_[i];
      if (item.kind != Item::literal && (item.kind != Item::prose || text::has_letter(item.in(text_)))) break;
      if (item.kind == Item::literal || (i == last + 1 && text::is_ascii_digit(text_[item.begin]))) last = i;
      literal.is_ordered = literal.is_ordered || (item.code != nullptr && item.code->is_ordered);
    }
    literal.range = {items_[first].begin, items_[last].end};
    if (first == last && items_[first].code != nullptr) literal.token = items_[first].code->token;
    add_character(Literal::sign, literal.range.begin, sentence);
    sentence.literals.push_back(literal);
    return last;
  }

  void add_mark(size_t i, Sentence& sentence) const {
    const Item& item = items_[i];
    const std::string_view own = item.in(text_);
    const char32_t before = character_before(text_, item.begin), after = character_at(text_, item.end);
    Mark mark{sentence.words.size(), item, Mark::Lean::left};
    if (item.code != nullptr) mark.pair = item.code->role == Role::edge ? item.code->id : item.code->pair;
    if (!is_gap(after) && (is_gap(before) || item.partner > static_cast<int>(i))) mark.lean = Mark::Lean::right;
    if (item.is(SpanKind::entity) &&
        std::string_view("&apos; &#39; &#x27; &rsquo; &#8217;").find(own) != std::string_view::npos) {
      add_character('\'', item.begin, sentence);
    } else if (item.partner < 0 && !is_gap(before) && (text::is_any_letter(after) || text::is_ascii_digit(after)) &&
               (!item.is(SpanKind::entity) || own == "&nbsp;")) {
      mark.lean = Mark::Lean::instead;
      add_space(sentence);
    }
    sentence.marks.push_back(mark);
  }

  std::string_view text_;
  const OutlineRules& rules_;
  std::vector<Item> items_;
  Outline outline_;
  size_t copied_;  // the bytes before this are in `outline_`
};

// Moves those from `start` on to the second part.
template <class Placed>
void hand_over(std::vector<Placed>& first, std::vector<Placed>& second, size_t start) {
  const auto moved = std::ranges::find_if(first, [&](const Placed& placed) { return placed.at >= start; });
  second.assign(moved, first.end());
  first.erase(moved, first.end());
  for (Placed& placed : second) placed.at -= start;
}

}  // namespace

Outline outline_of(const Segment& segment, const OutlineRules& rules, size_t from) {
  return Outliner(segment, rules, from).run();
}

Sentence cut_in_two(Sentence& sentence) {
  const std::string& words = sentence.words;
  size_t cut = 0, least = SIZE_MAX;
  for (size_t at = text::character_size(words[0]); at < words.size(); at += text::character_size(words[at])) {
    const char32_t before = character_before(words, at);
    if (before == ' ') continue;
    const auto follows = [&](std::u32string_view signs) { return signs.find(before) != std::u32string_view::npos; };
    const bool is_apart = words[at] == ' ' || before >= 0x3000;
    const size_t flaw = !is_apart ? 12 : follows(U".!?。！？") ? 0 : follows(U",;:，；、") ? 3 : 6;
    const size_t cost = flaw * words.size() + 16 * (std::max(at, words.size() / 2) - std::min(at, words.size() / 2));
    if (cost < least) std::tie(cut, least) = std::pair(at, cost);
  }
  const size_t start = cut + (words[cut] == ' ' ? 1 : 0);
  Sentence second{.words = words.substr(start)};
  sentence.words.resize(cut);
  hand_over(sentence.literals, second.literals, start);
  hand_over(sentence.marks, second.marks, start);
  hand_over(sentence.origins, second.origins, start);
  if (start == cut) second.origins.insert(second.origins.begin(), {0, sentence.origins.back().byte});
  return second;
}

}  // namespace nmt::markup
