// Translates a file in any format with a function in place of a model.
#pragma once

#include "formats/document/document.h"
#include "support/helpers.h"
#include "translate/fill.h"

namespace nmt::test {

using Model = std::function<markup::Segment(const markup::Segment&)>;

inline markup::Segment copied(const markup::Segment& source) { return source; }

// Keeps all placeholders and tags, and shows where it has been.
inline markup::Segment starred(const markup::Segment& source) {
  markup::Segment result;
  const size_t end = std::min(source.text.find_last_not_of('\n') + 1, source.text.size());
  result.append(source, {0, end});
  result.text += '*';
  result.append(source, {end, source.text.size()});
  return result;
}

// For sources with no codes.
inline Model says(const std::string& text) {
  return [text](const markup::Segment& /*any*/) { return markup::Segment{text}; };
}

struct Filled {
  std::string bytes;
  size_t filled, unchanged;
  std::vector<std::pair<uint64_t, std::string>> left_empty;
  formats::Document::Displaced displaced;
};

// `earlier` is what the output holds already. With a `doubt`, each translation has that issue.
inline Filled fill_file(std::string_view name, std::string_view bytes, const Model& model = starred,
                        const std::string& language = "", std::string_view earlier = "",
                        const std::string& doubt = "") {
  const TempFolder folder;
  const std::string path = folder.write(name, bytes), output = folder.write("out-" + std::string(name), earlier);
  const std::unique_ptr<formats::Document> document =
      formats::open_document(path, formats::choose_document_format(path, "", output), {language, "", output});
  const auto translate = [&](std::span<const markup::Segment> sources, const translate::Request& /*any*/) {
    std::vector<translate::Result> results;
    for (const markup::Segment& source : sources) {
      results.push_back({model(source)});
      if (!doubt.empty()) results.back().issues.push_back({translate::Issue::Kind::term, doubt});
    }
    return results;
  };
  const std::vector<translate::Filling> fillings = translate::fill_document(*document, translate, {});
  Filled result{document->finish(), 0, document->other_units(), {}, document->displaced()};
  for (size_t unit = 0; unit < fillings.size(); ++unit) {
    result.filled += fillings[unit].is_filled() ? 1 : 0;
    if (!fillings[unit].is_filled())
      result.left_empty.emplace_back(document->units()[unit].line, fillings[unit].issues.front().message);
  }
  return result;
}

}  // namespace nmt::test
