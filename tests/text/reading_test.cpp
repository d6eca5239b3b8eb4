#include <unistd.h>

#include <map>

#include "base/error.h"
#include "support/helpers.h"
#include "support/random_text.h"
#include "text/charset.h"
#include "text/line_reader.h"
#include "text/sentence.h"
#include "text/string_table.h"
#include "text/unicode.h"

using namespace nmt;
using namespace nmt::text;
using namespace std::string_literals;
using namespace std::string_view_literals;
using Lines = std::vector<std::string>;

namespace {

Lines lines_of(std::string_view content) {
  const test::TempFolder folder;
  LineReader reader(folder.write("text", content));
  Lines lines;
  for (std::string_view line; reader.next(line);) lines.emplace_back(line);
  return lines;
}

std::string utf16(std::u16string_view text, bool little) {
  std::string bytes;
  for (const char16_t unit : text) {
    for (const int shift : {little ? 0 : 8, little ? 8 : 0}) bytes += static_cast<char>(unit >> shift);
  }
  return bytes;
}

std::string tidied(std::string_view text) {
  Buffer out;
  append_tidied(Buffer(text).view(), out);
  return std::string(out.view());
}

}  // namespace

TEST_CASE("UTF-8 is valid exactly as far as iconv reads it") {
  Random random(1);
  const Charset wide("UTF-16LE");
  const std::vector<std::string_view> parts{"plain ascii text",
                                            "a",
                                            "é",
                                            "語",
                                            "😀",
                                            "\xED",
                                            "\xA0",
                                            "\x80",
                                            "\xC0",
                                            "\xE0",
                                            "\xF4",
                                            "\x90",
                                            "\x8F",
                                            "\xF0",
                                            "\xBF",
                                            "\xFF"};
  for (int round = 0; round < 5000; ++round) {
    const std::string text = std::string(random.below(40), 'x') + test::random_text(random, parts, 6);
    const size_t valid = valid_utf8_prefix(text);
    REQUIRE(wide.from_utf8(text.substr(0, valid)).has_value());
    for (size_t end = valid + 1; end <= std::min(valid + 4, text.size()); ++end)
      REQUIRE_FALSE(wide.from_utf8(text.substr(0, end)).has_value());
    REQUIRE(is_valid_utf8(repair_utf8(text)));
  }
}

TEST_CASE("blank means only Unicode white space") {
  for (const char* text : {"", " \t", "\u00A0\u3000\u2028"}) CHECK(is_blank(text));
  for (const char* text : {" a ", "\u2581", "\xA0"}) CHECK_FALSE(is_blank(text));
}

TEST_CASE("lower-casing follows Unicode's special cases") {
  CHECK(to_lower("ÄẞİI") == "äßi\u0307i");
  CHECK(to_lower("ΟΔΟΣ ΣΑΣ. Σ") == "οδος σας. σ");
}

TEST_CASE("accents are composed as in NFC, but a character that stands alone is not changed") {
  CHECK(compose_accents("e\u0301 a\u0302\u0323 \u1112\u1161\u11AB \u304B\u3099") == "\u00E9 \u1EAD \uD55C \u304C");
  CHECK(compose_accents("\u212B \u095B \uF900") == "\u212B \u095B \uF900");
}

TEST_CASE("only LF ends a line, and CRLF, marks and a missing last LF change nothing") {
  CHECK(lines_of("a\rb\u2028c\nd\0e\n"sv) == Lines{"a\rb\u2028c", "d\0e"s});
  CHECK(lines_of("\uFEFFgo on\r\n\uFEFF\uFEFFon\r\t\uFEFFwe\r\r\n\r\ngo") == Lines{"go on", "on\twe", "", "go"});
  CHECK(lines_of("\uFEFF").empty());
  CHECK(lines_of("(") == Lines{"("});
  CHECK_FAILS_WITH(lines_of("one\rtwo\rthree\r"), "CR alone");
}

TEST_CASE("UTF-16 is read in either byte order, and refused without its mark") {
  for (const bool little : {true, false}) {
    CHECK(lines_of(utf16(u"\uFEFFdéjà 😀\r\nvu", little)) == Lines{"déjà 😀", "vu"});
    CHECK(lines_of(utf16(u"\uFEFF上海的天气很好。\n我们走吧。\n", little)) == Lines{"上海的天气很好。", "我们走吧。"});
    for (const char16_t* text : {u"Go on.", u"déjà 😀\r\nvu", u"Привет, мир\nда\n", u"上海的天气很好。\n我们走吧。\n"})
      CHECK_FAILS_WITH(lines_of(utf16(text, little)), "UTF-16 with no byte-order mark");
  }
  CHECK(lines_of("a\0b\n"sv) == Lines{"a\0b"s});
  CHECK(lines_of("ab\0\n"sv) == Lines{"ab\0"s});
  CHECK_FAILS_WITH(lines_of(utf16(u"\uFEFFab\n", true) + "c"), "truncated");
  CHECK_FAILS_WITH(lines_of("\xFF\xFEz\0\n\0\x00\xDC\n\0"sv), "line 2 is not valid");
}

