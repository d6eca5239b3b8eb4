#include "formats/format.h"

#include <set>

#include "support/helpers.h"

using namespace nmt::formats;

TEST_CASE("format: each has a name of its own") {
  std::set<std::string_view> names;
  for (int format = 0; format <= static_cast<int>(Format::parquet); ++format)
    CHECK(names.insert(format_name(static_cast<Format>(format))).second);
}

TEST_CASE("format: a document is known by how it begins") {
  CHECK(sniff("\uFEFF\n# A comment\n\nmsgid \"a\"\n") == Format::po);
  CHECK(sniff("<?xml version='1.0'?><!-- <tmx> --><x:xliff version") == Format::xliff);
  CHECK(sniff("<!DOCTYPE tmx SYSTEM 'tmx14.dtd'>\n<tmx>") == Format::tmx);
  CHECK(sniff("<refset setid='a'>\n<doc>") == Format::segments);
  CHECK(sniff("{\"en\": \"Go.\"}\n") == Format::jsonl);
  CHECK(sniff("{\n  \"en\": \"Go.\"\n}\n") == Format::json);
  CHECK(sniff("<html lang='en'>\n<p>Go.</p>\n</html>\n") == Format::html);
  CHECK(sniff("WEBVTT\n") == Format::vtt);
}

TEST_CASE("format: sentences that begin as documents do are text") {
  for (const char* text : {"", "\xFF<", "<b>Go</b>.\n", "{name} left.\n", "[\"Go\"], he said.\n", "# of files\n",
                           "<html>Go</html>\t<html>Geh</html>\n", "<html>Go on\n", "<ts> Famba.\n"})
    CHECK_FALSE(sniff(text, "train.en").has_value());
}

TEST_CASE("format: the name decides where the content does not") {
  CHECK(sniff("a,b\n", "Pairs.CSV.xz") == Format::csv);
  CHECK(sniff("<?xml version='1.0'?><root>", "a.resx") == Format::resx);
  CHECK(sniff("<xliff>", "a.xml") == Format::xliff);
  CHECK_FALSE(format_by_ending("old.po/train").has_value());
  CHECK_FALSE(format_by_ending("po").has_value());
}

TEST_CASE("format: a corpus is not refused for its ending") {
  const nmt::test::TempFolder folder;
  for (const char* name : {"train.mo", "train.md", "train.xml"}) {
    nmt::text::BlockReader reader(folder.write(name, "Go.\n"));
    CHECK(corpus_format_of(reader) == Format::text);
  }
}

TEST_CASE("format: a document is known by its name or its content, and other structured files are refused") {
  const nmt::test::TempFolder folder;
  const auto format_of = [&](std::string_view name, std::string_view bytes) {
    return document_format_of(folder.write(name, bytes));
  };
  CHECK(format_of("a.JSON", "[]") == Format::json);
  CHECK(format_of("a.txt", "\xEF\xBB\xBF{\n  \"key\": \"Text\"\n}\n") == Format::json);
  CHECK(format_of("app_en.arb", "{\"key\": \"Text\"}") == Format::arb);
  CHECK(format_of("a.txt", "1\r\n00:00:01,000 --> 00:00:02,500\r\nHi.\r\n") == Format::srt);
  CHECK(format_of("a", "<!DOCTYPE html>\n<html>") == Format::html);
  CHECK(format_of("strings.xml", "<resources>") == Format::android);
  CHECK(format_of("messages.txt", "# A comment\nmsgid \"a\"\nmsgstr \"\"\n") == Format::po);
  CHECK_FAILS_WITH(format_of("a.ts", "<?xml version=\"1.0\"?>\n<!DOCTYPE TS>\n<TS version=\"2.1\">"), "Qt Linguist");
  CHECK_FAILS_WITH(format_of("layout.xml", "<LinearLayout/>"), "is XML, but not Android's");
  CHECK_FAILS_WITH(format_of("a.odt", "PK"), "is an office document");
  for (const char* text : {"", "<b>Save</b> it.\n", "{name} left.\n", "1\n2\n", "# of files\n", "<!-- a --> b\n"}) {
    for (const char* name : {"test.en", "test.ts", "dev.arb", "README"}) CHECK(format_of(name, text) == Format::text);
  }
}
