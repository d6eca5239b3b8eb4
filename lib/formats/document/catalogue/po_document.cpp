// libgettextpo reads a UTF-8 copy of the file, and writes it again. Only the msgstr of the entries that changed are
// taken from what it wrote, and put into the original text, so that nothing else is wrapped or ordered anew.

#include <algorithm>
#include <set>

#include "base/diagnostics.h"
#include "base/error.h"
#include "base/strings.h"
#include "formats/document/catalogue/catalogue_messages.h"
#include "formats/document/catalogue/earlier_work.h"
#include "formats/document/openers.h"
#include "formats/gettext/gettext_file.h"
#include "formats/gettext/plural_rule.h"
#include "formats/gettext/po_layout.h"
#include "text/language.h"
#include "text/scan.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

size_t count_directives(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return byte == '%' || byte == '{' || byte == '$'; });
}

// The charset that the file declares, if it is a real one.
std::string charset_of(const text::StoredText& stored) {
  const std::optional<text::Edit> declared =
      find_po_charset(stored.text(), find_po_places(stored.text(), stored.name()));
  return declared && is_real_charset(declared->text) ? declared->text : "";
}

text::StoredText read_po(const std::string& path) {
  text::StoredText stored(path);
  stored.decode(charset_of(stored));
  return stored;
}

// The signs that always begin a directive in the kinds of format string that a message is flagged with.
std::string directive_signs(po_message_t message) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 3> kinds{{
      {"%",
       "c objc python javascript java-printf elisp librep ruby awk lua object-pascal boost tcl perl php gcc-internal "
       "gfc-internal"},
      {"{}", "python-brace java csharp"},
      {"~", "lisp scheme"},
  }};
  std::string all;
  for (auto [signs, names] : kinds) {
    while (!names.empty()) {
      if (po_message_is_format(message, fmt::format("{}-format", text::take_until(names, ' ')).c_str()) != 0)
        all += signs;
    }
  }
  return all;
}

// One for each msgstr.
std::vector<markup::Segment> sources_of(po_message_t message, const PluralRule& rule) {
  const std::string signs = directive_signs(message);
  const auto scanned = [&](const char* source) { return markup::scan(text::repair_utf8(source), {signs}); };
  const markup::Segment singular = scanned(po_message_msgid(message));
  if (!has_plural(message)) return {singular};
  std::vector<markup::Segment> sources(rule.forms, scanned(po_message_msgid_plural(message)));
  // "One file" cannot stand for 21 files.
  const bool lacks_number = count_directives(singular.text) < count_directives(sources[0].text);
  for (int form = 0; form < rule.forms; ++form) {
    const bool takes_singular = form == rule.singular && !(rule.singular_is_shared && lacks_number);
    if (takes_singular) sources[form] = singular;
    markup::show_count(sources[form], takes_singular ? 1 : rule.samples[form]);
  }
  return sources;
}

class PoDocument : public Document {
 public:
  PoDocument(text::StoredText stored, const DocumentOptions& options, Displaced displaced)
      : stored_(std::move(stored)),
        charset_(charset_of(stored_)),
        places_(find_po_places(stored_.text(), stored_.name())),
        file_(with_charset(stored_.text(), "UTF-8", stored_.name()), stored_.name()),
        first_header_(po_message_msgstr(file_.header())) {
    displaced_ = displaced, marks_drafts_ = true;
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
    const bool is_new =
        file_.field("Language").empty() && std::ranges::count_if(file_.messages(), has_translation) <= 1;
    set_language(options);
    choose_plural_rule(is_new);
    size_t keys = 0;
    for (size_t index = 0; index < places_.size(); ++index) {
      if (!places_[index].is_header) add_entry(index);
      keys += may_be_key(po_message_msgid(file_.messages()[index]));
    }
    find_obstacles(units_, 2 * keys > units_.size() + other_units_);
  }

  std::string fill(size_t unit, std::span<const markup::Segment> translations) override {
    // NUL ends a string, and EOT a context.
    const auto is_storable = [](const markup::Segment& one) {
      return one.text.find_first_of("\0\4", 0, 2) == std::string::npos;
    };
    if (!std::ranges::all_of(translations, is_storable)) return "the translation has a control character";
    po_message_t message = file_.messages()[indices_[unit]];
    std::vector<std::string> forms(translations.size());
    std::ranges::transform(translations, forms.begin(), &markup::Segment::text);
    set_translations(message, forms);
    const std::string fault = file_.fault_of(message);
    if (!fault.empty()) return "gettext refuses the translation: " + fault;
    filled_.push_back(indices_[unit]);
    misshapen_.erase(indices_[unit]);
    return "";
  }

  bool annotate(size_t unit, std::string_view note) override {
    const size_t at = places_[indices_[unit]].after_comments;
    // A backslash would join the next line to the comment.
    notes_.push_back(
        {at, at, fmt::format("# {}{}{}\n", po_note_start, as_one_line(note), note.ends_with('\\') ? " " : "")});
    return true;
  }

