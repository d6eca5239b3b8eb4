// The pairs that nmt-clean reads, whatever the format of their file.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "base/diagnostics.h"
#include "formats/format.h"
#include "text/block_reader.h"

namespace nmt::formats {

// What the readers refuse, until RecordOptions say more.
constexpr Code two_languages{"two-languages"}, one_language{"one-language"}, wrong_format{"wrong-format"};
constexpr Code one_column{"one-column"}, ambiguous_delimiter{"ambiguous-delimiter"}, bad_quotes{"bad-quotes"};
constexpr Code ambiguous_columns{"ambiguous-columns"}, ambiguous_sheet{"ambiguous-sheet"};
constexpr Code ambiguous_languages{"ambiguous-languages"}, mixed_varieties{"mixed-varieties"};
constexpr Code several_members{"several-members"};
// Options that the file's format has no use for.
constexpr Code needless_columns{"needless-columns"}, needless_languages{"needless-languages"};
constexpr Code needless_sheet{"needless-sheet"};
// What the readers assume.
constexpr Code assumed_quotes{"assumed-quotes"}, assumed_header{"assumed-header"};
constexpr Code assumed_no_header{"assumed-no-header"}, assumed_keys{"assumed-keys"};
constexpr Code assumed_columns{"assumed-columns"}, assumed_languages{"assumed-languages"};
constexpr Code removed_codes{"removed-codes"};

// Why a pair is dropped, in the order of the tests.
enum class Drop : uint8_t {
  none,
  header,
  columns,
  language,
  fuzzy,
  locked,
  plural,
  encoding,
  empty,
  invisible,
  too_short,
  too_long,
  long_word,
  ratio,
  damaged,
  excluded,
  duplicate,
};
constexpr size_t drop_count = static_cast<size_t>(Drop::duplicate) + 1;

// Text as it was found, which may be invalid or hold any character.
class RecordBlock {
 public:
  struct Record {
    uint64_t line;
    size_t start, middle, end;
    Drop drop;
    uint64_t date = 0;              // of its last change, as the digits YYYYMMDDhhmmss, if the file tells
    bool is_other_variety = false;  // than RecordOptions::target_variety
  };

  std::vector<Record> records;

  void add(uint64_t line, std::string_view source, std::string_view target, Drop drop = Drop::none) {
    const size_t start = text_.size();
    text_.append(source);
    text_.append(target);
    records.push_back({line, start, start + source.size(), text_.size(), drop});
  }
  // Padded.
  std::array<std::string_view, 2> sides(const Record& record) const {
    return {text_.view().substr(record.start, record.middle - record.start),
            text_.view().substr(record.middle, record.end - record.middle)};
  }
  // Whether there is enough for a thread to work on.
  bool is_full() const { return text_.size() + records.size() >= 256 << 10; }
  void clear() {
    text_.clear();
    records.clear();
  }

 private:
  Buffer text_;
};

class RecordReader {
 public:
  virtual ~RecordReader() = default;
  // Adds some records to an empty block, or maybe none. False at the end.
  virtual bool read(RecordBlock& into) = 0;
  // The file that holds side 0 or 1.
  virtual std::string name(size_t side) const = 0;
  // What the user should know was assumed about the file.
  virtual std::vector<Diagnostic> assumptions() const { return {}; }
  // Once a pair has been read: the codes of its two languages, where the file names them.
  virtual std::array<std::string, 2> languages() const { return {}; }
  // Once it has been read: whether the file has the form that nmt-clean writes, so that the output may replace it.
  virtual bool is_plain() const { return false; }
};

// What becomes of the inline codes of TMX and XLIFF.
enum class Tags : uint8_t {
  mask,  // a placeholder becomes the mask token that the translator shows to a model, and the others are removed
  strip,
  keep,
  mark,  // each is written so that the scanner of plain text finds it: as it is spelt, or else as a tag of XLIFF
};

struct RecordOptions {
  std::optional<Format>
      format;  // one that holds pairs; for two files or `mono`, Format::text takes the lines as they are
  bool mono = false;
  std::vector<std::string> columns;    // two numbers or names, or none
  std::vector<std::string> languages;  // two codes, or none
  std::string target_variety;          // such as de-CH: preferred, where the second of `languages` fits several
  std::string header = "auto", quotes = "auto";  // or yes, no
  std::string delimiter, encoding, sheet;        // empty if not given
  Tags tags = Tags::mask;
  bool any_cells = false;           // whether a table of two columns holds pairs even if they look like numbers or ids
  bool may_lack_languages = false;  // whether a file that names no languages is read as if none were asked for
  bool has_notes = false;           // whether the cells after a pair are notes, even if only some rows have them
};

// Two aligned files, or one file of any format. "" or "-" is standard input.
std::unique_ptr<RecordReader> open_records(const std::vector<std::string>& paths, const RecordOptions& options);
// Two files of an app's strings, in JSON or Android's XML. Null if the first is not one.
std::unique_ptr<RecordReader> open_app_strings(const std::vector<std::string>& paths);
// One file of pairs.
std::unique_ptr<RecordReader> open_format(std::unique_ptr<text::BlockReader> reader, const RecordOptions& options);
// A gettext PO catalogue.
std::unique_ptr<RecordReader> open_po(std::unique_ptr<text::BlockReader> reader);

}  // namespace nmt::formats
