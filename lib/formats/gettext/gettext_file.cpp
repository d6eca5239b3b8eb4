#include "formats/gettext/gettext_file.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>

#include "base/error.h"
#include "base/file.h"
#include "formats/replaced.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

struct Fault {
  po_message_t message;
  size_t line;
  std::string text;
};

// The library's handlers take no argument of ours.
std::vector<Fault> faults;

void record(int severity, po_message_t message, const char*, size_t line, size_t, int, const char* text) {
  // The handler of a fatal error must not return.
  if (severity == PO_SEVERITY_FATAL_ERROR && faults.empty()) fail("gettext failed: {}", text);
  if (severity != PO_SEVERITY_WARNING) faults.push_back({message, line, text});
  if (severity == PO_SEVERITY_FATAL_ERROR) throw Error(faults.front().text);
}

void record_two(int severity, po_message_t message, const char* file, size_t line, size_t column, int multiline,
                const char* text, po_message_t, const char*, size_t, size_t, int, const char*) {
  record(severity, message, file, line, column, multiline, text);
}

constexpr po_xerror_handler handler{record, record_two};

// The library reads and writes only files that have a path.
struct MemoryFile {
  File file{memfd_create("po", MFD_CLOEXEC), "a file in memory"};
  std::string path = fmt::format("/proc/self/fd/{}", file.descriptor());

  MemoryFile() {
    if (file.descriptor() < 0) fail_system("make", file.name());
  }
};

// The library compares each reference of a message with all before it. So it gets them as extracted comments with a
// sign, which it writes just where they belong.
constexpr std::string_view reference = "\n#:", hidden_reference = "\n#. \1";

std::string take_string(char* allocated) {
  const std::unique_ptr<char, void (*)(void*)> owner(allocated, std::free);
  return allocated != nullptr ? allocated : "";
}

}  // namespace

bool is_credits(std::string_view msgid) { return msgid == "translator-credits" || msgid == "translator_credits"; }

bool is_credits_context(std::string_view context) { return context.ends_with(" OF TRANSLATORS"); }

std::string header_field(po_message_t header, const char* name) {
  return std::string(text::trim(text::repair_utf8(take_string(po_header_field(po_message_msgstr(header), name)))));
}

std::vector<std::string> translations_of(po_message_t message) {
  if (!has_plural(message)) return {po_message_msgstr(message)};
  std::vector<std::string> forms;
  while (const char* text = po_message_msgstr_plural(message, static_cast<int>(forms.size()))) forms.emplace_back(text);
  return forms;
}

void set_translations(po_message_t message, const std::vector<std::string>& forms) {
  if (!has_plural(message)) return po_message_set_msgstr(message, forms[0].c_str());
  const auto count = static_cast<int>(forms.size());
  for (int form = 0; form < count; ++form) po_message_set_msgstr_plural(message, form, forms[form].c_str());
  for (auto form = static_cast<int>(translations_of(message).size()); form-- > count;)
    po_message_set_msgstr_plural(message, form, nullptr);
}

bool has_translation(po_message_t message) {
  return !std::ranges::all_of(translations_of(message), &std::string::empty);
}

GettextFile::GettextFile(std::string_view text, const std::string& name, uint64_t first_line) : name_(name) {
  MemoryFile copy;
  copy.file.write(replaced("\n" + std::string(text), reference, hidden_reference).substr(1));
  faults.clear();
  try {
    file_.reset(po_file_read(copy.path.c_str(), &handler));
  } catch (const Error&) {
    if (faults.empty()) throw;
  }
  if (!faults.empty()) {
    fail_at({name, faults[0].line + first_line - 1}, {}, "is not valid gettext PO ({}); check the file with msgfmt",
            faults[0].text);
  }
  if (!file_) fail_system("read", copy.path);
  end_.reset(po_message_iterator(file_.get(), nullptr));
  while (po_message_t message = po_next_message(end_.get())) {
    (po_message_is_obsolete(message) != 0 ? obsolete_ : messages_).push_back(message);
    if (po_message_is_obsolete(message) != 0) continue;
    if (po_message_msgctxt(message) == nullptr && *po_message_msgid(message) == '\0') header_ = message;
  }
  if (header_ != nullptr) return;
  header_ = messages_.emplace_back(po_message_create());
  po_message_set_msgid(header_, "");
  po_message_set_msgstr(header_, "MIME-Version: 1.0\nContent-Transfer-Encoding: 8bit\n");
  po_message_insert(end_.get(), header_);
}

void GettextFile::set_field(const char* name, const std::string& value) {
  const std::string changed = take_string(po_header_set_field(po_message_msgstr(header_), name, value.c_str()));
  po_message_set_msgstr(header_, changed.c_str());
}

po_message_t GettextFile::add_obsolete(po_message_t like) {
  po_message_t message = obsolete_.emplace_back(po_message_create());
  po_message_set_msgctxt(message, po_message_msgctxt(like));
  po_message_set_msgid(message, po_message_msgid(like));
  po_message_set_msgid_plural(message, po_message_msgid_plural(like));
  po_message_set_msgstr(message, "");
  po_message_set_obsolete(message, 1);
  po_message_insert(end_.get(), message);
  return message;
}

std::string GettextFile::fault_of(po_message_t message) const {
  faults.clear();
  po_message_check_all(message, end_.get(), &handler);
  const auto fault = std::ranges::find(faults, message, &Fault::message);
  return fault != faults.end() ? fault->text : "";
}

std::string GettextFile::written() const {
  const MemoryFile copy;
  faults.clear();
  if (po_file_write(file_.get(), copy.path.c_str(), &handler) == nullptr) fail_system("write a copy of", name_);
  return replaced("\n" + read_file(copy.path, UINT32_MAX), hidden_reference, reference).substr(1);
}

}  // namespace nmt::formats
