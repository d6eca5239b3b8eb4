#include "formats/document/document.h"

#include <algorithm>
#include <filesystem>

#include "base/overwrite.h"
#include "formats/document/openers.h"
#include "text/language.h"

namespace nmt::formats {
namespace {

struct Kind {
  Format format;
  Opener* open;
  bool is_catalogue = false;
};

constexpr auto kinds = std::to_array<Kind>({
    {Format::po, open_po_document, true},
    {Format::xliff, open_xliff_document, true},
    {Format::json, open_json_document, true},
    {Format::arb, open_json_document, true},
    {Format::android, open_android_document, true},
    {Format::html, open_html_document},
    {Format::markdown, open_markdown_document},
    {Format::docx, open_docx_document},
    {Format::pptx, open_pptx_document},
    {Format::srt, open_subtitle_document},
    {Format::vtt, open_subtitle_document},
});

// Null for a format that is no document.
const Kind* kind_of(std::optional<Format> format) {
  const auto* const found = std::ranges::find(kinds, format, &Kind::format);
  return found != kinds.end() ? found : nullptr;
}

// Of the file that an output would replace, if it has any text.
std::optional<Format> format_there(const std::string& output_path) {
  if (!is_replaced(output_path) || !path_exists(output_path)) return std::nullopt;
  if (const std::optional<Format> named = format_by_ending(output_path); named == Format::docx || named == Format::pptx)
    return named;
  text::BlockReader reader(output_path);
  const std::string_view sample = sample_of(reader);
  return sample.empty() ? std::nullopt : sniff(sample, output_path);
}

}  // namespace

std::vector<std::string> document_format_names() {
  std::vector<std::string> names{"text"};
  for (const Kind& kind : kinds) names.emplace_back(format_name(kind.format));
  return names;
}

bool is_catalogue(Format format) { return kind_of(format) != nullptr && kind_of(format)->is_catalogue; }

Format choose_document_format(const std::string& path, std::string_view name, const std::string& output_path) {
  const auto* const chosen = std::ranges::find(kinds, name, [](const Kind& kind) { return format_name(kind.format); });
  const Format format = name.empty() ? document_format_of(path) : chosen != kinds.end() ? chosen->format : Format::text;
  const std::optional<Format> named = format_by_ending(output_path);
  const bool is_one = kind_of(format) != nullptr, is_named_as_one = kind_of(named) != nullptr;
  const bool is_like = named == format || (named == Format::json && format == Format::arb) ||
                       (named == Format::xml && (format == Format::android || format == Format::xliff));
  if (is_one && name.empty() && named && !is_like) {
    fail_usage("the translation of {} is {} too; give the output a name that ends as its does{}", path,
               describe(format), named == Format::mo ? ", and compile that with msgfmt" : "");
  }
  const std::optional<Format> there = is_one || is_named_as_one ? format_there(output_path) : std::nullopt;
  if (there && is_catalogue(*there) && (!is_one || kind_of(there)->open != kind_of(format)->open)) {
    fail_usage("{} is {}, which the translation of {} would replace; write to another file", output_path,
               describe(*there), describe(format));
  }
  return format;
}

std::unique_ptr<Document> open_document(const std::string& path, Format format, const DocumentOptions& options) {
  if (!options.language.empty() && !text::is_language_code(options.language))
    fail_usage("the language needs a code, such as de or pt_BR");
  std::error_code absent;
  // An output that is damaged must stop the run too, as it may hold somebody's work.
  const bool is_second_run = is_catalogue(format) && is_replaced(options.output_path) &&
                             std::filesystem::file_size(options.output_path, absent) > 0 && !absent &&
                             !std::filesystem::equivalent(path, options.output_path, absent);
  return kind_of(format)->open(path, is_second_run ? options.output_path : "", options);
}

}  // namespace nmt::formats
