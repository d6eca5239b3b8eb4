#include <fmt/format.h>

#include <map>

#include "base/archive.h"
#include "base/strings.h"
#include "formats/xml/xml_tree.h"
#include "support/fill_file.h"
#include "support/random_text.h"
#include "text/charset.h"

namespace nmt::formats::office {
namespace {

using Files = std::map<std::string, std::string>;
using Texts = std::vector<std::string>;

constexpr std::string_view office_namespaces =
    R"( xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main")"
    R"( xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main")"
    R"( xmlns:p="http://schemas.openxmlformats.org/presentationml/2006/main")"
    R"( xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math")"
    R"( xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006")"
    R"( xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:r="urn:r" xmlns:wp="urn:wp")";

std::string office_part(std::string_view root, std::string_view content) {
  return fmt::format("<{0}{1}>{2}</{0}>", root, office_namespaces, content);
}

// Their ids are r0, r1 and so on.
std::string relationships(const std::vector<std::pair<std::string, std::string>>& kinds_and_targets) {
  std::string xml = "<Relationships>";
  for (int id = 0; const auto& [kind, target] : kinds_and_targets)
    xml += fmt::format(R"(<Relationship Id="r{}" Type="urn:x/{}" Target="{}"/>)", id++, kind, target);
  return xml + "</Relationships>";
}

std::string zipped(const Files& files) {
  std::vector<ZipMember> members;
  for (const auto& [name, bytes] : files) members.push_back({name, bytes});
  return pack_zip(members);
}

Files unzipped(std::string_view bytes) {
  const test::TempFolder folder;
  File file = File::open_for_reading(folder.write("zip", bytes));
  const Zip zip(file, "");
  Unpacker unpacker(zip);
  Files files;
  std::string block(4096, '\0');
  for (std::string name; unpacker.next_member(name);) {
    while (const size_t count = unpacker.read(block)) files[name].append(block, 0, count);
  }
  return files;
}

Files word_files(std::string_view body, Files others = {}) {
  others.emplace("_rels/.rels", relationships({{"officeDocument", "word/main.xml"}}));
  others.emplace("word/main.xml", office_part("w:document", fmt::format("<w:body>{}</w:body>", body)));
  return others;
}

std::string run(std::string_view text, std::string_view properties = "") {
  return fmt::format(R"(<w:r>{}<w:t xml:space="preserve">{}</w:t></w:r>)",
                     properties.empty() ? "" : fmt::format("<w:rPr>{}</w:rPr>", properties), text);
}

std::string paragraph(const std::string& content) { return "<w:p>" + content + "</w:p>"; }

std::string field_mark(std::string_view type) {
  return fmt::format(R"(<w:r><w:fldChar w:fldCharType="{}"/></w:r>)", type);
}

std::string field_start(std::string_view instruction) {
  return fmt::format("{}<w:r><w:instrText>{}</w:instrText></w:r>{}", field_mark("begin"), instruction,
                     field_mark("separate"));
}

std::string field(std::string_view instruction, const std::string& result) {
  return field_start(instruction) + result + field_mark("end");
}

// Each as "PLACE: TEXT", or just the text if it is in the body.
Texts units_of(const Files& files, Format format = Format::docx) {
  const test::TempFolder folder;
  const auto document = open_document(folder.write("file", zipped(files)), format);
  Texts texts;
  for (const Document::Unit& unit : document->units())
    texts.push_back((unit.part == "the body" ? "" : unit.part + ": ") + unit.sources.at(0).text +
                    (unit.obstacle.empty() ? "" : " (left)"));
  return texts;
}

std::string translated_body(std::string_view body, const test::Model& model, const std::string& language = "") {
  const std::string xml =
      unzipped(test::fill_file("a.docx", zipped(word_files(body)), model, language).bytes).at("word/main.xml");
  const size_t begin = xml.find("<w:body>") + 8;
  return xml.substr(begin, xml.rfind("</w:body>") - begin);
}

// Says this, with the source's code of that number for each digit.
test::Model says_with_codes(const std::string& pattern) {
  return [pattern](const markup::Segment& source) {
    markup::Segment result;
    for (const char byte : pattern) {
      if (text::is_ascii_digit(byte)) {
        result.append(source, source.codes.at(byte - '0').range);
      } else {
        result.text += byte;
      }
    }
    return result;
  };
}

