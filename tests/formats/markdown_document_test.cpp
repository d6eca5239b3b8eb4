#include <doctest/doctest.h>
#include <md4c.h>

#include "support/markup_models.h"

namespace nmt::test {
namespace {

std::string markdown_shouted(std::string_view markdown, const std::string& language = "") {
  const Filled result = fill_file("page.md", markdown, shouted, language);
  CHECK(result.left_empty.empty());
  return result.bytes;
}

// The blocks, spans and code of the whole file, as md4c has them.
std::string markdown_outline(std::string_view markdown) {
  static constexpr auto add = [](void* outline, const std::string& part) {
    return *static_cast<std::string*>(outline) += part, 0;
  };
  const MD_PARSER parser{
      .flags = MD_FLAG_TABLES | MD_FLAG_STRIKETHROUGH | MD_FLAG_TASKLISTS,
      .enter_block = [](MD_BLOCKTYPE type, void*, void* outline) { return add(outline, "{" + std::to_string(type)); },
      .leave_block = [](MD_BLOCKTYPE, void*, void* outline) { return add(outline, "}"); },
      .enter_span = [](MD_SPANTYPE type, void*, void* outline) { return add(outline, "(" + std::to_string(type)); },
      .leave_span = [](MD_SPANTYPE, void*, void* outline) { return add(outline, ")"); },
      .text = [](MD_TEXTTYPE type, const char* text, MD_SIZE size,
                 void* outline) { return add(outline, type == MD_TEXT_CODE ? std::string(text, size) : ""); }};
  std::string outline;
  REQUIRE(md_parse(markdown.data(), markdown.size(), &parser, &outline) == 0);
  return outline;
}

TEST_CASE("markdown: a wrapped paragraph is one text, with its spans as codes") {
  using Texts = std::vector<std::string>;
  CHECK(sources_in("a.md", "> - Take **the\r\n>   red** one\r\n> \\& [go](x).\r\n") ==
        Texts{"Take **the red** one & [go](x)."});
  CHECK(sources_in("a.md", "See ![a *cat*](x 'Tom &amp; \\'J\\'') here") ==
        Texts{"See ![a *cat*](x 'Tom &amp; \\'J\\'') here", "a *cat*", "Tom & 'J'"});
  CHECK(markdown_shouted("> a\r\n> b\\\r\n> c\r\n\r\nd\r\n=\r\n") == "> A B\\\r\n> C\r\n\r\nD\r\n=\r\n");
}

TEST_CASE("markdown: tables, task lists and HTML are translated in place") {
  CHECK(markdown_shouted("| a | b \\| c |\n|---|:-:|\n| `d` | e<br> f |\n") ==
        "| A | B \\| C |\n|---|:-:|\n| `d` | E<br> F |\n");
  CHECK(markdown_shouted("> a\n> b|c\n> -|-\n> |-|-|\n> d|e\n\n<p>f") == "> A\n> B|C\n> -|-\n> |-|-|\n> D|E\n\n<p>F");
  CHECK(markdown_shouted("- [x] a\n- [ ] ~~b~~\n") == "- [x] A\n- [ ] ~~B~~\n");
  CHECK(markdown_shouted("> <p title=a>b\n> c</p>\n\n<div translate=no>\n\n*d*\n\n</div>\n\ne <code>f</code>") ==
        "> <p title=A>B C</p>\n\n<div translate=no>\n\n*d*\n\n</div>\n\nE <code>f</code>");
}

TEST_CASE("markdown: code, addresses and the syntax of site generators are copied") {
  for (const std::string_view kept :
       {"`a b`", "<https://a.example>", "https://a.example/~b_/c", "$x_i * y$", "{{ a | b }}", ":smile:", "[^note]",
        "<!-- a -- b -->", "\n\n```\na\n```\n\n", "\n\n    a\n\n"})
    CHECK(markdown_shouted(fmt::format("a {} b", kept)) == fmt::format("A {} B", kept));
  CHECK(markdown_shouted("> [!note]\n> a\n\n:::tip\nb\n:::\n\n[^c]: d\n\ne\n: f\n") ==
        "> [!note]\n> A\n\n:::tip\nB\n:::\n\n[^c]: D\n\nE\n: F\n");
}

TEST_CASE("markdown: reference links still resolve") {
  const auto answer = [](std::string_view markdown) { return fill_file("a.md", markdown, shouted).bytes; };
  CHECK(answer("[a], [a][], [b][a], ![a] c\n\n[a]:https://a.example 'd'\n") ==
        "[A][a], [A][a], [B][a], ![A][a] C\n\n[a]:https://a.example 'D'\n");
  CHECK(answer("a [B] [`c`]\n\n[b]: x\n[`c`]: y\n") == "A [B] [`c`]\n\n[b]: x\n[`c`]: y\n");
}

TEST_CASE("markdown: links follow the headings to their new anchors") {
  const std::string_view source =
      "[1](#set-up) [2](#set-up-1) [3][r] <a href='#Caf%C3%A9'>4</a> [5](#own) [6](#none) [7](b.md#set-up)\n"
      "# Set *up*\n# Set up!\n# Café\n# Own {#own}\n\n[r]: #set-up\n";
  CHECK(fill_file("a.md", source, [](const markup::Segment& one) { return reworded(one, [](auto) { return "Ä"; }); })
            .bytes ==
        "[1](#äää) [2](#ä) [3][r] <a href='#ä-1'>4</a> [5](#own) [6](#none) [7](b.md#set-up)\n"
        "# Ä*Ä*Ä\n# Ä\n# Ä\n# Ä {#own}\n\n[r]: #äää\n");
}

TEST_CASE("markdown: a heading in HTML has an anchor too") {
  CHECK(fill_file("a.md", "[1](#a--b) [2](#a--b-1)\n\n<h2>A &amp; b</h2>\n\n# A & b", says("C")).bytes ==
        "[1](#c) [2](#c-1)\n\n<h2>C</h2>\n\n# C");
}

TEST_CASE("markdown: emphasis survives in a script without spaces") {
  const auto unspaced = [](const markup::Segment& source) {
    return reworded(source, [](std::string_view text) {
      return text == "Note:" ? "注：" : text.empty() ? "" : "文本";
    });
  };
  CHECK(fill_file("a.md", "**Note:** text", unspaced).bytes == "**注：**&#25991;本");
}

TEST_CASE("markdown: of the front matter, only what readers see is translated") {
  CHECK(
      markdown_shouted("---\r\nby: Zoë\r\ntitle: é b # c\r\nlang: en\r\nseo:\r\n  description: >\r\n    d\r\n    e\r\n"
                       "tags: [title, f]\r\n---\r\ng",
                       "de") ==
      "---\r\nby: Zoë\r\ntitle: \"É B\" # c\r\nlang: \"de\"\r\nseo:\r\n  description: \"D E\"\r\n"
      "tags: [title, f]\r\n---\r\nG");
  CHECK(markdown_shouted("+++\nby = 'ë'\ntitle = 'é \"b\"' # c\n+++\nd") ==
        "+++\nby = 'ë'\ntitle = \"É \\\"B\\\"\" # c\n+++\nD");
  CHECK(markdown_shouted("---\na b\n---\n") == "---\nA B\n---\n");
  CHECK(fill_file("a.md", "+++\n[^a]\n+++\n").left_empty.size() == 1);
  const Filled broken = fill_file("a.md", "---\ntitle: a\nb: c: d\n---\ne", shouted);
  CHECK(broken.bytes == "---\ntitle: a\nb: c: d\n---\nE");
  REQUIRE(broken.left_empty.size() == 1);
  CHECK(broken.left_empty[0].first == 3);
}

TEST_CASE("markdown: the model's text stays text") {
  const auto answer = [](std::string_view markdown, const std::string& text) {
    return fill_file("a.md", markdown, says(text)).bytes;
  };
  CHECK(answer("a", "1. *b* [c](d) <i> &lt; e_f 2 < 3") == "1\\. \\*b\\* \\[c\\](d) \\<i> \\&lt; e_f 2 < 3");
  CHECK(answer("- a", "# b\n\nc") == "- \\# b c");
  CHECK(answer("# a", "b #") == "# b \\#");
  CHECK(answer("![](x \"a\")", "b\") c") == "![](x \"b\\\"\\) c\")");
}

TEST_CASE("markdown: a translation that ends with its line break is refused") {
  const auto drops_last_word = [](const markup::Segment& source) {
    markup::Segment result;
    result.append(source, {0, source.codes.at(0).range.end});
    return result;
  };
  const Filled result = fill_file("a.md", "one\\\ntwo\n", drops_last_word);
  CHECK((result.bytes == "one\\\ntwo\n" && result.left_empty.size() == 1));
}

TEST_CASE("markdown: a paragraph that md4c misreads is reported if it is not translated") {
  const Filled result = fill_file("a.md", "*a [b](/*c)*\n\nd", shouted);
  CHECK(result.bytes == (result.left_empty.empty() ? "*A [B](/*c)*\n\nD" : "*a [b](/*c)*\n\nD"));
}

TEST_CASE("markdown: nesting is limited") {
  CHECK_NOTHROW(markdown_shouted(repeated_markup(">", 500) + "a"));
  for (const std::string& deep : {repeated_markup(">", 600), repeated_markup("![", 600) + repeated_markup("](x)", 600),
                                  "---\na: " + repeated_markup("[", 2000) + "\n---\n"})
    CHECK_THROWS_WITH(markdown_shouted(deep), doctest::Contains("limit of 512"));
}

TEST_CASE("markdown: any text keeps its bytes if it is copied, and its structure whatever the model says") {
  static constexpr auto parts =
      std::to_array<std::string_view>({"word",       "two words",      " ",       " ",       "\n",      "\n\n",  "\n> ",
                                       "\n- ",       "\n1. ",          "\n# ",    " *a b* ", " **c** ", " _d_ ", "`e`",
                                       "[f](g 'h')", " [r] ",          "![i](j)", "<b>",     "</b>",    "&amp;", "\\*",
                                       "\\\n",       "\n\na|b\n-|-\n", " | ",     "~~k~~ ",  "."});
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (int round = 0; round < 300; ++round) {
    const std::string markdown = random_markup(parts, 14, random) + "\n\n[r]: x\n";
    CAPTURE(markdown);
    CHECK(fill_file("a.md", markdown, copied).bytes == markdown);
    const std::string translation = fill_file("a.md", markdown, unruly(random)).bytes;
    CAPTURE(translation);
    CHECK(markdown_outline(translation) == markdown_outline(markdown));
  }
}

}  // namespace
}  // namespace nmt::test
