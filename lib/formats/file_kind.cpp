#include "formats/file_kind.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/error.h"
#include "base/file.h"
#include "formats/corpus/records.h"
#include "formats/document/po_catalogue.h"
#include "formats/document/xliff_catalogue.h"
#include "text/scan.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

struct Kind {
  std::string_view endings, description, cure;
};

// Endings that are also codes of languages, as in test.ts and dev.arb, are left to the file's content.
// The programs whose names end in 2po are those of the Translate Toolkit.
constexpr std::array<Kind, 19> refused_kinds{{
    {"mo gmo", "a compiled gettext catalogue", "translate its PO file, which msgunfmt can recover"},
    {"tmx tbx", "a translation memory or termbase", "take its source text with nmt-clean FILE | cut -f 1"},
    {"json jsonl ndjson xcstrings", "JSON", "convert it to PO, as json2po does"},
    {"yaml yml", "YAML", "convert it to PO, as yaml2po does"},
    {"html htm xhtml", "HTML", "convert it to PO, as html2po does"},
    {"xml sgm sgml svg dita", "XML or SGML", "convert it to PO, as itstool does, or android2po for Android strings"},
    {"resx resw", "a .NET resource file", "convert it to PO, as resx2po does"},
    {"qm", "a Qt Linguist file", "convert it to PO with lconvert"},
    {"properties strings", "a Java or Apple file of strings", "convert it to PO, as prop2po does"},
    {"stringsdict plist", "an Apple property list", "export it as XLIFF from Xcode"},
    {"ini toml ftl desktop", "a file of keys and values", "convert it to PO or XLIFF"},
    {"srt vtt ass ssa ttml", "a file of subtitles", "convert it to PO, as sub2po does"},
    {"csv", "a CSV table", "convert it to PO, as csv2po does, or take out the column to translate"},
    {"md markdown rst adoc tex", "a document with markup", "convert it to PO, as po4a does"},
    {"docx xlsx pptx odt ods odp epub idml", "an office document", "convert it to XLIFF, as Okapi's tikal -x does"},
    {"doc xls ppt rtf", "an office document", "save it as plain text"},
    {"pdf", "a PDF document", "extract its text, as pdftotext does"},
    {"xlz sdlppx", "a packed translation project", "unpack it, and name an XLIFF file inside"},
    {"parquet", "a Parquet table", "save the column to translate as plain text"},
}};

bool has_ending(std::string_view words, std::string_view wanted) {
  while (!words.empty()) {
    if (text::take_until(words, ' ') == wanted) return true;
  }
  return false;
}

bool holds(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

std::string ending_of(const std::string& path) {
  const std::string lower = text::to_lower(text::repair_utf8(path));
  std::string_view name = std::string_view(lower).substr(lower.rfind('/') + 1);
  if (name.ends_with(".gz") || name.ends_with(".zst")) name = name.substr(0, name.rfind('.'));
  return holds(name, ".") ? std::string(name.substr(name.rfind('.') + 1)) : "";
}

// The usual ending for what the file holds, or "". A line of text may begin with a tag or a brace, so only the
// beginnings of whole documents count.
std::string_view ending_by_content(const std::string& path) {
  constexpr size_t sample_size = 16 << 10;
  text::BlockReader reader(path);
  if (recognise_format(reader) == Format::po) return "po";
  const std::string sample = text::to_lower(text::repair_utf8(reader.peek(sample_size).substr(0, sample_size)));
  std::string_view start = sample;
  if (start.starts_with(text::byte_order_mark)) start.remove_prefix(text::byte_order_mark.size());
  start = text::trim(start);
  const bool is_xml = start.starts_with("<?xml") || start.starts_with("<!doctype");
  const auto has_root = [&](std::string_view name) {
    const auto is_named = [&](char after) {
      const std::string tag = fmt::format("<{}{}", name, after);
      return start.starts_with(tag) || ((is_xml || start.starts_with("<!--")) && holds(start, tag));
    };
    return std::ranges::any_of(std::string_view("> \t\r\n"), is_named);
  };
  if (has_root("xliff")) return "xlf";
  if (has_root("tmx")) return "tmx";
  if (has_root("html")) return "html";
  if (has_root("ts")) return "qm";
  if (is_xml || has_root("resources")) return "xml";
  if (start.starts_with("webvtt")) return "vtt";
  if (start.starts_with("{\\rtf")) return "rtf";
  const size_t key = start.find_first_not_of("[{ \t\r\n");
  if (key != std::string_view::npos && holds(start.substr(0, key), "{") && start[key] == '"' && holds(start, "\":"))
    return "json";
  const std::string_view first_line = text::trim(text::take_until(start, '\n'));
  return first_line == "1" && holds(text::take_until(start, '\n'), " --> ") ? "srt" : "";
}

const Kind* refused_kind(std::string_view ending) {
  const auto* kind =
      std::ranges::find_if(refused_kinds, [&](const Kind& each) { return has_ending(each.endings, ending); });
  return kind != refused_kinds.end() ? kind : nullptr;
}

constexpr std::string_view po_endings = "po pot", xliff_endings = "xlf xliff";

}  // namespace

std::unique_ptr<Catalogue> open_if_catalogue(const std::string& path, const std::string& language,
                                             const std::string& output_path) {
  const auto is_code = [](unsigned char byte) { return std::isalnum(byte) != 0 || holds("_-@", std::string(1, byte)); };
  if (!std::ranges::all_of(language, is_code)) fail_usage("--language needs a code, such as de or pt_BR");
  std::string ending = ending_of(path);
  // XLIFF is sometimes saved as .xml.
  const bool is_named = ending != "xml" && (refused_kind(ending) != nullptr || has_ending(po_endings, ending) ||
                                            has_ending(xliff_endings, ending));
  if (!is_named && is_regular_file(path)) {
    if (const std::string_view seen = ending_by_content(path); !seen.empty()) ending = seen;
  }
  if (const Kind* kind = refused_kind(ending); kind != nullptr && path_exists(path)) {
    fail(
        "{} is {}, and only plain text, PO and XLIFF can be translated; {}. To treat its lines as plain text, give it "
        "on standard input",
        path, kind->description, kind->cure);
  }
  const bool is_po = has_ending(po_endings, ending);
  if (!is_po && !has_ending(xliff_endings, ending)) {
    if (!language.empty()) fail_usage("--language is written into a PO or XLIFF file; name one, or leave it out");
    return nullptr;
  }
  const std::string wanted = ending_of(output_path);
  if (has_ending(is_po ? xliff_endings : po_endings, wanted) || has_ending("mo gmo", wanted)) {
    fail_usage("the translation of {} is {} too; give -o a name that ends with {}", path, is_po ? "PO" : "XLIFF",
               is_po ? ".po, and compile that with msgfmt" : ".xlf");
  }
  return is_po ? open_po_catalogue(path, language) : open_xliff_catalogue(path, language);
}

}  // namespace nmt::formats
