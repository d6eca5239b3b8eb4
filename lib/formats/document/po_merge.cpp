#include <algorithm>
#include <map>

#include "formats/document/earlier_work.h"
#include "formats/gettext/gettext_file.h"
#include "formats/gettext/po_layout.h"

namespace nmt::formats {
namespace {

std::string key_of(po_message_t message) {
  const char* const context = po_message_msgctxt(message);
  return (context != nullptr ? context + std::string("\4") : "") + po_message_msgid(message);
}

std::string_view plural_of(po_message_t message) { return has_plural(message) ? po_message_msgid_plural(message) : ""; }
bool is_reviewed(po_message_t message) { return has_translation(message) && po_message_is_fuzzy(message) == 0; }
bool has_comments(po_message_t message) { return *po_message_comments(message) != '\0'; }

std::vector<po_message_t> all_of(const GettextFile& file) {
  std::vector<po_message_t> all = file.messages();
  all.insert(all.end(), file.obsolete().begin(), file.obsolete().end());
  return all;
}

// If the plural has changed, the translation needs a look. Forms that no longer have a place become comments.
void copy_translation(po_message_t from, po_message_t to) {
  const std::vector<std::string> forms = translations_of(from);
  set_translations(to, has_plural(to) && !has_plural(from) ? std::vector(translations_of(to).size(), forms[0]) : forms);
  for (size_t form = 1; !has_plural(to) && form < forms.size(); ++form)
    po_message_set_comments(to, (po_message_comments(to) + forms[form] + "\n").c_str());
  po_message_set_fuzzy(to, po_message_is_fuzzy(from) != 0 || plural_of(from) != plural_of(to) ? 1 : 0);
  po_message_set_prev_msgid(to, po_message_prev_msgid(from));
}

}  // namespace

text::StoredText merge_po(text::StoredText input, text::StoredText earlier, const DocumentOptions& options) {
  GettextFile ours(with_charset(input.text(), "UTF-8", input.name()), input.name());
  const GettextFile theirs(with_charset(earlier.text(), "UTF-8", earlier.name()), earlier.name());
  const std::vector<po_message_t> old = all_of(theirs);
  const bool has_own_work = std::ranges::any_of(old, [&](po_message_t message) {
    return message != theirs.header() && (is_reviewed(message) || has_comments(message));
  });
  if (!is_for_same_language(earlier, theirs.field("Language"), has_own_work, ours.field("Language"), options))
    return input;

  std::map<std::string, po_message_t> unused;
  for (po_message_t message : old) unused.emplace(key_of(message), message);
  bool is_same = ours.messages().size() == theirs.messages().size();
  for (po_message_t message : all_of(ours)) {
    const auto found = unused.extract(key_of(message));
    po_message_t before = found.empty() ? nullptr : found.mapped();
    const bool keeps = before != nullptr && (message == ours.header() || is_reviewed(before) ||
                                             (has_translation(before) && !is_reviewed(message)));
    if (before != nullptr && has_comments(before)) po_message_set_comments(message, po_message_comments(before));
    if (keeps) copy_translation(before, message);
    if (po_message_is_obsolete(message) != 0) continue;
    is_same = is_same && before != nullptr && po_message_is_obsolete(before) == 0 &&
              plural_of(before) == plural_of(message) && (keeps || !has_translation(message));
  }
  if (is_same) return earlier;
  for (po_message_t before : old) {
    if (!unused.contains(key_of(before)) || !(has_translation(before) || has_comments(before))) continue;
    po_message_t message = ours.add_obsolete(before);
    po_message_set_comments(message, po_message_comments(before));
    copy_translation(before, message);
  }
  ours.set_field("Content-Type", "text/plain; charset=UTF-8");
  input.apply({{0, input.text().size(), ours.written()}});
  input.store_as_utf8();
  return input;
}

}  // namespace nmt::formats
