// What a second run makes of a reviewed PO or XLIFF file, once the template has changed.

#include "formats/xml/xml_tree.h"
#include "support/catalogues.h"
#include "support/random_text.h"

namespace nmt::formats {
namespace {

using test::fill_file, test::Filled, test::has, test::po_header, test::starred, test::xliff_1, test::xliff_2;

const std::string german_header = po_header("\"Language: de\\n\"\n");

std::string po_entry(std::string_view msgid, std::string_view msgstr = "") {
  return fmt::format("msgid \"{}\"\nmsgstr \"{}\"\n\n", msgid, msgstr);
}

std::string trans_unit(std::string_view id, std::string_view source, std::string_view rest = "") {
  return fmt::format("<trans-unit id='{}'><source>{}</source>{}</trans-unit>", id, source, rest);
}

std::string named_files(const std::vector<std::pair<std::string, std::string>>& files) {
  std::string all;
  for (const auto& [name, content] : files)
    all += fmt::format("<file original='{}' target-language='de'>{}</file>", name, content);
  return "<xliff version='1.2'>" + all + "</xliff>";
}

// Without what stands in comments.
std::string shown_text(const std::string& xml) {
  std::string shown;
  parse_xml(xml, "a.xlf").append_text(shown);
  std::erase(shown, '\n');
  return shown;
}

// Also checks that a third run changes nothing.
Filled run_again(std::string_view name, const std::string& input, const std::string& earlier) {
  Filled second = fill_file(name, input, starred, "de", earlier);
  const Filled third = fill_file(name, input, starred, "de", second.bytes);
  CHECK(third.bytes == second.bytes);
  CHECK(third.displaced.obsolete + third.displaced.fuzzy == 0);
  return second;
}

TEST_CASE("second run: a changed context or wording takes the reviewed text along, as fuzzy") {
  const std::string reviewed = german_header + "msgctxt \"old\"\n" + po_entry("Open", "Auf") +
                               po_entry("The file was not found", "Nicht gefunden") +
                               po_entry("Could not read %s today", "%s unlesbar") + po_entry("Door", "Tür");
  const std::string changed = po_header() + "msgctxt \"new\"\n" + po_entry("Open") +
                              po_entry("The file was not found.") + po_entry("Could not read %d today") +
                              po_entry("Wall");
  const Filled second = run_again("a.po", changed, reviewed);
  CHECK(has(second.bytes,
            "#, fuzzy\n#| msgctxt \"old\"\n#| msgid \"Open\"\nmsgctxt \"new\"\n" + po_entry("Open", "Auf")));
  CHECK(has(second.bytes,
            "#, fuzzy\n#| msgid \"The file was not found\"\n" + po_entry("The file was not found.", "Nicht gefunden")));
  CHECK((has(second.bytes, "%d today*") && has(second.bytes, "Wall*")));
  CHECK((second.displaced.fuzzy == 2 && second.displaced.obsolete == 2));
  const Filled back = run_again("a.po", po_header() + po_entry("The file was not found"), second.bytes);
  CHECK(has(back.bytes, "\n\n" + po_entry("The file was not found", "Nicht gefunden")));
}

TEST_CASE("second run: a reviewed PO entry gets the template's new references and flags") {
  const std::string reviewed = german_header + "#: a.c:1\n" + po_entry("%s", "Das %s");
  CHECK(has(run_again("a.po", "#: b.c:2\n" + po_entry("%s"), reviewed).bytes,
            "\n\n#: b.c:2\nmsgid \"%s\"\nmsgstr \"Das"));
  CHECK(has(run_again("a.po", "#: a.c:1\n#, c-format\n" + po_entry("%s"), reviewed).bytes, "#, c-format\nmsgid"));
}

TEST_CASE("second run: a unit belongs to its file, which may be renamed if it is the only one") {
  const auto open = [](std::string_view target = "") { return "<body>" + trans_unit("1", "Open", target) + "</body>"; };
  const std::string reviewed =
      named_files({{"a", open("<target>Offen</target>")}, {"b", open("<target>Auf</target>")}});
  CHECK(shown_text(run_again("a.xlf", named_files({{"b", open()}, {"a", open()}}), reviewed).bytes) ==
        "OpenAufOpenOffen");
  const Filled fewer = run_again("a.xlf", named_files({{"b", open()}}), reviewed);
  CHECK((shown_text(fewer.bytes) == "OpenAuf" && fewer.displaced.obsolete == 1));
  CHECK(shown_text(run_again("a.xlf", named_files({{"c", open()}}), fewer.bytes).bytes) == "OpenAuf");
  const std::string back = run_again("a.xlf", named_files({{"a", open()}, {"b", open()}}), fewer.bytes).bytes;
  CHECK((shown_text(back) == "OpenOffenOpenAuf" && !has(back, "<!--")));
}

TEST_CASE("second run: a copy of the source is nobody's work, but a draft may be") {
  const std::string copy = xliff_1(trans_unit("1", "Door", "<target state='new'>Door</target>"));
  CHECK(shown_text(run_again("a.xlf", xliff_1(trans_unit("1", "Door")), copy).bytes) == "DoorDoor*");
  CHECK(shown_text(run_again("a.xlf", xliff_1(trans_unit("1", "Door", "<target>Tür</target>")), copy).bytes) ==
        "DoorTür");
  const std::string plain = "<xliff version='1.2'><file>" + trans_unit("1", "Door") + "</file></xliff>";
  CHECK(fill_file("a.xlf", plain, starred, "fr", copy).filled == 1);
  CHECK_FAILS_WITH(fill_file("a.xlf", plain, starred, "fr", fill_file("a.xlf", copy).bytes), "translations into 'de'");
}

TEST_CASE("second run: comments and notes stay, wherever a person put them") {
  const std::string reviewed =
      "<!-- top -->" +
      named_files(
          {{"a", "<header><skl>old</skl><note>Say du.</note></header><body><!-- first -->" +
                     trans_unit("1", "Door", "<target>Tür</target>") + "<group id='g'><note>Gone.</note>" +
                     trans_unit("2", "Wall", "<note>Which?</note><!-- inner -->") + "</group><!-- last --></body>"}});
  const std::string units = trans_unit("3", "Roof") + trans_unit("1", "Door") + trans_unit("2", "Wall");
  for (const std::string header : {"", "<header/>", "<header><skl>new</skl></header>"}) {
    const std::string bytes =
        run_again("a.xlf", named_files({{"a", fmt::format("{}<body>{}</body>", header, units)}}), reviewed).bytes;
    CHECK(bytes.starts_with("<!-- top -->"));
    CHECK(has(bytes, "<!-- first -->\n<trans-unit id='1'>"));
    CHECK(has(bytes, "Wall*</target><note>Which?</note>"));
    CHECK(has(bytes,
              has(header, "new") ? "<skl>new</skl><note>Say du.</note></header><body>" : "du.</note></header><body>"));
    for (const char* part : {"<!-- inner -->", "<!-- last -->", "<note>Gone.</note>"})
      CHECK_MESSAGE(has(bytes, part), part);
  }
}

TEST_CASE("second run: a reviewed unit follows the template in all but its translation") {
  const auto unit = [](std::string_view attributes, std::string_view version, std::string_view target,
                       std::string_view note) {
    return fmt::format(
        "<trans-unit {0}><source>Hi <x id='PH' equiv-text='{1}'/></source>{2}<context-group><context>{1}"
        "</context></context-group>{3}<note from='description'>{1}</note></trans-unit>",
        attributes, version, target, note);
  };
  const std::string target = "<target state='final'>Hallo <x id='PH'/></target>", note = "<note>Eva</note>";
  const std::string reviewed = xliff_1(unit("id='1' approved='yes' resname='old'", "old", target, note));
  CHECK(run_again("a.xlf", xliff_1(unit("id='1' maxwidth='9'", "new", "", "")), reviewed).bytes ==
        xliff_1(unit(R"(approved="yes" id="1" maxwidth="9")", "new", target, note)));

  const auto second = [](std::string_view text, std::string_view data, std::string_view rest) {
    return xliff_2(fmt::format(
        "<unit id='1'><notes><note id='n'>{}</note></notes><originalData><data id='d'>{}</data></originalData>"
        "<segment><source>Hi <ph id='1' dataRef='d'/></source>{}</segment></unit>",
        text, data, rest));
  };
  const std::string earlier = second("Eva", "%s", "<target>Hallo</target>");
  CHECK(has(run_again("a.xlf", second("New", "%s", ""), earlier).bytes, "Eva</note><note id='n-2'>New</note></notes>"));
  CHECK(run_again("a.xlf", second("Eva", "%d", ""), earlier).displaced.obsolete == 1);
}

TEST_CASE("second run: however units come and go, each that is there has its reviewed text") {
  const std::vector<std::string_view> pieces{"a", "ü", "-", "--", " ", "&amp;", "<!-- c -->", "<x id='1'/>", "\n"};
  Random random(3);
  for (int trial = 0; trial < 30; ++trial) {
    std::vector<std::string> targets;
    std::string units;
    for (int id = 0; id < 6; ++id) {
      targets.push_back(fmt::format("<target>{}.{}</target>", id, test::random_text(random, pieces, 8)));
      units += trans_unit(std::to_string(id), "Door", targets.back());
    }
    std::string output = xliff_1(units);
    for (int run = 0; run < 4; ++run) {
      std::vector<std::string> wanted;
      units.clear();
      for (size_t id = 0; id < targets.size(); ++id) {
        if (random.below(2) == 0) continue;
        units += trans_unit(std::to_string(id), "Door");
        wanted.push_back(trans_unit(std::to_string(id), "Door", targets[id]));
      }
      output = run_again("a.xlf", xliff_1(units), output).bytes;
      const std::string body = output.substr(0, output.find("</body>"));
      for (const std::string& unit : wanted) CHECK(has(body, unit));
      CHECK(!has(output, "Door*"));
    }
  }
}

TEST_CASE("second run: a damaged template or output is refused, or gives a file that can be read") {
  const std::string input = named_files(
      {{"a", "<header/><body>" + trans_unit("1", "Door", "<note>a</note>") + trans_unit("3", "Roof") + "</body>"}});
  const std::string reviewed = named_files(
      {{"a", "<header><note>b</note></header><body><!-- c -->" + trans_unit("1", "Door", "<target>Tür</target>") +
                 trans_unit("2", "Wall", "<target>Wand</target>") + "</body>"}});
  const std::string earlier = fill_file("a.xlf", input, starred, "de", reviewed, "a doubt").bytes;
  Random random(4);
  int merged = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    const std::string ours = trial % 2 == 0 ? test::mutated(random, input) : input;
    const std::string theirs = trial % 2 == 0 ? earlier : test::mutated(random, earlier);
    if (!test::error_of([&] {
           fill_file("a.xlf", ours, starred, "de"), fill_file("a.xlf", theirs, starred, "de");
         }).empty())
      continue;
    CAPTURE(ours);
    CAPTURE(theirs);
    CHECK_NOTHROW(shown_text(fill_file("a.xlf", ours, starred, "de", theirs).bytes));
    ++merged;
  }
  CHECK(merged > 20);
}

TEST_CASE("second run: a reviewed text follows a message whose accelerator has moved") {
  const Filled filled = fill_file("a.po", po_header() + "msgid \"Ca_ncel\"\nmsgstr \"\"\n", starred, "de",
                                  german_header + "msgid \"_Cancel\"\nmsgstr \"_Abbrechen\"\n");
  CHECK((filled.filled == 0 && filled.displaced.fuzzy == 1));
}

}  // namespace
}  // namespace nmt::formats
