// The properties of runs and paragraphs: which look alike, which are hidden, and what they become in a translation.
#pragma once

#include <optional>
#include <set>

#include "formats/document/office/office_paragraph.h"

namespace nmt::formats::office {

// The language of the translation.
struct Proofing {
  // Of a code, which may be empty.
  explicit Proofing(const std::string& language);

  // Whether the paragraph of such a text must be turned to the other direction.
  bool turns(std::string_view source) const;

  std::string tag;  // as Office has it, such as de-DE; empty if it is not known
  bool is_right_to_left = false;
  std::string_view slot = "val";  // Word keeps a language for each of three kinds of script
};

class HiddenStyles {
 public:
  HiddenStyles() = default;
  explicit HiddenStyles(const XmlNode& styles);

  bool has(const XmlNode* style_reference) const { return ids_.contains(value_of(style_reference)); }

 private:
  std::set<std::string, std::less<>> ids_;
};

// The same for two runs that differ only in what proofing and saving leave behind.
std::string look_of(const XmlNode& run);

// For translated text that looks like this run.
RunFormat format_like(const XmlNode& run, const Part& part, const Proofing& proofing, bool is_turned);

// The properties of a w:p or an a:p, with the direction of the translation.
std::string turned_properties(const XmlNode& paragraph, const Part& part, const Proofing& proofing);

}  // namespace nmt::formats::office
