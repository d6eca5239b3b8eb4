#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/strings.h"
#include "formats/app/json_tree.h"
#include "formats/corpus/records.h"
#include "support/fill_file.h"
#include "support/random_text.h"

namespace nmt::formats {
namespace {

using test::copied, test::fill_file, test::says, test::starred;

std::string resources(std::string_view body) { return fmt::format("<resources>\n{}</resources>\n", body); }
std::string one_string(std::string_view value) {
  return resources(fmt::format("<string name=\"a\">{}</string>\n", value));
}

markup::Segment with_count_shown(const markup::Segment& source) {
  markup::Segment result = source;
  for (const markup::InlineCode& code : source.codes) result.text += code.token.empty() ? "" : "=" + code.token;
  return result;
}

markup::Segment refused(const markup::Segment& /*any*/) { return {}; }

// Runs that share an output.
class Product {
 public:
  explicit Product(const std::string& ending, const std::string& output = "de")
      : source_name_("en" + ending), output_name_(output + ending) {
    make_folders(parent_folder(folder_.path(output_name_)));
  }

  // Returns the output. The record is saved even if that is not.
  std::string run(std::string_view source, const test::Model& model = starred, const std::string& doubt = "",
                  bool saves = true) {
    const std::string path = folder_.write(source_name_, source), output = folder_.path(output_name_);
    const auto document = open_document(path, choose_document_format(path, "", output), {language, "", output});
    units = document->units().size();
    for (size_t unit = 0; unit < units; ++unit) {
      document->fill(unit, std::array{model(document->units()[unit].sources[0])});
      if (!doubt.empty()) document->annotate(unit, doubt);
    }
    std::string bytes = document->finish();
    if (saves) write(bytes);
    return bytes;
  }

  void write(std::string_view output) const { folder_.write(output_name_, output); }
  void edit(std::string_view from, std::string_view to) const {
    std::string bytes = read_file(folder_.path(output_name_), 1 << 20);
    REQUIRE(contains(bytes, from));
    write(bytes.replace(bytes.find(from), from.size(), to));
  }

  std::string pairs() const {
    const auto reader = open_records({folder_.path(source_name_), folder_.path(output_name_)}, {});
    RecordBlock block;
    reader->read(block);
    std::string all;
    for (const RecordBlock::Record& record : block.records) {
      if (record.drop == Drop::none) all += fmt::format("{}|{}\n", block.sides(record)[0], block.sides(record)[1]);
    }
    return all;
  }

  const test::TempFolder& folder() const { return folder_; }

  std::string language = "de";
  size_t units = 0;

