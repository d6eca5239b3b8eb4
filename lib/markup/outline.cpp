#include "markup/outline.h"

#include <algorithm>
#include <map>

#include "text/unicode.h"
#include "text/words.h"

namespace nmt::markup {
namespace {

// A stretch of the text, all of one role. A wall is copied, and ends a segment.
struct Item : text::Range {
  enum Role : uint8_t { prose, space, literal, mark, wall };

  Role role;
  SpanKind kind = SpanKind::number;  // unless it is a span of another kind
  int partner = -1;                  // the item of the tag that it opens or closes
};

bool is_listed(std::string_view name, std::string_view list) {
  return list.find(" " + std::string(name) + " ") != std::string_view::npos;
}

std::string tag_name(std::string_view tag) {
  tag.remove_prefix(tag.starts_with("</") ? 2 : 1);
  return text::to_lower(tag.substr(0, tag.find_first_of(" \t\n/>")));
}

bool is_gap(char32_t code) { return text::is_space(code) || text::is_control(code); }
bool is_letter_or_digit(char32_t code) { return text::is_any_letter(code) || text::is_ascii_digit(code); }

// Of the terminal's escape sequence that a text begins with, or 0.
size_t colour_code_size(std::string_view text) {
  const size_t end = text.starts_with("\x1B[") ? text.find_first_not_of("0123456789;", 2) : std::string_view::npos;
  return end < text.size() && text[end] == 'm' ? end + 1 : 0;
}

class Outliner {
 public:
  Outliner(std::string_view text, const OutlineRules& rules) : text_(text), rules_(rules) {
    size_t done = 0;
    for (const Span& span : find_spans(text)) {
      if (span.kind == SpanKind::number || (rules.knows_escapes && is_moses_escape(span.in(text)))) continue;
      add_plain(done, span.begin);
      items_.push_back({{span.begin, span.end}, Item::literal, span.kind});
      done = span.end;
    }
    add_plain(done, text.size());
    pair_tags();
    for (size_t i = 0; i < items_.size(); ++i) items_[i].role = role_of(i);
  }

  Outline run() {
    std::vector<size_t> breaks;
    if (rules_.is_common) breaks = text::find_sentence_breaks(masked(), rules_.is_common);
    size_t first = 0, next_break = 0;
    for (size_t i = 0; i < items_.size(); ++i) {
      const size_t passed = next_break;
      while (next_break < breaks.size() && breaks[next_break] <= items_[i].begin) ++next_break;
      if (next_break == passed && items_[i].role != Item::wall) continue;
      // The tags that open a sentence belong to it.
      size_t end = i;
      while (end > first && items_[end - 1].role == Item::mark && items_[end - 1].partner >= static_cast<int>(end))
        --end;
      add_segment(first, end);
      first = items_[i].role == Item::wall ? i + 1 : end;
    }
    add_segment(first, items_.size());
    outline_.after = text_.substr(copied_);
    return std::move(outline_);
  }

 private:
  // An item for each run of white space, and for each word. A sentence may begin at any of them.
  void add_plain(size_t begin, size_t end) {
    for (size_t at = begin; at < end; at = items_.back().end) {
      const char32_t code = text::character_at(text_, at);
      if (const size_t size = colour_code_size(text_.substr(at, end - at)); size > 0) {
        items_.push_back({{at, at + size}, Item::mark});
        continue;
      }
      const Item::Role role = is_gap(code) ? Item::space : Item::prose;
      const bool joins =
          at > begin && items_.back().role == role &&
          (role == Item::space || (text::is_in_word(code) && text::is_in_word(text::character_before(text_, at))));
      if (!joins) items_.push_back({{at, at}, role});
      items_.back().end = at + text::character_size(text_[at]);
    }
  }

  // A closing tag takes the innermost open one of its name, and any that were opened since stay single.
  void pair_tags() {
    std::vector<std::pair<std::string, int>> open;
    std::map<std::string, size_t> counts;
    for (int i = 0; i < std::ssize(items_); ++i) {
      const std::string_view tag = items_[i].in(text_);
      if (items_[i].kind != SpanKind::tag || tag.ends_with("/>")) continue;
      const std::string name = tag_name(tag);
      if (!tag.starts_with("</")) {
        open.emplace_back(name, i);
        ++counts[name];
        continue;
      }
      while (counts[name] > 0 && items_[i].partner < 0) {
        if (open.back().first == name) items_[items_[i].partner = open.back().second].partner = i;
        --counts[open.back().first];
        open.pop_back();
      }
    }
  }