TEST_CASE("office: runs that differ only in noise are one text, and the main format needs no code") {
  const std::string body =
      paragraph(R"(<w:r w:rsidR="1"><w:rPr><w:i/><w:lang w:val="en-GB"/></w:rPr><w:t>A sen</w:t></w:r><w:proofErr/>)" +
                run("tence in ", R"(<w:noProof/><w:i w:val="true"/><w:rFonts w:hint="eastAsia"/>)") + run("plain") +
                "<w:r><w:lastRenderedPageBreak/></w:r>" + run(" and italic.", "<w:i/>"));
  CHECK(units_of(word_files(body)) == Texts{"A sentence in <format>plain</format> and italic."});
}

TEST_CASE("office: formats and links follow their words, and the model's text stays text") {
  const std::string link = R"(<w:hyperlink r:id="r7">)", bold = "<w:b/>", blue = R"(<w:color w:val="0000FF"/>)";
  const std::string body =
      paragraph(run("You must ") + run("read", bold) + run(" the ") + link + run("rules", blue) + "</w:hyperlink>");
  CHECK(translated_body(body, says_with_codes("Die 2Regeln3 <&> 0lesen1")) ==
        paragraph(run("Die ") + link + run("Regeln", blue) + "</w:hyperlink>" + run(" &lt;&amp;&gt; ") +
                  run("lesen", bold)));
}

TEST_CASE("office: a field is one value, but the text of a link and of a table of contents is translated") {
  const std::string page = field(" PAGE ", run("four")), link = field_start("hyperlink x");
  const std::string body = paragraph(run("See page ") + page + run(" or ") + link + run("this") + field_mark("end"));
  CHECK(units_of(word_files(body)) == Texts{"See page <field/> or <field>this</field>"});
  CHECK(translated_body(body, says_with_codes("1Dies2 oder 0")) ==
        paragraph(link + run("Dies") + field_mark("end") + run(" oder ") + page));

  const std::string entry = run("Usage") + "<w:r><w:tab/></w:r>" + field("PAGEREF a", run("iv"));
  CHECK(units_of(word_files(paragraph(field_start("TOC") + entry) + paragraph(entry) + paragraph(field_mark("end")))) ==
        Texts{"<field/>Usage<tab/><field/>", "Usage<tab/><field/>"});
  CHECK(units_of(word_files(paragraph(field_start("INDEX") + run("apples")) +
                            paragraph(field("HYPERLINK", run("pears"))) +
                            paragraph(field_mark("end") + run("After")))) == Texts{"<field/>After"});
  CHECK(units_of(word_files(paragraph(R"(<w:fldSimple w:instr="AUTHOR">)" + run("Smith") + "</w:fldSimple>" +
                                      run(" wrote ") + R"(<w:fldSimple w:instr="HYPERLINK x">)" + run("it") +
                                      "</w:fldSimple>"))) == Texts{"<fldSimple/> wrote <fldSimple>it</fldSimple>"});
  CHECK(units_of(word_files(paragraph(field_start("DATE")) + paragraph(run("Lost")))) == Texts{"a field (left)"});
}

TEST_CASE("office: deleted, moved and hidden text and formulas are not translated, and inserted text is") {
  const std::string styles =
      office_part("w:styles", R"(<w:style w:styleId="Secret"><w:rPr><w:vanish/></w:rPr></w:style>)"
                              R"(<w:style w:styleId="Heir"><w:basedOn w:val="Secret"/></w:style>)"
                              R"(<w:style w:styleId="Loop"><w:basedOn w:val="Loop"/></w:style>)");
  const std::string body =
      paragraph("<w:del><w:r><w:delText>old</w:delText></w:r></w:del><w:moveFrom>" + run("gone") + "</w:moveFrom>") +
      paragraph(run("unseen", "<w:vanish/>") + run("unseen", R"(<w:rStyle w:val="Heir"/>)")) +
      paragraph(R"(<w:pPr><w:pStyle w:val="Secret"/></w:pPr>)" + run("unseen") +
                run("Seen", R"(<w:vanish w:val="0"/>)")) +
      paragraph("<w:ins>" + run("New") + "</w:ins>" + run(" is ") + "<m:oMath><m:r><m:t>mass</m:t></m:r></m:oMath>");
  CHECK(units_of(word_files(body, {{"word/_rels/main.xml.rels", relationships({{"styles", "s.xml"}})},
                                   {"word/s.xml", styles}})) == Texts{"<t/>Seen", "<ins>New</ins> is <oMath/>"});
}