 private:
  test::TempFolder folder_;
  std::string source_name_, output_name_;
};

TEST_CASE("app strings: JSON keeps its layout, its order, its other values and its escapes") {
  const std::string json =
      "\xEF\xBB\xBF{\r\n\t\"z\" : \"Open\", // menu\r\n\t\"a\": {\"list\": [\"One\" ,\"Two\"], \"n\": 1.50, \"e\": "
      "\"\"},\r\n\t\"q\": \"Say \\\"and\\/or\\\"\\u00A0é\"\r\n}";
  CHECK(fill_file("en.json", json, copied, "de").bytes == json);
  CHECK(
      fill_file("en.json", json, starred, "de").bytes ==
      "\xEF\xBB\xBF{\r\n\t\"z\" : \"Open*\", // menu\r\n\t\"a\": {\"list\": [\"One*\" ,\"Two*\"], \"n\": 1.50, \"e\": "
      "\"\"},\r\n\t\"q\": \"Say \\\"and\\/or\\\"\\u00A0é*\"\r\n}");
  CHECK(fill_file("en.json", R"({"a": "Caf\u00e9"})", says("ü😀\n")).bytes == R"({"a": "\u00fc\ud83d\ude00\n"})");
}

TEST_CASE("app strings: i18next's plurals get the target's forms, each with a number that takes it") {
  const auto into = [](const std::string& language, std::string_view json) {
    return fill_file("en.json", json, with_count_shown, language).bytes;
  };
  const std::string files = R"({"a": "A", "f_one": "One file", "f_other": "{{count}} files"})";
  CHECK(into("de", files) == R"({"a": "A", "f_one": "One file", "f_other": "{{count}} files=2"})");
  CHECK(into("ja", files) == R"({"a": "A", "f_other": "{{count}} files=2"})");
  CHECK(into("ru", files) == R"({"a": "A", "f_one": "{{count}} files=1", "f_few": "{{count}} files=2", )"
                             R"("f_many": "{{count}} files=5", "f_other": "{{count}} files"})");
  CHECK(into("ja", R"({"f_zero":"None","f_one":"One","f_other":"Some"})") == R"({"f_zero":"None","f_other":"Some"})");
  CHECK(into("de", R"({"p_ordinal_one":"{{count}}st","p_ordinal_other":"{{count}}th"})") ==
        R"({"p_ordinal_other":"{{count}}th=2"})");
  const std::string old = R"({"f":"{{count}} file","f_plural":"{{count}} files"})";
  CHECK(into("fr", old) == R"({"f":"{{count}} file=1","f_plural":"{{count}} files=2"})");
  CHECK(into("pl", old) == R"({"f_0":"{{count}} file=1","f_1":"{{count}} files=2","f_2":"{{count}} files=5"})");
  const std::string none = R"({"step_one":"A","step_two":"B","step_other":"C","gender_other":"Other"})";
  CHECK(into("ru", none) == none);
}

TEST_CASE("app strings: metadata is not translated, and ARB's has the doubts") {
  const std::string arb = R"({"@@locale": "en", "a": "Hi", "@a": {"description": "A greeting"}, "b": "Bye"})";
  CHECK(fill_file("app_en.arb", arb, starred, "de-AT").bytes ==
        R"({"@@locale": "de_AT", "a": "Hi*", "@a": {"description": "A greeting"}, "b": "Bye*"})");
  Product product(".arb");
  const std::string noted = product.run(arb, starred, "a \"doubt\"");
  const auto value = nlohmann::json::parse(noted);
  CHECK(value["@a"] == nlohmann::json{{"description", "A greeting"}, {"x-nmt-review", "a \"doubt\""}});
  CHECK(value["@b"]["x-nmt-review"] == "a \"doubt\"");
  CHECK(product.run(arb) == noted);
  product.edit("Hi*", "Hallo");
  product.edit("Bye*", "Ade");
  CHECK(product.run(arb) == R"({"@@locale": "de", "a": "Hallo", "@a": {"description": "A greeting"}, "b": "Ade"})");

  const auto with_sign = [](markup::Segment source) {
    CHECK(source.codes.size() == 2);
    source.text += " $";
    return source;
  };
  CHECK(fill_file(
            "messages.json",
            R"({"a": {"message": "Hi $WHO$s $1", "description": "Text", "placeholders": {"who": {"example": "Al"}}}})",
            with_sign)
            .bytes ==
        R"({"a": {"message": "Hi $WHO$s $1 $$", "description": "Text", "placeholders": {"who": {"example": "Al"}}}})");
}

TEST_CASE("app strings: other JSON and XML, damage, and what is past a limit are refused") {
  for (const char* data : {R"({"name": "app", "version": "1.0.0", "description": "An app", "license": "MIT"})", "[]",
                           R"({"users": [{"id": 1, "name": "Ann", "mail": "a@b.org"}]})", "\"Text\""})
    CHECK_FAILS_WITH(fill_file("a.json", data), "not an app's strings");
  CHECK_FAILS_WITH(fill_file("a.xml", resources("<color name='a'>#fff</color>")), "but no strings");
  CHECK_FAILS_WITH(fill_file("a.json", "{\n\"a\": \"A\",\n}"), "line 3 has '}' where JSON needs a key");
  CHECK_FAILS_WITH(fill_file("a.json", "{\"a\": \"\\ud800\"}"), "needs a valid value");
  CHECK_FAILS_WITH(fill_file("a.json", "{\"a\": [\"A\""), "may be truncated");
  CHECK_FAILS_WITH(fill_file("a.json", std::string(101, '[')), "limit of 100 levels");
  CHECK_FAILS_WITH(fill_file("a.json", R"({"a": "A"})", starred, "de", "{\"a\": \"B"), "out-a.json line 1");
  const test::TempFolder folder;
  const std::string path = folder.write("de.json", "{}");
  CHECK_FAILS_WITH(open_document(path, Format::json, {"de", "", path}), "write to another file");
}

TEST_CASE("app strings: Android's quotes, escapes and white space are read, and written") {
  const auto shown = [](std::string_view value) {
    std::string text;
    const auto look = [&](const markup::Segment& source) { return text = source.text, source; };
    CHECK(fill_file("strings.xml", one_string(value), look).bytes == one_string(value));
    return text;
  };
  CHECK(shown("\n  Don\\'t \n  say \\\"no\\\"\\n&amp; go\\u2026 ") == "Don't say \"no\"\n& go…");
  CHECK(shown("\" It's  \"here \\ud83d\\ude00") == " It's  here 😀");
  CHECK(shown("\\@home <b>now</b> <xliff:g id='n'>%d</xliff:g>") == "@home <b>now</b> %d");
  CHECK(shown("<![CDATA[A <i>cat\\'s</i> toy]]>") == "A <i>cat's</i> toy");
  CHECK(shown(" @string/other ").empty());
  const auto written = [](std::string_view value, const test::Model& model) {
    return fill_file("strings.xml", one_string(value), model).bytes;
  };
  CHECK(written("A", says("@'a'  \"<b\" & \\\n ")) == one_string(R"(\@\'a\' \u0020\"&lt;b\" &amp; \\\n\u0020)"));
  CHECK(written("\"A\"", says(" it's ")) == one_string("\" it's \""));
  CHECK(written("<![CDATA[A]]>", says("a & ]]>")) == one_string("<![CDATA[a & ]]]]><![CDATA[>]]>"));
  CHECK(written("\"<xliff:g id='n'>Al's</xliff:g> <u>car</u>\"", starred) ==
        one_string("<xliff:g id='n'>Al\\'s</xliff:g> <u>car</u>*"));
  const auto with_percent = [](markup::Segment source) { return source.text += " 5 %", source; };
  CHECK(fill_file("strings.xml", one_string("Save %s"), with_percent).filled == 0);
}

TEST_CASE("app strings: Android's arrays and plurals, and what is not to be translated") {
  const std::string fixed =
      "  <string name='id' translatable='false'>Key</string>\n  <dimen name='w'>2dp</dimen>\n"
      "  <!-- Do not translate. -->\n  <string name='re'>a|b</string>\n";
  const std::string array = "  <string-array name='l'><item>One</item><item>@string/id</item></string-array>\n";
  const auto plurals = [](std::initializer_list<std::pair<const char*, const char*>> forms) {
    std::string items;
    for (const auto& [quantity, text] : forms)
      items += fmt::format("    <item quantity='{}'><xliff:g>%d</xliff:g> {}</item>\n", quantity, text);
    return "  <plurals name='p'>\n" + items + "  </plurals>\n";
  };
  const std::string source = resources(fixed + array + plurals({{"one", "cat"}, {"other", "cats"}}));
  const std::string polish = plurals({{"one", "cat=1"}, {"few", "cats=2"}, {"many", "cats=5"}, {"other", "cats"}});
  CHECK(fill_file("strings.xml", source, copied, "de").bytes == source);
  CHECK(fill_file("strings.xml", source, with_count_shown, "pl").bytes == resources(fixed + array + polish));
  Product product(".xml", "values-pl/strings");
  product.language = "pl";
  CHECK(product.run(source, with_count_shown) == resources(array + polish));
}

TEST_CASE("app strings: Android's formats may come once for each branch, but a stray percent sign is refused") {
  const auto twice = [](const markup::Segment& source) {
    markup::Segment result = source;
    result.append(source, {0, source.text.size()});
    return result;
  };
  const auto with_sign = [](markup::Segment source) { return source.text += " 5% off", source; };
  CHECK(fill_file("a.xml", one_string("{n, plural, other {%1$s has #}}"), twice).filled == 1);
  CHECK(fill_file("a.xml", one_string("%1$s has it"), with_sign).filled == 0);
}

TEST_CASE("app strings: a second run translates what is new or changed, and keeps all that a person wrote") {
  Product product(".json");
  product.run(R"({"a":"A","b":"B","c":"C","d":"D","e":"E","f":"F","g":"G","n":1})");
  product.edit("A*", "mine");
  product.edit("C*", "C");
  product.edit("E*", "also mine");
  product.edit("G*", "");
  const std::string changed = R"({"a":"A!","new":{"x":"X"},"b":"B!","c":"C","f":"F","g":"G","n":2})";
  const std::string expected =
      R"({"a":"mine","new":{"x":"X*"},"b":"B!*","c":"C","e":"also mine","f":"F*","g":"G*","n":2})";
  SUBCASE("after a run whose output was not saved") { product.run(changed, says("lost"), "", false); }
  SUBCASE("at once") {}
  CHECK(product.run(changed) == expected);
  CHECK(product.units == 3);
  CHECK(product.run(changed) == expected);
  CHECK(product.units == 0);
  CHECK_FAILS_WITH(product.run(R"({"a":{"b":"B"}})"), "has a person's text under 'a'");
  product.language = "fr";
  CHECK_FAILS_WITH(product.run(changed), "holds translations into 'de'");
  product.folder().write(".de.json.nmt", "nmt-translate record 2: de\n");
  CHECK_FAILS_WITH(product.run(changed), "from a later release");
}

TEST_CASE("app strings: what was not filled, or only copied, is translated by the next run") {
  const std::string source = R"({"a":"OK","b":"Save the open file"})";
  Product product(".json");
  SUBCASE("not filled") { CHECK(product.run(source, refused) == source); }
  SUBCASE("a copy of the file") { product.write(source); }
  SUBCASE("drafts in another language") {
    product.run(source, says("Text"));
    product.language = "fr";
  }
  CHECK(product.run(source) == R"({"a":"OK*","b":"Save the open file*"})");
  CHECK(fill_file("en.json", source, starred, "de", R"({"b":"Save the open file","a":"OK"})").bytes ==
        R"({"b":"Save the open file*","a":"OK"})");
}

TEST_CASE("app strings: the items of a list take their translations along") {
  Product product(".json");
  product.run(R"({"l":["A","B",{"t":"C"},"D"]})");
  product.edit("B*", "b");
  product.edit("C*", "c");
  product.edit("D*", "d");
  CHECK(product.run(R"({"l":["New","A",{"t":"C"},"D!","B"]})") == R"({"l":["New*","A*",{"t":"c"},"d","b"]})");
  CHECK(product.run(R"({"l":["New","B"]})") == R"({"l":["New*","b",{"t":"c"},"d"]})");
}

TEST_CASE("app strings: Android's doubts are comments, and a person's comments stay") {
  Product product(".xml");
  const std::string source = resources("  <string name='a'>A</string>\n  <string name='b'>B</string>\n");
  const std::string noted = product.run(source, starred, "see --all\n");
  CHECK(noted == resources("  <!-- nmt-translate: see - -all  -->\n  <string name='a'>A*</string>\n"
                           "  <!-- nmt-translate: see - -all  -->\n  <string name='b'>B*</string>\n"));
  CHECK(product.run(source) == noted);
  product.edit("A*", "Mine");
  product.edit("B*</string>", "B*</string> <!-- ask Jo -->\n  <skip/>");
  CHECK(product.run(resources("  <string name='a'>A!</string>\n")) ==
        resources("  <!-- nmt-translate: the source has changed since this was written -->\n"
                  "  <string name='a'>Mine</string> <!-- ask Jo -->\n  <skip/>\n"));
  CHECK(fill_file("strings.xml", "<resources xmlns:x='u'>\n <string name='a'>A <x:g>B</x:g></string>\n</resources>",
                  starred, "de", "<resources/>")
            .bytes == "<resources xmlns:x=\"u\">\n <string name='a'>A <x:g>B</x:g>*</string>\n</resources>");
}

TEST_CASE("app strings: two files are a corpus, matched by key") {
  Product json(".json");
  json.run(R"({"a": "Hi {{name}}", "b": {"c": "C"}, "l": ["X", "Y"], "f_one": "A file", "f_other": "{{count}} files"})",
           refused);
  CHECK(json.pairs().empty());
  json.write(
      R"({"b": {"c": "Z"}, "a": "Hej {{name}}", "l": ["y"], "f_one": "{{count}} fil", "f_other": "{{count}} f"})");
  CHECK(json.pairs() == "Hi {{name}}|Hej {{name}}\nC|Z\nX|\nY|\nA file|\n{{count}} files|{{count}} f\n");
  json.write(R"({"other": "Text"})");
  CHECK_FAILS_WITH(json.pairs(), "no key in common");
  Product android(".xml");
  android.run(one_string("It\\'s <xliff:g id='t'>%1$s</xliff:g>"));
  CHECK(android.pairs() == "It's %1$s|It's %1$s*\n");
}

TEST_CASE("app strings: any text is read back as it was written") {
  Random random(27);
  for (int round = 0; round < 100; ++round) {
    const std::string text =
        "@?x "[round % 4] +
        test::random_text(random,
                          {"a", " ", "\"", "'", "\\", "u00e9", "<", "&", "]]>", "\n", "\r", "\x01", "😀", "\u00A0"}, 8) +
        "z ";
    CHECK(nlohmann::json::parse(fill_file("a.json", R"({"a": "A\/\u0061 b"})", says(text)).bytes)["a"] == text);
    for (const char* value : {"A", "\"A\"", "<![CDATA[A]]>"}) {
      Product product(".xml");
      product.run(one_string(value), says(text));
      CHECK(product.pairs() == "A|" + text + "\n");
    }
  }
}

TEST_CASE("app strings: damaged JSON is refused just where another parser refuses it") {
  const std::string json = R"({"a": ["B\n\u00e9", -1.5e3, {}], "c": {"d": null, "e" : true}})";
  Random random(28);
  for (int round = 0; round < 3000; ++round) {
    const std::string bytes = test::mutated(random, json);
    if (contains(bytes, '\0')) continue;
    CHECK(test::error_of([&] { parse_json_tree(bytes, "a"); }).empty() == nlohmann::json::accept(bytes));
  }
}

TEST_CASE("app strings: names and stored values are not translated") {
  CHECK(fill_file("a.json", R"({"a":"arrow-left","b":"e-mail","c":"Sign-in","d":"dark_mode","e":"left"})").bytes ==
        R"({"a":"arrow-left","b":"e-mail*","c":"Sign-in*","d":"dark_mode","e":"left*"})");
  const auto filled = [](std::string_view name, std::string_view item) {
    const std::string array = fmt::format("<string-array name='{}'><item>{}</item></string-array>", name, item);
    return fill_file("strings.xml", resources(array)).filled;
  };
  CHECK(filled("theme_values", "light") + filled("themeEntryValues", "dark") + filled("sort_keys", "name") == 0);
  CHECK(filled("theme_entries", "light") + filled("core_values", "Be kind") + filled("monkeys", "ape") == 3);
}

}  // namespace
}  // namespace nmt::formats
