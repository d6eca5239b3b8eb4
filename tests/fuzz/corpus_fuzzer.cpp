// The first byte's bits choose how nmt-clean reads the rest. Lines "==>" part it into two aligned files, or into the
// files of a workbook, which are packed here so that mutations reach what lies behind the zip's checksums.
#include <archive.h>
#include <archive_entry.h>

#include <algorithm>

#include "fuzz/fuzzing.h"
#include "prepare/clean.h"
#include "text/unicode.h"

namespace {

std::string_view take_file(std::string_view& input) {
  constexpr std::string_view mark = "\n==>\n";
  const std::string_view file = input.substr(0, input.find(mark));
  input.remove_prefix(std::min(input.size(), file.size() + mark.size()));
  return file;
}

std::string put_workbook(std::string_view input) {
  archive* const zip = archive_write_new();
  archive_write_set_format_zip(zip);
  archive_write_zip_set_compression_store(zip);
  archive_write_open_filename(zip, "workbook");
  for (const char* name : {"xl/_rels/workbook.xml.rels", "xl/workbook.xml", "xl/strings", "xl/sheet"}) {
    const std::string_view file = take_file(input);
    archive_entry* const entry = archive_entry_new();
    archive_entry_set_pathname(entry, name);
    archive_entry_set_filetype(entry, AE_IFREG);
    archive_write_header(zip, entry);
    archive_write_data(zip, file.data(), file.size());
    archive_entry_free(entry);
  }
  archive_write_free(zip);
  return "workbook";
}

}  // namespace

void nmt::fuzz::read_input(std::string_view input) {
  if (input.empty()) return;
  const auto has_bit = [mode = input[0]](int bit) { return (mode & bit) != 0; };
  input.remove_prefix(1);
  formats::RecordOptions reading{.tags = has_bit(2) ? formats::Tags::keep : formats::Tags::mask};
  if (has_bit(1)) reading.languages = {"en", "de"};
  if (has_bit(64)) reading.encoding = "GB18030";
  std::vector<std::string> paths{has_bit(8)   ? put_workbook(input)
                                 : has_bit(4) ? put_file("source", take_file(input))
                                              : put_file(has_bit(16) ? "pairs" : "pairs.csv", input)};
  if (has_bit(4)) paths.push_back(put_file("target", input));

  prepare::CleanOptions options{.unescape = has_bit(32)};
  prepare::Exclusions excluded(options.unescape, reading.tags);
  if (has_bit(128)) excluded.add_file(paths[0]);
  options.excluded = &excluded;
  File kept = File::open("kept", O_WRONLY | O_CREAT | O_TRUNC);
  Output output(fmt::format("/dev/fd/{}", kept.descriptor()));
  prepare::clean(*formats::open_records(paths, reading), options, output, nullptr);
  output.commit();
  const std::string pairs = read_file("kept", UINT32_MAX);
  if (!text::is_valid_utf8(pairs) || std::ranges::count(pairs, '\t') != std::ranges::count(pairs, '\n')) std::abort();
}
