// An .xlsx file is a zip of XML: a list of sheets, the sheets, and a table of the strings that their cells point to.
#include <algorithm>
#include <deque>
#include <functional>
#include <map>

#include "base/archive.h"
#include "base/error.h"
#include "base/fields.h"
#include "base/strings.h"
#include "formats/corpus/rows.h"
#include "formats/xml/xml_stream.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

constexpr size_t most_sheets = 200, most_rows = 1 << 20, most_workbook_bytes = 512 << 20, most_strings = 1 << 24;

// SIZE_MAX unless the whole text is a number.
size_t whole_number(std::string_view text, int base = 10) { return to_number<size_t>(text, base).value_or(SIZE_MAX); }

// A string is one text, or runs of it in different styles. A guide to its pronunciation (rPh) is no part of it.
// Excel writes a control character as _x000D_, and a true "_x" as _x005F_x.
std::string string_of(const XmlNode& element) {
  std::string text;
  for (const XmlNode& node : element.children) {
    const XmlNode* const part = node.local_name() == "r" ? node.child("t") : &node;
    if (part != nullptr && (part->local_name() == "t" || part->local_name() == "v")) part->append_text(text);
  }
  std::string plain;
  for (std::string_view rest = text; !rest.empty();) {
    const bool is_escape = rest.starts_with("_x") && rest.size() >= 7 && rest[6] == '_';
    const size_t code = is_escape ? whole_number(rest.substr(2, 4), 16) : SIZE_MAX;
    const size_t size = code < 0xD800 ? 7 : std::min(rest.find('_', 1), rest.size());
    if (code < 0xD800) {
      text::append_character(static_cast<char32_t>(code), plain);
    } else {
      plain += rest.substr(0, size);
    }
    rest.remove_prefix(size);
  }
  return plain;
}

// From 0, for a place such as B7. A cell without one follows the cell before it.
size_t column_of(const XmlNode& cell, size_t next) {
  size_t number = 0;
  for (const char letter : cell.attribute("r").substr(0, 4)) {
    if (letter >= 'A' && letter <= 'Z') number = 26 * number + (letter - 'A' + 1);
  }
  return number > 0 ? number - 1 : next;
}

class WorkbookRows : public RowReader {
 public:
  WorkbookRows(std::shared_ptr<const Zip> zip, const std::string& wanted) : zip_(std::move(zip)) {
    read_index();
    std::vector<const Sheet*> found;
    for (const Sheet& sheet : sheets_) {
      if (wanted.empty() ? sheet.is_visible && open(sheet)
                         : text::to_lower(sheet.name) == text::to_lower(text::repair_utf8(wanted)))
        found.push_back(&sheet);
    }
    if (const size_t number = whole_number(wanted); found.empty() && number >= 1 && number <= sheets_.size())
      found.push_back(&sheets_[number - 1]);
    if (found.size() > 1 || (found.empty() && !wanted.empty())) {
      std::vector<std::string> names;
      for (const Sheet& sheet : sheets_) names.push_back(text::quote(sheet.name));
      fail_at({name()}, ambiguous_sheet, "has {}; its sheets are {}",
              wanted.empty() ? "several sheets" : "no sheet " + text::quote(wanted), join_list(names, ", "));
    }
    if (!found.empty()) open(*found[0]);
  }

  bool next(Row& row) override {
    if (!fill()) return false;
    current_ = std::move(ahead_.front());
    ahead_.pop_front();
    row.line = current_.number;
    row.cells.clear();
    for (const Cell& cell : current_.cells) {
      row.cells.resize(std::max(row.cells.size(), cell.column + 1));
      row.cells[cell.column] = text_of(cell);
      // Many cells can point to one long string.
      count_bytes(given_bytes_ += text_of(cell).size());
    }
    return true;
  }

  std::string name() const override { return zip_->file().name(); }

 private:
  struct Sheet {
    std::string name, path;
    bool is_visible;
  };
  struct Cell {
    size_t column, shared;  // the number of a shared string, or SIZE_MAX
    std::string own;
  };
  struct SheetRow {
    uint64_t number = 0;
    std::vector<Cell> cells;  // those that are not blank
  };

  void count_bytes(size_t bytes) const {
    if (bytes > most_workbook_bytes) fail("{} is over the limit of 512 MiB of text; save it as CSV", name());
  }

