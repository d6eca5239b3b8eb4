#include "formats/corpus/records.h"

#include <algorithm>
#include <cctype>

#include "base/archive.h"
#include "base/error.h"
#include "base/units.h"
#include "formats/corpus/po_reader.h"
#include "formats/corpus/sentence_reader.h"
#include "formats/corpus/table_reader.h"
#include "formats/corpus/xml_pairs.h"
#include "text/aligned_reader.h"
#include "text/scan.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

Markup markup_of(text::BlockReader& reader, const RecordOptions& options) {
  if (options.format == Format::text) return Markup::none;
  return check_one_language(reader, "name it alone and without --mono, or say --format text to take its lines");
}

class MonoReader : public RecordReader {
 public:
  MonoReader(const std::string& path, const RecordOptions& options)
      : reader_(path, {}, options.encoding), markup_(markup_of(reader_, options)), sentences_(reader_, markup_) {
    reader_.show_progress();
  }

  bool read(RecordBlock& into) override {
    while (!into.is_full() && sentences_.next(sentence_)) into.add(sentence_.place.line, sentence_.text, {});
    return !into.records.empty();
  }
  std::string name(size_t) const override { return reader_.name(); }
  bool is_plain() const override { return markup_ == Markup::none; }

 private:
  text::BlockReader reader_;
  Markup markup_;
  SentenceReader sentences_;
  Sentence sentence_;
};

class TwoFileReader : public RecordReader {
 public:
  TwoFileReader(const InputSource& source, const InputSource& target, const RecordOptions& options)
      : reader_(source, target, {}, options.encoding) {
    const Markup first = markup_of(reader_.source(), options), second = markup_of(reader_.target(), options);
    names_ = {reader_.source().name(), reader_.target().name()};
    if (first == Markup::none && second == Markup::none) {
      text::check_alignment(source, target, options.encoding);
    } else {
      marked_.emplace_back(reader_.source(), first);
      marked_.emplace_back(reader_.target(), second);
    }
    reader_.source().show_progress();
  }

  bool read(RecordBlock& into) override {
    if (!marked_.empty()) return read_marked(into);
    if (!reader_.next(source_, target_)) return false;
    uint64_t line = source_.first_line;
    for (std::string_view sources = source_.text.view(), targets = target_.text.view(); !sources.empty();) {
      into.add(line++, text::take_until(sources, '\n'), text::take_until(targets, '\n'));
    }
    return true;
  }
  std::string name(size_t side) const override { return names_[side]; }

 private:
  bool read_marked(RecordBlock& into) {
    for (std::array<Sentence, 2> pair; !into.is_full(); ++marked_pairs_) {
      const std::array found{marked_[0].next(pair[0]), marked_[1].next(pair[1])};
      if (!found[0] || !found[1]) {
        const size_t longer = found[0] ? 0 : 1;
        for (bool more = found[longer]; more; more = marked_[longer].next(pair[longer])) {
          if (text::is_blank(pair[longer].text)) continue;
          fail("{} ends after {}, but {} goes on in line {}; the files must be aligned", names_[1 - longer],
               format_count(marked_pairs_, "sentence"), names_[longer], pair[longer].place.line);
        }
        break;
      }
      check_match(names_[0], pair[0].place, names_[1], pair[1].place);
      into.add(pair[0].place.line, pair[0].text, pair[1].text);
    }
    return !into.records.empty();
  }

  text::AlignedReader reader_;
  std::array<std::string, 2> names_;
  text::TextBlock source_, target_;
  std::vector<SentenceReader> marked_;  // none if both files are plain
  uint64_t marked_pairs_ = 0;
};

// OPUS publishes a corpus as a zip of NAME.de-en.de and NAME.de-en.en.
std::unique_ptr<RecordReader> open_two_members(const std::shared_ptr<const Zip>& zip, const RecordOptions& options) {
  std::vector<InputSource> sides;
  for (const std::string& language : options.languages) {
    std::vector<std::string> members = zip->data_members();
    std::erase_if(members, [&](const std::string& name) {
      const std::string_view ending = std::string_view(name).substr(name.rfind('.') + 1);
      return ending.size() != language.size() || !text::matches_language(ending, language);
    });
    if (members.size() == 1) sides.emplace_back(members[0], zip);
  }
  if (sides.size() < 2) {
    fail("{} holds {}; unpack it, or give --langs the endings of two aligned files", zip->file().name(),
         zip->listing());
  }
  return std::make_unique<TwoFileReader>(sides[0], sides[1], options);
}

void check_flags(const std::string& name, const RecordOptions& options) {
  const Format format = options.format.value_or(Format::tsv);
  const auto refuse = [&](std::string_view flag) {
    fail_usage("{} is {}; leave out {}", name, describe(format), flag);
  };
  if (format == Format::text) fail_usage("--format text applies to two files, or to --mono; leave it out");
  if (format > Format::xlsx && !options.columns.empty()) refuse("--columns");
  if (format == Format::po && !options.languages.empty()) refuse("--langs");
  if (format != Format::xlsx && !options.sheet.empty()) refuse("--sheet");
}

}  // namespace

std::unique_ptr<RecordReader> open_format(std::unique_ptr<text::BlockReader> reader, const RecordOptions& options) {
  const std::shared_ptr<const Zip> zip = reader->zip();
  const bool is_document = zip && (zip->is_workbook() || zip->is_other_document());
  if (zip && !is_document && zip->data_members().size() > 1) return open_two_members(zip, options);
  RecordOptions chosen = options;
  if (!chosen.format) chosen.format = recognise_format(*reader);
  if (!chosen.format) {
    if (recognise_markup(sample_of(*reader)) != Markup::none)
      fail("{} has WMT's or IWSLT's markup, which holds one language; name two files, or say --mono", reader->name());
    refuse_other_documents(*reader);
  }
  check_flags(reader->name(), chosen);
  if (chosen.format == Format::xlsx) {
    if (!zip) fail("{} is not an Excel workbook; leave out --format", reader->name());
    return open_table(open_workbook_rows(zip, options.sheet), chosen);
  }
  reader->show_progress();
  switch (chosen.format.value_or(Format::tsv)) {
    case Format::jsonl: return open_table(open_json_rows(std::move(reader)), chosen);
    case Format::tmx: return open_tmx(std::move(reader), chosen);
    case Format::xliff: return open_xliff(std::move(reader), chosen);
    case Format::wmt: return open_wmt(std::move(reader), chosen);
    case Format::po: return open_po(std::move(reader));
    default: return open_table(open_text_rows(std::move(reader), chosen), chosen);
  }
}

std::unique_ptr<RecordReader> open_records(const std::vector<std::string>& paths, const RecordOptions& options) {
  if (paths.size() > (options.mono ? 1 : 2)) fail_usage("give one file, or without --mono a source and a target file");
  const std::string first = paths.empty() ? "" : paths[0];
  if (paths.size() < 2 && !options.mono)
    return open_format(std::make_unique<text::BlockReader>(first, text::BlockLimits{}, options.encoding), options);
  if (!options.columns.empty() || !options.sheet.empty() || options.format.value_or(Format::text) != Format::text) {
    fail_usage("--columns, --sheet and --format apply to one file of pairs; leave them out");
  }
  if (options.header == "yes") fail_usage("--header applies to one file of pairs; drop a first line with tail -n +2");
  if (options.mono) return std::make_unique<MonoReader>(first, options);
  return std::make_unique<TwoFileReader>(first, paths[1], options);
}

}  // namespace nmt::formats
