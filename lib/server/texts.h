// A text of a request as segments, and the way back from their translations.
#pragma once

#include <functional>
#include <set>

#include "translate/result.h"

namespace nmt::server {

struct Text {
  std::vector<markup::Segment> segments;
  // Takes a result for each segment.
  std::function<std::string(std::span<const translate::Result>)> join;
};

// Each is of valid UTF-8. Weblate's placeholders, such as [X12X], are codes of plain text.
Text whole_text(std::string_view text);
// Each line is a segment, unless the text is one ICU message.
Text lines_of(std::string_view text);
// A fragment of XML. The elements of these names, in lower case, are copied whole.
Text xml_text(std::string_view xml, const std::set<std::string>& ignored);
// A page, or a fragment of one.
Text html_text(std::string_view html);

}  // namespace nmt::server
