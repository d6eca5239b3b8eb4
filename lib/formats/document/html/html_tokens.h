// The tokens of HTML as browsers cut them, with their places, and the placeholders of templates among them.
// Gumbo only resolves references: its tree builder aborts on some misnested tables, and is quadratic in their depth.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "markup/segment.h"

namespace nmt::formats {

struct HtmlAttribute {
  std::string name;   // in lower case
  text::Range value;  // without its quotes
  bool is_quoted = false;
};

struct HtmlTag {
  // `other` is a comment, CDATA or a declaration, or a tag that the file ends in.
  enum class Kind : uint8_t { start, end, other };

  Kind kind = Kind::other;
  text::Range range;
  std::string name;  // in lower case
  std::vector<HtmlAttribute> attributes;
  bool closes_itself = false;

  // Null if there is none.
  const HtmlAttribute* attribute(std::string_view wanted) const;
  // In lower case, and with no space round it. Empty if there is none.
  std::string keyword(std::string_view wanted, std::string_view html) const;
};

// Nothing if what stands there is text.
std::optional<HtmlTag> html_tag_at(std::string_view html, size_t at);
// Of an element such as a script, in whose content only its own end tag counts.
size_t end_of_raw_text(std::string_view html, size_t at, const std::string& name);

// Such as {{ name }}, which is a value, and {% if %} or <?php ?>, which are boundaries.
std::optional<markup::InlineCode> template_at(std::string_view html, size_t at);

// Removes the reference that a text begins with, and returns its characters. What is none comes back as it is.
std::string take_reference(std::string_view& html, bool is_in_attribute = false);

}  // namespace nmt::formats
