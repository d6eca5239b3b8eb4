#include "formats/format.h"

#include <algorithm>
#include <array>

#include "base/archive.h"
#include "base/error.h"
#include "base/strings.h"
#include "text/scan.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

struct FormatRow {
  Format format;
  std::string_view name, endings, description;
  std::string_view advice;  // for someone who would translate such a file; empty if it can be done as it is
};

constexpr std::string_view take_sources = "take its source text with nmt-clean FILE | cut -f 1",
                           take_sentences = "take its sentences with nmt-clean";

// Endings that are also codes of languages, as in test.ts and dev.arb, are left to the file's content.
// The programs whose names end in 2po are those of the Translate Toolkit.
constexpr auto rows = std::to_array<FormatRow>({
    {Format::tsv, "tsv", "", "a table", ""},
    {Format::csv, "csv", "csv", "a CSV table", "convert it to PO, as csv2po does, or take out the column to translate"},
    {Format::jsonl, "jsonl", "jsonl ndjson", "JSON Lines", "take out the text to translate with jq -r"},
    {Format::xlsx, "xlsx", "xlsx", "an Excel workbook", "convert it to XLIFF, as Okapi's tikal -x does"},
    {Format::tmx, "tmx", "tmx", "a TMX file", take_sources},
    {Format::xliff, "xliff", "xlf xliff", "an XLIFF file", ""},
    {Format::po, "po", "po pot", "a gettext PO file", ""},
    {Format::wmt, "wmt", "", "a WMT test set", take_sources},
    {Format::text, "text", "", "plain text", ""},
    {Format::segments, "segments", "sgm", "WMT's or IWSLT's markup", take_sentences},
    {Format::talks, "talks", "", "IWSLT's markup", take_sentences},
    {Format::json, "json", "json", "JSON", ""},
    {Format::arb, "arb", "", "an ARB file", ""},
    {Format::android, "xml", "", "Android's strings", ""},
    {Format::html, "html", "html htm xhtml", "HTML", ""},
    {Format::markdown, "md", "md markdown", "Markdown", ""},
    {Format::docx, "docx", "docx docm dotx", "a Word document", ""},
    {Format::pptx, "pptx", "pptx pptm potx ppsx", "a PowerPoint presentation", ""},
    {Format::srt, "srt", "srt", "a file of SRT subtitles", ""},
    {Format::vtt, "vtt", "vtt", "a file of WebVTT subtitles", ""},
    {Format::xml, "other-xml", "xml sgml svg dita", "XML, but not Android's strings",
     "convert it to PO, as itstool does"},
    {Format::subtitles, "subtitles", "ass ssa ttml", "a file of subtitles", "convert it to SRT, as ffmpeg does"},
    {Format::other_markup, "markup", "rst adoc tex", "a document with markup", "convert it to PO, as po4a does"},
    {Format::yaml, "yaml", "yaml yml", "YAML", "convert it to PO, as yaml2po does"},
    {Format::tbx, "tbx", "tbx", "a termbase", "convert it to PO, as tbx2po does"},
    {Format::mo, "mo", "mo gmo", "a compiled gettext catalogue", "translate its PO file, which msgunfmt can recover"},
    {Format::resx, "resx", "resx resw", "a .NET resource file", "convert it to PO, as resx2po does"},
    {Format::qt, "qt", "qm", "a Qt Linguist file", "convert it to PO with lconvert"},
    {Format::properties, "properties", "properties strings", "a file of strings", "convert it to PO, as prop2po does"},
    {Format::plist, "plist", "stringsdict plist xcstrings", "an Apple property list", "export it as XLIFF from Xcode"},
    {Format::keys, "keys", "ini toml ftl desktop", "a file of keys and values", "convert it to PO or XLIFF"},
    {Format::office, "office", "odt ods odp epub idml", "an office document",
     "convert it to XLIFF, as Okapi's tikal -x does"},
    {Format::old_office, "old-office", "doc xls ppt rtf", "an office document", "save it as plain text"},
    {Format::pdf, "pdf", "pdf", "a PDF document", "extract its text, as pdftotext does"},
    {Format::project, "project", "xlz sdlppx", "a packed translation project",
     "unpack it, and name an XLIFF file in it"},
    {Format::parquet, "parquet", "parquet", "a Parquet table", "save the column to translate as plain text"},
});

const FormatRow& row_of(Format format) { return *std::ranges::find(rows, format, &FormatRow::format); }

std::string_view after_space(std::string_view text) { return strip_front(text, " \t\r\n"); }

std::string lowered(std::string_view bytes) { return text::to_lower(text::repair_utf8(bytes)); }

std::string_view after_marks(std::string_view text) {
  while (text.starts_with(text::byte_order_mark)) text.remove_prefix(text::byte_order_mark.size());
  return after_space(text);
}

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
  return lowered(name.substr(name.find(':') + 1));
}

// A sentence may begin with a tag too. A document's first line ends with one, and no text follows its root.
bool is_one_element(std::string_view sample, std::string_view root) {
  const std::string_view line = sample.substr(0, sample.find_first_of("\r\n"));
  const std::string end_tag = fmt::format("</{}>", root);
  const size_t end = sample.find(end_tag);
  return line.ends_with('>') && (end == std::string_view::npos || text::is_blank(sample.substr(end + end_tag.size())));
}

