// Parses XML of any size in parts, and builds a tree only of each element that its visitor wants whole.
#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/xml/xml_tree.h"
#include "text/string_table.h"

struct XML_ParserStruct;

namespace nmt::formats {

struct XmlVisitor {
  // Sees each start tag outside the units, after those that enclose it. True makes the element a unit.
  std::function<bool(std::span<const XmlNode> path)> is_unit;
  // Gets a whole unit, as the last of the path, and may move from it.
  std::function<void(std::span<XmlNode> path)> visit;
};

// Refuses entities of the document's own, more than 100 levels, and more than 10,000 names.
class XmlParser {
 public:
  // `name` is for errors. No unit, tag or comment may be over `max_bytes`.
  XmlParser(std::string name, XmlVisitor visitor, size_t max_bytes);

  // The next bytes of UTF-8.
  void parse(std::string_view bytes, bool is_last);

 private:
  template <auto Method, class... Args>
  static void handle(void* data, Args... args);
  void open_element(const char* name, const char** attributes);
  void close_element(const char* name);
  void add_text(const char* text, int size);
  void refuse_entity() const;
  size_t token_begin() const;
  size_t token_size() const;
  uint64_t line() const;
  [[noreturn]] void fail_here(std::string_view fault) const;

  std::string name_;
  XmlVisitor visitor_;
  size_t max_bytes_;
  std::unique_ptr<XML_ParserStruct, void (*)(XML_ParserStruct*)> parser_;
  std::exception_ptr failure_;
  text::StringTable names_;
  std::vector<XmlNode> open_;  // the elements that have not ended
  size_t unit_depth_ = 0;      // 0 outside a unit
  size_t unit_elements_ = 0;
  size_t bytes_in_token_ = 0;  // given to the parser since it last reported anything
  size_t skipped_bytes_ = 0, skipped_lines_ = 0;
  bool begun_ = false;
};

}  // namespace nmt::formats
