// One side of a pair as the filter sees it: words, numbers and signs, in any script.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace nmt::prepare::filter {

// ICU's number of a script. Han, kana and Bopomofo count as one.
using ScriptCode = uint8_t;
constexpr ScriptCode no_script = 0;
bool is_latin(ScriptCode script);

constexpr int word_weight = 3;

struct Token {
  enum class Kind : uint8_t {
    word,
    gram,    // a few characters of a script that has no spaces; grams overlap
    digits,  // of any script
    sign,
  };

  uint32_t begin, end;  // bytes
  uint32_t whole;       // a hash, without letter case
  uint32_t stem;        // the same of its first letters, which most inflected forms share
  Kind kind;
  ScriptCode script = no_script;
  bool is_capitalised = false;
  bool is_prose = false;  // a word or gram that is no part of an option, path, placeholder or tag

  bool has_letters() const { return kind == Kind::word || kind == Kind::gram; }
  // How much prose it is. About three grams make a word.
  int weight() const { return !is_prose ? 0 : kind == Kind::word ? word_weight : 1; }
};

struct Wording {
  std::string_view text;
  std::vector<Token> tokens;

  // `valid` is UTF-8. Only its first few thousand bytes are read.
  void read(std::string_view valid);

  // Whether it has this token, in any letter case.
  bool has(const Token& token) const;
  // The weight of all its tokens.
  int weight() const;
  // The script of most of its prose.
  ScriptCode main_script() const;
};

}  // namespace nmt::prepare::filter
