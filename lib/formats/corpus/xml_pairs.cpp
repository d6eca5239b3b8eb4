#include "formats/corpus/xml_pairs.h"

#include <algorithm>

#include "base/error.h"
#include "base/fields.h"
#include "base/units.h"
#include "formats/corpus/inline_codes.h"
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

}  // namespace

XmlPairReader::XmlPairReader(std::unique_ptr<text::BlockReader> reader, const RecordOptions& options)
    : stream_(std::move(reader), {[this](auto path) { return is_unit(path); }, [this](auto path) { visit(path); }}),
      tags_(options.tags),
      asked_(!options.languages.empty()),
      languages_(options.languages),
      target_variety_(options.target_variety) {}

bool XmlPairReader::read(RecordBlock& into) {
  into_ = &into;
  if (stream_.parse_more()) return true;
  if (varieties_[0].empty() && !codes_.empty()) {
    fail_at({name(0)}, ambiguous_languages, "has no pairs{}; its languages are {}",
            asked_ ? fmt::format(" of {} and {}", languages_[0], languages_[1]) : "", join_list(codes_, ", "));
  }
  return false;
}

std::array<std::string, 2> XmlPairReader::languages() const {
  if (varieties_[0].empty()) return {};
  return {varieties_[0].front(), varieties_[1].front()};
}

std::vector<Diagnostic> XmlPairReader::assumptions() const {
  std::vector<Diagnostic> all;
  const bool is_mixed = varieties_[0].size() > 1 || varieties_[1].size() > 1;
  if (!varieties_[0].empty() && (is_mixed || !asked_)) {
    const std::string from = quoted_codes(varieties_[0]), to = quoted_codes(varieties_[1]);
    all.push_back({is_mixed ? Diagnostic::Level::warning : Diagnostic::Level::note,
                   fmt::format("{} is read from {} to {}", name(0), from, to), assumed_languages});
  }
  if (codes_masked_ > 0) {
    const std::string count = format_count(codes_masked_, "placeholder");
    all.push_back({Diagnostic::Level::note,
                   fmt::format("{}: wrote {} as X1, X2 and so on, as a model sees them", name(0), count),
                   removed_codes});
  }
  if (codes_removed_ > 0) {
    const std::string count = format_count(codes_removed_, "inline code");
    all.push_back(
        {Diagnostic::Level::note, fmt::format("{}: removed {}, such as tags", name(0), count), removed_codes});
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
  for (const Variant& variant : variants) {
    if (side == 1 && &variant != taken && !target_variety_.empty() &&
        text::is_same_code(variant.language, target_variety_))
      return &variant;
  }
  const Variant* found = nullptr;
  for (const Variant& variant : variants) {
    if (&variant == taken || !text::matches_language(variant.language, wanted)) continue;
    if (variant.language.size() == wanted.size()) return &variant;
    const bool is_others = other.size() > wanted.size() && text::matches_language(variant.language, other);
    if (found == nullptr && !is_others) found = &variant;
  }
  return found;
}

const XmlPairReader::Variant* XmlPairReader::source_among(std::span<const Variant> variants) const {
  return find_variant(variants, 0, nullptr);
}

void XmlPairReader::note_variety(uint64_t line, size_t side, std::string_view code) {
  if (!remember(varieties_[side], code) || asked_) return;
  for (const std::string& known : varieties_[side]) {
    if (text::matches_language(code, known) || text::matches_language(known, code)) continue;
    fail_at({name(0), line}, mixed_varieties, "has {} where earlier units have {}", text::quote(code),
            text::quote(known));
  }
}

bool XmlPairReader::is_other_variety(std::string_view code) {
  if (target_variety_.empty() || text::main_language(code) == code) return false;
  if (code != last_code_.first)
    last_code_ = {std::string(code), text::full_code(code) != text::full_code(target_variety_)};
  return last_code_.second;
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
  std::array<const XmlNode*, 2> elements{};
  for (size_t side = 0; side < 2; ++side) {
    if (is_whole) note_variety(line, side, sides[side]->language);
    if (sides[side] != nullptr) elements[side] = sides[side]->element;
  }
  const PairText pair = text_of_pair(elements, tags_);
  if (is_whole && drop == Drop::none) codes_masked_ += pair.masked, codes_removed_ += pair.removed;
  into_->add(line, pair.sides[0], pair.sides[1], is_whole ? drop : Drop::language);
  into_->records.back().is_other_variety = is_whole && is_other_variety(sides[1]->language);
}

}  // namespace nmt::formats
