#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "formats/document/open.h"
#include "formats/gettext/gettext_file.h"
#include "formats/gettext/plural_rule.h"
#include "formats/xml/xml_tree.h"
#include "support/helpers.h"
#include "support/random_text.h"

namespace nmt::formats {
namespace {

using Model = std::function<std::string(const std::string&)>;

// Keeps all placeholders and tags, and shows where it has been.
std::string starred(const std::string& text) {
  std::string result = text;
  return result.insert(std::min(text.find_last_not_of('\n') + 1, text.size()), "*");
}

struct Filled {
  std::string bytes;
  FillReport report;
};

Filled fill_file(std::string_view name, std::string_view bytes, const Model& model = starred,
                 const std::string& language = "") {
  const test::TempFolder folder;
  const std::unique_ptr<Catalogue> catalogue = open_if_catalogue(folder.write(name, bytes), language);
  REQUIRE(catalogue != nullptr);
  const FillReport report = fill_catalogue(*catalogue, [&](auto texts, auto) {
    std::vector<std::string> answers;
    for (const std::string& text : texts) answers.push_back(model(text));
    return answers;
  });
  return {catalogue->finish(), report};
}

std::string po_header(std::string_view fields = "", std::string_view charset = "UTF-8") {
  return fmt::format("msgid \"\"\nmsgstr \"\"\n\"Content-Type: text/plain; charset={}\\n\"\n{}\n", charset, fields);
}

std::string xliff_1(std::string_view body) {
  return fmt::format(R"(<xliff version="1.2"><file target-language="de"><body>{}</body></file></xliff>)", body);
}

std::string xliff_2(std::string_view body) {
  return fmt::format(R"(<xliff version="2.0" srcLang="en" trgLang="de"><file id="f">{}</file></xliff>)", body);
}

const std::string review_tag = R"(<target state="needs-review-translation" state-qualifier="mt-suggestion">)";

TEST_CASE("catalogue: only the empty entries of a PO file change, and they become fuzzy") {
  const std::string kept = po_header() + R"(#  odd   spacing
msgid "Done"
msgstr   "Fer"
  "tig"

#, fuzzy
msgid "Guess"
msgstr "Geraten"

msgid "translator-credits"
msgstr ""

#, c-format
#~ msgid "Old"
#~ msgstr ""

)";
  const Filled filled = fill_file("a.po", kept + R"(#: a.c:1
#| msgid "Nam"
msgctxt "menu"
msgid "  Name:\t\"x\"\\\n"
msgstr ""

#, c-format
msgid "%s"
msgstr ""
#, fuzzy
msgid "Last"
msgstr "")");
  CHECK(filled.bytes == kept + R"(#: a.c:1
#, fuzzy
#| msgid "Nam"
msgctxt "menu"
msgid "  Name:\t\"x\"\\\n"
msgstr "  Name:\t\"x\"\\*\n"

#, fuzzy, c-format
msgid "%s"
msgstr "%s*"
#, fuzzy
msgid "Last"
msgstr "Last*")");
  CHECK(filled.report.filled == 3);
  CHECK(filled.report.unchanged == 3);
}

TEST_CASE("catalogue: each plural form gets the singular or the plural, by the target's rule") {
  const auto forms = [](const std::string& language, std::string_view singular) {
    const std::string entry = fmt::format("msgid \"{}\"\nmsgid_plural \"%d files\"\n", singular);
    const GettextFile file(fill_file("a.pot", entry + "msgstr[0] \"\"\nmsgstr[1] \"\"\n", starred, language).bytes, "");
    std::string all;
    for (int form = 0; const char* text = po_message_msgstr_plural(file.messages()[1], form); ++form) all += text;
    return all;
  };
  CHECK(forms("de", "One file") == "One file*%d files*");
  CHECK(forms("ja", "%d file") == "%d files*");
  CHECK(forms("pl", "One file") == "One file*%d files*%d files*");
  CHECK(forms("ru_RU", "%d file") == "%d file*%d files*%d files*");
  CHECK(forms("ru", "One file") == "%d files*%d files*%d files*");  // Form 0 is also for 21.
  CHECK(forms("pt-BR", "One file") == "%d files*%d files*");        // Form 0 is also for 0.
  CHECK(forms("ar", "%d file") == "%d files*%d file*%d files*%d files*%d files*%d files*");
  CHECK_FAILS_WITH(forms("tlh", "%d file"), "put its Plural-Forms in the header");
}

TEST_CASE("catalogue: plural formulas are computed as C does, and bad ones are refused") {
  CHECK(parse_plural_rule("nplurals=9; plural=n>2 ? 0 : 1+2*n-n/2 == 3 && !(n%2==0) || 0 ? 8-2-1 : 4")->singular == 5);
  for (const char* field : {"", "nplurals=2;", "nplurals=2; plural=n;", "nplurals=2; plural=(n!=1;",
                            "nplurals=0; plural=0;", "nplurals=2; plural=n ? 1;", "nplurals=2; plural=m>1;"}) {
    CHECK_MESSAGE(!parse_plural_rule(field), field);
  }
}

TEST_CASE("catalogue: a translation that gettext refuses is made again in fragments, or left out") {
  const std::string entry = "#, c-format\nmsgid \"Copy %s to %d now\\n\"\nmsgstr \"\"\n";
  const Filled careless = fill_file("a.po", po_header() + entry, [](const std::string&) { return "Wort"; });
  CHECK(careless.bytes.ends_with("msgstr \"Wort %s Wort %d Wort\\n\"\n"));
  CHECK(careless.report.in_fragments == std::vector<uint64_t>{6});
  const Model adds_break = [](const std::string& text) { return text == "a b\nc" ? "A B C\n" : starred(text); };
  CHECK(fill_file("a.po", "msgid \"a b\\nc\"\nmsgstr \"\"", adds_break).bytes.ends_with("\"a b*\\n\"\n\"c*\""));
  for (const std::string& answer : {std::string("%n"), std::string(" "), std::string("a\0b", 3), std::string("a\4b")}) {
    const Filled hopeless = fill_file("a.po", po_header() + entry, [&](const std::string&) { return answer; });
    CHECK(hopeless.bytes == po_header() + entry);
    CHECK(hopeless.report.left_empty == std::vector<uint64_t>{6});
  }
}

TEST_CASE("catalogue: a PO file keeps its charset and line ends, unless it could not be compiled with them") {
  const auto says = [](const std::string& text) { return [text](const std::string&) { return text; }; };
  const auto file = [](std::string_view charset, std::string_view source, std::string_view target) {
    return po_header("", charset) +
           fmt::format("{}msgid \"{}\"\nmsgstr \"{}\"\n", target.empty() ? "" : "#, fuzzy\n", source, target);
  };
  CHECK(fill_file("a.po", file("ISO-8859-1", "Caf\xE9", ""), says("Tür")).bytes ==
        file("ISO-8859-1", "Caf\xE9", "T\xFCr"));
  CHECK(fill_file("a.po", file("ISO-8859-1", "Caf\xE9", ""), says("„a“")).bytes == file("UTF-8", "Café", "„a“"));
  CHECK(fill_file("a.pot", file("CHARSET", "Door", ""), says("Tür")).bytes == file("UTF-8", "Door", "Tür"));
  CHECK(fill_file("a.po", "\xEF\xBB\xBF" + file("UTF-8", "Door", ""), says("Tür")).bytes ==
        file("UTF-8", "Door", "Tür"));
  // The second byte of this character is a backslash.
  CHECK(fill_file("a.po", file("Shift_JIS", "\x95\x5C\\n", "")).bytes ==
        file("Shift_JIS", "\x95\x5C\\n", "\x95\x5C*\\n"));
  const auto windows = [](std::string text) {
    for (size_t at = 0; (at = text.find('\n', at)) != std::string::npos; at += 2) text.insert(at, "\r");
    return text;
  };
  CHECK(fill_file("A.PO", windows(file("UTF-8", "Door", ""))).bytes == windows(file("UTF-8", "Door", "Door*")));
  CHECK_FAILS_WITH(fill_file("a.po", file("UTF-8", "Caf\xE9", "")), "a.po line 5 is not valid UTF-8");
}

TEST_CASE("catalogue: XLIFF 1.2 gets targets only where they are empty and wanted") {
  const std::string kept = R"(<!-- note --><trans-unit id="1"><source>A</source><target>B</target></trans-unit>
<group translate="no"><trans-unit id="2"><source>A</source></trans-unit></group>
<trans-unit id="3"><source>A</source><target state="final"/></trans-unit>
<trans-unit id="4"><source> </source></trans-unit>)";
  const std::string source = R"(A <g id='1' >b</g> &amp; <ph id="2">&lt;br&gt;</ph><mrk mtype="protected">c</mrk>)";
  const std::string other = "<alt-trans><target>Z</target></alt-trans></trans-unit>";
  std::string seen;
  const Filled filled = fill_file(
      "a.xlf",
      xliff_1(kept + "<trans-unit>\n  <source>" + source + "</source>" + other +
              "<trans-unit><source><![CDATA[<b>]]></source><target state='new' xml:lang=\"de\"/></trans-unit>"),
      [&](const std::string& text) {
        seen += text + "|";
        return starred(text);
      });
  CHECK(seen == "A <g0>b</g0> & <g2/><g3/>|<b>|");
  CHECK(filled.bytes ==
        xliff_1(kept + "<trans-unit>\n  <source>" + source + "</source>\n  " + review_tag + source + "*</target>" +
                other +
                "<trans-unit><source><![CDATA[<b>]]></source><target state='needs-review-translation' xml:lang=\"de\" "
                "state-qualifier=\"mt-suggestion\">&lt;b&gt;*</target></trans-unit>"));
}

