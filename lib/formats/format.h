// The formats of files that the tools know, and how they are told apart.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "text/block_reader.h"

namespace nmt::formats {

// Each has a row in the table of format.cpp.
enum class Format : uint8_t {
  // Corpora of pairs. The first four are tables.
  tsv,
  csv,
  jsonl,
  xlsx,
  tmx,
  xliff,
  po,
  tbx,
  wmt,
  // One language's side of a corpus.
  text,
  segments,  // <seg> elements, in WMT's SGML or IWSLT's XML
  talks,     // IWSLT's training text, with lines such as <talkid>1</talkid> between the sentences
  // Other documents.
  json,
  arb,
  android,
  html,
  markdown,
  docx,
  pptx,
  srt,
  vtt,
  xml,
  subtitles,
  other_markup,
  yaml,
  mo,
  resx,
  qt,
  properties,
  plist,
  keys,
  office,
  old_office,
  pdf,
  project,
  parquet,
};

inline bool is_table(Format format) { return format <= Format::xlsx; }
inline bool holds_pairs(Format format) { return format < Format::text; }

// Such as "tmx".
std::string_view format_name(Format format);
// Such as "a TMX file".
std::string_view describe(Format format);

// Letter case and a last ending such as .gz are ignored.
std::optional<Format> format_by_ending(std::string_view path);

// By how the text begins. Where that shows nothing, or only that it is XML, by the ending of the name.
// Nothing for lines of text, with or without tabs. The sample may be any bytes, and may end anywhere.
std::optional<Format> sniff(std::string_view sample, std::string_view name = {});

// The first 64 KiB or so, without byte-order marks and blank lines at the start. Nothing is taken from the reader.
std::string_view sample_of(text::BlockReader& reader);

// Of a file that is read as a corpus: Format::text for lines, with or without tabs. Refuses other documents.
Format corpus_format_of(text::BlockReader& reader);

// Of a file that is to be translated: that of a document, or Format::text, which standard input is.
// Refuses the other structured files, which translating line by line would ruin.
Format document_format_of(const std::string& path);
// The same for one whose bytes are at `path`, but that goes by another name.
Format document_format_of(const std::string& path, const std::string& name);

}  // namespace nmt::formats
