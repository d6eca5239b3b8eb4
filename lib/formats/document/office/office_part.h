// One XML file of an Office document, with the changes that have been made to it.
#pragma once

#include <map>

#include "formats/xml/xml_tree.h"
#include "text/words.h"

namespace nmt::formats::office {

class Part {
 public:
  // In UTF-8, or in UTF-16 with a byte-order mark. `name` is for errors.
  Part(std::string name, std::string bytes);

  // Whatever prefixes the file has, its elements get the usual ones of their namespaces, as in w:p, and "?:" for
  // others.
  XmlNode parse();

  // As the file has them.
  std::string_view original(size_t begin, size_t end) const { return text::Range{begin, end}.in(text_); }
  std::string_view start_tag(const XmlNode& element) const { return original(element.begin, element.inside); }
  std::string_view prefix_of(const XmlNode& element) const;
  // The strict one or the transitional.
  const std::string& word_namespace() const { return word_namespace_; }

  // With the changes that begin in the range.
  std::string current(const text::Range& range) const;
  // Takes the place of any changes within the range.
  void replace(const text::Range& range, std::string xml);
  bool is_changed() const { return !changes_.empty(); }
  // In the file's own encoding.
  std::string bytes() const;

 private:
  struct Change {
    size_t end;
    std::string xml;
  };
  using Bindings = std::map<std::string, std::vector<std::string_view>, std::less<>>;  // usual prefixes, innermost last

  void rename(XmlNode& element, Bindings& bindings);

  std::string name_, text_, encoding_, word_namespace_;  // the encoding is empty for UTF-8
  std::map<size_t, Change> changes_;
};

// The element at the end of a path of children's names, or null.
const XmlNode* find(const XmlNode* element, std::initializer_list<std::string_view> path);
// Its w:val; empty for null.
std::string_view value_of(const XmlNode* element);
// Of a switch such as w:b, which may be null.
bool is_on(const XmlNode* element);

// For either kind of quotes.
std::string escape_attribute(std::string_view text);

}  // namespace nmt::formats::office