TEST_CASE("catalogue: the segments of an XLIFF 1.2 unit are translated one by one") {
  const auto segments = [](std::string_view first, std::string_view second) {
    return fmt::format(R"(<mrk mtype="seg" mid="1">{}</mrk> <mrk mtype="seg" mid="2">{}</mrk>)", first, second);
  };
  const auto unit = [&](const std::string& target) {
    return xliff_1("<trans-unit><source>A. B.</source><seg-source>" + segments("A.", "B.") + "</seg-source>" + target +
                   "</trans-unit>");
  };
  CHECK(fill_file("a.xlf", unit("")).bytes == unit(review_tag + segments("A.*", "B.*") + "</target>"));
  CHECK(fill_file("a.xlf", unit("<target>" + segments("Own.", "") + "</target>")).bytes ==
        unit(review_tag + segments("Own.", "B.*") + "</target>"));
}

TEST_CASE("catalogue: XLIFF 2 marks the segment, and tags that a model spoils are put back in the source's order") {
  const std::string kept = R"(<unit id="0" translate="no"><segment><source>A</source></segment></unit>)";
  const auto content = [](std::string_view word) {
    return fmt::format(R"({0} <pc id="1">{0}</pc> <sc id="2"/>{0}<ec startRef="2"/>)", word);
  };
  const std::string file = xliff_2(kept + "<unit><segment><source>" + content("a") + "</source></segment></unit>");
  const std::string expected =
      xliff_2(kept + R"(<unit><segment state="translated" subState="nmt:needs-review"><source>)" + content("a") +
              "</source><target>" + content("b") + "</target></segment></unit>");
  for (const char* spoilt : {"b", "<g0></g0><g0></g0><g2></g2>", "<g0><g2></g0></g2>", "<g0></g0></g2><g2>"}) {
    const Filled filled =
        fill_file("a.xliff", file, [&](const std::string& text) { return text == "a" ? "b" : spoilt; });
    CHECK(filled.bytes == expected);
    CHECK(filled.report.in_fragments.size() == 1);
  }
}

