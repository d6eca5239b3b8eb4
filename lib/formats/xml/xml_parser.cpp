#include "formats/xml/xml_parser.h"

#include <expat.h>

#include <algorithm>

#include "base/error.h"

namespace nmt::formats {

// No exception may pass through the parser's C frames.
template <auto Method, class... Args>
void XmlParser::handle(void* data, Args... args) {
  auto& self = *static_cast<XmlParser*>(data);
  if (self.failure_) return;
  self.bytes_in_token_ = 0;
  try {
    (self.*Method)(args...);
  } catch (...) {
    self.failure_ = std::current_exception();
    XML_StopParser(self.parser_.get(), XML_FALSE);
  }
}

XmlParser::XmlParser(std::string name, XmlVisitor visitor, size_t max_bytes)
    : name_(std::move(name)),
      visitor_(std::move(visitor)),
      max_bytes_(max_bytes),
      parser_(XML_ParserCreate("UTF-8"), XML_ParserFree) {
  if (!parser_) throw std::bad_alloc();
  XML_Parser parser = parser_.get();
  XML_SetUserData(parser, this);
  XML_SetElementHandler(parser, handle<&XmlParser::open_element>, handle<&XmlParser::close_element>);
  XML_SetCharacterDataHandler(parser, handle<&XmlParser::add_text>);
  XML_SetEntityDeclHandler(parser, [](void* data, auto...) { handle<&XmlParser::refuse_entity>(data); });
  XML_SetSkippedEntityHandler(parser, [](void* data, auto...) { handle<&XmlParser::refuse_entity>(data); });
}

void XmlParser::parse(std::string_view bytes, bool is_last) {
  bytes_in_token_ += bytes.size();
  if (!begun_) {
    // XML allows nothing before its declaration, but people's files have blank lines there.
    const std::string_view blank = bytes.substr(0, bytes.find_first_not_of(" \t\r\n"));
    skipped_bytes_ += blank.size();
    skipped_lines_ += std::ranges::count(blank, '\n');
    bytes.remove_prefix(blank.size());
    begun_ = !bytes.empty();
  }
  const XML_Status status = XML_Parse(parser_.get(), bytes.data(), static_cast<int>(bytes.size()), is_last ? 1 : 0);
  if (failure_) std::rethrow_exception(failure_);
  if (status != XML_STATUS_OK) {
    const XML_Error error = XML_GetErrorCode(parser_.get());
    const bool is_cut =
        error == XML_ERROR_NO_ELEMENTS || error == XML_ERROR_UNCLOSED_TOKEN || error == XML_ERROR_PARTIAL_CHAR;
    fail_here(fmt::format("is not well-formed XML ({}); {}", XML_ErrorString(error),
                          is_cut ? "the file may be truncated" : "check its encoding, or find the fault with xmllint"));
  }
  if (bytes_in_token_ > max_bytes_)
    fail_here(fmt::format("has a tag or comment that is over the limit of {} MiB; remove it", max_bytes_ >> 20));
  if (unit_depth_ > 0 && token_begin() > open_[unit_depth_ - 1].begin + max_bytes_)
    fail_here(fmt::format("is in a unit that is over the limit of {} MiB; remove it", max_bytes_ >> 20));
}

// Expat 2.9 prefers new calls, which Debian 12 lacks. On a 64-bit system the old ones are as wide.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
size_t XmlParser::token_begin() const {
  return skipped_bytes_ + std::max<XML_Index>(XML_GetCurrentByteIndex(parser_.get()), 0);
}
size_t XmlParser::token_size() const { return XML_GetCurrentByteCount(parser_.get()); }
uint64_t XmlParser::line() const { return skipped_lines_ + XML_GetCurrentLineNumber(parser_.get()); }
#pragma GCC diagnostic pop

void XmlParser::fail_here(std::string_view fault) const { fail_at({name_, line()}, {}, "{}", fault); }

void XmlParser::refuse_entity() const {
  fail_here("has an entity of its own; expand it with xmllint --noent --dropdtd");
}

void XmlParser::open_element(const char* name, const char** attributes) {
  if (open_.size() == 100) fail_here("is nested deeper than the limit of 100 elements; check the file");
  if (unit_depth_ > 0 && ++unit_elements_ > 2000000)
    fail_here("is over the limit of 2 million elements; split the file");
  XmlNode& node = open_.emplace_back();
  node.name = name;
  node.begin = token_begin();
  node.inside = node.begin + token_size();
  node.line = line();
  // Expat remembers the name of every element and attribute for good.
  names_.add(node.name);
  for (; *attributes != nullptr; attributes += 2)
    names_.add(node.attributes.emplace_back(attributes[0], attributes[1]).first);
  if (names_.size() > 10000 || names_.text_bytes() > max_bytes_)
    fail_here("is over the limit of 10,000 kinds of element and attribute; check the file");
  if (unit_depth_ > 0 || !visitor_.is_unit(open_)) return;
  unit_depth_ = open_.size();
  unit_elements_ = 0;
}

void XmlParser::close_element(const char*) {
  XmlNode& node = open_.back();
  const size_t end_tag_size = token_size();
  node.outside = end_tag_size > 0 ? token_begin() : node.inside;
  node.end = node.outside + end_tag_size;
  if (open_.size() == unit_depth_) {
    unit_depth_ = 0;
    visitor_.visit(open_);
  } else if (unit_depth_ > 0) {
    open_[open_.size() - 2].children.push_back(std::move(node));
  }
  open_.pop_back();
}

void XmlParser::add_text(const char* text, int size) {
  if (unit_depth_ == 0) return;
  std::vector<XmlNode>& siblings = open_.back().children;
  if (siblings.empty() || !siblings.back().is_text()) siblings.emplace_back();
  siblings.back().text.append(text, size);
}

}  // namespace nmt::formats
