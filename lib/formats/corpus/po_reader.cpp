// libgettextpo parses the messages, a batch at a time. It refuses a message that comes twice, as in catalogues that
// were joined with cat, and does not tell a message's line. So each message is given its line number as its context.
#include <algorithm>
#include <cstdlib>

#include "base/error.h"
#include "base/strings.h"
#include "formats/corpus/records.h"
#include "formats/gettext/gettext_file.h"
#include "formats/gettext/plural_rule.h"
#include "formats/gettext/po_layout.h"
#include "text/charset.h"
#include "text/scan.h"

namespace nmt::formats {
namespace {

size_t count_placeholders(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return byte == '%' || byte == '{'; });
}

// Not every tool that writes PO keeps to C's escapes. A backslash before anything else is dropped.
void append_with_known_escapes(std::string_view text, std::string& to) {
  for (size_t at = text.find('\\'); at < text.size() - 1 && !text.empty(); at = text.find('\\')) {
    const bool is_known = std::string_view("abfnrtvx01234567\\\"\n").find(text[at + 1]) != std::string_view::npos;
    to += text.substr(0, is_known ? at + 2 : at);
    text.remove_prefix(is_known ? at + 2 : at + 1);
  }
  to += text;
}

class PoReader : public RecordReader {
 public:
  explicit PoReader(std::unique_ptr<text::BlockReader> reader) : reader_(std::move(reader)) {}

  bool read(RecordBlock& into) override {
    const bool more = reader_->next(block_);
    block_.strip_marks();
    for (std::string_view lines = block_.text.view(); !lines.empty();) add_line(text::take_until(lines, '\n'));
    if (!more) finish_entry();
    if (batch_.empty()) return more;
    const GettextFile file(batch_, reader_->name(), batch_line_);
    for (po_message_t message : file.messages()) {
      if (message != file.header()) add_message(message, into);
    }
    batch_line_ += std::ranges::count(batch_, '\n');
    batch_.clear();
    return true;
  }

  std::string name(size_t) const override { return reader_->name(); }

 private:
  struct Entry {
    std::string text;  // a line for each of the file's, but empty for a comment
    bool fuzzy = false, has_context = false, has_msgstr = false;
  };

  void add_line(std::string_view line) {
    ++line_;
    line = strip_front(line, " \t");
    if (entry_.has_msgstr && !line.empty() && !line.starts_with('"') && !line.starts_with("msgstr")) finish_entry();
    if (line.starts_with("#~")) entry_.fuzzy = false;  // The flag was that of an obsolete entry.
    entry_.fuzzy |= line.starts_with("#,") && contains(line, "fuzzy");
    entry_.has_context |= line.starts_with("msgctxt");
    entry_.has_msgstr |= line.starts_with("msgstr");
    if (line.starts_with("msgid") && !line.starts_with("msgid_"))
      entry_.text += fmt::format("{}\"|{}{}\" ", entry_.has_context ? "" : "msgctxt ", line_, entry_.fuzzy ? "?" : "");
    if (!line.starts_with('#') && !line.starts_with("domain")) entry_.text += line;
    entry_.text += '\n';
    if (entry_.text.size() > text::max_line_bytes)
      fail_at({reader_->name(), line_}, {}, "is in a message that is over the limit of 4 MiB; remove it");
  }

  // The charset must be known before parsing, as a character of Shift_JIS may end with a backslash's byte.
  void finish_entry() {
    constexpr std::string_view key = "charset=";
    const std::string& text = entry_.text;
    const size_t msgid = text.find("msgid \"\""), at = text.find(key);
    const bool is_header = msgid != std::string::npos && text.find('"', msgid + 8) > text.find("msgstr", msgid);
    if (is_header && at != std::string::npos && reader_->encoding().empty()) {
      const std::string name = text.substr(at + key.size(), text.find_first_of("\\\"; \n", at) - at - key.size());
      charset_ = is_real_charset(name) ? text::declared_charset(name, reader_->name()) : nullptr;
    }
    append_with_known_escapes(charset_ ? charset_->to_utf8(text) : text, batch_);
    entry_ = {};
  }

  void add_message(po_message_t message, RecordBlock& into) {
    const std::string_view context = po_message_msgctxt(message) != nullptr ? po_message_msgctxt(message) : "";
    const uint64_t line = std::strtoull(context.data() + (context.rfind('|') + 1), nullptr, 10);
    const Drop drop = context.ends_with('?') ? Drop::fuzzy : Drop::none;
    const std::string_view msgid = po_message_msgid(message), msgstr = po_message_msgstr(message);
    if (msgid.empty()) {
      rule_ = parse_plural_rule(header_field(message, "Plural-Forms"));
      if (!rule_) rule_ = parse_plural_rule(plural_field_of(header_field(message, "Language")));
    } else if (po_message_msgid_plural(message) != nullptr) {
      add_plurals(message, line, drop, into);
    } else if (!is_credits(msgid) && !is_credits_context(context.substr(0, context.rfind('|')))) {
      into.add(line, msgid, msgstr, drop);
    }
  }

  void add_plurals(po_message_t message, uint64_t line, Drop drop, RecordBlock& into) const {
    std::vector<std::string_view> forms;
    while (const char* form = po_message_msgstr_plural(message, static_cast<int>(forms.size()))) {
      forms.emplace_back(form);
      if (forms.size() > 100) break;
    }
    const std::string_view singular = po_message_msgid(message), plural = po_message_msgid_plural(message);
    const auto count = static_cast<int>(forms.size());
    if (!rule_ && count > 2) return into.add(line, singular, forms[0], Drop::plural);
    const PluralRule rule = rule_.value_or(PluralRule{.singular_is_shared = count == 1, .many = count - 1});
    const auto form = [&](int index) { return index >= 0 && index < count ? forms[index] : ""; };
    // A form that also serves 21, or every number, shows its number where "one file" does not.
    if (!rule.singular_is_shared || count_placeholders(form(rule.one)) <= count_placeholders(singular))
      into.add(line, singular, form(rule.one), drop);
    into.add(line, plural, form(rule.many), drop);
  }

  std::unique_ptr<text::BlockReader> reader_;
  text::TextBlock block_;
  uint64_t line_ = 0, batch_line_ = 1;
  Entry entry_;
  std::string batch_;  // whole entries, in UTF-8
  std::unique_ptr<text::Charset> charset_;
  std::optional<PluralRule> rule_;  // of the last header
};

}  // namespace

std::unique_ptr<RecordReader> open_po(std::unique_ptr<text::BlockReader> reader) {
  return std::make_unique<PoReader>(std::move(reader));
}

}  // namespace nmt::formats
