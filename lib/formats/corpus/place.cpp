#include "formats/corpus/place.h"

#include "base/error.h"
#include "text/unicode.h"

namespace nmt::formats {

void check_match(const std::string& name, const Place& place, const std::string& other_name, const Place& other) {
  const auto agree = [](const std::string& a, const std::string& b) { return a.empty() || b.empty() || a == b; };
  if (agree(place.document, other.document) && agree(place.id, other.id)) return;
  const auto described = [](const Place& each) {
    if (each.id.empty()) return "in talk " + text::quote(each.document);
    return "segment " + text::quote(each.id) +
           (each.document.empty() ? "" : " of document " + text::quote(each.document));
  };
  fail_at({name, place.line}, {}, "is {}, but {} line {} is {}; give files with the same sentences, in the same order",
          described(place), other_name, other.line, described(other));
}

}  // namespace nmt::formats
