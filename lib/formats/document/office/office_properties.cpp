#include "formats/document/office/office_properties.h"

#include <fmt/format.h>
#include <unicode/locid.h>
#include <unicode/uchar.h>

#include "base/strings.h"
#include "text/unicode.h"

namespace nmt::formats::office {
namespace {

constexpr size_t longest_style_chain = 50;

// Word insists on the order of properties. These are the last ones, from the first that a translation may change.
// The star stands for those of other namespaces.
constexpr std::string_view run_order = " rtl cs em lang eastAsianLayout specVanish oMath * rPrChange ",
                           paragraph_order =
                               " bidi adjustRightInd snapToGrid spacing ind contextualSpacing mirrorIndents "
                               "suppressOverlap jc textDirection textAlignment textboxTightWrap outlineLvl divId "
                               "cnfStyle rPr sectPr * pPrChange ";

std::string describe_properties(const XmlNode& element) {
  std::vector<std::string> parts;
  for (const auto& [key, value] : element.attributes) {
    const std::string_view name = std::string_view(key).substr(key.find(':') + 1);
    const bool is_default =
        name == "val" && element.prefix() == "w:" && element.local_name().size() == 1 && lists(" 1 true on ", value);
    if (!is_default && !key.starts_with("xmlns") &&
        !lists(" lang altLang dirty err noProof smtClean smtId hint ", name))
      parts.push_back(fmt::format("{}={:?}", name, value));
  }
  for (const XmlNode& child : element.children) {
    if (child.is_text() || child.name == "w:lang" || child.name == "w:noProof") continue;
    const std::string inner = describe_properties(child);
    if (!inner.empty() || child.name != "w:rFonts") parts.push_back(fmt::format("{}({})", child.name, inner));
  }
  std::ranges::sort(parts);
  return fmt::to_string(fmt::join(parts, " "));
}

// An attribute needs a prefix even where elements have none.
std::string word_setting(const Part& part, std::string_view prefix, std::string_view name, std::string_view attribute,
                         std::string_view value) {
  const std::string declared = prefix.empty() ? fmt::format(R"(xmlns:w="{}" w:)", part.word_namespace()) : "";
  return fmt::format(R"(<{0}{1} {2}{0}{3}="{4}"/>)", prefix, name, declared, attribute, value);
}

// The properties of a run or a paragraph of Word, with these settings in place of its own of the same names.
std::string with_settings(const XmlNode& owner, const Part& part,
                          const std::map<std::string_view, std::string>& settings) {
  const std::string_view name = owner.name == "w:r" ? "rPr" : "pPr";
  const auto rank_of = [order = owner.name == "w:r" ? run_order : paragraph_order](std::string_view setting) {
    return order.find(fmt::format(" {} ", setting)) + 1;
  };
  const XmlNode* const old = owner.child(name);
  std::multimap<size_t, std::string_view> children;
  for (const auto& [setting, xml] : settings) children.emplace(rank_of(setting), xml);
  std::string xml = fmt::format("<{}{}>", part.prefix_of(owner), name), end = "</" + xml.substr(1);
  if (old != nullptr && old->inside < old->end) {
    xml = part.start_tag(*old), end = part.original(old->outside, old->end);
    for (const XmlNode& child : old->children) {
      const std::string_view setting = child.prefix() == "w:" ? child.local_name() : "*";
      if (!child.is_text() && !settings.contains(setting))
        children.emplace(rank_of(setting), part.original(child.begin, child.end));
    }
  }
  for (const auto& [rank, child] : children) xml += child;
  return xml + end;
}

// The same in a drawing, where they are attributes.
std::string with_attribute_set(const XmlNode& owner, const Part& part, std::string_view attribute,
                               std::string_view value) {
  const std::string_view name = owner.name == "a:r" ? "rPr" : "pPr";
  const XmlNode* const old = owner.child(name);
  if (old == nullptr) return fmt::format(R"(<{}{} {}="{}"/>)", part.prefix_of(owner), name, attribute, value);
  std::string tag = with_attribute(std::string(part.start_tag(*old)), attribute, value);
  // It marked a misspelt word of the source.
  if (!old->attribute("err").empty()) tag = with_attribute(tag, "err", "0");
  return tag.append(part.original(old->inside, old->end));
}

}  // namespace

Proofing::Proofing(const std::string& language) {
  if (language.empty()) return;
  UErrorCode status = U_ZERO_ERROR;
  icu::Locale locale = icu::Locale::createCanonical(language.substr(0, language.find('@')).c_str());
  locale.addLikelySubtags(status);
  tag = locale.getLanguage();
  if (lists(" az bs sr uz ", tag)) tag += fmt::format("-{}", locale.getScript());
  if (*locale.getCountry() != '\0') tag += fmt::format("-{}", locale.getCountry());
  is_right_to_left = locale.isRightToLeft() != 0;
  if (lists(" Hans Hant Jpan Kore ", locale.getScript())) slot = "eastAsia";
  if (is_right_to_left || lists(" Beng Deva Gujr Guru Khmr Knda Laoo Mlym Sinh Taml Telu Thai ", locale.getScript()))
    slot = "bidi";
}

bool Proofing::turns(std::string_view source) const {
  ptrdiff_t lead = 0;  // of the letters that go from right to left
  while (!source.empty()) {
    const UCharDirection direction = u_charDirection(static_cast<UChar32>(text::take_character(source)));
    lead += direction == U_RIGHT_TO_LEFT || direction == U_RIGHT_TO_LEFT_ARABIC ? 1
            : direction == U_LEFT_TO_RIGHT                                      ? -1
                                                                                : 0;
  }
  return !tag.empty() && (lead > 0) != is_right_to_left;
}

HiddenStyles::HiddenStyles(const XmlNode& styles) {
  struct Style {
    std::string_view parent;
    const XmlNode* vanish;
  };
  std::map<std::string_view, Style> all;
  for (const XmlNode& style : styles.children) {
    if (const std::string_view id = style.attribute_of_any_prefix("styleId"); !id.empty())
      all[id] = {value_of(style.child("basedOn")), find(&style, {"w:rPr", "w:vanish"})};
  }
  for (auto [id, style] : all) {
    for (size_t step = 0; step < longest_style_chain && style.vanish == nullptr && all.contains(style.parent); ++step)
      style = all.at(style.parent);
    if (is_on(style.vanish)) ids_.emplace(id);
  }
}

std::string look_of(const XmlNode& run) {
  const XmlNode* const properties = run.child("rPr");
  return properties != nullptr ? describe_properties(*properties) : "";
}

RunFormat format_like(const XmlNode& run, const Part& part, const Proofing& proofing, bool is_turned) {
  const std::string_view prefix = part.prefix_of(run);
  const bool is_word = run.name == "w:r";
  std::string properties;
  if (proofing.tag.empty()) {
    if (const XmlNode* const own = run.child("rPr")) properties = part.original(own->begin, own->end);
  } else if (is_word) {
    std::map<std::string_view, std::string> settings{
        {"lang", word_setting(part, prefix, "lang", proofing.slot, proofing.tag)}};
    if (is_turned) settings["rtl"] = word_setting(part, prefix, "rtl", "val", proofing.is_right_to_left ? "1" : "0");
    properties = with_settings(run, part, settings);
  } else {
    properties = with_attribute_set(run, part, "lang", proofing.tag);
  }
  return {
      fmt::format("{}{}<{}t{}>", part.start_tag(run), properties, prefix, is_word ? R"( xml:space="preserve")" : ""),
      fmt::format("</{0}t></{0}r>", prefix), std::string(prefix)};
}

std::string turned_properties(const XmlNode& paragraph, const Part& part, const Proofing& proofing) {
  const std::string_view value = proofing.is_right_to_left ? "1" : "0";
  if (paragraph.name == "a:p") return with_attribute_set(paragraph, part, "rtl", value);
  return with_settings(paragraph, part,
                       {{"bidi", word_setting(part, part.prefix_of(paragraph), "bidi", "val", value)}});
}

}  // namespace nmt::formats::office
