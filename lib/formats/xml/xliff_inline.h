// The content of an XLIFF element as a text for the translator, in which each inline element is a short tag.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/xml/xml_tree.h"

namespace nmt::formats {

// The sentences that XLIFF 1.2 marks in a seg-source or a target, which may be null.
std::vector<const XmlNode*> segments_of(const XmlNode* element);

// `Click <g id="a">Save</g><ph id="b">&lt;br&gt;</ph>` becomes `Click <g0>Save</g0><g2/>`.
class InlineText {
 public:
  InlineText(const XmlNode& element, std::string_view document);

  const std::string& text() const { return text_; }
  // A translation of text() as XML, with the elements as they were written. Nothing unless it has each tag once, and
  // they nest.
  std::optional<std::string> restore(std::string_view translation) const;

 private:
  enum class Role : uint8_t {
    opens,
    closes,
    alone,
    ordered,  // one end of a span whose other end is out of reach; such tags must keep their order
  };
  struct Tag {
    Role role;
    size_t number;  // its own index, or that of the tag that it closes
    std::string_view markup;
  };

  void add_content(const XmlNode& element, std::string_view document);
  size_t add_tag(Role role, size_t number, std::string_view markup);
  std::string spelling(const Tag& tag) const;

  std::string name_ = "g";  // of the tags; longer if the text itself has such tags
  std::string text_;
  std::vector<Tag> tags_;
};

}  // namespace nmt::formats
