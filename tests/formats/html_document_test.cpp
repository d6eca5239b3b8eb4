#include <doctest/doctest.h>
#include <gumbo.h>

#include <ctime>

#include "support/markup_models.h"

namespace nmt::test {
namespace {

std::string html_shouted(std::string_view html, const std::string& language = "") {
  return fill_file("page.html", html, shouted, language).bytes;
}

// The elements and the names of their attributes, as Gumbo has them.
std::string html_outline(const GumboNode& node) {
  if (node.type == GUMBO_NODE_COMMENT) return "!";
  if (node.type != GUMBO_NODE_ELEMENT) return "";
  const GumboElement& element = node.v.element;
  std::string outline = gumbo_normalized_tagname(element.tag);
  for (void* one : std::span(element.attributes.data, element.attributes.length))
    outline.append(" ").append(static_cast<GumboAttribute*>(one)->name);
  outline += '(';
  for (void* child : std::span(element.children.data, element.children.length))
    outline += html_outline(*static_cast<GumboNode*>(child));
  return outline + ')';
}

std::string html_outline(const std::string& html) {
  GumboOutput* const output = gumbo_parse(html.c_str());
  std::string outline = html_outline(*output->root);
  gumbo_destroy_output(&kGumboDefaultOptions, output);
  return outline;
}

TEST_CASE("html: a sentence is whole, with its inline tags as pairs and its references resolved") {
  using Texts = std::vector<std::string>;
  CHECK(sources_in("a.html", "<p>Ask <b>R&amp;D</b>\n  at the caf&eacute;&#146;s bar<li>One<li><i>Two</i>") ==
        Texts{"Ask <b>R&D</b> at the café’s bar", "One", "Two"});
  CHECK(sources_in("a.html", "<a href=a>Home</a> | <a href=b>About</a>") == Texts{"Home", "About"});
  CHECK(sources_in("a.html", "1 < 2 &copy me") == Texts{"1 < 2 © me"});
  fill_file("a.html", "Go <b>far <i>away</b> now</i> or <u>stay</u> <kbd>Esc</kbd>", [](const markup::Segment& source) {
    using enum markup::Role;
    CHECK(std::ranges::equal(source.codes, std::array{edge, edge, edge, edge, open, close, value}, {},
                             &markup::InlineCode::role));
    return source;
  });
}

TEST_CASE("html: code, and what is marked so, is not translated") {
  for (const std::string_view kept :
       {"<script>if (a<b) say('<p>x</p>')</script>", "<style>p > b {}</style>", "<pre>one <b>two</b></pre>",
        "<code>ls</code>", "<!-- a > b -->", "<div translate=NO><p title=x>one<p>two</div>",
        "<span class='a notranslate'>one</span>", "<math><mi>x</mi></math>", "{{ user.name }}", "<?php echo 'a>b' ?>"})
    CHECK(html_shouted(fmt::format("a {} b", kept)) == fmt::format("A {} B", kept));
  CHECK(html_shouted("<p translate=no>a <b translate=yes>b</b> c<p>d") ==
        "<p translate=no>a <b translate=yes>B</b> c<p>D");
  CHECK(html_shouted("<ruby>a<rp>(</rp><rt>b</rt></ruby> c") == "<ruby>A<rp>(</rp><rt>b</rt></ruby> C");
  CHECK(html_shouted("<html lang=en>a <i lang=fr>b</i>") == "<html lang=en>A <i lang=fr>b</i>");
  CHECK(html_shouted("<body lang=DE><p><span lang=EN-US>all</span>") == "<body lang=DE><p><span lang=EN-US>ALL</span>");
}

TEST_CASE("html: the attributes that people read are translated, even within a sentence") {
  CHECK(html_shouted("<meta name=description content='a'><meta name=author content=b><title>c</title>") ==
        "<meta name=description content='A'><meta name=author content=b><title>C</title>");
  CHECK(html_shouted("See <a href=x title=\"a\"><img src=y alt=b> c</a>") ==
        "SEE <a href=x title=\"A\"><img src=y alt=B> C</a>");
  CHECK(html_shouted("<input placeholder=a value=b aria-label=c><input type=submit value=d>") ==
        "<input placeholder=A value=b aria-label=C><input type=submit value=D>");
}

TEST_CASE("html: the language and direction are the target's, if there is one") {
  CHECK(html_shouted("<html lang=en>a") == "<html lang=en>A");
  CHECK(html_shouted("<html lang=en xml:lang='en'>a", "pt_BR") == "<html lang=pt-BR xml:lang='pt-BR'>A");
  CHECK(html_shouted("<html>a", "ar") == "<html lang=\"ar\" dir=\"rtl\">A");
  CHECK(html_shouted("<html lang=he dir=rtl>a", "de") == "<html lang=de dir=ltr>A");
  CHECK(html_shouted("<!doctype html><p>a", "de") == "<!doctype html><html lang=\"de\"><p>A");
  CHECK(html_shouted("<p>a", "de") == "<p>A");
}

TEST_CASE("html: a page keeps its charset, with references for what that lacks") {
  const auto answer = [](std::string_view html) { return fill_file("a.html", html, says("é€ж")).bytes; };
  CHECK(sources_in("a.html", "<meta charset=latin1>caf\xE9\x92s") == std::vector<std::string>{"café’s"});
  CHECK(answer("<meta charset=latin1>a") == "<meta charset=latin1>\xE9\x80&#x436;");
  CHECK(answer("<meta http-equiv=Content-Type content='text/html; charset=KOI8-R'>a").ends_with(">&#xE9;&#x20AC;\xD6"));
  CHECK(answer("\xEF\xBB\xBF<meta charset=latin1>a") == "\xEF\xBB\xBF<meta charset=latin1>é€ж");
  CHECK(answer({"\xFF\xFE<\0p\0>\0a\0", 10}) == std::string("\xFF\xFE<\0p\0>\0\xE9\0\xAC\x20\x36\x04", 14));
  CHECK(answer("<p>a") == "<p>&#xE9;&#x20AC;&#x436;");
  CHECK(answer("<p>ü") == "<p>é€ж");
}

TEST_CASE("html: nesting is limited, but end tags that may be left out do not count") {
  CHECK_NOTHROW(html_shouted(repeated_markup("<div>", 512) + "a"));
  CHECK_THROWS_WITH(html_shouted(repeated_markup("<div>", 513)), doctest::Contains("limit of 512"));
  for (const std::string_view part : {"<p><font>a", "<li>a", "<tr><td>a", "<dt>a<dd>b", "<option>a", "<a name=x>a"})
    CHECK_NOTHROW(html_shouted(repeated_markup(part, 600)));
}

TEST_CASE("html: a stray end tag costs no more among many open elements") {
  const auto seconds = [](int depth) {
    const std::clock_t start = std::clock();
    html_shouted("<p><object>" + repeated_markup("<span>", depth) + repeated_markup("</x></p>", 3000));
    return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  };
  CHECK(seconds(500) < 3 * seconds(1) + 0.05);
}

TEST_CASE("html: any soup of tags keeps its bytes if it is copied, and its tree whatever the model says") {
  static constexpr auto parts = std::to_array<std::string_view>({"<p>",
                                                                 "</p>",
                                                                 "<div>",
                                                                 "</div>",
                                                                 "<b>",
                                                                 "</b>",
                                                                 "<li>",
                                                                 "<br>",
                                                                 "<img alt=word>",
                                                                 "<i title='a b'>",
                                                                 "</i>",
                                                                 "word",
                                                                 "two words",
                                                                 " ",
                                                                 "\r\n",
                                                                 "&amp;",
                                                                 "&eacute",
                                                                 "< ",
                                                                 "<!-- c -->",
                                                                 "<code>x</code>",
                                                                 "<script>a<b</script>",
                                                                 "<textarea>a<b></textarea>",
                                                                 "<span translate=no>",
                                                                 "</span>"});
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (int round = 0; round < 300; ++round) {
    const std::string html = "<div>" + random_markup(parts, 14, random);
    CAPTURE(html);
    CHECK(fill_file("a.html", html, copied).bytes == html);
    CHECK(html_outline(fill_file("a.html", html, unruly(random)).bytes) == html_outline(html));
  }
}

}  // namespace
}  // namespace nmt::test
