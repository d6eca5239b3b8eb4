// What PO and XLIFF files give the translator, and the states and notes that they get.
#include <ctime>

#include "support/catalogues.h"

namespace nmt::formats {
namespace {

using markup::Role, markup::Segment;
using test::fill_file, test::Filled, test::has, test::po_header, test::review_tag, test::says, test::starred;
using test::xliff_1, test::xliff_2;

std::string empty_entry(std::string_view msgid) { return fmt::format("msgid \"{}\"\nmsgstr \"\"\n\n", msgid); }

std::string bare_unit(std::string_view source, std::string_view rest = "") {
  return fmt::format("<trans-unit id='1'><source>{}</source>{}</trans-unit>", source, rest);
}

std::vector<Segment> sources_shown(std::string_view name, std::string_view bytes, const std::string& language = "") {
  std::vector<Segment> all;
  fill_file(
      name, bytes, [&](const Segment& source) { return all.emplace_back(source); }, language);
  return all;
}

TEST_CASE("catalogue: a template's own language gives way, but not that of a translation") {
  const std::string english = po_header("\"Language: en\\n\"\n");
  for (const char* msgstr : {"", "Door"}) {
    const std::string entry = fmt::format("msgid \"Door\"\nmsgstr \"{}\"\n", msgstr);
    const std::string bytes = fill_file("a.po", english + entry, starred, "de").bytes;
    CHECK((has(bytes, "Language: de\\n") && has(bytes, "msgstr \"Door*\"")));
  }
  CHECK_FAILS_WITH(fill_file("a.po", english + "msgid \"Tür\"\nmsgstr \"Door\"\n", starred, "de"), "language 'en'");
  const auto xcode = [](std::string_view language, const std::string& target) {
    return fmt::format(
        "<xliff version='1.2'><file source-language='en' target-language='{}'><body>{}</body></file></xliff>", language,
        bare_unit("Door", target));
  };
  const std::string german = xcode("de", review_tag + "Door*</target>");
  CHECK(fill_file("a.xliff", xcode("en", ""), starred, "de").bytes == german);
  CHECK(fill_file("a.xliff", xcode("en", "<target>Door</target>"), starred, "de").bytes == german);
  CHECK(fill_file("a.xliff", xcode("en", ""), says("Other"), "", german).bytes == german);
  CHECK_FAILS_WITH(fill_file("a.xliff", xcode("fr", ""), starred, "de"), "language 'fr'");
}

TEST_CASE("catalogue: a file tells its target language") {
  const test::TempFolder folder;
  const std::string po = po_header("\"Language: pt_BR\\n\"\n") + empty_entry("Door");
  CHECK(open_document(folder.write("a.po", po), Format::po)->language() == "pt_BR");
  CHECK(open_document(folder.write("a.xlf", xliff_1(bare_unit("Door"))), Format::xliff)->language() == "de");
}

TEST_CASE("catalogue: a copy of the source is filled if its state says that it is no translation") {
  const auto filled = [](std::string_view state, std::string_view text) {
    return fill_file("a.xlf", xliff_1(bare_unit("Door", fmt::format("<target state='{}'>{}</target>", state, text))))
        .filled;
  };
  CHECK(filled("new", "Door") == 1);
  CHECK(filled("needs-translation", "Door") == 1);
  CHECK(filled("translated", "Door") == 0);
  CHECK(filled("new", "Tür") == 0);
}

TEST_CASE("catalogue: the locks of Trados and memoQ are obeyed, and their states are set") {
  const auto trados = [](const std::string& tag, std::string_view second, std::string_view state) {
    return xliff_1(bare_unit(
        "A. B.",
        fmt::format("<seg-source><mrk mtype='seg' mid='1'>A.</mrk><mrk mtype='seg' mid='2'>B.</mrk></seg-source>"
                    "{}<mrk mtype='seg' mid='1'/><mrk mtype='seg' mid='2'>{}</mrk></target><sdl:seg-defs>"
                    "<sdl:seg id='1' locked='true'/><sdl:seg id='2'{}/></sdl:seg-defs>",
                    tag, second, state)));
  };
  CHECK(fill_file("a.sdlxliff", trados("<target>", "", "")).bytes ==
        trados(review_tag, "B.*", R"( conf="Draft" origin="mt" origin-system="nmt-translate")"));
  const auto memoq = [](std::string_view attributes, const std::string& target) {
    return fmt::format("<trans-unit {}><source>Door</source>{}</target></trans-unit>", attributes, target);
  };
  const std::string locked = memoq("mq:status='NotStarted' mq:locked='locked'", "<target>");
  CHECK(fill_file("a.mqxliff", xliff_1(locked + memoq("mq:status='NotStarted'", "<target>"))).bytes ==
        xliff_1(locked + memoq("mq:status='MachineTranslated'", review_tag + "Door*")));
}

TEST_CASE("catalogue: Angular's tags are pairs") {
  const Segment source = sources_shown(
      "a.xlf", xliff_1(bare_unit("You <x id='START_LINK_1'/>ask <x id='INTERPOLATION'/><x id='CLOSE_LINK'/> here")))[0];
  REQUIRE(source.codes.size() == 3);
  CHECK((source.codes[0].role == Role::open && source.codes[1].role == Role::single));
  CHECK((source.codes[2].role == Role::close && source.codes[2].pair == source.codes[0].id));
}

TEST_CASE("catalogue: an ICU message is one segment, whose codes may come back once for each branch") {
  const auto with_third_branch = [](const Segment& source) {
    Segment result{"{N, plural, "};
    const auto code = std::ranges::find(source.codes, markup::SpanKind::native, &markup::InlineCode::syntax);
    REQUIRE(code != source.codes.end());
    for (const char* branch : {"few {", "other {"}) {
      result.text += branch;
      result.append(source, code->range);
      result.text += " & co}";
    }
    result.text += "}";
    return result;
  };
  const std::string message = "{N, plural, =1 {One photo} other {<x id='INTERPOLATION'/> photos}}";
  CHECK(sources_shown("a.xlf", xliff_1(bare_unit(message))).at(0).text == message);
  CHECK(has(fill_file("a.xlf", xliff_1(bare_unit(message)), with_third_branch).bytes,
            ">{N, plural, few {<x id='INTERPOLATION'/> &amp; co}other {<x id='INTERPOLATION'/> &amp; co}}</target>"));
  // XLIFF 2 wants each id once.
  const std::string second =
      "<unit><segment><source>{N, plural, other {<ph id='1'/> photos}}</source></segment></unit>";
  CHECK(has(fill_file("a.xlf", xliff_2(second), with_third_branch).bytes,
            "few {<ph id='1'/> &amp; co}other {<ph id='1-copy1' copyOf=\"1\"/> &amp; co}}</target>"));
}

TEST_CASE("catalogue: a tag that a target has outside its sentence is not doubled, and its comment stays") {
  const std::string segmented = "<seg-source><mrk mtype='seg' mid='1'><x id='p'/>Door</mrk></seg-source>";
  const std::string unit =
      bare_unit("<x id='p'/>Door", segmented + "<target><x id='p'/><mrk mtype='seg' mid='1'/></target>");
  CHECK(has(fill_file("a.xlf", xliff_1(unit)).bytes,
            review_tag + "<x id='p'/><mrk mtype='seg' mid='1'>Door*</mrk></target>"));
  CHECK(has(fill_file("a.xlf", xliff_1(bare_unit("Door", "<target><!-- ask Eva --></target>"))).bytes,
            review_tag + "<!-- ask Eva -->Door*</target>"));
}

TEST_CASE("catalogue: marks say what is translated, also across segments") {
  std::string prose;
  for (const Segment& source : sources_shown("a.xlf", xliff_2(R"(
<unit translate="no"><segment><source>hidden <mrk id="m" translate="yes">Open</mrk></source></segment></unit>
<unit><segment><source>Run <sm id="s" translate="no"/>hidden</source></segment><segment><source>hidden</source></segment>
<segment><source>hidden<em startRef="s"/> now</source></segment></unit>)")))
    prose += source.prose();
  std::erase(prose, ' ');
  CHECK(prose == "OpenRunnow");
}

TEST_CASE("catalogue: patterns, keys and credits stay empty, with the reason") {
  const auto reason = [](const std::string& entry) {
    const Filled filled = fill_file("a.po", po_header() + entry + empty_entry("Door") + empty_entry("Wall"));
    if (filled.left_empty.empty()) return std::string();
    CHECK(has(filled.bytes, "# nmt-translate: " + filled.left_empty[0].second + "\n" + entry));
    return filled.left_empty[0].second;
  };
  for (const char* pattern : {"MMM dd, yyyy", "dddd hh:mm", "F j, Y", "Tomorrow at %-I:%M %p", "%A, %e %B %Y"})
    CHECK_MESSAGE(has(reason(empty_entry(pattern)), "pattern"), pattern);
  for (const char* key : {"shop.cart.empty", "MENU_START_GAME", "user_login_title"})
    CHECK_MESSAGE(has(reason(empty_entry(key)), "key"), key);
  CHECK(has(reason(empty_entry("translator-credits")), "translators'"));
  CHECK(has(reason("msgctxt \"NAME OF TRANSLATORS\"\n" + empty_entry("Your names")), "translators'"));
  for (const char* text : {"Add", "May", "I am", "%d MB", "%s days", "Y/N", "Pre_view", "Loading...", "Your names"})
    CHECK_MESSAGE(reason(empty_entry(text)).empty(), text);
  CHECK(fill_file("a.po", empty_entry("cart.empty") + empty_entry("cart.total")).filled == 0);
  CHECK(fill_file("a.xlf", xliff_1(bare_unit("MMM dd, yyyy"))).left_empty.size() == 1);
}

TEST_CASE("catalogue: each plural form is shown a number that takes it") {
  const std::string entry = "msgid \"%d file\"\nmsgid_plural \"%d files\"\nmsgstr[0] \"\"\nmsgstr[1] \"\"\n";
  std::string numbers;
  for (const Segment& source : sources_shown("a.pot", entry, "pl")) numbers += source.codes.at(0).token + " ";
  CHECK(numbers == "1 2 5 ");
  CHECK(fill_file("a.pot", entry, says("\4"), "pl").bytes.ends_with(entry + "msgstr[2] \"\"\n"));
}

TEST_CASE("catalogue: a note stays while its draft awaits review, and is never piled up") {
  const std::string doubt = "a <doubt>\nof two lines\\";
  const std::string segments =
      "<unit id='1'>\n <segment><source>Door</source></segment>\n "
      "<segment><source>shop.cart.empty</source></segment></unit>";
  for (const auto& [name, bytes, mark, reviewed] : std::vector<std::array<std::string, 4>>{
           {"a.po", po_header() + "#: a.c:1\n" + empty_entry("Door") + empty_entry("shop.cart.empty"), "#, fuzzy\n",
            ""},
           {"a.xlf", xliff_1(bare_unit("Door") + "\n " + bare_unit("shop.cart.empty")), "needs-review-translation",
            "final"},
           {"a.xlf", xliff_2(segments), "nmt:needs-review", "x:done"}}) {
    std::string once = fill_file(name, bytes, starred, "de", "", doubt).bytes;
    CHECK((has(once, " of two lines") && has(once, "it is a key")));
    CHECK(fill_file(name, bytes, starred, "de", once, "another").bytes == once);
    CHECK(fill_file(name, once, starred, "de", "", "another").bytes == once);
    once.replace(once.find(mark), mark.size(), reviewed);
    CHECK(fill_file(name, bytes, starred, "de", once).bytes == once);
    for (size_t at = 0; (at = once.find("shop.cart.empty")) != std::string::npos;) once.replace(at, 15, "Wall");
    const std::string later = fill_file(name, once).bytes;
    CHECK((has(later, "Door*") && has(later, "Wall*") && !has(later, "nmt-translate")));
  }
}

TEST_CASE("catalogue: many segments in a unit, or references in an entry, take linear time") {
  const auto repeated = [](const char* format, int count) {
    std::string all;
    for (int i = 0; i < count; ++i) all += fmt::format(fmt::runtime(format), i);
    return all;
  };
  const auto seconds = [&](int kind, int count) {
    const std::string marks = repeated("<mrk mtype='seg' mid='{}'>Go.</mrk>", count);
    const std::string bytes =
        kind == 0 ? po_header() + repeated("#: a.c:{}\n", 8 * count) + empty_entry("Door")
        : kind == 1
            ? xliff_2("<unit>" + repeated("<segment id='{}'><source>Go.</source></segment>", count) + "</unit>")
            : xliff_1(bare_unit("Go.", "<seg-source>" + marks + "</seg-source><target>" +
                                           repeated("<mrk mtype='seg' mid='{}'/>", count) + "</target><sdl:seg-defs>" +
                                           repeated("<sdl:seg id='{}'/>", count) + "</sdl:seg-defs>"));
    const char* name = kind == 0 ? "a.po" : "a.xlf";
    const std::clock_t start = std::clock();
    const Filled filled = fill_file(name, bytes, starred, "de", "", "a doubt");
    CHECK(filled.filled > 0);
    CHECK(fill_file(name, bytes, starred, "de", filled.bytes).filled == 0);
    return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  };
  for (int kind = 0; kind < 3; ++kind) CHECK(seconds(kind, 30000) < 30 * seconds(kind, 3000) + 0.2);
}

}  // namespace
}  // namespace nmt::formats