  std::string finish() override {
    // An entry that stays empty needs a place for each plural form.
    for (const size_t index : misshapen_)
      set_translations(file_.messages()[index], std::vector<std::string>(rule_.forms));
    const std::string written = file_.written();
    const std::vector<PoPlace> written_places = find_po_places(written, stored_.name());
    std::vector<text::Edit> edits = notes_;
    // A run with nothing to fill leaves a reviewed file as it is.
    if (!filled_.empty()) edits.insert(edits.end(), outdated_notes_.begin(), outdated_notes_.end());
    const auto take_msgstr = [&](size_t index) {
      edits.push_back({places_[index].msgstr_begin, places_[index].msgstr_end,
                       std::string(written_places.at(index).msgstr(written))});
    };
    for (const size_t index : filled_) {
      const PoPlace& place = places_[index];
      if (!was_fuzzy_.contains(index)) {
        const size_t at = place.flags.value_or(place.after_flags);
        edits.push_back({at, at, place.flags ? " fuzzy," : "#, fuzzy\n"});
      }
      take_msgstr(index);
    }
    std::ranges::for_each(misshapen_, take_msgstr);
    if (!std::ranges::all_of(edits, [&](const text::Edit& edit) { return stored_.can_store(edit.text); })) {
      note("the translations have characters that {} lacks, so the whole file is written as UTF-8", charset_);
      store_as_utf8();
    }
    edit_header(written, written_places, edits);
    std::vector<size_t> places;
    places.reserve(indices_.size());
    for (const size_t index : indices_) places.push_back(places_[index].msgstr_begin);
    const std::vector<uint64_t> lines = stored_.apply(std::move(edits), places);
    for (size_t i = 0; i < units_.size(); ++i) units_[i].line = lines[i];
    return stored_.bytes();
  }

 private:
  void store_as_utf8() {
    if (file_.field("Content-Type").find("charset=") == std::string::npos)
      file_.set_field("Content-Type", "text/plain; charset=UTF-8");
    stored_.store_as_utf8();
    charset_ = "UTF-8";
  }

  void set_language(const DocumentOptions& options) {
    const std::string own = file_.field("Language"), &given = options.language;
    std::string language = given.empty() ? options.usual_language : given;
    std::ranges::replace(language, '-', '_');
    if (own.empty() && !language.empty()) file_.set_field("Language", language);
    if (!own.empty() && !given.empty() && !languages_agree(own, given))
      fail_usage(other_target_language, "{} is for the language {}, not {}", stored_.name(), text::quote(own),
                 language);
    const std::string code = own.empty() ? language : own.substr(0, own.find('.'));
    if (text::is_language_code(code)) language_ = code;
  }

  // Like gettext, it takes the rule from any field of the header.
  std::string declared_plural_rule() const {
    for (std::string_view fields = first_header_; !fields.empty();) {
      const std::string_view field = text::take_until(fields, '\n');
      if (field.find("nplurals") != std::string_view::npos) return std::string(field);
    }
    return "";
  }

  // A template has no rule yet, which msgfmt -c refuses, or that of English.
  void choose_plural_rule(bool is_new) {
    std::string field = declared_plural_rule();
    const std::string_view usual = plural_field_of(language_), english = plural_field_of("en");
    const bool is_template = contains(field, "INTEGER") || (is_new && !usual.empty() && usual != english &&
                                                            parse_plural_rule(field) == parse_plural_rule(english));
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
        warn(no_target_language, "{} names no language, so its plurals get the two forms of English", stored_.name());
      file_.set_field("Plural-Forms", field);
    }
    const std::optional<PluralRule> rule = parse_plural_rule(field);
    if (!rule) fail("{} has Plural-Forms that are not valid; find the fault with msgfmt -c", stored_.name());
    rule_ = *rule;
  }

  void add_entry(size_t index) {
    po_message_t message = file_.messages()[index];
    const std::string_view msgid = po_message_msgid(message);
    const bool is_fuzzy = po_message_is_fuzzy(message) != 0;
    // A note holds only as long as its draft awaits review.
    if (!is_fuzzy || !has_translation(message)) {
      for (const text::Range& old : places_[index].notes)
        (has_translation(message) ? outdated_notes_ : notes_).push_back({old.begin, old.end, ""});
    }
    if (has_translation(message) || msgid.empty()) {
      ++other_units_;
      return;
    }
    // The library checks no fuzzy message.
    if (is_fuzzy) was_fuzzy_.insert(index);
    po_message_set_fuzzy(message, 0);
    Unit& unit = units_.emplace_back();
    unit.sources = sources_of(message, rule_);
    if (translations_of(message).size() != unit.sources.size()) misshapen_.insert(index);
    const char* const context = po_message_msgctxt(message);
    if (context != nullptr) unit.key = context;
    if (is_credits(msgid) || (context != nullptr && is_credits_context(context)))
      unit.obstacle = "it is the place for the translators' own names or addresses";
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
  std::vector<size_t> indices_;  // of the units, among the messages
  std::vector<size_t> filled_;
  std::set<size_t> was_fuzzy_;
  std::set<size_t> misshapen_;     // empty, with another number of plural forms than the language has
  std::vector<text::Edit> notes_;  // which add ours, or remove them
  std::vector<text::Edit> outdated_notes_;
};

}  // namespace

std::unique_ptr<Document> open_po_document(const std::string& path, const std::string& earlier,
                                           const DocumentOptions& options) {
  text::StoredText stored = read_po(path);
  clear_po_template(stored, earlier, options);
  Document::Displaced displaced;
  if (!earlier.empty()) stored = merge_po(std::move(stored), read_po(earlier), options, displaced);
  return std::make_unique<PoDocument>(std::move(stored), options, displaced);
}

}  // namespace nmt::formats
