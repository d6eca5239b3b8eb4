#include "markup/outline.h"

#include <algorithm>
#include <map>

#include "text/unicode.h"

namespace nmt::markup {
namespace {

using text::character_at;
using text::character_before;
using text::Range;

// A stretch of the text, all of one kind. A wall is copied, and ends a sentence.
struct Item : Range {
  enum Kind : uint8_t { prose, space, literal, mark, wall };

  Kind kind;
  const InlineCode* code = nullptr;
  int partner = -1;  // the item of the tag that it opens or closes

  bool is(SpanKind syntax) const { return code != nullptr && code->syntax == syntax; }
};

bool is_gap(char32_t code) { return text::is_space(code) || text::is_control(code); }

class Outliner {
 public:
  Outliner(const Segment& segment, const OutlineRules& rules, size_t from)
      : text_(segment.text), rules_(rules), copied_(from) {
    size_t done = from;
    std::map<int, int> openers;  // the item of each pair's
    for (const InlineCode& code : segment.codes) {
      add_plain(done, code.range.begin);
      const auto index = static_cast<int>(items_.size());
      items_.push_back({code.range, Item::literal, &code});
      if (code.role == Role::open) openers[code.pair] = index;
      if (code.role == Role::close) items_[items_[index].partner = openers.at(code.pair)].partner = index;
      done = code.range.end;
    }
    add_plain(done, text_.size());
    for (size_t i = 0; i < items_.size(); ++i)
      items_[i].kind = items_[i].code != nullptr ? code_kind(i) : plain_kind(i);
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
  // An item for each run of white space, and for each word. A sentence may begin at any of them.
  void add_plain(size_t begin, size_t end) {
    for (size_t at = begin; at < end; at = items_.back().end) {
      const char32_t code = character_at(text_, at);
      const Item::Kind kind = is_gap(code) ? Item::space : Item::prose;
      const bool joins =
          at > begin && items_.back().kind == kind &&
          (kind == Item::space || (text::is_in_word(code) && text::is_in_word(character_before(text_, at))));
      if (!joins) items_.push_back({{at, at}, kind});
      items_.back().end = at + text::character_size(text_[at]);
    }
  }

  bool is_within_sentence(const Item& item) const {
    const char32_t before = character_before(text_, item.begin);
    return (text::is_any_letter(before) || before == ',') && text::is_lower(character_at(text_, item.end));
  }

  Item::Kind code_kind(size_t i) const {
    const Item& item = items_[i];
    switch (item.code->role) {
      case Role::value: return Item::literal;
      case Role::boundary: return Item::wall;
      case Role::line_break: return is_within_sentence(item) ? Item::mark : Item::wall;
      case Role::single: return has_place_of_word(i) ? Item::literal : Item::mark;
      default: return Item::mark;
    }
  }

  // As in "Delete <x/> now".
  bool has_place_of_word(size_t i) const {
    const Item& item = items_[i];
    const char32_t before = character_before(text_, item.begin);
    const char32_t next = character_at(text_, item.end + (character_at(text_, item.end) == ' ' ? 1 : 0));
    return !text::touches_word(text_, item) && before != '.' && before != '!' && before != '?' &&
           !(i == 0 && text::is_upper(next));
  }

  Item::Kind plain_kind(size_t i) const {
    const Item& item = items_[i];
    const std::string_view own = item.in(text_);
    if (item.kind == Item::prose) {
      const char32_t first = character_at(own, 0);
      if (!rules_.can_spell || !text::is_symbol(first) || rules_.can_spell(first)) return Item::prose;
      const bool is_apart = is_gap(character_before(text_, item.begin)) && is_gap(character_at(text_, item.end));
      return is_apart ? Item::literal : Item::mark;
    }
    if (own.find_first_of("\t\n") != std::string_view::npos) {
      const bool is_one_break = own.size() == 1 || own == "\r\n" || (own.starts_with("\n ") && own.rfind('\n') == 0);
      return is_one_break && is_within_sentence(item) ? Item::mark : Item::wall;
    }
    return own.find("  ") != std::string_view::npos && is_column_gap(i) ? Item::wall : Item::space;
  }

  // As between an option and its description. Two spaces between words of a sentence are only a slip.
  bool is_column_gap(size_t i) const {
    const Item& gap = items_[i];
    const char32_t before = character_before(text_, gap.begin);
    return gap.size() > 2 || i == 0 || items_[i - 1].kind != Item::prose || !(text::is_lower(before) || before == ',');
  }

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
