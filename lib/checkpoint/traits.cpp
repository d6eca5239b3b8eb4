#include "checkpoint/traits.h"

#include <unicode/locid.h>

#include <algorithm>

#include "base/strings.h"
#include "text/language.h"
#include "text/scan.h"
#include "text/unicode.h"

namespace nmt::checkpoint {
namespace {

constexpr std::string_view several_languages = "mul";

std::string usual_script(const char* language, const char* region) {
  icu::Locale locale(language, region);
  UErrorCode status = U_ZERO_ERROR;
  locale.addLikelySubtags(status);
  return locale.getScript();
}

std::string code_of_english_name(std::string_view name) {
  const icu::UnicodeString wanted = icu::UnicodeString::fromUTF8(name);
  for (const char* const* code = icu::Locale::getISOLanguages(); *code != nullptr; ++code) {
    icu::UnicodeString found;
    if (icu::Locale(*code).getDisplayLanguage(icu::Locale::getEnglish(), found) == wanted) return ordinary_code(*code);
  }
  return "";
}

std::string language_field(const Fields& fields, const std::string& name) {
  const std::string& code = text_field(fields, name);
  if (!std::ranges::all_of(code, [](unsigned char byte) { return std::isalnum(byte) != 0 || byte == '-'; }))
    fail("its field {} is no language code", name);
  return code;
}

}  // namespace

Fields trait_fields(const Traits& traits) {
  return {{"source_language", traits.source_language},
          {"target_language", traits.target_language},
          {"knows_formats", traits.knows_formats ? "yes" : "no"},
          {"knows_escapes", traits.knows_escapes ? "yes" : "no"},
          {"base_model", traits.base_model},
          {"training_pairs", field_text(traits.training_pairs)}};
}

Traits parse_traits(const Fields& fields) {
  const std::string base_model = fields.contains("base_model") ? fields.at("base_model") : "";
  if (!base_model.empty() && !is_hub_name(base_model)) fail("its field base_model is no name of a model");
  return {
      .source_language = language_field(fields, "source_language"),
      .target_language = language_field(fields, "target_language"),
      .knows_formats = text_field(fields, "knows_formats") == "yes",
      .knows_escapes = text_field(fields, "knows_escapes") == "yes",
      .base_model = base_model,
      .training_pairs = fields.contains("training_pairs") ? integer_field(fields, "training_pairs", 0, INT64_MAX) : 0};
}

bool is_hub_name(std::string_view name) {
  const auto fits = [](unsigned char byte) {
    return std::isalnum(byte) != 0 || contains("_.-/", static_cast<char>(byte));
  };
  return std::ranges::count(name, '/') == 1 && std::ranges::all_of(name, fits);
}

std::string Languages::text() const {
  const auto shown = [](const std::string& code) { return code.empty() ? "not stated" : code; };
  return fmt::format("source {}, target {}", shown(source), shown(target));
}

std::string ordinary_code(std::string_view name) {
  name.remove_prefix(std::min(name.find_first_not_of("<2>_"), name.size()));
  std::string tag(name.substr(0, name.find_last_not_of("<>_") + 1));
  std::ranges::replace(tag, '_', '-');
  UErrorCode status = U_ZERO_ERROR;
  icu::Locale locale = icu::Locale::forLanguageTag(tag, status);
  locale.canonicalize(status);
  std::string code = locale.getLanguage();
  if (status > U_ZERO_ERROR || code.empty() || code.size() > 3 || code == several_languages) return "";
  const std::string script = locale.getScript(), region = locale.getCountry();
  if (!script.empty() && script != usual_script(locale.getLanguage(), locale.getCountry())) code += "-" + script;
  return region.empty() ? code : code + "-" + region;
}

bool is_one_language(const std::string& code) {
  return !code.empty() && !usual_script(code.substr(0, code.find('-')).c_str(), "").empty();
}

std::string language_if_one(std::string_view name) {
  const std::string code = ordinary_code(name);
  return is_one_language(code) ? code : "";
}

Languages parse_languages(const std::string& both) {
  const size_t comma = both.find(',');
  if (comma == std::string::npos) fail_usage("give two languages with a comma, such as en,de");
  const auto code_of = [](const std::string& name) {
    std::string code = ordinary_code(name);
    if ((code.empty() || (name.size() == 2 && !is_one_language(code))) && name != several_languages)
      fail_usage("{} is no language code; give one such as de or pt-BR, or mul for several", text::quote(name));
    return code;
  };
  return {code_of(both.substr(0, comma)), code_of(both.substr(comma + 1))};
}

Languages languages_named_by(const tokenizer::ImportedFile& file) {
  std::string_view rest = file.prefix;
  const std::string_view first = text::take_until(rest, ' ');
  if (!file.target_tag.empty()) return {ordinary_code(first), ordinary_code(file.target_tag)};
  if (!text::language_tag_at(first).empty()) return {"", ordinary_code(first)};
  constexpr std::string_view to = " to ";
  rest = text::take_until(rest, ':');
  const size_t middle = rest.find(to);
  if (first != "translate" || middle == std::string_view::npos) return {};
  return {code_of_english_name(rest.substr(0, middle)), code_of_english_name(rest.substr(middle + to.size()))};
}

}  // namespace nmt::checkpoint