TEST_CASE("catalogue: XLIFF keeps its encoding, with references for what that lacks") {
  const std::string declaration = "<?xml version='1.0' encoding='ISO-8859-1'?>";
  const std::string unit = "<trans-unit><source>Caf\xE9</source>";
  CHECK(fill_file("a.xml", declaration + xliff_1(unit + "</trans-unit>"), [](const std::string& text) {
          return text + "€";
        }).bytes == declaration + xliff_1(unit + review_tag + "Caf\xE9&#x20AC;</target></trans-unit>"));
}

const std::vector<std::string_view> awkward = {"a",     "ü",    "😀",     " ",    "\n",       "\t", "\r",
                                               "\"",    "'",    "\\",    "<",    ">",        "&",  "]]>",
                                               "&amp;", "<g0>", "</g0>", "#, c", "msgid \"", "\\n"};

TEST_CASE("catalogue: any text comes back from a PO or XLIFF file as it was translated") {
  Random random(1);
  for (int trial = 0; trial < 150; ++trial) {
    const std::string source = "s" + test::random_text(random, awkward, 40) + "e";
    const std::string target = "S" + test::random_text(random, awkward, 60) + "E";
    const Model model = [&](const std::string& text) { return text == source ? target : "misread"; };
    std::string octal, references;
    for (const char byte : source) {
      const bool is_plain = static_cast<unsigned char>(byte) >= 0x80 || std::isalpha(byte) != 0;
      octal += is_plain ? std::string(1, byte) : fmt::format("\\{:03o}", static_cast<int>(byte));
      references += is_plain ? std::string(1, byte) : fmt::format("&#{};", static_cast<int>(byte));
    }
    const GettextFile po(fill_file("a.po", "msgid \"" + octal + "\"\nmsgstr \"\"\n", model).bytes, "a.po");
    CHECK(po_message_msgstr(po.messages().at(1)) == target);
    const std::string xliff = xliff_1("<trans-unit><source>" + references + "</source></trans-unit>");
    const XmlNode root = parse_xml(fill_file("a.xlf", xliff, model).bytes, "a.xlf");
    const XmlNode& written = *root.child("file")->child("body")->child("trans-unit")->child("target");
    REQUIRE(written.children.size() == 1);
    CHECK(written.children[0].text == target);
  }
}

