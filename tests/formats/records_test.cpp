#include "formats/corpus/records.h"

#include <fcntl.h>
#include <unistd.h>

#include <map>

#include "base/file.h"
#include "prepare/shuffle.h"
#include "support/helpers.h"
#include "support/random_text.h"

using namespace nmt;
using namespace nmt::formats;
using namespace nmt::text;
using Pairs = std::vector<std::string>;

namespace {

// The records that are not dropped, as "source|target".
Pairs pairs_of(const std::string& path, const RecordOptions& options) {
  const std::unique_ptr<RecordReader> reader = open_records({path}, options);
  Pairs pairs;
  for (RecordBlock block; reader->read(block); block.clear()) {
    for (const RecordBlock::Record& record : block.records) {
      const auto [source, target] = block.sides(record);
      if (record.drop == Drop::none) pairs.push_back(std::string(source).append("|").append(target));
    }
  }
  return pairs;
}

std::string escaped(std::string_view text, std::string_view special, const std::vector<std::string_view>& spellings) {
  std::string written;
  for (const char& byte : text) {
    const size_t at = special.find(byte);
    written += at == std::string_view::npos ? std::string_view(&byte, 1) : spellings[at];
  }
  return written;
}

std::string csv_cell(const std::string& text) { return '"' + escaped(text, "\"", {"\"\""}) + '"'; }
std::string po_string(const std::string& text) {
  return '"' + escaped(text, "\"\\\n", {"\\\"", "\\\\", "\\n\"\n\""}) + '"';
}
std::string json_string(const std::string& text) {
  return '"' + escaped(text, "\"\\\n\t", {"\\\"", "\\\\", "\\n", "\\u0009"}) + '"';
}
std::string xml_text(const std::string& text) { return escaped(text, "<&>", {"&lt;", "&#38;", "&#x3E;"}); }
std::string tmx_variant(const std::string& language, const std::string& text) {
  return "<tuv xml:lang='" + language + "'><seg>" + xml_text(text) + "</seg></tuv>";
}

struct Sample {
  std::string content;
  RecordOptions options;
};

// The same random pairs in each format.
std::vector<Sample> samples(Random& random, size_t count, Pairs& pairs) {
  const std::vector<std::string_view> parts{"word", " ", ",", ";", "\"", "\\", "\n", "\t", "<b>", "&", "é", "語", "#"};
  std::string csv, po, json, tmx = "<tmx><body>", xliff = "<xliff srcLang='en' trgLang='de'>";
  for (size_t i = 0; i < count; ++i) {
    const std::string source = "s" + test::random_text(random, parts, 9),
                      target = test::random_text(random, parts, 9) + "t";
    pairs.push_back(std::string(source).append("|").append(target));
    csv += csv_cell(source) + ";" + csv_cell(target) + "\r\n";
    po += "#: place\nmsgid " + po_string(source) + "\nmsgstr " + po_string(target) + "\n\n";
    tmx += "<tu>" + tmx_variant("de", target) + tmx_variant("en-GB", source) + "</tu>\n";
    xliff += "<segment><source>" + xml_text(source) + "</source><target>" + xml_text(target) + "</target></segment>";
    json += "{\"target\": " + json_string(target) + ", \"source\": " + json_string(source) + "}\n";
  }
  return {{csv, {.format = Format::csv, .header = "no"}},
          {po, {}},
          {json, {}},
          {xliff + "</xliff>", {}},
          {tmx + "</body></tmx>", {.languages = {"en", "de"}}}};
}

}  // namespace

TEST_CASE("any text survives being written as CSV, PO, JSON Lines, XLIFF or TMX") {
  const test::TempFolder folder;
  Random random(1);
  Pairs expected;
  for (const Sample& sample : samples(random, 6000, expected)) {
    CHECK(pairs_of(folder.write("pairs", sample.content), sample.options) == expected);
  }
}

TEST_CASE("a damaged file is read or refused with its name") {
  const test::TempFolder folder;
  Random random(2);
  Pairs ignored;
  for (const Sample& sample : samples(random, 4, ignored)) {
    for (int round = 0; round < 100; ++round) {
      File::open(folder.path("pairs"), O_CREAT | O_TRUNC | O_WRONLY).write(test::mutated(random, sample.content));
      const std::string error = test::error_of([&] { pairs_of(folder.path("pairs"), sample.options); });
      REQUIRE((error.empty() || error.find(folder.path("pairs")) != std::string::npos));
    }
  }
}

TEST_CASE("every order of three lines is equally likely") {
  const test::TempFolder folder;
  const std::string path = folder.write("lines", "a\nb\nc\n");
  int ends[2];
  REQUIRE(pipe(ends) == 0);
  File reading(ends[0], "pipe");
  const File writing(ends[1], "pipe");
  std::map<std::string, int> orders;
  for (uint64_t seed = 0; seed < 1200; ++seed) {
    Output output("/dev/fd/" + std::to_string(ends[1]));
    prepare::shuffle_file(path, {.seed = seed}, output);
    output.commit();
    std::string order(6, ' ');
    reading.read_some(order);
    ++orders[order];
  }
  double chi_squared = 0;
  for (const auto& [order, count] : orders) chi_squared += (count - 200.0) * (count - 200.0) / 200;
  CHECK(orders.size() == 6);
  CHECK(chi_squared < 20.5);  // exceeded one time in 1,000, with 5 degrees of freedom
}
