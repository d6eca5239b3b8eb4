// Prepares the PO file to be filled: from a template, and with the work in an earlier output.
#include <algorithm>
#include <map>
#include <set>

#include "base/strings.h"
#include "formats/document/catalogue/earlier_work.h"
#include "formats/document/catalogue/similar_texts.h"
#include "formats/gettext/gettext_file.h"
#include "formats/gettext/po_layout.h"
#include "markup/spans.h"
#include "text/language.h"
#include "text/scan.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

std::string key_of(po_message_t message) {
  const char* const context = po_message_msgctxt(message);
  return (context != nullptr ? context + std::string("\4") : "") + po_message_msgid(message);
}

std::string_view plural_of(po_message_t message) { return has_plural(message) ? po_message_msgid_plural(message) : ""; }
bool is_reviewed(po_message_t message) { return has_translation(message) && po_message_is_fuzzy(message) == 0; }

// The lines that are our notes, or else those that people wrote.
std::string comments_of(po_message_t message, bool are_ours) {
  std::string chosen;
  for (std::string_view lines = po_message_comments(message); !lines.empty();) {
    const std::string_view line = text::take_until(lines, '\n');
    if (line.starts_with(po_note_start) == are_ours) chosen.append(line) += '\n';
  }
  return chosen;
}

bool has_comments(po_message_t message) { return !comments_of(message, false).empty(); }

// As msginit and msgen write an English catalogue.
bool has_only_copies(po_message_t message) {
  return std::ranges::all_of(translations_of(message), [&](const std::string& form) {
    return form.empty() || form == po_message_msgid(message) || form == plural_of(message);
  });
}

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
  po_message_set_prev_msgctxt(to, po_message_prev_msgctxt(from));
  po_message_set_prev_msgid(to, po_message_prev_msgid(from));
  po_message_set_prev_msgid_plural(to, po_message_prev_msgid_plural(from));
}

// Editors look for the header only there.
GettextFile with_header_first(const text::StoredText& input) {
  const std::string text = with_charset(input.text(), "UTF-8", input.name());
  GettextFile file(text, input.name());
  if (std::ranges::any_of(find_po_places(text, input.name()), &PoPlace::is_header)) return file;
  return {"msgid \"\"\nmsgstr \"Content-Type: text/plain; charset=UTF-8\\n\"\n\n" + text, input.name()};
}

// What the template says of a message, however its lines are wrapped.
std::string description_of(po_message_t message) {
  std::string all = po_message_extracted_comments(message);
  std::erase_if(all, [](char byte) { return static_cast<unsigned char>(byte) <= ' '; });
  for (const char* const* format = po_format_list(); *format != nullptr; ++format)
    all += po_message_is_format(message, *format) != 0 ? *format : "";
  return all.append("\n").append(plural_of(message));
}

// A translation fits no message that has other placeholders.
std::multiset<std::string> placeholders_of(po_message_t message) {
  std::multiset<std::string> all;
  const std::string source = text::repair_utf8(has_plural(message) ? plural_of(message) : po_message_msgid(message));
  for (const markup::Span& span : markup::find_spans(source)) {
    if (markup::is_active(span.kind)) all.emplace(span.in(source));
  }
  return all;
}

// As msgmerge does, but only from the messages that have just gone. Returns those whose translations have a new place.
std::set<po_message_t> carry_over(const std::vector<po_message_t>& gone, const std::vector<po_message_t>& added) {
  const auto sources = [](const std::vector<po_message_t>& messages) {
    std::vector<std::string_view> all(messages.size());
    std::ranges::transform(messages, all.begin(), po_message_msgid);
    return all;
  };
  std::set<po_message_t> carried;
  for (const auto& [old, changed] : pair_similar_texts(sources(gone), sources(added))) {
    po_message_t from = gone[old], to = added[changed];
    if (placeholders_of(from) != placeholders_of(to)) continue;
    copy_translation(from, to);
    po_message_set_comments(to, (comments_of(from, false) + po_message_comments(to)).c_str());
    po_message_set_fuzzy(to, 1);
    po_message_set_prev_msgctxt(to, po_message_msgctxt(from));
    po_message_set_prev_msgid(to, po_message_msgid(from));
    po_message_set_prev_msgid_plural(to, po_message_msgid_plural(from));
    carried.insert(from);
  }
  return carried;
}

