#include "formats/corpus/records.h"

#include <algorithm>

#include "base/archive.h"
#include "base/error.h"
#include "base/units.h"
#include "formats/corpus/rows.h"
#include "formats/corpus/sentence_reader.h"
#include "formats/corpus/xml_pairs.h"
#include "text/aligned_reader.h"
#include "text/language.h"
#include "text/scan.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

Format markup_of(text::BlockReader& reader, const RecordOptions& options) {
  return options.format == Format::text ? Format::text : check_one_language(reader);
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
  bool is_plain() const override { return markup_ == Format::text; }

 private:
  text::BlockReader reader_;
  Format markup_;
  SentenceReader sentences_;
  Sentence sentence_;
};

class TwoFileReader : public RecordReader {
 public:
  TwoFileReader(const InputSource& source, const InputSource& target, const RecordOptions& options)
      : reader_(source, target, {}, options.encoding) {
    const Format first = markup_of(reader_.source(), options), second = markup_of(reader_.target(), options);
    names_ = {reader_.source().name(), reader_.target().name()};
    if (first == Format::text && second == Format::text) {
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
      return !text::is_same_code(name.substr(name.rfind('.') + 1), language);
    });
    if (members.size() == 1) sides.emplace_back(members[0], zip);
  }
  if (sides.size() < 2) fail_at({zip->file().name()}, several_members, "holds {}", zip->listing());
  return std::make_unique<TwoFileReader>(sides[0], sides[1], options);
}

void check_options(const std::string& name, const RecordOptions& options) {
  const Format format = options.format.value_or(Format::tsv);
  const auto refuse = [&](Code code) { fail_usage(code, "{} is {}", name, describe(format)); };
  if (!is_table(format) && !options.columns.empty()) refuse(needless_columns);
  if (format == Format::po && !options.languages.empty() && !options.may_lack_languages) refuse(needless_languages);
  if (format != Format::xlsx && !options.sheet.empty()) refuse(needless_sheet);
}

}  // namespace

std::unique_ptr<RecordReader> open_format(std::unique_ptr<text::BlockReader> reader, const RecordOptions& options) {
  const std::shared_ptr<const Zip> zip = reader->zip();
  const bool is_document = zip && (zip->is_workbook() || zip->is_other_document());
  if (zip && !is_document && zip->data_members().size() > 1) return open_two_members(zip, options);
  RecordOptions chosen = options;
  if (const Format found = options.format ? *options.format : corpus_format_of(*reader); holds_pairs(found)) {
    chosen.format = found;
  } else if (found != Format::text) {
    fail_at({reader->name()}, one_language, "has {}, which holds one language", describe(found));
  }
  check_options(reader->name(), chosen);
  if (chosen.format == Format::xlsx) {
    if (!zip) fail_at({reader->name()}, wrong_format, "is not an Excel workbook");
    return open_table(open_workbook_rows(zip, options.sheet), chosen);
  }
  reader->show_progress();
  switch (chosen.format.value_or(Format::tsv)) {
    case Format::jsonl: return open_table(open_json_rows(std::move(reader)), chosen);
    case Format::tmx: return open_tmx(std::move(reader), chosen);
    case Format::xliff: return open_xliff(std::move(reader), chosen);
    case Format::tbx: return open_tbx(std::move(reader), chosen);
    case Format::wmt: return open_wmt(std::move(reader), chosen);
    case Format::po: return open_po(std::move(reader));
    default: return open_table(open_text_rows(std::move(reader), chosen), chosen);
  }
}

std::unique_ptr<RecordReader> open_records(const std::vector<std::string>& paths, const RecordOptions& options) {
  if (options.mono) return std::make_unique<MonoReader>(paths[0], options);
  if (auto strings = paths.size() > 1 && !options.format ? open_app_strings(paths) : nullptr) return strings;
  if (paths.size() > 1) return std::make_unique<TwoFileReader>(paths[0], paths[1], options);
  return open_format(std::make_unique<text::BlockReader>(paths[0], text::BlockLimits{}, options.encoding), options);
}

}  // namespace nmt::formats
