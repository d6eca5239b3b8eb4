// The language identifier of a usual build.
#include <algorithm>
#include <array>

#include "base/strings.h"
#include "prepare/filter/identifier.h"

// CLD2's header needs FILE.
#include <cstdio>
// clang-format off
#include <cld2/public/compact_lang_det.h>
#include <cld2/public/encodings.h>
// clang-format on

namespace nmt::prepare::filter {
namespace {

static_assert(unidentified == CLD2::UNKNOWN_LANGUAGE && language_codes >= CLD2::NUM_LANGUAGES);

// CLD2 has codes for many more languages than it has tables.
constexpr std::string_view identifiable =
    " af ar az be bg bn ca ceb chr cs cy da de dv el en es et eu fa fi fr ga gd gl gu hi hmn hr ht hu hy id is it iu iw"
    " ja jw ka km kn ko lg lo lt lv mk ml mr ms mt ne nl no or pa pl pt ro ru rw si sk sl sq sr sv sw syr ta te th tl"
    " tr uk ur vi yi zh ";

}  // namespace

bool has_identifier() { return true; }

Guess weigh_language(std::string_view valid, LanguageCode hint) {
  const CLD2::CLDHints hints{nullptr, nullptr, CLD2::UNKNOWN_ENCODING, static_cast<CLD2::Language>(hint)};
  std::array<CLD2::Language, 3> languages{};
  std::array<int, 3> percents{};
  std::array<double, 3> scores{};
  int bytes = 0, valid_bytes = 0;
  bool is_reliable = false;
  // This form refuses control characters and non-characters, which the tables do not allow for.
  CLD2::ExtDetectLanguageSummaryCheckUTF8(valid.data(), static_cast<int>(valid.size()), true, &hints,
                                          CLD2::kCLDFlagBestEffort, languages.data(), percents.data(), scores.data(),
                                          nullptr, &bytes, &is_reliable, &valid_bytes);
  if (bytes == 0) return {};
  return {static_cast<LanguageCode>(languages[0] == CLD2::CHINESE_T ? CLD2::CHINESE : languages[0]), percents[0],
          static_cast<size_t>(bytes), is_reliable};
}

LanguageCode language_of_code(std::string_view code) {
  for (const auto& [usual, own] : {std::pair{"he", "iw"}, {"jv", "jw"}, {"nb", "no"}, {"fil", "tl"}, {"cmn", "zh"}}) {
    if (code == usual) code = own;
  }
  if (!lists(identifiable, code)) return unidentified;
  return CLD2::GetLanguageFromName(std::string(code).c_str());
}

std::string code_of(LanguageCode language) {
  if (language == unidentified) return "";
  return language == CLD2::HEBREW ? "he" : CLD2::LanguageCode(static_cast<CLD2::Language>(language));
}

}  // namespace nmt::prepare::filter
