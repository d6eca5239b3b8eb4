#include "formats/document/output_name.h"

#include <filesystem>
#include <vector>

#include "base/strings.h"
#include "text/language.h"
#include "text/unicode.h"
#include "text/words.h"

namespace nmt::formats {
namespace {

// The second kind are words or abbreviations too, and count only where nothing else is usual.
constexpr std::string_view
    plain_codes =
        " bg bn da de el en es et eu fa fi fr gl hu ja ko lt lv nb nl nn pt ro ru sk sl sq sr sv "
        "th tr ur vi zh ",
    wordlike_codes = " af ar be ca cs cy he hi hr id is it ka kk mk ms no pl sw ta te uk ";

struct NamePart {
  char before;  // a separator, or 0
  std::string word;
};

std::vector<NamePart> parts_of_name(std::string_view name) {
  std::vector<NamePart> parts(1);
  for (const char byte : name) {
    if (contains("._-+@ ", byte)) {
      parts.push_back({byte, ""});
    } else {
      parts.back().word += byte;
    }
  }
  return parts;
}

// A script or a region. In small letters most regions would be the second language of a pair, as in en-de.
bool is_subtag(const NamePart& part) {
  const std::string lower = text::to_lower(part.word);
  return part.before != '.' && (lists(" hans hant latn cyrl 419 br cn tw us gb mx ", lower) ||
                                (lower.size() == 2 && lower != part.word && text::to_upper(lower) == part.word));
}

// The code that ends a name, or is all of it.
std::string final_code(std::vector<NamePart> parts, bool may_stand_alone, bool may_be_suffix) {
  bool has_subtag = false;
  for (; parts.size() > 1 && is_subtag(parts.back()); parts.pop_back()) has_subtag = true;
  const auto& [before, word] = parts.back();
  const bool is_expected = has_subtag || before == '.' || (before == 0 ? may_stand_alone : may_be_suffix);
  return lists(plain_codes, word) || (is_expected && lists(wordlike_codes, word)) ? word : "";
}

std::string code_of_folder(const std::string& folder, bool is_catalogue) {
  std::vector<NamePart> parts = parts_of_name(folder);
  if (parts.size() > 1 && parts[0].word == "values") {
    const std::string& word = parts[parts.size() > 2 && parts[1].word == "b" ? 2 : 1].word;
    return word.size() == 2 && text::is_language_code(word) ? word : "";
  }
  if (parts.size() > 1 && parts.back().word == "lproj") parts.pop_back();
  const std::string code = final_code(parts, is_catalogue, false);
  return code == parts[0].word ? code : "";
}

}  // namespace

std::string other_language_in_name(const std::string& output_path, const std::string& input_path, bool is_catalogue,
                                   std::string_view source, std::string_view target) {
  const std::filesystem::path output = text::repair_utf8(output_path), input = text::repair_utf8(input_path);
  const std::vector<NamePart> parts = parts_of_name(output.stem().string());
  for (const NamePart& part : parts) {
    if (text::is_language_code(part.word) && text::is_same_language(part.word, target)) return "";
  }
  const std::string in_name = final_code(parts, is_catalogue, output.extension() == ".arb");
  const std::string in_folder = code_of_folder(output.parent_path().filename().string(), is_catalogue);
  const bool is_taken_over =
      output.filename() == input.filename() && (source.empty() || text::is_same_language(in_name, source));
  const std::string& code = in_name.empty() || is_taken_over ? in_folder : in_name;
  return text::is_same_language(code, target) ? "" : code;
}

}  // namespace nmt::formats
