// libgettextpo reads a UTF-8 copy of the file, and writes it again. Only the msgstr of the entries that changed are
// taken from what it wrote, and put into the original text, so that nothing else is wrapped or ordered anew.
#include "formats/document/po_catalogue.h"

#include <algorithm>
#include <set>

#include "base/diagnostics.h"
#include "base/error.h"
#include "formats/corpus/records.h"
#include "formats/gettext/gettext_file.h"
#include "formats/gettext/plural_rule.h"
#include "formats/gettext/po_layout.h"
#include "text/language.h"
#include "text/scan.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

bool has_translation(po_message_t message) {
  for (int form = 0; const char* text = po_message_msgstr_plural(message, form); ++form) {
    if (*text != '\0') return true;
  }
  return *po_message_msgstr(message) != '\0';
}

bool has_plural(po_message_t message) { return po_message_msgid_plural(message) != nullptr; }

size_t count_directives(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return byte == '%' || byte == '{' || byte == '$'; });
}

// Returns the charset that the file declares, if it is a real one.
std::string decode_po(text::StoredText& stored) {
  const std::optional<text::Edit> declared =
      find_po_charset(stored.text(), find_po_places(stored.text(), stored.name()));
  std::string charset = declared && is_real_charset(declared->text) ? declared->text : "";
  stored.decode(charset);
  return charset;
}

std::string with_charset(std::string text, const std::string& charset, const std::string& name) {
  const std::optional<text::Edit> declared = find_po_charset(text, find_po_places(text, name));
  if (declared) text.replace(declared->begin, declared->end - declared->begin, charset);
  return text;
}

class PoCatalogue : public Catalogue {
 public:
  PoCatalogue(const std::string& path, const std::string& language)
      : stored_(path),
        charset_(decode_po(stored_)),
        places_(find_po_places(stored_.text(), stored_.name())),
        file_(with_charset(stored_.text(), "UTF-8", stored_.name()), stored_.name()),
        first_header_(po_message_msgstr(file_.header())) {
    if (places_.empty()) fail("{} has no messages; check that it is a gettext PO file", stored_.name());
    if (places_.size() + std::ranges::none_of(places_, &PoPlace::is_header) != file_.messages().size())
      fail("{} is laid out in an unusual way; write it anew with msgcat", stored_.name());
    if (stored_.is_marked()) {
      note("{} is UTF-16 or has a byte-order mark, which msgfmt refuses, so it is written as plain UTF-8",
           stored_.name());
      store_as_utf8();
    } else if (charset_.empty()) {
      store_as_utf8();
    }
    set_language(language);
    choose_plural_rule();
    for (size_t index = 0; index < places_.size(); ++index) {
      if (!places_[index].is_header) add_entry(index);
    }
  }

  bool fill(size_t entry, std::span<const std::string> translations) override {
    // NUL ends a string, and EOT a context.
    const auto is_storable = [](const std::string& text) { return text.find_first_of("\0\4", 0, 2) == text.npos; };
    if (!std::ranges::all_of(translations, is_storable)) return false;
    const size_t index = indices_[entry];
    po_message_t message = file_.messages()[index];
    if (has_plural(message)) {
      for (int form = 0; form < rule_.forms; ++form) {
        const std::string& text = rule_.singular == form ? translations.front() : translations.back();
        po_message_set_msgstr_plural(message, form, text.c_str());
      }
      for (int form = count_forms(message) - 1; form >= rule_.forms; --form)
        po_message_set_msgstr_plural(message, form, nullptr);
    } else {
      po_message_set_msgstr(message, translations.front().c_str());
    }
    if (!file_.is_valid(message)) return false;
    filled_.push_back(index);
    return true;
  }

  std::string finish() override {
    const std::string written = file_.written();
    const std::vector<PoPlace> written_places = find_po_places(written, stored_.name());
    std::vector<text::Edit> edits;
    for (const size_t index : filled_) {
      const PoPlace& place = places_[index];
      if (!was_fuzzy_.contains(index)) {
        const size_t at = place.flags.value_or(place.after_flags);
        edits.push_back({at, at, place.flags ? " fuzzy," : "#, fuzzy\n"});
      }
      edits.push_back({place.msgstr_begin, place.msgstr_end, std::string(written_places.at(index).msgstr(written))});
    }
    if (!std::ranges::all_of(edits, [&](const text::Edit& edit) { return stored_.can_store(edit.text); })) {
      note("the translations have characters that {} lacks, so the whole file is written as UTF-8", charset_);
      store_as_utf8();
    }
    edit_header(written, written_places, edits);
    return stored_.edited(std::move(edits));
  }

