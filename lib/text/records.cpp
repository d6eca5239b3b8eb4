#include "text/records.h"

#include <cctype>

#include "base/error.h"
#include "text/aligned_reader.h"
#include "text/formats/po_reader.h"
#include "text/formats/table_reader.h"
#include "text/formats/tmx_reader.h"
#include "text/scan.h"
#include "text/unicode.h"

namespace nmt::text {
namespace {

void check_plain(BlockReader& reader) {
  const std::string format = recognise_format(reader);
  if (format == "tmx" || format == "po") {
    fail("{} is a {} file, which holds both languages; name it alone, without --mono", reader.name(),
         format == "po" ? "gettext PO" : "TMX or XML");
  }
}

class MonoReader : public RecordReader {
 public:
  explicit MonoReader(const std::string& path) : reader_(path) {
    check_plain(reader_);
    reader_.show_progress();
  }

  bool read(RecordBlock& into) override {
    if (!reader_.next(block_)) return false;
    uint64_t line = block_.first_line;
    for (std::string_view lines = block_.text.view(); !lines.empty();) into.add(line++, take_until(lines, '\n'), {});
    return true;
  }
  std::string name(size_t) const override { return reader_.name(); }
  bool is_plain() const override { return true; }

 private:
  BlockReader reader_;
  TextBlock block_;
};

class TwoFileReader : public RecordReader {
 public:
  TwoFileReader(const std::string& source, const std::string& target)
      : reader_(source, target), names_{reader_.source().name(), reader_.target().name()} {
    check_plain(reader_.source());
    check_plain(reader_.target());
    check_alignment(source, target);
    reader_.source().show_progress();
  }

  bool read(RecordBlock& into) override {
    if (!reader_.next(source_, target_)) return false;
    uint64_t line = source_.first_line;
    for (std::string_view sources = source_.text.view(), targets = target_.text.view(); !sources.empty();) {
      into.add(line++, take_until(sources, '\n'), take_until(targets, '\n'));
    }
    return true;
  }
  std::string name(size_t side) const override { return names_[side]; }

 private:
  AlignedReader reader_;
  std::array<std::string, 2> names_;
  TextBlock source_, target_;
};

bool has_extension(const std::string& name, std::string_view extension) {
  const std::string lower = to_lower(repair_utf8(name));
  std::string_view stem = lower;
  if (stem.ends_with(".gz") || stem.ends_with(".zst")) stem = stem.substr(0, stem.rfind('.'));
  return stem.ends_with(extension);
}

}  // namespace

std::string recognise_format(BlockReader& reader) {
  constexpr size_t sample_size = 64 << 10;
  std::string_view start = reader.peek(sample_size).substr(0, sample_size);
  while (start.starts_with(byte_order_mark)) start.remove_prefix(byte_order_mark.size());
  start.remove_prefix(std::min(start.find_first_not_of(" \t\r\n"), start.size()));
  const bool names_tmx = start.find("<tmx") != std::string_view::npos;
  if (start.starts_with("<?xml") || start.starts_with("<tmx") || (start.starts_with("<!") && names_tmx)) return "tmx";
  while (!start.empty()) {
    const std::string_view line = take_until(start, '\n');
    if (line.starts_with("msgid \"") || line.starts_with("msgctxt \"")) return "po";
    if (!line.starts_with('#') && !is_blank(line)) break;
  }
  for (const char* format : {"csv", "tmx"}) {
    if (has_extension(reader.name(), std::string(".") + format)) return format;
  }
  return "";
}

std::unique_ptr<RecordReader> open_format(std::unique_ptr<BlockReader> reader, const RecordOptions& options) {
  RecordOptions chosen = options;
  if (options.format == "auto") chosen.format = recognise_format(*reader);
  const bool is_table = chosen.format != "tmx" && chosen.format != "po";
  if (!is_table && !options.columns.empty()) fail_usage("{} is not a table; leave out --columns", reader->name());
  if (chosen.format == "po" && !options.languages.empty()) {
    fail_usage("{} is a PO file, which has only msgid and msgstr; leave out --langs", reader->name());
  }
  reader->show_progress();
  if (is_table) return open_table(std::move(reader), chosen);
  return chosen.format == "po" ? open_po(std::move(reader)) : open_tmx(std::move(reader), chosen);
}

std::unique_ptr<RecordReader> open_records(const std::vector<std::string>& paths, const RecordOptions& options) {
  if (paths.size() > (options.mono ? 1 : 2)) fail_usage("give one file, or without --mono a source and a target file");
  const std::string first = paths.empty() ? "" : paths[0];
  if (paths.size() < 2 && !options.mono) return open_format(std::make_unique<BlockReader>(first), options);
  if (!options.columns.empty() || options.format != "auto") {
    fail_usage("--columns and --format apply to one file of pairs; leave them out");
  }
  if (options.header == "yes") fail_usage("--header applies to one file of pairs; drop a first line with tail -n +2");
  if (options.mono) return std::make_unique<MonoReader>(first);
  return std::make_unique<TwoFileReader>(first, paths[1]);
}

bool matches_language(std::string_view code, std::string_view wanted) {
  const auto plain = [](char byte) { return byte == '_' ? '-' : std::tolower(static_cast<unsigned char>(byte)); };
  if (code.size() < wanted.size() || (code.size() > wanted.size() && plain(code[wanted.size()]) != '-')) return false;
  return std::equal(wanted.begin(), wanted.end(), code.begin(), [&](char a, char b) { return plain(a) == plain(b); });
}

}  // namespace nmt::text