std::optional<Format> sniff_markup(std::string_view sample) {
  const std::string root = root_of(sample);
  if (root == "tmx" || (sample.starts_with('<') && root.empty() && contains(sample, "<tmx"))) return Format::tmx;
  if (root == "martif" || root == "tbx") return Format::tbx;
  if (root == "xliff") return Format::xliff;
  if (root == "dataset" && contains(sample, "<doc")) return Format::wmt;
  if (root == "mteval" || root == "srcset" || root == "refset" || root == "tstset") return Format::segments;
  if ((root == "doc" || root == "seg" || root == "p") && (contains(sample, "<seg id") || contains(sample, "<SEG ")))
    return Format::segments;
  if (sample.starts_with("<seg>") || (root == "doc" && contains(sample, "<seg"))) return Format::segments;
  if (sample.starts_with("<talkid>") || contains(sample, "\n<talkid>") || (root == "url" && contains(sample, "</url>")))
    return Format::talks;
  const bool is_document = sample.starts_with("<?xml") || lowered(sample.substr(0, 9)) == "<!doctype" ||
                           ((root == "html" || root == "resources" || root == "ts") && is_one_element(sample, root));
  if (root == "resources" && (is_document || contains(sample, " name="))) return Format::android;
  if (!is_document) return std::nullopt;
  return root == "html" ? Format::html : root == "ts" ? Format::qt : Format::xml;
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

bool begins_as_po(std::string_view lines) {
  std::string_view line;
  while (!lines.empty() && (line.starts_with('#') || text::is_blank(line))) line = text::take_until(lines, '\n');
  return line.starts_with("msgid \"") || line.starts_with("msgctxt \"");
}

bool begins_as_srt(std::string_view lines) {
  const std::string_view first = text::take_until(lines, '\n'), second = text::take_until(lines, '\n');
  const bool is_numbered = first.find_first_not_of("0123456789 \r") == std::string_view::npos;
  return is_numbered && contains(second, ":") && contains(second, " --> ");
}

std::optional<Format> sniff_content(std::string_view sample) {
  if (is_json_lines(sample)) return Format::jsonl;
  if (begins_as_json(sample)) return Format::json;
  if (begins_as_po(sample)) return Format::po;
  if (begins_as_srt(sample)) return Format::srt;
  if (sample.starts_with("WEBVTT")) return Format::vtt;
  if (sample.starts_with("{\\rtf")) return Format::old_office;
  return sniff_markup(sample);
}

}  // namespace

std::string_view format_name(Format format) { return row_of(format).name; }

std::string_view describe(Format format) { return row_of(format).description; }

std::optional<Format> format_by_ending(std::string_view path) {
  const std::string lower = lowered(path);
  std::string_view name = lower;
  for (const std::string_view packing : {".gz", ".zst", ".xz", ".bz2", ".lz4"}) {
    if (name.ends_with(packing)) name.remove_suffix(packing.size());
  }
  for (const FormatRow& row : rows) {
    for (std::string_view endings = row.endings; !endings.empty();) {
      if (name.ends_with(fmt::format(".{}", text::take_until(endings, ' ')))) return row.format;
    }
  }
  return std::nullopt;
}

std::optional<Format> sniff(std::string_view sample, std::string_view name) {
  const std::optional<Format> seen = sniff_content(after_marks(sample)), named = format_by_ending(name);
  const bool is_json = seen == Format::json || seen == Format::jsonl;
  if (is_json && lowered(name).ends_with(".arb")) return Format::arb;
  return named && (!seen || seen == Format::xml || (is_json && named == Format::json)) ? named : seen;
}

std::string_view sample_of(text::BlockReader& reader) {
  constexpr size_t sample_size = 64 << 10;
  return after_marks(reader.peek(sample_size).substr(0, sample_size));
}

Format corpus_format_of(text::BlockReader& reader) {
  if (const std::shared_ptr<const Zip> zip = reader.zip(); zip && zip->is_workbook()) return Format::xlsx;
  // Corpora have all kinds of endings, such as train.mo for Moldavian, so only two are believed.
  const std::optional<Format> named = format_by_ending(reader.name());
  const std::string name = named == Format::csv || named == Format::tmx ? reader.name() : "";
  const std::string_view sample = sample_of(reader);
  const Format format = sniff(sample, name).value_or(Format::text);
  if (format <= Format::talks) return format;
  const Location file{reader.name()};
  if (format == Format::json) {
    fail_at(file, {},
            "is one JSON document; put each pair on a line of its own, as jq -c '.[]' does for a list, or give "
            "nmt-clean an app's strings in two files");
  }
  if (format == Format::android)
    fail_at(file, {}, "is Android's strings in one language; give nmt-clean two such files");
  if (format == Format::srt || format == Format::vtt)
    fail_at(file, {},
            "holds subtitles (SRT or WebVTT), whose cues are not aligned sentences; align the two languages first");
  if (format == Format::xml) {
    fail_at(file, {}, "is XML that begins with {}; of XML, give TMX, XLIFF, TBX, or WMT's or IWSLT's files",
            text::quote(root_of(sample)));
  }
  fail_at(file, {}, "is {}, not a corpus; check that it is the right file", describe(format));
}

Format document_format_of(const std::string& path) { return document_format_of(path, path); }

Format document_format_of(const std::string& path, const std::string& name) {
  std::optional<Format> format = format_by_ending(name);
  // XLIFF is sometimes saved as .xml.
  if ((!format || format == Format::xml) && is_regular_file(path)) {
    text::BlockReader reader(path);
    format = sniff(sample_of(reader), name);
  }
  const FormatRow& row = row_of(format.value_or(Format::text));
  if (row.advice.empty()) return row.format;
  if (!path_exists(path)) fail_system("open", path, ENOENT);
  fail_at({name}, {}, "is {}, which cannot be translated; {}{}", row.description, row.advice,
          name == path ? ". To treat its lines as plain text, give it on standard input" : "");
}

}  // namespace nmt::formats