TEST_CASE("office: a bookmark does not divide a word, nor do Word's own hyphens") {
  const std::string mark = R"(<w:bookmarkStart w:id="0"/><w:bookmarkEnd w:id="0"/>)";
  CHECK(units_of(word_files(paragraph(run("An ele") + mark + run("phant came")))) ==
        Texts{"An elephant<bookmarkStart/> came"});
  const std::string body = paragraph("<w:r><w:t>e</w:t><w:noBreakHyphen/><w:t>mail</w:t></w:r>");
  CHECK(units_of(word_files(body)) == Texts{"e\u2011mail"});
  CHECK(contains(translated_body(body, test::starred), "e</w:t><w:noBreakHyphen/>"));
}

TEST_CASE("office: both branches of a text box, and a picture's description, are translated inside their sentence") {
  const auto body = [](const std::string& star, const std::string& description) {
    const std::string box = "<w:txbxContent>" + paragraph(run("Boxed" + star)) + "</w:txbxContent>";
    return paragraph(fmt::format(R"(<w:r><mc:AlternateContent><mc:Choice><wp:docPr descr='{0}' name="Box"/>{1})"
                                 "</mc:Choice><mc:Fallback>{1}</mc:Fallback></mc:AlternateContent></w:r>",
                                 description, box) +
                     run("Outside" + star));
  };
  CHECK(translated_body(body("", "A \"cat&apos;s\"&#10;hat"), test::starred) ==
        body("*", "A &#34;cat&#39;s&#34;&#10;hat*"));
}

TEST_CASE("office: each part of a document is found by its relationship, and the others keep their bytes") {
  const auto holding = [](std::string_view root, std::string_view text) {
    return office_part(root, paragraph(run(text)));
  };
  const auto bound = [](std::string_view path, std::string_view text) {
    return fmt::format(
        R"(<w:sdt><w:sdtPr><w:dataBinding w:xpath="{}"/></w:sdtPr><w:sdtContent>{}</w:sdtContent></w:sdt>)", path,
        run(text));
  };
  const Files files = word_files(
      paragraph(bound("/a:coreProperties[1]/b:title[1]", "Title")) + paragraph(bound("/order", "Data")),
      {{"_rels/.rels", relationships({{"officeDocument", "/word/main.xml"}, {"core-properties", "core.xml"}})},
       {"core.xml", office_part("core", "<dc:title>Title</dc:title><dc:creator>Smith</dc:creator>")},
       {"word/_rels/main.xml.rels", relationships({{"header", "Top%20one.xml"},
                                                   {"footnotes", "../notes.xml"},
                                                   {"comments", "/word/c.xml"},
                                                   {"chart", "chart.xml"},
                                                   {"footer", "absent.xml"},
                                                   {"aFChunk", "more.html"}})},
       {"word/top one.xml", holding("w:hdr", "Top")},
       {"notes.xml", holding("w:footnotes", "Note")},
       {"word/c.xml", holding("w:comments", "Why?")},
       {"word/more.html", "<p>More"},
       {"word/chart.xml", office_part("chart", "<a:p><a:r><a:t>Sales</a:t></a:r></a:p>")},
       {"word/média/1.png", std::string("\x89\0\xFF", 3)}});
  CHECK(units_of(files) == Texts{"<sdt>Title</sdt>", "Data (left)", "a chart in the body: Sales", "a header: Top",
                                 "a footnote: Note", "a comment: Why?", "word/more.html (left)",
                                 "the document's properties: Title"});
  CHECK(unzipped(test::fill_file("a.docx", zipped(files), test::copied).bytes) == files);
  const Files starred = unzipped(test::fill_file("a.docx", zipped(files)).bytes);
  CHECK(starred.at("notes.xml") == holding("w:footnotes", "Note*"));
  CHECK(starred.at("word/média/1.png") == files.at("word/média/1.png"));
}

TEST_CASE("office: translated text gets the target's language and direction, in the order of Word's schema") {
  const std::string body = paragraph(run("Word", R"(<w:b/><w:lang w:val="en-US"/><w:oMath/>)"));
  const auto in = [&](const std::string& language) { return translated_body(body, test::says("x"), language); };
  CHECK(in("de") == paragraph(run("x", R"(<w:b/><w:lang w:val="de-DE"/><w:oMath/>)")));
  CHECK(contains(in("pt_PT"), R"(<w:lang w:val="pt-PT"/>)"));
  CHECK(contains(in("zho_Hant"), R"(<w:lang w:eastAsia="zh-TW"/>)"));
  CHECK(in("he") == paragraph(R"(<w:pPr><w:bidi w:val="1"/></w:pPr>)" +
                              run("x", R"(<w:b/><w:rtl w:val="1"/><w:lang w:bidi="he-IL"/><w:oMath/>)")));
}

