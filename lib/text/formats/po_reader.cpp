#include "text/formats/po_reader.h"

#include <charconv>

#include "base/error.h"
#include "text/charset.h"
#include "text/scan.h"
#include "text/unicode.h"

namespace nmt::text {
namespace {

std::string_view without_outer_spaces(std::string_view text) {
  text = text.substr(0, text.find_last_not_of(" \t\r") + 1);
  return text.substr(std::min(text.find_first_not_of(" \t"), text.size()));
}

// `text` follows a backslash, and is not empty.
char take_escape(std::string_view& text) {
  const bool hex = text[0] == 'x';
  const std::string_view digits = text.substr(hex ? 1 : 0, hex ? 2 : 3);
  unsigned value = 0;
  const auto [end, code] = std::from_chars(digits.data(), digits.data() + digits.size(), value, hex ? 16 : 8);
  if (code == std::errc()) {
    text.remove_prefix(static_cast<size_t>(end - text.data()));
    return static_cast<char>(value);
  }
  const char letter = text[0];
  text.remove_prefix(1);
  const size_t known = std::string_view("abfnrtv").find(letter);
  return known == std::string_view::npos ? letter : "\a\b\f\n\r\t\v"[known];
}

// Appends the C strings that make up `text`, and returns whether there is nothing else.
bool append_strings(std::string_view text, std::string& to) {
  bool inside = false;
  while (!text.empty()) {
    const char byte = text[0];
    text.remove_prefix(1);
    if (byte == '"') {
      inside = !inside;
    } else if (inside) {
      to += byte == '\\' && !text.empty() ? take_escape(text) : byte;
    } else if (byte != ' ' && byte != '\t') {
      return byte == '#';
    }
  }
  return !inside;
}

class PoReader : public RecordReader {
 public:
  explicit PoReader(std::unique_ptr<BlockReader> reader) : reader_(std::move(reader)) {}

  bool read(RecordBlock& into) override {
    if (!reader_->next(block_)) {
      if (entry_.line == 0) return false;
      finish_entry(into);
      return true;
    }
    block_.strip_marks();
    line_ = block_.first_line;
    for (std::string_view lines = block_.text.view(); !lines.empty(); ++line_) {
      read_line(without_outer_spaces(take_until(lines, '\n')), into);
    }
    return true;
  }

  std::string name(size_t) const override { return reader_->name(); }

 private:
  struct Entry {
    uint64_t line = 0;                            // of its msgid
    std::array<std::string, 2> sources, targets;  // singular and plural
    std::string context, other_forms;
    bool fuzzy = false, translated = false;
  };

  void read_line(std::string_view line, RecordBlock& into) {
    if (line.empty()) return;
    const bool continues = line.starts_with('"') || line.starts_with("msgstr");
    if (entry_.translated && !continues) finish_entry(into);
    if (line.starts_with('#')) {
      if (line.starts_with("#~")) entry_.fuzzy = false;  // The flag was that of an obsolete entry.
      entry_.fuzzy |= line.starts_with("#,") && line.find("fuzzy") != std::string_view::npos;
      return;
    }
    const std::string converted = charset_ ? charset_->to_utf8(line) : "";
    if (charset_) line = converted;
    const size_t strings = std::min(line.find('"'), line.size());
    if (strings > 0) field_ = field_for(without_outer_spaces(line.substr(0, strings)));
    if (field_ == nullptr || strings == line.size() || !append_strings(line.substr(strings), *field_)) {
      fail("{} line {} is not gettext PO; check the file with msgfmt -c", reader_->name(), line_);
    }
    if (field_->size() > max_line_bytes) {
      fail("{} line {} is in a message that is over the limit of 4 MiB; remove it", reader_->name(), line_);
    }
  }

  std::string* field_for(std::string_view keyword) {
    if (keyword == "msgctxt" || keyword == "domain") return &entry_.context;
    if (keyword == "msgid" && entry_.line == 0) {
      entry_.line = line_;
      return &entry_.sources[0];
    }
    if (entry_.line == 0) return nullptr;
    if (keyword == "msgid_plural") return &entry_.sources[1];
    if (keyword != "msgstr" && !keyword.starts_with("msgstr[")) return nullptr;
    entry_.translated = true;
    if (keyword == "msgstr" || keyword == "msgstr[0]") return &entry_.targets[0];
    return keyword == "msgstr[1]" ? &entry_.targets[1] : &entry_.other_forms;
  }

  void finish_entry(RecordBlock& into) {
    if (!entry_.translated)
      fail("{} line {} has a msgid but no msgstr; the file may be truncated", reader_->name(), entry_.line);
    const Drop drop = entry_.fuzzy ? Drop::fuzzy : Drop::none;
    if (entry_.sources[0].empty()) {
      read_header(entry_.targets[0]);
    } else {
      into.add(entry_.line, entry_.sources[0], entry_.targets[0], drop);
      if (!entry_.targets[1].empty()) into.add(entry_.line, entry_.sources[1], entry_.targets[1], drop);
    }
    entry_ = {};
    field_ = nullptr;
  }

  // Joined catalogues have a header each.
  void read_header(std::string_view header) {
    constexpr std::string_view key = "charset=";
    const size_t at = header.find(key);
    if (at == std::string_view::npos) return;
    header.remove_prefix(at + key.size());
    const std::string name(header.substr(0, header.find_first_of("\n; ")));
    charset_.reset();
    if (name.starts_with("UTF") || name.starts_with("utf") || name == "CHARSET" || name == "ASCII" ||
        reader_->is_utf16())
      return;
    charset_ = std::make_unique<Charset>(name);
    if (!charset_->known()) {
      fail("{} line {} declares the unknown charset {}; correct it", reader_->name(), entry_.line, quote(name));
    }
  }

  std::unique_ptr<BlockReader> reader_;
  TextBlock block_;
  uint64_t line_ = 0;
  Entry entry_;
  std::string* field_ = nullptr;  // that a line of only a string continues
  std::unique_ptr<Charset> charset_;
};

}  // namespace

std::unique_ptr<RecordReader> open_po(std::unique_ptr<BlockReader> reader) {
  return std::make_unique<PoReader>(std::move(reader));
}

}  // namespace nmt::text
