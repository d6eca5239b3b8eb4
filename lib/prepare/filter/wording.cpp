#include "prepare/filter/wording.h"

#include <unicode/uchar.h>
#include <unicode/uscript.h>

#include <algorithm>
#include <array>

#include "base/strings.h"
#include "text/unicode.h"

namespace nmt::prepare::filter {
namespace {

constexpr size_t most_bytes_read = 4096;
constexpr int stem_letters = 5;

enum class Sort : uint8_t { space, sign, digit, letter, mark, ideograph, unspaced };

struct Character {
  char32_t folded;
  Sort sort;
  ScriptCode script;
  bool is_capital;
};

Character look_up(char32_t code) {
  const auto point = static_cast<UChar32>(code);
  UErrorCode status = U_ZERO_ERROR;
  const auto script = static_cast<ScriptCode>(uscript_getScript(point, &status));
  if (u_isdigit(point) != 0) return {static_cast<char32_t>('0' + u_charDigitValue(point)), Sort::digit};
  switch (text::script_of(code)) {
    case text::Script::spaced:
      return {static_cast<char32_t>(u_foldCase(point, U_FOLD_CASE_DEFAULT)), Sort::letter, script,
              u_isupper(point) != 0};
    case text::Script::inherited: return {code, Sort::mark};
    case text::Script::ideographic: return {code, Sort::ideograph, USCRIPT_HAN};
    case text::Script::unspaced: return {code, Sort::unspaced, script};
    default: return {code, text::is_space(code) || text::is_control(code) ? Sort::space : Sort::sign};
  }
}

// The characters of a text, with a space before and after them.
class Cursor {
 public:
  explicit Cursor(std::string_view text) : text_(text), table_(table().data()) { advance(); }

  bool ended() const { return begin == text_.size(); }
  void advance() {
    begin = end;
    if (ended()) {
      now = {' ', Sort::space};
      return;
    }
    std::string_view rest(text_.data() + begin, text_.size() - begin);
    const char32_t code = text::take_character(rest);
    end = text_.size() - rest.size();
    now = code < table_size ? table_[code] : look_up(code);
  }

  Character now{};
  uint32_t begin = 0, end = 0;

 private:
  static constexpr char32_t table_size = 0xD800;
  static const std::vector<Character>& table() {
    static const std::vector<Character> all = [] {
      std::vector<Character> made(table_size);
      for (char32_t code = 0; code < table_size; ++code) made[code] = look_up(code);
      return made;
    }();
    return all;
  }

  std::string_view text_;
  const Character* table_;
};

constexpr uint32_t extend(uint32_t hash, char32_t code) {
  hash = (hash + code + 1) * 0x9E3779B1;
  return hash ^ hash >> 15;
}

// Whether the word stands as in --force, %s, /usr, max_size, <b>, utf8 or a.txt.
bool is_in_code(std::string_view text, size_t begin, size_t end) {
  const auto at = [&](size_t place) { return place < text.size() ? text[place] : ' '; };
  const char before = at(begin - 1), after = at(end);
  if (before == ' ' && after == ' ') return false;
  const auto is_code_sign = [](char byte) { return contains("%_/\\<>=$@{}|0123456789", byte); };
  return is_code_sign(before) || is_code_sign(after) ||
         (before == '-' && (at(begin - 2) == ' ' || at(begin - 2) == '-')) || (before == '.' && at(begin - 2) != '.') ||
         (after == '.' && at(end + 1) >= 'a' && at(end + 1) <= 'z');
}

Token take_word(Cursor& cursor, std::string_view text) {
  Token word{cursor.begin, 0, 0, 0, Token::Kind::word, cursor.now.script, cursor.now.is_capital};
  const int step = word.script == USCRIPT_HANGUL ? 3 : 1;  // A syllable holds about three letters.
  int letters = 0;
  do {
    word.whole = extend(word.whole, cursor.now.folded);
    if (letters < stem_letters) word.stem = word.whole;
    letters += step;
    cursor.advance();
  } while (cursor.now.sort == Sort::mark ||
           (cursor.now.sort == Sort::letter && (cursor.now.script == word.script || step == 1)));
  word.end = cursor.begin;
  word.is_prose = !is_in_code(text, word.begin, word.end);
  return word;
}

Token take_digits(Cursor& cursor) {
  const uint32_t begin = cursor.begin;
  uint32_t hash = 0;
  for (; cursor.now.sort == Sort::digit; cursor.advance()) hash = extend(hash, cursor.now.folded);
  return {begin, cursor.begin, hash, hash, Token::Kind::digits};
}

// Each ideograph and each two of them, or each three letters of Thai and the like.
void take_grams(Cursor& cursor, std::vector<Token>& tokens) {
  const Character first = cursor.now;
  const auto add = [&](uint32_t hash) {
    tokens.push_back({cursor.begin, cursor.end, hash, hash, Token::Kind::gram, first.script, false, true});
  };
  uint32_t one = 0, two = 0;  // the hashes of the last characters
  for (; cursor.now.sort == first.sort; cursor.advance()) {
    const char32_t code = cursor.now.folded;
    if (first.sort == Sort::unspaced) {
      add(extend(two, code));
    } else {
      add(extend(0, code));
      if (one != 0) add(extend(one, code));
    }
    two = extend(one, code);
    one = extend(0, code);
  }
}

// An escape such as &quot; or &#91; is one sign.
Token take_sign(Cursor& cursor, std::string_view text) {
  const uint32_t begin = cursor.begin;
  size_t end = cursor.end;
  if (cursor.now.folded == '&') {
    const size_t stop = text.substr(begin, 8).find_first_of("; &", 1);
    if (stop != std::string_view::npos && text[begin + stop] == ';') end = begin + stop + 1;
  }
  uint32_t hash = 0;
  for (; cursor.begin < end; cursor.advance()) hash = extend(hash, cursor.now.folded);
  return {begin, cursor.begin, hash, hash, Token::Kind::sign};
}

}  // namespace

bool is_latin(ScriptCode script) { return script == USCRIPT_LATIN; }

void Wording::read(std::string_view valid) {
  text = valid.size() <= most_bytes_read ? valid
                                         : valid.substr(0, text::valid_utf8_prefix(valid.substr(0, most_bytes_read)));
  tokens.clear();
  for (Cursor cursor(text); !cursor.ended();) {
    switch (cursor.now.sort) {
      case Sort::letter: tokens.push_back(take_word(cursor, text)); break;
      case Sort::digit: tokens.push_back(take_digits(cursor)); break;
      case Sort::ideograph:
      case Sort::unspaced: take_grams(cursor, tokens); break;
      case Sort::sign: tokens.push_back(take_sign(cursor, text)); break;
      default: cursor.advance();
    }
  }
}

bool Wording::has(const Token& token) const {
  return std::ranges::any_of(tokens, [&](const Token& own) { return own.whole == token.whole; });
}

int Wording::weight() const {
  int sum = 0;
  for (const Token& token : tokens) sum += token.weight();
  return sum;
}

ScriptCode Wording::main_script() const {
  std::array<uint16_t, 256> weights{};
  ScriptCode most = no_script;
  for (const Token& token : tokens) {
    weights[token.script] += token.weight();
    if (weights[token.script] > weights[most]) most = token.script;
  }
  return most;
}

}  // namespace nmt::prepare::filter
