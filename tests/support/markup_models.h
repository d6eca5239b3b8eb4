// Stand-ins for a model, and made-up files, for the tests of HTML and Markdown.
#pragma once

#include <random>

#include "support/fill_file.h"

namespace nmt::test {

// Changes each text between the codes.
inline markup::Segment reworded(const markup::Segment& source,
                                const std::function<std::string(std::string_view)>& change) {
  markup::Segment result;
  size_t done = 0;
  for (const markup::InlineCode& code : source.codes) {
    result.text += change(text::Range{done, code.range.begin}.in(source.text));
    result.append(source, code.range);
    done = code.range.end;
  }
  result.text += change(std::string_view(source.text).substr(done));
  return result;
}

inline markup::Segment shouted(const markup::Segment& source) { return reworded(source, text::to_upper); }

inline std::string random_markup(std::span<const std::string_view> parts, size_t most, std::mt19937& random) {
  std::string markup;
  for (size_t count = random() % (most + 1); count > 0; --count) markup += parts[random() % parts.size()];
  return markup;
}

// Writes what looks like markup wherever the source has words.
inline Model unruly(std::mt19937& random) {
  return [&random](const markup::Segment& source) {
    static constexpr auto signs = std::to_array<std::string_view>(
        {" ",  " ",   "*", "**", "_",  "`", "[", "](x)", "<b>", "</p>", "</textarea>", "<!--", "&lt;", "# ",
         "- ", "1. ", ">", "|",  "\\", "!", ":", "\"",   "'",   "~~",   "\n\n",        "---",  "=",    "ü"});
    return reworded(source, [&](std::string_view text) {
      if (!text::has_letter(text)) return std::string(text);
      const std::string start = random_markup(signs, 2, random) + "word";
      return start + random_markup(signs, 2, random);
    });
  };
}

inline std::vector<std::string> sources_in(std::string_view name, std::string_view bytes) {
  const TempFolder folder;
  const std::string path = folder.write(name, bytes);
  const auto document = formats::open_document(path, formats::choose_document_format(path, "", ""));
  std::vector<std::string> sources;
  for (const formats::Document::Unit& unit : document->units()) sources.push_back(unit.sources[0].text);
  return sources;
}

inline std::string repeated_markup(std::string_view part, size_t count) {
  std::string markup;
  while (count-- > 0) markup += part;
  return markup;
}

}  // namespace nmt::test