TEST_CASE("office: the strict namespace, any prefix and UTF-16 are read and written") {
  const auto document = [](std::string_view content) {
    return text::Charset("UTF-16LE")
        .from_utf8(fmt::format(
            "\uFEFF<document xmlns=\"http://purl.oclc.org/ooxml/wordprocessingml/main\">"
            "<body><p><r>{}</r></p><w:p xmlns:w=\"urn:other\"><w:r><w:t>No</w:t></w:r></w:p></body></document>",
            content))
        .value();
  };
  const Files files = word_files("", {{"word/main.xml", document("<t>Yes</t>")}});
  CHECK(unzipped(test::fill_file("a.docx", zipped(files), test::starred, "fr").bytes).at("word/main.xml") ==
        document(R"(<rPr><lang xmlns:w="http://purl.oclc.org/ooxml/wordprocessingml/main" w:val="fr-FR"/></rPr>)"
                 R"(<t xml:space="preserve">Yes*</t>)"));
}

TEST_CASE("office: slides are numbered as they are shown, and only a layout's own text is translated") {
  const auto shape = [](std::string_view placeholder, std::string_view text) {
    return fmt::format("<p:sp><p:nvSpPr><p:nvPr>{}</p:nvPr></p:nvSpPr><a:p><a:r><a:t>{}</a:t></a:r></a:p></p:sp>",
                       placeholder, text);
  };
  const std::string link = R"(<a:hlinkClick r:id="r1"/></a:rPr><a:t>)";
  const Files files{
      {"_rels/.rels", relationships({{"officeDocument", "p.xml"}})},
      {"p.xml",
       office_part("p:presentation", R"(<p:sldIdLst><p:sldId id="9" r:id="r1"/><p:sldId r:id="r0"/></p:sldIdLst>)")},
      {"_rels/p.xml.rels", relationships({{"slide", "1.xml"}, {"slide", "2.xml"}, {"slideMaster", "m.xml"}})},
      {"1.xml", office_part("p:sld", shape("<p:ph/>", "Last"))},
      {"_rels/1.xml.rels", relationships({{"notesSlide", "n.xml"}, {"slideLayout", "l.xml"}})},
      {"n.xml", office_part("p:notes", shape("<p:ph/>", "Smile"))},
      {"2.xml",
       office_part("p:sld",
                   R"(<a:p><a:r><a:rPr lang="en" err="1"/><a:t>S</a:t></a:r><a:r><a:t>ee </a:t></a:r><a:r><a:rPr>)" +
                       link + "the long list</a:t></a:r><a:br/><a:fld><a:t>May</a:t></a:fld><a:endParaRPr/></a:p>")},
      {"m.xml", office_part("p:sldMaster", shape(R"(<p:ph type="title"/>)", "Click") + shape("", "Motto"))},
      {"_rels/m.xml.rels", relationships({{"slideLayout", "l.xml"}})},
      {"l.xml", office_part("p:sldLayout", shape(R"(<p:ph hasCustomPrompt="1"/>)", "Your name"))}};
  CHECK(units_of(files, Format::pptx) == Texts{"slide 1: See <format>the long list</format><br/><fld/>",
                                               "slide 2: Last", "the notes of slide 2: Smile", "a master: Motto",
                                               "a layout: Your name"});
  CHECK(contains(unzipped(test::fill_file("a.pptx", zipped(files), test::copied, "de").bytes).at("2.xml"),
                 R"(<a:p><a:r><a:rPr lang="de-DE" err="0"/><a:t>See </a:t></a:r><a:r><a:rPr lang="de-DE">)" + link +
                     "the long list</a:t></a:r><a:br/><a:fld><a:t>May</a:t></a:fld><a:endParaRPr/></a:p>"));
}

