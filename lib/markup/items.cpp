#include "markup/items.h"

#include <algorithm>
#include <map>
#include <span>

namespace nmt::markup {
namespace {

using text::character_at;
using text::character_before;

class ItemMaker {
 public:
  explicit ItemMaker(std::string_view text) : text_(text) {}

  std::vector<Item> run(std::span<const InlineCode> codes, size_t from) {
    size_t done = from;
    std::map<int, int> openers;  // the item of each pair's
    for (const InlineCode& code : codes) {
      add_plain(done, code.range.begin);
      const auto index = static_cast<int>(items_.size());
      items_.push_back({code.range, Item::literal, &code});
      if (code.role == Role::open) openers[code.pair] = index;
      if (code.role == Role::close) close(openers.at(code.pair));
      done = code.range.end;
    }
    add_plain(done, text_.size());
    for (size_t i = 0; i < items_.size(); ++i)
      items_[i].kind = items_[i].code != nullptr ? code_kind(i) : plain_kind(i);
    return std::move(items_);
  }

 private:
  void close(int opener) {
    if (is_appendage(opener)) {
      const text::Range whole{items_[opener].begin, items_.back().end};
      items_.resize(opener);
      items_.push_back({whole, Item::mark, nullptr, -1, true});
    } else {
      items_[items_.back().partner = opener].partner = static_cast<int>(items_.size()) - 1;
    }
  }

  // Whether the pair that has just closed has no letter, and stands right after a word or its punctuation.
  bool is_appendage(size_t opener) const {
    constexpr size_t most_items = 16;
    const auto is_tag = [](const Item& item) {
      return item.code != nullptr && (item.code->role == Role::open || item.code->role == Role::close);
    };
    if (items_.size() - opener > most_items) return false;
    bool has_number = false;
    for (const Item& item : std::span(items_).subspan(opener)) {
      if (is_tag(item)) continue;
      const char32_t first = character_at(text_, item.begin);
      if (!item.is_appendage && (item.kind != Item::prose || text::has_letter(item.in(text_)))) return false;
      has_number = has_number || item.is_appendage || text::is_ascii_digit(first) ||
                   std::u32string_view(U"*†‡®™").find(first) != std::u32string_view::npos;
    }
    size_t start = opener;
    while (start > 0 && opener - start < most_items && is_tag(items_[start - 1])) --start;
    const char32_t before =
        start > 0 && items_[start - 1].kind == Item::prose ? character_before(text_, items_[start].begin) : 0;
    return has_number &&
           (text::is_in_word(before) || std::u32string_view(U".,;)”").find(before) != std::u32string_view::npos);
  }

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
    if (item.kind != Item::space) return item.kind;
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

  std::string_view text_;
  std::vector<Item> items_;
};

}  // namespace

std::vector<Item> items_of(const Segment& segment, size_t from) {
  return ItemMaker(segment.text).run(segment.codes, from);
}

}  // namespace nmt::markup
