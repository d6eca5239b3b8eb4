#include "formats/corpus/xml_pairs.h"

#include <algorithm>

#include "base/error.h"
#include "base/fields.h"
#include "base/units.h"
#include "text/language.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

constexpr size_t most_codes_listed = 30, longest_code = 40;

// Returns whether the code is new.
bool remember(std::vector<std::string>& codes, std::string_view code) {
  code = code.substr(0, longest_code);
  const bool is_new =
      std::ranges::none_of(codes, [&](const std::string& known) { return text::is_same_code(known, code); });
  if (is_new && codes.size() < most_codes_listed) codes.emplace_back(code);
  return is_new;
}

std::string quoted_codes(std::vector<std::string> codes) {
  for (std::string& code : codes) code = text::quote(code);
  return join_list(codes, " and ");
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

// A tab or a line break parts two words, even when its code goes.
bool parts_words(const XmlNode& code, std::string_view content) {
  for (const char* attribute : {"type", "ctype", "subType"}) {
    const std::string type = text::to_lower(code.attribute(attribute));
    if (is_one_of(type.substr(type.find_last_of("-:") + 1), {"lb", "pb", "br", "tab", "nbsp", "space"})) return true;
  }
  const std::string lower = text::to_lower(content.substr(0, 200));
  const std::string_view start = std::string_view(lower).substr(lower.starts_with('{') ? 1 : 0);
  const auto begins = [&](std::string_view mark) { return start.starts_with(mark); };
  constexpr std::array<std::string_view, 10> marks{"<br",   "<w:br", "<w:tab", "<tab/",  "<mq:ch",
                                                   "&nbsp", "\\t",   "\\n",    "\\line", "\\par"};
  return (!content.empty() && text::is_blank(content)) || std::ranges::any_of(marks, begins);
}

// The size of the tag that begins a text, if it is one such as <g0>, </g0>, <x1/> or <br2/>, which OmegaT writes as
// text. HTML's headings look the same.
size_t shortcut_size(std::string_view text) {
  const size_t name = text.starts_with("</") ? 2 : 1;
  const size_t digits = text.substr(name).starts_with("br") ? name + 2 : name + 1;
  const size_t end = text.find_first_not_of("0123456789", digits);
  if (end == std::string_view::npos || end == digits || text[name] < 'a' || text[name] > 'z') return 0;
  if (text[name] == 'h' && text[digits] != '0') return 0;
  return text[end] == '>' ? end + 1 : text.substr(end).starts_with("/>") ? end + 2 : 0;
}

}  // namespace

XmlPairReader::XmlPairReader(std::unique_ptr<text::BlockReader> reader, const RecordOptions& options)
    : stream_(std::move(reader), {[this](auto path) { return is_unit(path); }, [this](auto path) { visit(path); }}),
      keep_tags_(options.keep_tags),
      asked_(!options.languages.empty()),
      languages_(options.languages) {}

bool XmlPairReader::read(RecordBlock& into) {
  into_ = &into;
  if (stream_.parse_more()) return true;
  if (varieties_[0].empty() && !codes_.empty()) {
    fail_at({name(0)}, ambiguous_languages, "has no pairs{}; its languages are {}",
            asked_ ? fmt::format(" of {} and {}", languages_[0], languages_[1]) : "", join_list(codes_, ", "));
  }
  return false;
}

std::vector<Diagnostic> XmlPairReader::assumptions() const {
  std::vector<Diagnostic> all;
  const bool is_mixed = varieties_[0].size() > 1 || varieties_[1].size() > 1;
  if (!varieties_[0].empty() && (is_mixed || !asked_)) {
    const std::string from = quoted_codes(varieties_[0]), to = quoted_codes(varieties_[1]);
    all.push_back({is_mixed ? Diagnostic::Level::warning : Diagnostic::Level::note,
                   fmt::format("{} is read from {} to {}", name(0), from, to), assumed_languages});
  }
  if (codes_removed_ > 0) {
    const std::string count = format_count(codes_removed_, "inline code");
    all.push_back({Diagnostic::Level::note,
                   fmt::format("{}: removed {}, such as tags and placeholders", name(0), count), removed_codes});
  }
  return all;
}

void XmlPairReader::expect_root(std::span<const XmlNode> path, std::string_view root) const {
  if (path.size() > 1 || path[0].local_name() == root) return;
  fail_at({name(0), path[0].line}, wrong_format, "begins {}, not '{}'", text::quote(path[0].name), root);
}

void XmlPairReader::fail_languages(uint64_t line, std::string_view fault) const {
  fail_at({name(0), line}, ambiguous_languages, "{}; its languages are {}", fault, join_list(codes_, ", "));
}

// The source is the declared one, or else the first. Two varieties of one language are told apart by their whole codes.
void XmlPairReader::choose_languages(std::span<const Variant> variants, std::string_view source_language) {
  const bool are_varieties = text::matches_language(variants[0].language, text::main_language(variants[1].language));
  const auto key = [&](std::string_view code) { return std::string(are_varieties ? code : text::main_language(code)); };
  languages_ = {key(variants[0].language), key(variants[1].language)};
  const std::string declared = key(source_language);
  if (text::is_same_code(languages_[1], declared)) std::swap(languages_[0], languages_[1]);
}