TEST_CASE("catalogue: a damaged file is refused, or filled so that a second filling changes nothing") {
  const std::string po =
      po_header("\"Plural-Forms: nplurals=2; plural=n!=1;\\n\"\n") +
      "#, c-format\n#| msgid \"a\"\nmsgctxt \"c\"\nmsgid \"%d a\"\nmsgid_plural \"%d b\"\n"
      "msgstr[0] \"\"\nmsgstr[1] \"\"\n\n#~ msgid \"o\"\n#~ msgstr \"p\"\nmsgid \"x\"\nmsgstr \"\"\n";
  const std::string xliff =
      xliff_1(R"(<trans-unit><source>Some words <bpt id="1">{</bpt>and more words<ept id="1">}</ept>
    and so on</source><target/></trans-unit>)");
  Random random(2);
  int filled = 0;
  for (int trial = 0; trial < 600; ++trial) {
    const char* name = trial % 2 == 0 ? "a.po" : "a.xlf";
    const std::string damaged = test::mutated(random, trial % 2 == 0 ? po : xliff);
    CAPTURE(damaged);
    std::string once;
    if (!test::error_of([&] { once = fill_file(name, damaged).bytes; }).empty()) continue;
    CHECK(fill_file(name, once).bytes == once);
    ++filled;
  }
  CHECK(filled > 20);
}

TEST_CASE("catalogue: other structured files are refused by name, and plain text is not") {
  const test::TempFolder folder;
  const auto open = [&](std::string_view name, std::string_view bytes) {
    return open_if_catalogue(folder.write(name, bytes));
  };
  CHECK_FAILS_WITH(open("a.JSON", "[]"), "a.JSON is JSON");
  CHECK_FAILS_WITH(open("a.txt", "\xEF\xBB\xBF{\n  \"key\": \"Text\"\n}\n"), "is JSON");
  CHECK_FAILS_WITH(open("a.txt", "1\r\n00:00:01,000 --> 00:00:02,500\r\nHi.\r\n"), "subtitles");
  CHECK_FAILS_WITH(open("a", "<!DOCTYPE html>\n<html>"), "is HTML");
  CHECK_FAILS_WITH(open("a.ts", "<?xml version=\"1.0\"?>\n<!DOCTYPE TS>\n<TS version=\"2.1\">"), "Qt Linguist");
  CHECK_FAILS_WITH(open("strings.xml", "<resources>"), "is XML");
  CHECK_FAILS_WITH(open("a.xlf", "<tmx/>"), "not 'xliff'");
  CHECK_FAILS_WITH(open("a.xlf", "<!DOCTYPE xliff [<!ENTITY a 'b'>]><xliff/>"), "an entity of its own");
  for (const char* text : {"", "<b>Save</b> it.\n", "{name} left.\n", "1\n2\n", "# of files\n", "<!-- a --> b\n"}) {
    for (const char* name : {"test.en", "test.ts", "dev.arb", "README"}) CHECK(open(name, text) == nullptr);
  }
  CHECK(open("messages.txt", "# A comment\nmsgid \"a\"\nmsgstr \"\"\n") != nullptr);
}

}  // namespace
}  // namespace nmt::formats
