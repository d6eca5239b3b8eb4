// The messages of a PO file as libgettextpo reads, checks and writes them. For one thread only, as the library is.
#pragma once

#include <gettext-po.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace nmt::formats {

// Not a message, but a place for the translators' names or addresses.
bool is_credits(std::string_view msgid);
// Likewise, as KDE marks them.
bool is_credits_context(std::string_view context);
// Empty if the header lacks the field.
std::string header_field(po_message_t header, const char* name);

inline bool has_plural(po_message_t message) { return po_message_msgid_plural(message) != nullptr; }
// The msgstr, or that of each plural form. A message without a plural takes only the first.
std::vector<std::string> translations_of(po_message_t message);
void set_translations(po_message_t message, const std::vector<std::string>& forms);
bool has_translation(po_message_t message);

class GettextFile {
 public:
  // `name` and `first_line` are for errors. A header is added after the last message if there is none.
  GettextFile(std::string_view text, const std::string& name, uint64_t first_line = 1);

  // In the file's order, without the obsolete ones.
  const std::vector<po_message_t>& messages() const { return messages_; }
  const std::vector<po_message_t>& obsolete() const { return obsolete_; }
  // With the context and source of another file's message.
  po_message_t add_obsolete(po_message_t like);
  po_message_t header() const { return header_; }
  std::string field(const char* name) const { return header_field(header_, name); }
  void set_field(const char* name, const std::string& value);

  // What msgfmt -c finds wrong with the format strings, plural forms or line ends of a message that is not fuzzy; or
  // "".
  std::string fault_of(po_message_t message) const;
  // The whole file, escaped and wrapped as gettext's tools do it.
  std::string written() const;

 private:
  std::string name_;
  std::unique_ptr<po_file, void (*)(po_file_t)> file_{nullptr, po_file_free};
  std::unique_ptr<struct po_message_iterator, void (*)(po_message_iterator_t)> end_{nullptr, po_message_iterator_free};
  std::vector<po_message_t> messages_, obsolete_;
  po_message_t header_ = nullptr;
};

}  // namespace nmt::formats
