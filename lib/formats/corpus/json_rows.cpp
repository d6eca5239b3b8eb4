#include <simdjson.h>

#include "base/error.h"
#include "formats/corpus/rows.h"
#include "text/line_reader.h"
#include "text/string_table.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

class JsonRows : public RowReader {
 public:
  explicit JsonRows(std::unique_ptr<text::BlockReader> reader) : reader_(std::move(reader)) {
    // The columns are in the order of the fullest of the first rows, so that a missing key cannot swap two of them.
    Row row, fullest;
    for (std::string_view lines = lines_.ahead(); row.line < 100 && !lines.empty(); paths_.clear()) {
      ++row.line;
      row.text = text::take_until(lines, '\n');
      if (!text::is_blank(row.text)) parse(row);
      if (row.cells.size() > fullest.cells.size()) fullest = row;
    }
    if (!fullest.cells.empty()) parse(fullest);
  }

  bool next(Row& row) override {
    do {
      if (!lines_.next(row.text)) return false;
    } while (text::is_blank(row.text));
    row.line = lines_.number();
    parse(row);
    return true;
  }

  std::string name() const override { return reader_->name(); }
  std::vector<std::string> column_names() const override {
    std::vector<std::string> names;
    names.reserve(paths_.size());
    for (int32_t id = 0; id < paths_.size(); ++id) names.emplace_back(paths_[id]);
    return names;
  }

 private:
  void parse(Row& row) {
    number_ = row.line;
    row.cells.clear();
    static_assert(Buffer::padding >= simdjson::SIMDJSON_PADDING);
    simdjson::dom::element value;
    const simdjson::error_code error = parser_.parse(row.text.data(), row.text.size(), false).get(value);
    // Half a surrogate pair is JSON's other way to hold invalid text.
    row.drop = error == simdjson::UTF8_ERROR || error == simdjson::STRING_ERROR ? Drop::encoding : Drop::none;
    if (row.drop != Drop::none) return;
    if (error != simdjson::SUCCESS || !(value.is_object() || value.is_array())) {
      fail_at({name(), number_}, {},
              "is not one whole JSON object or list; if the file is not truncated, write it anew with jq -c");
    }
    add_cells(value, 0, row);
  }

  // Every other value than a string is an empty cell. Of a list, only the first items can be a pair.
  void add_cells(simdjson::dom::element value, int depth, Row& row) {
    constexpr size_t most_items = 20, most_path_bytes = 1000;
    const size_t size = path_.size();
    const auto descend = [&](std::string_view key, simdjson::dom::element part) {
      path_.append(depth == 0 ? "" : ".").append(key);
      if (path_.size() > most_path_bytes) fail_limit("1,000 bytes for the keys that lead to a value");
      add_cells(part, depth + 1, row);
      path_.resize(size);
    };
    if (simdjson::dom::object object; value.get(object) == simdjson::SUCCESS) {
      for (const auto [key, part] : object) descend(key, part);
    } else if (simdjson::dom::array list; value.get(list) == simdjson::SUCCESS) {
      size_t count = 0;
      for (auto item = list.begin(); item != list.end() && count < most_items; ++item)
        descend(std::to_string(++count), *item);
    } else {
      const auto column = static_cast<size_t>(paths_.add(path_));
      if (column >= most_columns) fail_limit("1,000 different keys");
      row.cells.resize(std::max(row.cells.size(), static_cast<size_t>(paths_.size())));
      if (value.is_string()) row.cells[column] = value.get_string().value_unsafe();
    }
  }

  [[noreturn]] void fail_limit(std::string_view limit) const {
    fail_at({name(), number_}, {}, "is over the limit of {}; pick the two texts with jq -c", limit);
  }

  std::unique_ptr<text::BlockReader> reader_;
  text::LineCursor lines_{*reader_};
  uint64_t number_ = 0;  // of the line at hand
  simdjson::dom::parser parser_;
  text::StringTable paths_;  // numbered as the columns
  std::string path_;         // of the value at hand
};

}  // namespace

std::unique_ptr<RowReader> open_json_rows(std::unique_ptr<text::BlockReader> reader) {
  return std::make_unique<JsonRows>(std::move(reader));
}

}  // namespace nmt::formats