TEST_CASE("office: what is encrypted, damaged, something else or too large is refused with the cause") {
  const std::string good = zipped(word_files(paragraph(run("Text"))));
  CHECK_FAILS_WITH(test::fill_file("a.docx", "\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1"), "encrypted, or in the format of");
  CHECK_FAILS_WITH(test::fill_file("a.docx", "{\\rtf1}"), "is not a zip");
  CHECK_FAILS_WITH(test::fill_file("a.docx", ""), "is not a zip");
  CHECK_FAILS_WITH(test::fill_file("a.docx", good.substr(0, good.size() / 2)), "truncated or damaged");
  CHECK_FAILS_WITH(test::fill_file("a.pptx", good), "another kind of document");
  CHECK_FAILS_WITH(units_of({{"mimetype", "text"}}), "no Office document");
  CHECK_FAILS_WITH(units_of({{"_rels/.rels", relationships({{"officeDocument", "x.xml"}})}}), "it lacks");
  CHECK_FAILS_WITH(units_of(word_files("", {{"Word/Main.xml", ""}})), "twice");
  CHECK_FAILS_WITH(units_of(word_files("<w:p>")), "file:word/main.xml line 1 is not well-formed");
  CHECK_FAILS_WITH(units_of(word_files("", {{"word/main.xml", R"(<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>)"}})),
                   "an entity");
  CHECK_FAILS_WITH(units_of(word_files("", {{"zeros", std::string(129 << 20, '\0')}})), "limit of 200 times");
}

// The text in order, with each bold letter marked; and the names of all else, with what encloses it.
void read_word_xml(const XmlNode& element, bool is_bold, std::string& letters, std::string& others) {
  if (element.name == "w:t") {
    std::string text;
    element.append_text(text);
    for (const char byte : text) letters += {byte, is_bold ? '+' : '-'};
  } else if (element.name != "w:rPr" && !element.is_text()) {
    const bool is_run = element.name == "w:r";
    if (is_run) is_bold = element.child("rPr") != nullptr && element.child("rPr")->child("b") != nullptr;
    if (!is_run) others += fmt::format("({}{}", element.name, element.attribute("w:fldCharType"));
    for (const XmlNode& child : element.children) read_word_xml(child, is_bold, letters, others);
    if (!is_run) others += ')';
  }
}

// Hidden and deleted text follows a space, as it would move out of a word.
std::string random_runs(Random& random, int depth) {
  static const Texts leaves{run("ab"),
                            run("c d", "<w:b/>"),
                            run(" "),
                            run("%s &lt;i&gt;"),
                            run(" ") + run("e", "<w:vanish/>"),
                            "<w:r><w:t>f</w:t><w:tab/><w:br/><w:t>g</w:t></w:r>",
                            "<w:bookmarkStart/>",
                            "<w:r/>",
                            "<w:ins/>",
                            field_mark("begin"),
                            field_mark("separate"),
                            field_mark("end"),
                            field_mark("end"),
                            field_start("HYPERLINK"),
                            field_start("PAGE")};
  static const std::vector<std::pair<std::string, std::string>> pairs{
      {"<w:ins>", "</w:ins>"},
      {run(" ") + "<w:del>", "</w:del>"},
      {"<w:sdt><w:sdtContent>", "</w:sdtContent></w:sdt>"},
      {field_start("HYPERLINK"), field_mark("end")},
      {"<w:r><w:pict><w:txbxContent><w:p>", "</w:p></w:txbxContent></w:pict></w:r>"}};
  std::string xml;
  for (size_t count = random.below(7); count > 0; --count) {
    const auto& [open, close] = pairs[random.below(pairs.size())];
    xml += depth > 0 && random.below(4) == 0 ? fmt::format("{}{}{}", open, random_runs(random, depth - 1), close)
                                             : leaves[random.below(leaves.size())];
  }
  return xml;
}

TEST_CASE("office: any mixture of runs, fields and wrappers is written again as it was") {
  Random random(27);
  for (int round = 0; round < 300; ++round) {
    std::string body = paragraph(random_runs(random, 3));
    body += paragraph(random_runs(random, 3));
    const auto read = [](const std::string& xml) {
      std::pair<std::string, std::string> seen;
      read_word_xml(parse_xml("<x>" + xml + "</x>", "body"), false, seen.first, seen.second);
      return seen;
    };
    INFO(body);
    CHECK(read(translated_body(body, test::copied, "de")) == read(body));
  }
}

TEST_CASE("office: a damaged file is translated or refused, and nothing else") {
  Random random(5);
  for (int round = 0; round < 300; ++round) {
    Files files = word_files(paragraph(random_runs(random, 2)));
    if (round % 2 == 0) files["word/main.xml"] = test::mutated(random, files["word/main.xml"]);
    const std::string bytes = round % 2 == 0 ? zipped(files) : test::mutated(random, zipped(files));
    CHECK_NOTHROW(test::error_of([&] { test::fill_file("a.docx", bytes); }));
  }
}

}  // namespace
}  // namespace nmt::formats::office