  // One file of the zip, whose stream calls `take` for each element of this name.
  using Take = std::function<void(const XmlNode&)>;
  std::unique_ptr<XmlStream> open_part(const std::string& path, std::string_view element, const Take& take) const {
    const XmlVisitor visitor{[element](std::span<const XmlNode> nodes) { return nodes.back().local_name() == element; },
                             [take](std::span<XmlNode> nodes) { take(nodes.back()); }};
    return std::make_unique<XmlStream>(std::make_unique<text::BlockReader>(InputSource(path, zip_)), visitor);
  }

  void read_part(const std::string& path, std::string_view element, const Take& take) const {
    for (const auto part = open_part(path, element, take); part->parse_more();) {
    }
  }

  void read_index() {
    std::map<std::string, std::string> paths;  // of the worksheets, by id
    std::string strings_path;
    read_part("xl/_rels/workbook.xml.rels", "Relationship", [&](const XmlNode& link) {
      const std::string_view target = link.attribute("Target");
      const std::string path = target.starts_with('/') ? std::string(target.substr(1)) : "xl/" + std::string(target);
      if (link.attribute("Type").ends_with("/sharedStrings")) strings_path = path;
      if (link.attribute("Type").ends_with("/worksheet")) paths[std::string(link.attribute("Id"))] = path;
      if (paths.size() > most_sheets) fail("{} is over the limit of 200 sheets; save the one to read as CSV", name());
    });
    read_part("xl/workbook.xml", "sheet", [&](const XmlNode& sheet) {
      const auto path = paths.extract(std::string(sheet.attribute_of_any_prefix("id")));
      const bool is_visible = sheet.attribute("state").empty() || sheet.attribute("state") == "visible";
      if (path) sheets_.push_back({std::string(sheet.attribute("name")), path.mapped(), is_visible});
    });
    if (strings_path.empty()) return;
    read_part(strings_path, "si", [&](const XmlNode& string) {
      strings_.append(string_of(string));
      count_bytes(strings_.size());
      if (string_ends_.size() > most_strings)
        fail("{} is over the limit of 16 million strings; save it as CSV", name());
      string_ends_.push_back(static_cast<uint32_t>(strings_.size()));
    });
  }

  // Returns whether the sheet has anything in it.
  bool open(const Sheet& sheet) {
    ahead_.clear();
    rows_ = last_number_ = 0;
    sheet_ = open_part(sheet.path, "row", [this](const XmlNode& row) { add_row(row); });
    return fill();
  }

  bool fill() {
    while (ahead_.empty() && sheet_ && sheet_->parse_more()) {
    }
    return !ahead_.empty();
  }

  std::string_view text_of(const Cell& cell) const {
    if (cell.shared == SIZE_MAX) return cell.own;
    return strings_.view().substr(string_ends_[cell.shared], string_ends_[cell.shared + 1] - string_ends_[cell.shared]);
  }

  void add_row(const XmlNode& element) {
    if (++rows_ > most_rows) fail("{} is over the limit of 1,048,576 rows in a sheet; save it as CSV", name());
    const size_t number = whole_number(element.attribute("r"));
    last_number_ = number <= most_rows && number > last_number_ ? number : last_number_ + 1;
    SheetRow row{last_number_};
    size_t next = 0;
    for (const XmlNode& node : element.children) {
      if (node.local_name() != "c") continue;
      const XmlNode* const own = node.child("is");
      Cell cell{column_of(node, next), SIZE_MAX, string_of(own != nullptr ? *own : node)};
      next = cell.column + 1;
      if (node.attribute("t") == "s" && !cell.own.empty()) {
        cell.shared = whole_number(cell.own);
        if (cell.shared >= string_ends_.size() - 1)
          fail("{} row {} points to a missing string; save the file again", name(), row.number);
      }
      if (cell.column < most_columns && !text::is_blank(text_of(cell).substr(0, 1000)))
        row.cells.push_back(std::move(cell));
    }
    if (!row.cells.empty()) ahead_.push_back(std::move(row));
  }

  std::shared_ptr<const Zip> zip_;
  std::vector<Sheet> sheets_;
  Buffer strings_;
  std::vector<uint32_t> string_ends_{0};
  std::unique_ptr<XmlStream> sheet_;
  std::deque<SheetRow> ahead_;
  SheetRow current_;
  size_t rows_ = 0, last_number_ = 0, given_bytes_ = 0;
};

}  // namespace

std::unique_ptr<RowReader> open_workbook_rows(std::shared_ptr<const Zip> zip, const std::string& sheet) {
  return std::make_unique<WorkbookRows>(std::move(zip), sheet);
}

}  // namespace nmt::formats
