#include "markup/carry.h"

#include <unicode/uchar.h>

#include <algorithm>

namespace nmt::markup {
namespace {

using text::Range;

// Such as ½ and ².
bool is_other_number(char32_t code) { return u_charType(static_cast<UChar32>(code)) == U_OTHER_NUMBER; }

class Carrier {
 public:
  Carrier(std::vector<Item>& items, std::string_view text) : items_(items), text_(text), is_lost_(items.size()) {}

  std::vector<Range> run(const std::function<bool(std::string_view)>& can_pass) {
    find_lost(can_pass);
    for (size_t first = 0, end = 0; first < items_.size(); first = end) {
      for (end = first; is_in_run(end);) ++end;
      if (std::any_of(is_lost_.begin() + first, is_lost_.begin() + end, std::identity())) carry({first, end});
      end = std::max(end, first + 1);
    }
    return std::move(words_);
  }

 private:
  char32_t first_of(size_t i) const {
    return i < items_.size() && items_[i].kind == Item::prose ? text::character_at(text_, items_[i].begin) : 0;
  }
  bool is_number(size_t i) const { return text::is_ascii_digit(first_of(i)); }
  bool is_space(size_t i) const { return i < items_.size() && items_[i].kind == Item::space; }
  bool is_unspaced(size_t i) const { return text::script_of(first_of(i)) > text::Script::spaced; }

  // A rare character among those that the model knows is a part of its own language, and stays.
  void find_lost(const std::function<bool(std::string_view)>& can_pass) {
    bool knows_unspaced = false;
    for (size_t i = 0; i < items_.size(); ++i) {
      const char32_t first = first_of(i);
      const std::string_view own = items_[i].in(text_);
      const bool is_rare_word = first != 0 && text::count_characters(own) < own.size() && text::has_letter(own);
      const bool is_at_risk =
          is_rare_word || (first != 0 && text::is_symbol(first)) || is_other_number(first) || first == U'…';
      if (knows_unspaced && is_unspaced(i)) continue;
      is_lost_[i] = items_[i].is_appendage || (is_at_risk && can_pass && !can_pass(own));
      knows_unspaced = knows_unspaced || (is_unspaced(i) && !is_lost_[i]);
    }
    for (size_t i = 0; knows_unspaced && i < items_.size(); ++i) is_lost_[i] = is_lost_[i] && !is_unspaced(i);
  }

  bool is_separator(size_t i) const {
    return (first_of(i) == '.' || first_of(i) == ',') && is_number(i - 1) && is_number(i + 1);
  }
  // A run is what stands together with no space or punctuation.
  bool is_in_run(size_t i) const {
    return i < items_.size() && (is_lost_[i] || (first_of(i) != 0 && text::is_in_word(first_of(i))) || is_separator(i));
  }

  void make_literal(const Range& run) {
    for (size_t i = run.begin; i < run.end; ++i) items_[i].kind = Item::literal;
  }

  // The range counts items.
  void carry(Range run) {
    constexpr size_t longest_unit = 3;
    size_t letters = 0;
    bool has_digit = false, has_capital = false, has_lost_word = false, is_brand = false;
    for (size_t i = run.begin; i < run.end; ++i) {
      is_brand = is_brand || first_of(i) == U'™' || first_of(i) == U'®';
      for (std::string_view own = first_of(i) != 0 ? items_[i].in(text_) : ""; !own.empty();) {
        const char32_t code = text::take_character(own);
        letters += text::is_any_letter(code) ? 1 : 0;
        has_digit = has_digit || text::is_ascii_digit(code), has_capital = has_capital || text::is_upper(code);
        has_lost_word = has_lost_word || (is_lost_[i] && text::is_any_letter(code));
      }
    }
    const bool follows_number = is_space(run.begin - 1) && is_number(run.begin - 2) && !is_number(run.begin);
    const bool is_short = letters > 0 && letters <= longest_unit && !is_unspaced(run.begin);
    const char32_t last = first_of(run.end - 1);
    const bool is_raised = is_other_number(last) || items_[run.end - 1].is_appendage;
    const bool is_unit =
        is_short && (follows_number || (has_lost_word && letters <= 2) || (is_raised && letters == 1) ||
                     (has_capital && !is_raised && last != U'…' && run.size() > 2));
    if (has_lost_word && !is_unit) words_.push_back({items_[run.begin].begin, items_[run.end - 1].end});
    const bool is_apart = letters == 0 && !items_[run.begin].is_appendage && last != U'…' &&
                          (is_other_number(last) || (is_gap(text::character_before(text_, items_[run.begin].begin)) &&
                                                     is_gap(text::character_at(text_, items_[run.end - 1].end))));
    if (!has_lost_word && !is_unit && !is_apart && !(is_brand && letters > 0) &&
        !(has_digit && letters <= longest_unit && last != U'…')) {
      for (size_t i = run.begin; i < run.end; ++i) items_[i].kind = is_lost_[i] ? Item::mark : items_[i].kind;
      return;
    }
    // A unit takes the number before it along, and a sign the one after it.
    if (follows_number && (is_unit || (is_apart && is_other_number(last)))) {
      for (run.begin -= 2; is_separator(run.begin - 1);) run.begin -= 2;
    } else if (is_apart && !has_digit && !is_other_number(last) && is_space(run.end) && is_number(run.end + 1)) {
      for (run.end += 2; is_separator(run.end);) run.end += 2;
    }
    make_literal(run);
  }

  std::vector<Item>& items_;
  std::string_view text_;
  std::vector<bool> is_lost_;
  std::vector<Range> words_;
};

}  // namespace

std::vector<Range> carry_over(std::vector<Item>& items, std::string_view text,
                              const std::function<bool(std::string_view)>& can_pass) {
  return Carrier(items, text).run(can_pass);
}

}  // namespace nmt::markup