// Keeps the work in the messages that the input lacks.
void keep_unused(const std::vector<po_message_t>& unused, const std::vector<po_message_t>& added, GettextFile& ours,
                 Document::Displaced& displaced) {
  std::vector<po_message_t> gone;
  for (po_message_t before : unused) {
    if (!has_translation(before) && !has_comments(before)) continue;
    po_message_t message = ours.add_obsolete(before);
    po_message_set_comments(message, po_message_comments(before));
    copy_translation(before, message);
    if (is_reviewed(before) && po_message_is_obsolete(before) == 0) gone.push_back(before);
  }
  const size_t carried = carry_over(gone, added).size();
  displaced.fuzzy += carried;
  displaced.obsolete += gone.size() - carried;
}

}  // namespace

void clear_po_template(text::StoredText& input, const std::string& earlier, const DocumentOptions& options) {
  const std::vector<PoPlace> places = find_po_places(input.text(), input.name());
  const auto header = std::ranges::find_if(places, &PoPlace::is_header);
  if (header == places.end()) return;
  const std::string start = with_charset(input.text().substr(0, header->msgstr_end), "UTF-8", input.name());
  const GettextFile head(start, input.name());
  const std::string own = head.field("Language"), source = head.field("X-Source-Language");
  const bool is_source = source.empty() ? text::matches_language("en_US", own) : text::is_same_code(own, source);
  const bool is_pot =
      contains(text::to_lower(text::repair_utf8(input.name().substr(input.name().rfind('/') + 1))), ".pot");
  if (!(is_source || is_pot) || !replaces_language(input.name(), own, earlier, options)) return;

  GettextFile file(with_charset(input.text(), "UTF-8", input.name()), input.name());
  if (file.messages().size() != places.size()) return;
  std::vector<text::Edit> edits;
  for (size_t index = 0; index < places.size(); ++index) {
    po_message_t message = file.messages()[index];
    if (message == file.header() || !has_translation(message)) continue;
    if (!has_only_copies(message)) return;
    edits.push_back({places[index].msgstr_begin, places[index].msgstr_end,
                     has_plural(message) ? "msgstr[0] \"\"\nmsgstr[1] \"\"" : "msgstr \"\""});
  }
  file.set_field("Language", "");
  const std::string written =
      with_charset(file.written(), find_po_charset(input.text(), places).value_or(text::Edit{}).text, input.name());
  edits.push_back({header->msgstr_begin, header->msgstr_end,
                   std::string(find_po_places(written, input.name()).at(header - places.begin()).msgstr(written))});
  input.apply(std::move(edits));
}

text::StoredText merge_po(text::StoredText input, text::StoredText earlier, const DocumentOptions& options,
                          Document::Displaced& displaced) {
  GettextFile ours = with_header_first(input);
  const GettextFile theirs(with_charset(earlier.text(), "UTF-8", earlier.name()), earlier.name());
  std::vector<po_message_t> old = all_of(theirs), added;
  const bool has_text = std::ranges::any_of(old, [&](po_message_t message) {
    return message != theirs.header() && (has_translation(message) || has_comments(message));
  });
  if (!is_for_same_language(earlier, theirs.field("Language"), has_text, ours.field("Language"), options)) return input;

  std::map<std::string, po_message_t> unused;
  for (po_message_t message : old) unused.emplace(key_of(message), message);
  bool is_same = ours.messages().size() == theirs.messages().size();
  for (po_message_t message : all_of(ours)) {
    const auto found = unused.extract(key_of(message));
    po_message_t before = found.empty() ? nullptr : found.mapped();
    const bool keeps = before != nullptr && (message == ours.header() || is_reviewed(before) ||
                                             (has_translation(before) && !is_reviewed(message)));
    // A note goes with the translation that it is about.
    const std::string comments = comments_of(before != nullptr && has_comments(before) ? before : message, false) +
                                 comments_of(keeps ? before : message, true);
    po_message_set_comments(message, comments.c_str());
    if (keeps) copy_translation(before, message);
    if (po_message_is_obsolete(message) != 0 || message == ours.header()) continue;
    if (before == nullptr && !has_translation(message)) added.push_back(message);
    displaced.fuzzy += keeps && is_reviewed(before) && !is_reviewed(message) ? 1 : 0;
    is_same = is_same && before != nullptr && po_message_is_obsolete(before) == 0 &&
              description_of(before) == description_of(message) && (keeps || !has_translation(message));
  }
  if (is_same) return earlier;
  std::erase_if(old, [&](po_message_t before) { return !unused.contains(key_of(before)); });
  keep_unused(old, added, ours, displaced);
  ours.set_field("Content-Type", "text/plain; charset=UTF-8");
  input.apply({{0, input.text().size(), ours.written()}});
  input.store_as_utf8();
  return input;
}

}  // namespace nmt::formats