  Item::Role role_of(size_t i) const {
    const Item& item = items_[i];
    const std::string_view own = item.in(text_);
    const char32_t before = text::character_before(text_, item.begin), after = text::character_at(text_, item.end);
    const bool touches_word = is_letter_or_digit(before) || is_letter_or_digit(after);
    if (item.kind == SpanKind::escape ||
        (item.role == Item::space && own.find_first_of("\t\n") != std::string_view::npos)) {
      const bool wraps = (text::is_any_letter(before) || before == ',') && text::is_lower(after) &&
                         (own.size() == 1 || own == "\r\n" || item.role != Item::space ||
                          (own.starts_with("\n ") && own.rfind('\n') == 0));
      return wraps ? Item::mark : Item::wall;
    }
    if (item.role == Item::space)
      return own.find("  ") != std::string_view::npos && is_column_gap(i) ? Item::wall : Item::space;
    if (item.kind == SpanKind::entity) return touches_word || own == "&nbsp;" ? Item::mark : Item::literal;
    if (item.role == Item::prose && rules_.can_spell && text::is_symbol(text::character_at(own, 0)) &&
        !rules_.can_spell(text::character_at(own, 0)))
      return is_gap(before) && is_gap(after) ? Item::literal : Item::mark;
    if (item.kind != SpanKind::tag) return item.role;
    const std::string name = tag_name(own);
    if (name == "br") return text::is_lower(after) && text::is_any_letter(before) ? Item::mark : Item::wall;
    if (is_listed(name, " p div li ul ol dl dt dd tr td th table hr h1 h2 h3 h4 h5 h6 blockquote ")) return Item::wall;
    // A single tag with a word's place to itself, as in "Delete <x/> now", stands for a value.
    const bool is_value = item.partner < 0 && !own.starts_with("</") && !own.starts_with("<!") && !touches_word &&
                          !is_listed(name, " bx ex sc ec sm em ") && before != '.' && before != '!' && before != '?' &&
                          !(i == 0 && text::is_upper(text::character_at(text_, item.end + (after == ' ' ? 1 : 0))));
    return is_value ? Item::literal : Item::mark;
  }

  // As between an option and its description. Two spaces between words of a sentence are only a slip.
  bool is_column_gap(size_t i) const {
    const Item& gap = items_[i];
    const char32_t before = text::character_before(text_, gap.begin);
    return gap.size() > 2 || i == 0 || items_[i - 1].role != Item::prose || !(text::is_lower(before) || before == ',');
  }

  // As long as the text, with a name for each literal, and spaces for all else that is not prose.
  std::string masked() const {
    std::string shown(text_);
    for (const Item& item : items_) {
      const bool is_name = item.role == Item::literal && item.kind != SpanKind::emoji;
      if (item.role != Item::prose) shown.replace(item.begin, item.size(), item.size(), is_name ? 'X' : ' ');
    }
    return shown;
  }

  bool is_edge(const Item& item) const {
    return item.role == Item::prose ? shows_nothing(item.in(text_))
                                    : item.role != Item::literal || item.kind == SpanKind::emoji;
  }

  // What stands at the ends is copied, but for a tag whose partner is among the words: those two may move.
  void add_segment(size_t first, size_t end) {
    const auto is_word = [&](const Item& item) { return item.role == Item::prose && has_word(item); };
    if (std::none_of(items_.begin() + first, items_.begin() + end, is_word)) return;
    size_t low = first, high = end;
    while (is_edge(items_[low])) ++low;
    while (is_edge(items_[high - 1])) --high;
    const text::Range core{low, high};
    for (size_t i = core.begin; i < core.end; ++i) {
      const auto partner = static_cast<size_t>(items_[i].partner);
      if (partner >= first && partner < end) {
        low = std::min(low, partner);
        high = std::max(high, partner + 1);
      }
    }
    Segment& segment = outline_.segments.emplace_back();
    segment.before = text_.substr(copied_, items_[low].begin - copied_);
    copied_ = items_[high - 1].end;
    for (size_t i = low; i < high; ++i) {
      const bool leads_literal = i + 1 < high && items_[i + 1].role == Item::literal && items_[i].role == Item::prose &&
                                 std::ranges::all_of(items_[i].in(text_), text::is_ascii_digit);
      switch (leads_literal ? Item::literal : items_[i].role) {
        case Item::literal: i = add_literal(i, high, segment); break;
        case Item::mark: add_mark(i, segment); break;
        case Item::space: add_space(segment); break;
        default: add_prose(items_[i].in(text_), segment);
      }
    }
    if (segment.words.ends_with(' ')) segment.words.pop_back();
    for (Mark& mark : segment.marks) mark.at = std::min(mark.at, segment.words.size());
  }

  // A code such as A380 is no word.
  bool has_word(const Item& item) const {
    const std::string_view word = item.in(text_);
    return text::has_letter(word) &&
           !(text::is_ascii_digit(word.back()) && text::count_characters(word) == word.size());
  }

  static void add_space(Segment& segment) {
    if (!segment.words.empty() && !segment.words.ends_with(' ')) segment.words += ' ';
  }

  static void add_prose(std::string_view prose, Segment& segment) {
    while (!prose.empty()) {
      if (const char32_t code = text::take_character(prose); !is_invisible(code))
        text::append_character(code, segment.words);
    }
  }