// An exact code is better than a variety of it.
const XmlPairReader::Variant* XmlPairReader::find_variant(std::span<const Variant> variants, size_t side,
                                                          const Variant* taken) const {
  if (languages_.empty()) return nullptr;
  const std::string &wanted = languages_[side], &other = languages_[1 - side];
  const Variant* found = nullptr;
  for (const Variant& variant : variants) {
    if (&variant == taken || !text::matches_language(variant.language, wanted)) continue;
    if (variant.language.size() == wanted.size()) return &variant;
    const bool is_others = other.size() > wanted.size() && text::matches_language(variant.language, other);
    if (found == nullptr && !is_others) found = &variant;
  }
  return found;
}

void XmlPairReader::note_variety(uint64_t line, size_t side, std::string_view code) {
  if (!remember(varieties_[side], code) || asked_) return;
  for (const std::string& known : varieties_[side]) {
    if (text::matches_language(code, known) || text::matches_language(known, code)) continue;
    fail_at({name(0), line}, mixed_varieties, "has {} where earlier units have {}", text::quote(code),
            text::quote(known));
  }
}

void XmlPairReader::add_unit(uint64_t line, std::span<const Variant> variants, std::string_view source_language,
                             Drop drop) {
  for (const Variant& variant : variants) remember(codes_, variant.language);
  if (languages_.empty() && variants.size() >= 2) choose_languages(variants, source_language);
  if (!asked_ && !languages_.empty()) {
    const auto is_side = [&](std::string_view code, size_t side) {
      return text::matches_language(code, languages_[side]);
    };
    for (const Variant& variant : variants) {
      if (!is_side(variant.language, 0) && !is_side(variant.language, 1)) fail_languages(line, "has a third language");
    }
    if (!source_language.empty() && is_side(source_language, 1) && !is_side(source_language, 0))
      fail_languages(line, "has another source language than the units before it");
  }
  const Variant* const source = find_variant(variants, 0, nullptr);
  const std::array sides{source, find_variant(variants, 1, source)};
  const bool is_whole = sides[0] != nullptr && sides[1] != nullptr;
  const uint64_t removed_before = codes_removed_;
  for (size_t side = 0; side < 2; ++side) {
    texts_[side].clear();
    if (is_whole) note_variety(line, side, sides[side]->language);
    if (sides[side] != nullptr && sides[side]->element != nullptr) append_content(*sides[side]->element, texts_[side]);
  }
  if (!is_whole || drop != Drop::none) codes_removed_ = removed_before;
  into_->add(line, texts_[0], texts_[1], is_whole ? drop : Drop::language);
}

void XmlPairReader::append_content(const XmlNode& element, std::string& text) {
  for (const XmlNode& node : element.children) {
    const std::string_view name = node.local_name();
    if (node.is_text()) {
      append_without_shortcuts(node.text, text);
    } else if (is_one_of(name, {"bpt", "ept", "it", "ph", "ut", "x", "bx", "ex", "sc", "ec"})) {
      append_code(node, text);
    } else if (name == "cp") {
      text += ' ';  // a character that XML forbids
    } else if (node.attribute("mtype") != "x-sdl-deleted" && node.attribute("mq:tctype") != "del") {  // tracked changes
      const bool is_tag = name == "g" || name == "pc";
      codes_removed_ += is_tag && !keep_tags_;
      if (is_tag && keep_tags_) text += fmt::format("<{} id=\"{}\">", name, node.attribute("id"));
      append_content(node, text);
      if (is_tag && keep_tags_) text += fmt::format("</{}>", name);
    }
  }
}

void XmlPairReader::append_code(const XmlNode& code, std::string& text) {
  std::string content;
  code.append_text(content);
  for (const char* attribute : {"equiv-text", "equiv", "disp"}) {
    if (content.empty()) content = code.attribute(attribute);
  }
  if (parts_words(code, content) && (content.empty() || !keep_tags_)) {
    text += ' ';
  } else if (!keep_tags_) {
    ++codes_removed_;
  } else if (content.empty() && !code.attribute("id").empty()) {
    text += fmt::format("<{} id=\"{}\"/>", code.local_name(), code.attribute("id"));
  } else {
    text += content;
  }
}

void XmlPairReader::append_without_shortcuts(std::string_view part, std::string& text) {
  for (size_t at = part.find('<'); at != std::string_view::npos && !keep_tags_; at = part.find('<')) {
    const size_t size = shortcut_size(part.substr(at));
    text += part.substr(0, size > 0 ? at : at + 1);
    if (size > 0 && part.substr(at).starts_with("<br")) text += ' ';
    codes_removed_ += size > 0;
    part.remove_prefix(at + std::max<size_t>(size, 1));
  }
  text += part;
}

}  // namespace nmt::formats