TEST_CASE("characters of another encoding come whole however they fall on the reads") {
  const test::TempFolder folder;
  std::string stored, expected, read;
  for (int i = 0; i < 100000; ++i) {
    stored += "\xC4\xE3\x94\x39\xFC\x36\n";
    expected += "你😀\n";
  }
  BlockReader reader(folder.write("text", stored), {}, "GB18030");
  for (TextBlock block; reader.next(block);) read += block.text.view();
  CHECK((read == expected));
}

TEST_CASE("lines come whole however they fall on the blocks") {
  Random random(2);
  Lines expected;
  std::string content;
  while (content.size() < 900000) {
    expected.emplace_back(random.below(50) == 0 ? random.below(300000) : random.below(80), 'a' + random.below(26));
    content += expected.back() + (random.below(2) == 0 ? "\n" : "\r\n");
  }
  CHECK(lines_of(content) == expected);
  CHECK_FAILS_WITH(lines_of("a\n" + std::string(max_line_bytes + 1, 'b') + "\n"), "line 2 is over the limit");
}

TEST_CASE("a reader knows when the next line has not come yet") {
  int ends[2];
  REQUIRE(pipe(ends) == 0);
  const File reading(ends[0], "pipe");
  File writing(ends[1], "pipe");
  LineReader reader(fmt::format("/dev/fd/{}", ends[0]));
  std::string_view line;
  CHECK(reader.would_block());
  writing.write("a\nb");
  CHECK_FALSE(reader.would_block());
  CHECK((reader.next(line) && line == "a"));
  CHECK(reader.would_block());
  writing.close();
  CHECK_FALSE(reader.would_block());
  CHECK((reader.next(line) && line == "b" && reader.line_number() == 2));
  CHECK_FALSE(reader.next(line));
}

TEST_CASE("a string table numbers strings as a map does") {
  Random random(3);
  StringTable table;
  std::map<std::string, int32_t> expected;
  for (int round = 0; round < 5000; ++round) {
    const std::string text = test::random_text(random, {"a", "\0"sv, "bcdefgh"}, 7);
    const int32_t id = expected.emplace(text, expected.size()).first->second;
    REQUIRE((round % 2 == 0 ? table.add(text) : table.add_padded(Buffer(text).view())) == id);
    REQUIRE((table[id] == text && table.find(text) == id));
  }
  CHECK(table.find("z") == StringTable::absent);
}

TEST_CASE("tidying leaves words with single spaces between them") {
  Random random(4);
  const std::vector<std::string_view> words{"fox",      "é", "\x1B[1;32mbom\x1B[0m", "\u2019s", "0123456789abcde",
                                            "\uFEFFbom"};
  const std::vector<std::string_view> gaps{" ", "\t", "\r", "\n", "\0"sv, "\v", "\x7F", "\u0085", "\u2028", "\u2029"};
  for (int round = 0; round < 2000; ++round) {
    std::string text = test::random_text(random, gaps, 1), expected;
    const size_t count = random.below(5);
    for (size_t i = 0; i < count; ++i) {
      const std::string_view word = words[random.below(words.size())];
      text.append(word).append(gaps[random.below(2) * random.below(gaps.size())]) += test::random_text(random, gaps, 1);
      expected.append(i == 0 ? "" : " ").append(word.find("bom") != std::string::npos ? "bom" : word);
    }
    REQUIRE(tidied(text) == expected);
    REQUIRE(count_words(Buffer(expected).view()) == count);
  }
}

TEST_CASE("tidying finds invalid bytes wherever they stand, and whatever follows the text") {
  Random random(5);
  const std::vector<std::string_view> parts{"abcdefg", "a", "é", "ж", "\xC3", "\xA9", "\xC1\x81", "\xE0"};
  for (int round = 0; round < 5000; ++round) {
    const std::string text = test::random_text(random, parts, 6);
    Buffer out;
    REQUIRE(append_tidied(Buffer(text + "\xA9").view().substr(0, text.size()), out) == is_valid_utf8(text));
    REQUIRE(append_tidied(Buffer(text + "z").view().substr(0, text.size()), out) == is_valid_utf8(text));
  }
}

TEST_CASE("decomposed accents are composed, and nothing else is normalised") {
  CHECK(tidied("gu\u0308nstig") == "g\u00FCnstig");
  CHECK(tidied("e\u0302\u0323") == "\u1EC7");
  CHECK(tidied("\u304B\u3099") == "\u304C");
  CHECK(tidied("\u1112\u1161\u11AB") == "\uD55C");
  CHECK(tidied("\u0958\u2126 x\u0301") == "\u0958\u2126 x\u0301");
}

TEST_CASE("scripts without spaces are measured by their characters") {
  CHECK(count_words(Buffer("我们明天去上海。").view()) == 4);
  CHECK(count_words(Buffer("我用Linux系统").view()) == 3);
  CHECK(count_words(Buffer("สวัสดีครับ").view()) == 2);
  CHECK(count_words(Buffer("यह एक वाक्य है").view()) == 4);
  CHECK(count_words(Buffer("a\u00A0b\u2009c \u00A0d\u2019s").view()) == 4);
  CHECK(has_long_word("ab cdéf", 3));
  CHECK_FALSE(has_long_word("abç 我们明天去", 3));
}
