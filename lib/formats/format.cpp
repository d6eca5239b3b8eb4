#include "formats/format.h"

#include <algorithm>
#include <string>

#include "base/archive.h"
#include "base/error.h"
#include "text/scan.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

constexpr std::string_view white_space = " \t\r\n";

std::string_view after_space(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(white_space), text.size()));
}

bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

// The local name, in lower case, of the element that the text begins with after any declarations and comments.
std::string root_of(std::string_view text) {
  while (text.starts_with("<?") || text.starts_with("<!")) {
    const bool has_subset = text.find('[') < text.find('>');
    const std::string_view end = text.starts_with("<!--") ? "-->" : has_subset ? "]>" : ">";
    if (!contains(text, end)) return "";
    text = after_space(text.substr(text.find(end) + end.size()));
  }
  if (!text.starts_with('<')) return "";
  const std::string_view name = text.substr(1, text.find_first_of(" \t\r\n/>") - 1).substr(0, 40);
  return text::to_lower(text::repair_utf8(name.substr(name.find(':') + 1)));
}

bool is_named(const text::BlockReader& reader, std::string_view extension) {
  const std::string lower = text::to_lower(text::repair_utf8(reader.name()));
  std::string_view stem = lower;
  for (const std::string_view packing : {".gz", ".zst", ".xz", ".bz2", ".lz4"}) {
    if (stem.ends_with(packing)) stem.remove_suffix(packing.size());
  }
  return stem.ends_with(extension);
}

// A sentence may begin with a brace or a bracket, but not with {"key": or ["text",
bool begins_as_json(std::string_view text) {
  const size_t open = text.find_first_not_of("[{ \t\r\n");
  if (open == 0 || open == std::string_view::npos || text[open] != '"') return false;
  size_t close = open + 1;
  while (close < text.size() && text[close] != '"') close += text[close] == '\\' ? 2 : 1;
  const bool is_key = contains(text.substr(0, open), "{");
  const std::string_view rest = after_space(text.substr(std::min(close + 1, text.size())));
  return is_key ? rest.starts_with(':') : rest.starts_with(',') && after_space(rest.substr(1)).starts_with('"');
}

// Its first line is one object, or one list of texts.
bool is_json_lines(std::string_view sample) {
  const std::string_view line = sample.substr(0, sample.find('\n'));
  return begins_as_json(line) && (line[0] == '{' || after_space(line.substr(1)).starts_with('"'));
}

}  // namespace

std::string_view describe(Format format) {
  constexpr std::array<std::string_view, names_of(Format{}).size()> descriptions{
      "a table",       "a CSV table",       "JSON Lines",     "an Excel workbook", "a TMX file",
      "an XLIFF file", "a gettext PO file", "a WMT test set", "plain text"};
  return descriptions[static_cast<size_t>(format)];
}

std::string_view sample_of(text::BlockReader& reader) {
  constexpr size_t sample_size = 64 << 10;
  std::string_view start = reader.peek(sample_size).substr(0, sample_size);
  while (start.starts_with(text::byte_order_mark)) start.remove_prefix(text::byte_order_mark.size());
  return after_space(start);
}

std::optional<Format> recognise_format(text::BlockReader& reader) {
  if (const std::shared_ptr<const Zip> zip = reader.zip(); zip && zip->is_workbook()) return Format::xlsx;
  const std::string_view sample = sample_of(reader);
  const std::string root = root_of(sample);
  if (root == "tmx") return Format::tmx;
  if (root == "xliff") return Format::xliff;
  if (root == "dataset" && contains(sample, "<doc")) return Format::wmt;
  if (is_json_lines(sample)) return Format::jsonl;
  for (std::string_view lines = sample; !lines.empty();) {
    const std::string_view line = text::take_until(lines, '\n');
    if (line.starts_with("msgid \"") || line.starts_with("msgctxt \"")) return Format::po;
    if (!line.starts_with('#') && !text::is_blank(line)) break;
  }
  if (is_named(reader, ".csv")) return Format::csv;
  if (is_named(reader, ".tmx") || (sample.starts_with('<') && root.empty() && contains(sample, "<tmx")))
    return Format::tmx;
  return std::nullopt;
}

Markup recognise_markup(std::string_view sample) {
  const std::string root = root_of(sample);
  if (root == "mteval" || root == "srcset" || root == "refset" || root == "tstset") return Markup::segments;
  if ((root == "doc" || root == "seg" || root == "p") && (contains(sample, "<seg id") || contains(sample, "<SEG ")))
    return Markup::segments;
  if (sample.starts_with("<seg>") || (root == "doc" && contains(sample, "<seg"))) return Markup::segments;
  const bool has_talk = sample.starts_with("<talkid>") || contains(sample, "\n<talkid>");
  return has_talk || (root == "url" && contains(sample, "</url>")) ? Markup::talks : Markup::none;
}

void refuse_other_documents(text::BlockReader& reader) {
  const std::string_view sample = sample_of(reader);
  const std::string root = root_of(sample);
  if (sample.starts_with("<?xml") || (sample.starts_with("<!") && root == "html")) {
    fail("{} is {} that begins with {}; of XML, give TMX, XLIFF, or WMT's or IWSLT's files", reader.name(),
         root == "html" ? "a web page" : "XML", text::quote(root));
  }
  if (begins_as_json(sample))
    fail("{} is one JSON document; put each pair on a line of its own, as jq -c '.[]' does for a list", reader.name());
  std::string_view lines = sample;
  const std::string_view first = text::take_until(lines, '\n'), second = text::take_until(lines, '\n');
  const bool is_numbered = first.find_first_not_of("0123456789 \r") == std::string_view::npos;
  if (first.starts_with("WEBVTT") || (is_numbered && contains(second, ":") && contains(second, " --> "))) {
    fail("{} holds subtitles (SRT or WebVTT), whose cues are not aligned sentences; align the two languages first",
         reader.name());
  }
}

}  // namespace nmt::formats
