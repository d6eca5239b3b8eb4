#include "formats/document/document.h"

#include <filesystem>

#include "base/overwrite.h"
#include "formats/document/po_document.h"
#include "formats/document/xliff_document.h"
#include "formats/format.h"
#include "text/language.h"

namespace nmt::formats {
namespace {

// `earlier` is the path of an earlier translation in the same format, or empty.
using Opener = std::unique_ptr<Document> (*)(const std::string& path, const std::string& earlier,
                                             const DocumentOptions&);

// Null for a format that is no document.
Opener opener_of(std::optional<Format> format) {
  if (format == Format::po) return open_po_document;
  if (format == Format::xliff) return open_xliff_document;
  return nullptr;
}

// Of the file that an output would replace, if it has any text.
std::optional<Format> format_there(const std::string& output_path) {
  if (!is_replaced(output_path) || !path_exists(output_path)) return std::nullopt;
  text::BlockReader reader(output_path);
  const std::string_view sample = sample_of(reader);
  return sample.empty() ? std::nullopt : sniff(sample, output_path);
}

}  // namespace

bool is_document(const std::string& path, const std::string& output_path) {
  const Format format = document_format_of(path);
  const std::optional<Format> named = format_by_ending(output_path);
  const bool is_one = opener_of(format) != nullptr, is_named_as_one = opener_of(named) != nullptr;
  if (is_one && named != format && (is_named_as_one || named == Format::mo)) {
    fail_usage("the translation of {} is {} too; give the output a name that ends as its does{}", path,
               describe(format), named == Format::mo ? ", and compile that with msgfmt" : "");
  }
  const std::optional<Format> there = is_one || is_named_as_one ? format_there(output_path) : std::nullopt;
  if (there != format && opener_of(there) != nullptr) {
    fail_usage("{} is {}, which the translation of {} would replace; write to another file", output_path,
               describe(*there), describe(format));
  }
  return is_one;
}

std::unique_ptr<Document> open_document(const std::string& path, const DocumentOptions& options) {
  if (!options.language.empty() && !text::is_language_code(options.language))
    fail_usage("the language needs a code, such as de or pt_BR");
  const Format format = document_format_of(path);
  std::error_code absent;
  const bool is_second_run =
      format_there(options.output_path) == format && !std::filesystem::equivalent(path, options.output_path, absent);
  return opener_of(format)(path, is_second_run ? options.output_path : "", options);
}

}  // namespace nmt::formats