  // It takes in the digits next to it, and any literal that only signs part it from, as in %s:%d. Returns its last
  // item.
  size_t add_literal(size_t first, size_t end, Segment& segment) const {
    Literal literal{.kind = items_[first].kind};
    size_t last = first;
    for (size_t i = first; i < end; ++i) {
      const std::string_view own = items_[i].in(text_);
      if (items_[i].role != Item::literal && (items_[i].role != Item::prose || text::has_letter(own))) break;
      if (items_[i].role == Item::literal || (i == last + 1 && text::is_ascii_digit(own.front()))) last = i;
      literal.ordered = literal.ordered || (items_[i].role == Item::literal && is_unnumbered(own));
    }
    literal.at = segment.words.size();
    literal.text = text::Range{items_[first].begin, items_[last].end}.in(text_);
    segment.words += Literal::sign;
    segment.literals.push_back(std::move(literal));
    return last;
  }

  void add_mark(size_t i, Segment& segment) const {
    const Item& item = items_[i];
    const std::string_view own = item.in(text_);
    const char32_t before = text::character_before(text_, item.begin), after = text::character_at(text_, item.end);
    const bool opens = item.partner > static_cast<int>(i);
    Mark mark{segment.words.size(), std::string(own), Mark::Lean::left};
    if (item.partner >= 0) mark.pair = std::min(static_cast<int>(i), item.partner);
    if (!is_gap(after) && (is_gap(before) || opens)) mark.lean = Mark::Lean::right;
    if (is_listed(own, " &apos; &#39; &#x27; &rsquo; &#8217; ")) {
      segment.words += '\'';
    } else if (item.partner < 0 && !is_gap(before) && is_letter_or_digit(after) &&
               (item.kind != SpanKind::entity || own == "&nbsp;")) {
      mark.lean = Mark::Lean::instead;
      add_space(segment);
    }
    segment.marks.push_back(std::move(mark));
  }

  std::string_view text_;
  const OutlineRules& rules_;
  std::vector<Item> items_;
  Outline outline_;
  size_t copied_ = 0;  // the bytes before this are in `outline_`
};

// Moves those from `start` on to the second part.
template <class Placed>
void hand_over(std::vector<Placed>& first, std::vector<Placed>& second, size_t start) {
  const auto moved = std::ranges::find_if(first, [&](const Placed& placed) { return placed.at >= start; });
  second.assign(std::make_move_iterator(moved), std::make_move_iterator(first.end()));
  first.erase(moved, first.end());
  for (Placed& placed : second) placed.at -= start;
}

}  // namespace

Outline outline_of(std::string_view text, const OutlineRules& rules) { return Outliner(text, rules).run(); }

bool is_moses_escape(std::string_view span) {
  return is_listed(span, " &apos; &quot; &amp; &lt; &gt; &#124; &#91; &#93; ");
}

std::string without_moses_escapes(std::string_view text) {
  std::string plain(text);
  for (const Span& span : find_spans(text)) {
    if (is_moses_escape(span.in(text))) plain.replace(span.begin, span.end - span.begin, span.end - span.begin, '\'');
  }
  return plain;
}

Segment cut_in_two(Segment& segment) {
  const std::string& words = segment.words;
  size_t cut = 0, least = SIZE_MAX;
  for (size_t at = text::character_size(words[0]); at < words.size(); at += text::character_size(words[at])) {
    const char32_t before = text::character_before(words, at);
    if (before == ' ') continue;
    const auto follows = [&](std::u32string_view signs) { return signs.find(before) != std::u32string_view::npos; };
    const bool is_apart = words[at] == ' ' || before >= 0x3000;
    const size_t flaw = !is_apart ? 12 : follows(U".!?。！？") ? 0 : follows(U",;:，；、") ? 3 : 6;
    const size_t cost = flaw * words.size() + 16 * (std::max(at, words.size() / 2) - std::min(at, words.size() / 2));
    if (cost < least) std::tie(cut, least) = std::pair(at, cost);
  }
  const size_t start = cut + (words[cut] == ' ' ? 1 : 0);
  Segment second{words.substr(cut, start - cut), words.substr(start)};
  segment.words.resize(cut);
  hand_over(segment.literals, second.literals, start);
  hand_over(segment.marks, second.marks, start);
  return second;
}

bool is_invisible(char32_t code) {
  return code == 0xAD || code == 0x200B || code == 0x200E || code == 0x200F || (code >= 0x202A && code <= 0x202E) ||
         (code >= 0x2060 && code <= 0x2069) || code == 0xFEFF;
}

bool shows_nothing(std::string_view text) {
  while (!text.empty()) {
    const char32_t code = text::take_character(text);
    if (!is_gap(code) && !is_invisible(code) && code != 0x200C && code != 0x200D) return false;
  }
  return true;
}

}  // namespace nmt::markup
