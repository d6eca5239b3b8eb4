#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "formats/gettext/gettext_file.h"
#include "formats/gettext/plural_rule.h"
#include "formats/xml/xml_tree.h"
#include "support/catalogues.h"
#include "support/random_text.h"

namespace nmt::formats {
namespace {

using markup::Segment;
using test::fill_file, test::Filled, test::Model, test::says, test::starred;
using test::has, test::po_header, test::review_tag, test::xliff_1, test::xliff_2;

TEST_CASE("document: only the empty entries of a PO file change, and they become fuzzy") {
  const std::string kept = po_header() + R"(#  odd   spacing
msgid "Done"
msgstr   "Fer"
  "tig"

#, fuzzy
msgid "Guess"
msgstr "Geraten"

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
  CHECK(filled.filled == 3);
  CHECK(filled.unchanged == 2);
}

TEST_CASE("document: each plural form gets the singular or the plural, by the target's rule") {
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

TEST_CASE("document: plural formulas are computed as C does, and bad ones are refused") {
  CHECK(parse_plural_rule("nplurals=9; plural=n>2 ? 0 : 1+2*n-n/2 == 3 && !(n%2==0) || 0 ? 8-2-1 : 4")->singular == 5);
  for (const char* field : {"", "nplurals=2;", "nplurals=2; plural=n;", "nplurals=2; plural=(n!=1;",
                            "nplurals=0; plural=0;", "nplurals=2; plural=n ? 1;", "nplurals=2; plural=m>1;"}) {
    CHECK_MESSAGE(!parse_plural_rule(field), field);
  }
}

TEST_CASE("document: a translation that gettext refuses is left out, with the reason and the line") {
  const std::string entry = "#, c-format\nmsgid \"Copy %s to %d now\\n\"\nmsgstr \"\"\n";
  for (const auto& [answer, reason] :
       std::vector<std::pair<std::string, std::string>>{{"Wort\n", "format specifications"},
                                                        {"%s %d", "both end with"},
                                                        {std::string("a\0b", 3), "control character"},
                                                        {"a\4b", "control character"}}) {
    const Filled hopeless = fill_file("a.po", po_header() + entry, says(answer));
    CHECK(hopeless.filled == 0);
    REQUIRE(hopeless.left_empty.size() == 1);
    CHECK(hopeless.bytes == po_header() + "# nmt-translate: " + hopeless.left_empty[0].second + "\n" + entry);
    CHECK(hopeless.left_empty[0].first == 8);
    CHECK_MESSAGE(has(hopeless.left_empty[0].second, reason), hopeless.left_empty[0].second);
  }
}

TEST_CASE("document: a message that the engine cannot translate stays empty, and is not counted as filled") {
  const test::TempFolder folder;
  for (const auto& [name, bytes] : {std::pair("a.po", po_header() + "msgid \"Go\"\nmsgstr \"\"\n"),
                                    std::pair("a.xlf", xliff_1("<trans-unit><source>Go</source></trans-unit>"))}) {
    const std::unique_ptr<Document> document = open_document(folder.write(name, bytes), *format_by_ending(name));
    const auto gives_up = [](std::span<const Segment> sources, const translate::Request& /*any*/) {
      return std::vector<translate::Result>{{sources[0], 0, {{translate::Issue::Kind::untranslated, "a reason"}}}};
    };
    const translate::Filling filling = translate::fill_document(*document, gives_up, {}).at(0);
    const std::string output = document->finish();
    CHECK((has(output, "a reason") && !has(output, "<target") && !has(output, "fuzzy")));
    CHECK(!filling.is_filled());
    CHECK(filling.issues.at(0).message == "a reason");
  }
}

TEST_CASE("document: the flags of a PO entry say what its directives are") {
  const auto codes = [](std::string_view flag, std::string_view message) {
    std::string all;
    fill_file("a.po", fmt::format("#, {}\nmsgid \"{}\"\nmsgstr \"\"\n", flag, message), [&](const Segment& source) {
      for (const markup::InlineCode& code : source.codes) all.append(code.range.in(source.text)) += '|';
      return source;
    });
    return all;
  };
  CHECK(codes("lisp-format", "Open ~A now~%") == "~A|~%|");
  CHECK(codes("c-format", "Open ~A, 5%sec") == "%s|");
  CHECK(codes("no-c-format", "Open ~A, 5%sec").empty());
}

const std::string door = "msgid \"Door\"\nmsgstr \"\"\n\n", wall = "msgid \"Wall\"\nmsgstr \"\"\n\n";
const std::string reviewed_po = po_header("\"Language: de\\n\"\n") + "# Asked Eva\nmsgid  \"Door\"\nmsgstr \"Tür\"\n\n";

TEST_CASE("document: a second run keeps a PO file's translations and comments, and fills only the rest") {
  CHECK(fill_file("a.po", door + wall, starred, "de", reviewed_po + wall).bytes ==
        reviewed_po + "#, fuzzy\nmsgid \"Wall\"\nmsgstr \"Wall*\"\n\n");
  const Filled grown = fill_file("a.po", po_header() + wall + "#: new.c:7\n" + door, starred, "de", reviewed_po);
  CHECK(grown.bytes.ends_with(
      "#, fuzzy\nmsgid \"Wall\"\nmsgstr \"Wall*\"\n\n# Asked Eva\n#: new.c:7\nmsgid \"Door\"\nmsgstr \"Tür\"\n"));
  CHECK(grown.filled == 1);
  const std::string shrunk = fill_file("a.po", po_header() + wall, starred, "", reviewed_po).bytes;
  CHECK(shrunk.ends_with("# Asked Eva\n#~ msgid \"Door\"\n#~ msgstr \"Tür\"\n"));
  CHECK(has(shrunk, "Language: de"));
  CHECK(has(fill_file("a.po", po_header() + door, starred, "", shrunk).bytes, "\nmsgid \"Door\"\nmsgstr \"Tür\"\n"));
  const std::string plural = "msgid \"Door\"\nmsgid_plural \"Doors\"\nmsgstr[0] \"\"\nmsgstr[1] \"\"\n";
  CHECK(has(fill_file("a.po", plural, starred, "", reviewed_po).bytes,
            "#, fuzzy\nmsgid \"Door\"\nmsgid_plural \"Doors\"\nmsgstr[0] \"Tür\""));
}

TEST_CASE("document: the input's reviewed text replaces a draft, and text in another language is never replaced") {
  const std::string draft = fill_file("a.po", door, starred, "de").bytes;
  CHECK(has(fill_file("a.po", reviewed_po, starred, "", draft).bytes, "msgstr \"Tür\""));
  CHECK_FAILS_WITH(fill_file("a.po", door, starred, "fr", draft), "holds translations into 'de'");
  CHECK(has(fill_file("a.po", door, starred, "fr", po_header("\"Language: de\\n\"\n") + door).bytes, "Language: fr"));
  CHECK_FAILS_WITH(fill_file("a.po", door, starred, "fr", reviewed_po), "holds translations into 'de'");
  CHECK_FAILS_WITH(fill_file("a.po", door, starred, "de", reviewed_po + "msgid"), "is not valid gettext PO");
  CHECK_FAILS_WITH(fill_file("a.po", door, starred, "de", xliff_1("")), "would replace");
}

TEST_CASE("document: a second run keeps XLIFF's targets and notes, also of units that have changed or gone") {
  for (const bool is_version_2 : {false, true}) {
    const auto file = is_version_2 ? xliff_2 : xliff_1;
    const auto unit = [&](int id, std::string_view source, std::string_view rest = "") {
      return is_version_2
                 ? fmt::format("<unit id='{}'><segment><source>{}</source>{}</segment></unit>", id, source, rest)
                 : fmt::format("<trans-unit id='{}'><source>{}</source>{}</trans-unit>", id, source, rest);
    };
    const std::string own = unit(1, "Door", "<target>Tür -- <!-- Eva --></target>");
    const Filled same = fill_file("a.xlf", file(unit(1, "Door") + unit(2, "Wall")), starred, "",
                                  "<!-- mine -->" + file(own + unit(2, "Wall")));
    CHECK((same.bytes.starts_with("<!-- mine -->") && has(same.bytes, own) && has(same.bytes, ">Wall*</target>")));
    const Filled grown = fill_file("a.xlf", file(unit(3, "Roof") + unit(1, "Door")), starred, "", file(own));
    CHECK((grown.filled == 1 && has(grown.bytes, own) && has(grown.bytes, ">Roof*</target>")));
    const std::string changed = fill_file("a.xlf", file(unit(1, "Gate")), starred, "", file(own)).bytes;
    const std::string again = fill_file("a.xlf", file(unit(1, "Gate") + unit(2, "Wall")), starred, "", changed).bytes;
    for (const std::string& bytes : {changed, again}) {
      std::string shown;
      parse_xml(bytes, "a.xlf").append_text(shown);
      CHECK((has(shown, "Gate*") && !has(shown, "Tür") && has(bytes, "<target>Tür -")));
    }
  }
}

TEST_CASE("document: a PO file keeps its charset and line ends, unless it could not be compiled with them") {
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

TEST_CASE("document: XLIFF 1.2 gets targets only where they are empty and wanted") {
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
      [&](const Segment& segment) {
        for (const markup::InlineCode& code : segment.codes) seen.append(code.range.in(segment.text)) += '|';
        return starred(segment);
      });
  CHECK(seen == R"(<g id='1' >|</g>|<ph id="2">&lt;br&gt;</ph>|<mrk mtype="protected">c</mrk>|<b>|)");
  CHECK(filled.bytes ==
        xliff_1(kept + "<trans-unit>\n  <source>" + source + "</source>\n  " + review_tag + source + "*</target>" +
                other +
                "<trans-unit><source><![CDATA[<b>]]></source><target state='needs-review-translation' xml:lang=\"de\" "
                "state-qualifier=\"mt-suggestion\">&lt;b&gt;*</target></trans-unit>"));
}

TEST_CASE("document: the segments of an XLIFF 1.2 unit are translated one by one") {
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

TEST_CASE("document: XLIFF 2 marks the segment, and its codes are typed by their elements") {
  const std::string kept = R"(<unit id="0" translate="no"><segment><source>A</source></segment></unit>)";
  const std::string content =
      R"(a <pc id="1">b</pc> <sc id="2"/>c<ec startRef="2"/> <ec id="3"/>%s &lt;a href="<ph id="4"/>"&gt;d&lt;/a&gt;)";
  using enum markup::Role;
  std::vector<markup::Role> roles;
  const Filled filled =
      fill_file("a.xliff", xliff_2(kept + "<unit><segment><source>" + content + "</source></segment></unit>"),
                [&](const Segment& source) {
                  for (const markup::InlineCode& code : source.codes) roles.push_back(code.role);
                  return starred(source);
                });
  CHECK(roles == std::vector{open, close, open, close, edge, value, open, close});
  CHECK(filled.bytes == xliff_2(kept + R"(<unit><segment state="translated" subState="nmt:needs-review"><source>)" +
                                content + "</source><target>" + content + "*</target></segment></unit>"));
}

TEST_CASE("document: XLIFF keeps its encoding, with references for what that lacks") {
  const std::string declaration = "<?xml version='1.0' encoding='ISO-8859-1'?>";
  const std::string unit = "<trans-unit><source>Caf\xE9</source>";
  CHECK(fill_file("a.xml", declaration + xliff_1(unit + "</trans-unit>"), says("Café€")).bytes ==
        declaration + xliff_1(unit + review_tag + "Caf\xE9&#x20AC;</target></trans-unit>"));
}

const std::vector<std::string_view> awkward = {"a",     "ü",    "😀",     " ",    "\n",       "\t", "\r",
                                               "\"",    "'",    "\\",    "<",    ">",        "&",  "]]>",
                                               "&amp;", "<g0>", "</g0>", "#, c", "msgid \"", "\\n"};

TEST_CASE("document: any text comes back from a PO or XLIFF file as it was translated") {
  Random random(1);
  for (int trial = 0; trial < 150; ++trial) {
    const std::string source = "s" + test::random_text(random, awkward, 40) + "e";
    const std::string target = "S" + test::random_text(random, awkward, 60) + "E";
    const Model model = [&](const Segment& given) { return Segment{given.text == source ? target : "misread"}; };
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

TEST_CASE("document: a damaged file is refused, or filled so that a second filling changes nothing") {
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

TEST_CASE("document: other XML than XLIFF's is refused") {
  CHECK_FAILS_WITH(fill_file("a.xlf", "<other/>"), "not 'xliff'");
  CHECK_FAILS_WITH(fill_file("a.xlf", "<!DOCTYPE xliff [<!ENTITY a 'b'>]><xliff/>"), "an entity of its own");
}

}  // namespace
}  // namespace nmt::formats
