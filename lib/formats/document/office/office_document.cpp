#include "formats/document/office/office_document.h"

#include <algorithm>

#include "base/strings.h"
#include "text/unicode.h"

namespace nmt::formats::office {
namespace {

// A run's properties are written again wherever its text is divided.
constexpr size_t most_written_bytes = 1 << 30;

// A placeholder of a layout or a master with PowerPoint's own words, such as "Click to edit Master title style".
bool is_stock_prompt(const XmlNode& element) {
  const XmlNode* const placeholder = find(&element, {"p:nvSpPr", "p:nvPr", "p:ph"});
  return placeholder != nullptr && !lists(" ftr hdr dt ", placeholder->attribute("type")) &&
         !lists(" 1 true ", placeholder->attribute("hasCustomPrompt"));
}

bool is_paragraph(const XmlNode& element) {
  if (element.name == "w:p" || element.name == "a:p") return true;
  return lists(" mc:Choice mc:Fallback w:rubyBase w:sdtContent ", element.name) &&
         std::ranges::any_of(element.children,
                             [](const XmlNode& child) { return lists(" w:r a:r w:hyperlink w:ins ", child.name); });
}

// The names of those that people read.
std::vector<std::string> prose_attributes(const XmlNode& element) {
  if (element.local_name() == "docPr" || element.local_name() == "cNvPr") return {"title", "descr"};
  if (element.prefix() == "v:") return {"alt", "string"};
  if (element.name == "a:hlinkClick") return {"tooltip"};
  static const std::map<std::string_view, std::string_view> of_word{{"w:hyperlink", ":tooltip"},
                                                                    {"w:listItem", ":displayText"},
                                                                    {"w:tblCaption", ":val"},
                                                                    {"w:tblDescription", ":val"}};
  const auto wanted = of_word.find(element.name);
  if (wanted == of_word.end()) return {};
  for (const auto& [name, value] : element.attributes) {
    if (name.ends_with(wanted->second) && !name.starts_with("xmlns:")) return {name};
  }
  return {};
}

}  // namespace

OfficeDocument::OfficeDocument(const std::string& path, std::string_view ending, const DocumentOptions& options)
    : package_(path, ending), proofing_(options.target_language()) {}

std::pair<Part&, XmlNode> OfficeDocument::take_main_part(std::string_view root_name) {
  Part& part = *package_.take(package_.main_path());
  XmlNode root = part.parse();
  if (root.name != root_name) {
    fail("{} holds another kind of document than its name says, in {}; give it the right ending", package_.name(),
         text::quote(package_.main_path()));
  }
  return {part, std::move(root)};
}

void OfficeDocument::add_text_of(const XmlNode& root, Part& part, const std::string& place) {
  Fields fields;
  walk(root, {part, place, fields, lists(" p:sldLayout p:sldMaster p:notesMaster p:handoutMaster ", root.name), ""});
}

std::vector<Relationship> OfficeDocument::add_part(const std::string& path, const std::string& place) {
  Part* const part = package_.take(path);
  if (part == nullptr) return {};
  add_text_of(part->parse(), *part, place);
  return add_graphics_of(path, place);
}

std::vector<Relationship> OfficeDocument::add_graphics_of(const std::string& path, const std::string& place) {
  std::vector<Relationship> own = package_.relationships_of(path);
  std::erase_if(own, [&](const Relationship& link) { return !package_.has(link.path); });
  for (std::vector<Relationship> waiting(own.rbegin(), own.rend()); !waiting.empty();) {
    const Relationship link = std::move(waiting.back());
    waiting.pop_back();
    const bool is_chart = lists(" chart chartEx chartUserShapes ", link.kind);
    if (!(is_chart || lists(" diagramData diagramDrawing ", link.kind)) || !package_.has(link.path)) continue;
    Part* const part = package_.take(link.path);
    if (part == nullptr) continue;
    add_text_of(part->parse(), *part, fmt::format("a {} in {}", is_chart ? "chart" : "diagram", place));
    std::ranges::move(package_.relationships_of(link.path), std::back_inserter(waiting));
  }
  return own;
}

void OfficeDocument::walk(const XmlNode& element, Walk state) {
  if (lists(" w:del w:moveFrom ", element.name) || element.prefix() == "m:" ||
      (state.is_template && is_stock_prompt(element)))
    return;
  if (element.name == "w:sdt") {
    const Control control = control_of(element.child("sdtPr"));
    if (control == Control::value) return;
    if (control == Control::data) state.obstacle = "Word fills its content control from the document's data";
  }
  add_attributes(element, state);
  if (!lists(" w:body w:hdr w:ftr w:footnote w:endnote w:comment w:docPartBody w:txbxContent mc:Choice mc:Fallback ",
             element.name)) {
    walk_content(element, state);
    return;
  }
  Fields fields;
  const std::string place = element.name == "w:txbxContent" ? "a text box in " + state.place : state.place;
  walk_content(element, {state.part, place, fields, state.is_template, state.obstacle});
  if (fields.is_computed()) add_obstacle("a field", place, "it never ends, so the text after it counts as its result");
}

void OfficeDocument::walk_content(const XmlNode& element, const Walk& state) {
  if (is_paragraph(element)) {
    Runs runs = read_runs(element, {state.part, hidden_styles_, proofing_, state.fields});
    if (runs.paragraph) {
      markup::Segment source = runs.paragraph->segment();
      add_unit(std::move(source), {&state.part, std::move(*runs.paragraph)}, state);
    }
    for (const XmlNode* wrapper : runs.wrappers) {
      add_attributes(*wrapper, state);
      const XmlNode* const properties = wrapper->name == "w:sdt" ? wrapper->child("sdtPr") : nullptr;
      if (properties != nullptr) walk(*properties, state);
    }
    for (const XmlNode* object : runs.objects) walk(*object, state);
    return;
  }
  if (element.name == "w:sdtPr" && control_of(&element) == Control::property) shows_properties_ = true;
  for (const XmlNode& child : element.children) {
    if (lists(" p:text dc:title dc:subject dc:description ", child.name) ||
        (child.name == "w:t" && element.prefix() == "mc:")) {
      std::string text;
      child.append_text(text);
      add_plain(text, {{child.inside, child.outside}}, state);
    } else if (!child.is_text()) {
      walk(child, state);
    }
  }
}

void OfficeDocument::add_attributes(const XmlNode& element, const Walk& state) {
  for (const std::string& name : prose_attributes(element))
    add_plain(element.attribute(name), {{element.begin, element.inside}, name}, state);
}

void OfficeDocument::add_plain(std::string_view text, PlainText target, const Walk& state) {
  if (text::has_letter(text)) add_unit(markup::scan(text, {.is_prose = true}), {&state.part, std::move(target)}, state);
}

void OfficeDocument::add_unit(markup::Segment source, Slot slot, const Walk& state) {
  units_.push_back({{std::move(source)}, 0, state.place, std::string(state.obstacle)});
  slots_.push_back(std::move(slot));
}

void OfficeDocument::add_obstacle(std::string_view text, const std::string& place, std::string_view reason) {
  units_.push_back({{markup::Segment{std::string(text)}}, 0, place, std::string(reason)});
  slots_.emplace_back();
}

std::string OfficeDocument::fill(size_t unit, std::span<const markup::Segment> translations) {
  const markup::Segment &source = units_[unit].sources[0], &translation = translations[0];
  if (!units_[unit].obstacle.empty()) return units_[unit].obstacle;
  const bool is_same =
      translation.text == source.text &&
      std::ranges::equal(translation.codes, source.codes, {}, &markup::InlineCode::id, &markup::InlineCode::id);
  if (!is_same || !proofing_.tag.empty()) slots_[unit].translation = translation;
  return "";
}

std::string OfficeDocument::finish() {
  size_t room = most_written_bytes;
  for (auto slot = slots_.rbegin(); slot != slots_.rend(); ++slot) {
    const auto& [part, target, translation] = *slot;
    if (!translation) continue;
    if (const auto* const plain = std::get_if<PlainText>(&target)) {
      part->replace(plain->range, plain->attribute.empty()
                                      ? escape_xml(translation->text)
                                      : with_attribute(part->current(plain->range), plain->attribute,
                                                       escape_attribute(translation->text)));
    } else if (!std::get<Paragraph>(target).write(*translation, *part, room)) {
      fail("the translation of {} is over the limit of 1 GiB of XML; split the file", package_.name());
    }
  }
  return package_.bytes();
}

}  // namespace nmt::formats::office