 private:
  static int count_forms(po_message_t message) {
    int forms = 0;
    while (po_message_msgstr_plural(message, forms) != nullptr) ++forms;
    return forms;
  }

  void store_as_utf8() {
    if (file_.field("Content-Type").find("charset=") == std::string::npos)
      file_.set_field("Content-Type", "text/plain; charset=UTF-8");
    stored_.store_as_utf8();
    charset_ = "UTF-8";
  }

  void set_language(std::string language) {
    if (language.empty()) return;
    const std::string own = file_.field("Language");
    std::ranges::replace(language, '-', '_');
    if (own.empty()) return file_.set_field("Language", language);
    if (!text::matches_language(own, language) && !text::matches_language(language, own))
      fail_usage("{} is for the language {}, not {}; leave out --language", stored_.name(), text::quote(own), language);
  }

  // Like gettext, it takes the rule from any field of the header.
  std::string declared_plural_rule() const {
    for (std::string_view fields = first_header_; !fields.empty();) {
      const std::string_view field = text::take_until(fields, '\n');
      if (field.find("nplurals") != std::string_view::npos) return std::string(field);
    }
    return "";
  }

  void choose_plural_rule() {
    std::string field = declared_plural_rule();
    const bool is_template = field.find("INTEGER") != std::string::npos;  // which msgfmt -c refuses
    const bool has_plurals = std::ranges::any_of(file_.messages(), has_plural);
    if (!has_plurals && !is_template) return;
    if (field.empty() || is_template) {
      const std::string language = file_.field("Language");
      field = plural_field_of(language.empty() ? "en" : language);
      if (field.empty()) {
        fail("{} is for the language {}, whose plural rule is not known; put its Plural-Forms in the header",
             stored_.name(), text::quote(language));
      }
      if (language.empty() && has_plurals)
        warn("{} names no language, so its plurals get the two forms of English; give --language", stored_.name());
      file_.set_field("Plural-Forms", field);
    }
    const std::optional<PluralRule> rule = parse_plural_rule(field);
    if (!rule) fail("{} has Plural-Forms that are not valid; find the fault with msgfmt -c", stored_.name());
    rule_ = *rule;
  }

  void add_entry(size_t index) {
    po_message_t message = file_.messages()[index];
    std::vector<std::string> sources{text::repair_utf8(po_message_msgid(message))};
    if (has_translation(message) || sources[0].empty() || is_credits(sources[0])) {
      ++other_entries_;
      return;
    }
    if (has_plural(message)) {
      sources.push_back(text::repair_utf8(po_message_msgid_plural(message)));
      // "One file" cannot stand for 21 files.
      const bool lacks_number = count_directives(sources[0]) < count_directives(sources[1]);
      if (!rule_.singular || (rule_.singular_is_shared && lacks_number)) sources.erase(sources.begin());
    }
    // The library checks no fuzzy message.
    if (po_message_is_fuzzy(message) != 0) was_fuzzy_.insert(index);
    po_message_set_fuzzy(message, 0);
    empty_entries_.push_back({places_[index].line, std::move(sources)});
    indices_.push_back(index);
  }

  // The library's copy declares UTF-8, whatever the file does.
  void edit_header(const std::string& written, const std::vector<PoPlace>& written_places,
                   std::vector<text::Edit>& edits) {
    if (first_header_ == po_message_msgstr(file_.header())) {
      std::optional<text::Edit> declared = find_po_charset(stored_.text(), places_);
      if (declared) edits.push_back({declared->begin, declared->end, charset_});
      return;
    }
    const std::string_view msgstr = std::ranges::find_if(written_places, &PoPlace::is_header)->msgstr(written);
    const std::string entry = with_charset(fmt::format("msgid \"\"\n{}", msgstr), charset_, stored_.name());
    const auto place = std::ranges::find_if(places_, &PoPlace::is_header);
    if (place == places_.end()) {
      edits.insert(edits.begin(), {0, 0, entry + "\n\n"});
    } else {
      edits.push_back({place->msgstr_begin, place->msgstr_end, entry.substr(entry.find('\n') + 1)});
    }
  }

  text::StoredText stored_;
  std::string charset_;
  std::vector<PoPlace> places_;  // in the order of the file's messages
  GettextFile file_;
  std::string first_header_;
  PluralRule rule_{};
  std::vector<size_t> indices_;  // of the empty entries, among the messages
  std::vector<size_t> filled_;
  std::set<size_t> was_fuzzy_;
};

}  // namespace

std::unique_ptr<Catalogue> open_po_catalogue(const std::string& path, const std::string& language) {
  return std::make_unique<PoCatalogue>(path, language);
}

}  // namespace nmt::formats
