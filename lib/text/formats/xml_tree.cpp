#include "text/formats/xml_tree.h"

#include <expat.h>

#include <algorithm>
#include <exception>
#include <memory>

#include "base/error.h"
#include "text/formats/stored_text.h"
#include "text/unicode.h"

namespace nmt::text {
namespace {

constexpr size_t deepest_element = 100, max_elements = 2000000;
constexpr std::string_view xml_spaces = " \t\r\n";

// XML allows nothing before its declaration, but people's files have blank lines there.
size_t markup_start(std::string_view document) {
  return std::min(document.find_first_not_of(xml_spaces), document.size());
}

// Where the value of an attribute begins and ends in a tag; both are npos if the tag lacks it.
std::pair<size_t, size_t> find_value(std::string_view tag, std::string_view name) {
  constexpr size_t none = std::string_view::npos;
  for (size_t at = tag.find_first_of(xml_spaces); at < tag.size();) {
    const size_t open = tag.find_first_of("\"'", at), close = open == none ? none : tag.find(tag[open], open + 1);
    if (close == none) break;
    const size_t key = tag.find_first_not_of(xml_spaces, at);
    if (tag.substr(key, tag.find_first_of("= \t\r\n", key) - key) == name) return {open + 1, close};
    at = close + 1;
  }
  return {none, none};
}

class TreeBuilder {
 public:
  TreeBuilder(std::string_view document, const std::string& name)
      : document_(document), name_(name), start_(markup_start(document)) {
    if (!parser_) throw std::bad_alloc();
    XML_Parser parser = parser_.get();
    XML_SetUserData(parser, this);
    XML_SetElementHandler(parser, handle<&TreeBuilder::open_element>, handle<&TreeBuilder::close_element>);
    XML_SetCharacterDataHandler(parser, handle<&TreeBuilder::add_text>);
    XML_SetEntityDeclHandler(parser, [](void* data, auto...) { handle<&TreeBuilder::refuse_entity>(data); });
    XML_SetSkippedEntityHandler(parser, [](void* data, auto...) { handle<&TreeBuilder::refuse_entity>(data); });
  }

  XmlNode build() {
    const std::string_view markup = document_.substr(start_);
    const XML_Status status = XML_Parse(parser_.get(), markup.data(), static_cast<int>(markup.size()), 1);
    if (failure_) std::rethrow_exception(failure_);
    if (status != XML_STATUS_OK) {
      fail_here(fmt::format("is not well-formed XML ({}); find the fault with xmllint",
                            XML_ErrorString(XML_GetErrorCode(parser_.get()))));
    }
    return std::move(open_.front().children.front());
  }

 private:
  // No exception may pass through the parser's C frames.
  template <auto Method, class... Args>
  static void handle(void* data, Args... args) {
    auto& self = *static_cast<TreeBuilder*>(data);
    if (self.failure_) return;
    try {
      (self.*Method)(args...);
    } catch (...) {
      self.failure_ = std::current_exception();
      XML_StopParser(self.parser_.get(), XML_FALSE);
    }
  }

  // Expat 2.9 prefers new calls, which Debian 12 lacks. On a 64-bit system the old ones are as wide.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  size_t token_begin() const { return start_ + std::max<XML_Index>(XML_GetCurrentByteIndex(parser_.get()), 0); }
  size_t token_end() const { return token_begin() + XML_GetCurrentByteCount(parser_.get()); }
#pragma GCC diagnostic pop

  [[noreturn]] void fail_here(std::string_view fault) const {
    fail("{} line {} {}", name_, line_at(document_, token_begin()), fault);
  }
  void refuse_entity() const { fail_here("has an entity of its own; expand it with xmllint --noent --dropdtd"); }

  void open_element(const XML_Char* name, const XML_Char** attributes) {
    if (open_.size() > deepest_element) fail_here("is nested deeper than the limit of 100 elements; check the file");
    if (++elements_ > max_elements) fail_here("is over the limit of 2 million elements; split the file");
    XmlNode node{.name = name, .begin = token_begin(), .inside = token_end()};
    line_ += std::ranges::count(document_.substr(counted_, node.begin - counted_), '\n');
    counted_ = node.begin;
    node.line = line_;
    for (; *attributes != nullptr; attributes += 2) node.attributes.emplace_back(attributes[0], attributes[1]);
    open_.push_back(std::move(node));
  }

  void close_element(const XML_Char*) {
    XmlNode node = std::move(open_.back());
    open_.pop_back();
    const bool has_end_tag = document_[node.inside - 2] != '/';
    node.outside = has_end_tag ? token_begin() : node.inside;
    node.end = has_end_tag ? token_end() : node.inside;
    open_.back().children.push_back(std::move(node));
  }

  void add_text(const XML_Char* text, int size) {
    std::vector<XmlNode>& siblings = open_.back().children;
    if (siblings.empty() || !siblings.back().is_text()) siblings.emplace_back();
    siblings.back().text.append(text, size);
  }

  std::string_view document_;
  const std::string& name_;
  size_t start_;
  std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser_{XML_ParserCreate("UTF-8"), XML_ParserFree};
  std::exception_ptr failure_;
  std::vector<XmlNode> open_ = std::vector<XmlNode>(1);  // the document, and the elements that have not ended
  size_t elements_ = 0, counted_ = 0;
  uint64_t line_ = 1;  // of the byte at `counted_`
};

}  // namespace

std::string_view XmlNode::attribute(std::string_view wanted) const {
  for (const auto& [key, value] : attributes) {
    if (key == wanted) return value;
  }
  return "";
}

const XmlNode* XmlNode::child(std::string_view wanted) const {
  for (const XmlNode& node : children) {
    if (node.local_name() == wanted && node.prefix() == prefix()) return &node;
  }
  return nullptr;
}

std::string declared_xml_encoding(std::string_view document) {
  document.remove_prefix(markup_start(document));
  if (!document.starts_with("<?xml")) return "";
  const auto [begin, end] = find_value(document.substr(0, document.find('>')), "encoding");
  return begin == std::string_view::npos ? "" : std::string(document.substr(begin, end - begin));
}

XmlNode parse_xml(std::string_view document, const std::string& name) { return TreeBuilder(document, name).build(); }

std::string with_attribute(std::string tag, std::string_view name, std::string_view value) {
  const auto [begin, end] = find_value(tag, name);
  if (begin != std::string_view::npos) return tag.replace(begin, end - begin, value);
  return tag.insert(tag.find_last_not_of("/> \t\r\n") + 1, fmt::format(" {}=\"{}\"", name, value));
}

std::string escape_xml(std::string_view text) {
  std::string escaped;
  while (!text.empty()) {
    switch (const char32_t code = take_character(text)) {
      case '&': escaped += "&amp;"; break;
      case '<': escaped += "&lt;"; break;
      case '>': escaped += "&gt;"; break;
      case '\r': escaped += "&#13;"; break;
      default:
        if (code == '\t' || code == '\n' || (code >= ' ' && code != 0xFFFE && code != 0xFFFF))
          append_character(code, escaped);
    }
  }
  return escaped;
}

}  // namespace nmt::text
