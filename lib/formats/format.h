// Tells the formats of corpora apart by how a file begins.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "text/block_reader.h"

namespace nmt::formats {

// Each but the last holds both languages.
enum class Format : uint8_t { tsv, csv, jsonl, xlsx, tmx, xliff, po, wmt, text };
constexpr std::array<std::string_view, 9> names_of(Format) {
  return {"tsv", "csv", "jsonl", "xlsx", "tmx", "xliff", "po", "wmt", "text"};
}

// Such as "a TMX file".
std::string_view describe(Format format);

// The first 64 KiB or so, without byte-order marks and blank lines at the start. Nothing is taken from the reader.
std::string_view sample_of(text::BlockReader& reader);

// By the content, or else by the name. Nothing for lines of text, with or without tabs.
std::optional<Format> recognise_format(text::BlockReader& reader);

// The markup of one language's side of a corpus.
enum class Markup : uint8_t {
  none,
  segments,  // <seg> elements, in WMT's SGML or IWSLT's XML
  talks,     // IWSLT's training text, with lines such as <talkid>1</talkid> between the sentences
};
Markup recognise_markup(std::string_view sample);

// For a file that neither of those knows. Refuses subtitles, web pages, other XML, and JSON.
void refuse_other_documents(text::BlockReader& reader);

}  // namespace nmt::formats
