#include "formats/document/office/office_runs.h"

#include <fmt/format.h>

#include "base/strings.h"
#include "formats/document/office/office_items.h"
#include "text/unicode.h"

namespace nmt::formats::office {
namespace {

using markup::Role;

constexpr size_t most_instruction_bytes = 200;

// A shape that is placed on the page, and not among the words.
bool floats(const XmlNode& element) {
  if (element.local_name() == "anchor" || contains(element.attribute("style"), "position:absolute")) return true;
  return lists(" w:drawing w:pict mc:AlternateContent mc:Choice ", element.name) &&
         std::ranges::any_of(element.children, floats);
}

Role role_of(const XmlNode& element) {
  const std::string& name = element.name;
  if (name == "w:br" && lists(" page column ", element.attribute_of_any_prefix("type"))) return Role::boundary;
  if (lists(" w:tab w:ptab m:oMathPara ", name)) return Role::boundary;
  if (lists(" w:br w:cr a:br ", name)) return Role::line_break;
  if (lists(" w:t w:sym w:fldSimple w:sdt w:ruby w:pgNum a:fld m:oMath ", name)) return Role::value;
  if (lists(" w:drawing w:pict w:object mc:AlternateContent ", name) || element.local_name() == "m")
    return floats(element) ? Role::marker : Role::single;
  return name.ends_with("Start") || name.ends_with("End") ? Role::edge : Role::marker;
}

// A table of contents repeats the headings, so it is translated as they are.
bool shows_own_text(const Fields::Field& field) { return lists(" HYPERLINK TOC FORMTEXT ", field.name()); }

// The element that holds the runs of a link, an insertion and the like; null for all else.
const XmlNode* content_of(const XmlNode& element) {
  const XmlNode* content = &element;
  if (element.name == "w:sdt") {
    content = control_of(element.child("sdtPr")) <= Control::property ? element.child("sdtContent") : nullptr;
  } else if (element.name == "w:fldSimple") {
    if (!shows_own_text({.instruction = std::string(element.attribute_of_any_prefix("instr"))})) return nullptr;
  } else if (!lists(" w:hyperlink w:ins w:moveTo w:smartTag w:customXml w:dir w:bdo ", element.name)) {
    return nullptr;
  }
  return content != nullptr && content->inside < content->end ? content : nullptr;
}

// The properties that an element begins with, or null.
const XmlNode* leading_properties(const XmlNode& element) {
  const auto first = std::ranges::find(element.children, false, &XmlNode::is_text);
  const bool has_any = first != element.children.end() &&
                       lists(" w:pPr a:pPr w:rPr a:rPr w:smartTagPr w:customXmlPr w:fldData ", first->name);
  return has_any ? &*first : nullptr;
}

size_t content_begin(const XmlNode& element) {
  const XmlNode* const properties = leading_properties(element);
  return properties != nullptr ? properties->end : element.inside;
}

class RunReader {
 public:
  RunReader(const XmlNode& paragraph, const Surroundings& surroundings)
      : paragraph_(paragraph),
        around_(surroundings),
        is_style_hidden_(surroundings.hidden_styles.has(find(&paragraph, {"w:pPr", "w:pStyle"}))) {}

  Runs read() {
    for (const XmlNode& child : paragraph_.children) {
      if (!child.is_text()) content_end_ = child.name == "a:endParaRPr" ? child.begin : child.end;
    }
    read_children(paragraph_);
    if (!text::has_letter(all_words_)) return std::move(runs_);
    const Part& part = around_.part;
    const bool is_turned = around_.proofing.turns(all_words_);
    layout_.range = {paragraph_.begin, paragraph_.end};
    layout_.start = start_tag();
    layout_.start += is_turned && paragraph_.local_name() == "p"
                         ? turned_properties(paragraph_, part, around_.proofing)
                         : part.original(paragraph_.inside, content_begin(paragraph_));
    layout_.end = part.original(content_end_, paragraph_.end);
    for (const XmlNode* run : examples_)
      layout_.formats.push_back(format_like(*run, part, around_.proofing, is_turned));
    const std::vector<Item> items = items_.finish(layout_);
    runs_.paragraph.emplace(items, std::move(layout_));
    return std::move(runs_);
  }

 private:
  // A run may come to stand outside the element that declared its prefixes.
  std::string start_tag() const {
    std::string tag(around_.part.original(paragraph_.begin, paragraph_.inside - 1));
    std::set<std::string_view> names;
    for (const auto& [name, value] : paragraph_.attributes) names.insert(name);
    for (const XmlNode* wrapper : runs_.wrappers) {
      for (const auto& [name, uri] : wrapper->attributes) {
        if (name.starts_with("xmlns:") && names.insert(name).second)
          tag += fmt::format(R"( {}="{}")", name, escape_attribute(uri));
      }
    }
    return tag + ">";
  }

  void read_children(const XmlNode& parent) {
    const size_t begin = content_begin(parent);
    for (const XmlNode& child : parent.children) {
      if (child.is_text() || child.begin < begin || child.begin >= content_end_ || child.name == "w:proofErr") continue;
      if (child.name == "w:r" || child.name == "a:r") {
        read_run(child);
      } else if (const XmlNode* const content = content_of(child)) {
        runs_.wrappers.push_back(&child);
        items_.open(child.local_name(), child.begin, {{child.begin, content_begin(*content)}});
        read_children(*content);
        items_.close_element(child.begin, {{content->outside, child.end}});
        if (around_.fields.is_in_instruction()) items_.join_field();
      } else {
        add_object(child, role_of(child), {{child.begin, child.end}});
        runs_.objects.push_back(&child);
      }
    }
  }

  void read_run(const XmlNode& run) {
    const XmlNode* const vanish = find(&run, {"w:rPr", "w:vanish"});
    const bool is_hidden = vanish != nullptr
                               ? is_on(vanish)
                               : is_style_hidden_ || around_.hidden_styles.has(find(&run, {"w:rPr", "w:rStyle"}));
    const XmlNode* const properties = run.child("rPr");
    const bool is_link = find(properties, {"a:hlinkClick"}) != nullptr;
    const size_t begin = content_begin(run);
    bool is_note_mark = false;
    std::optional<size_t> format;
    for (const XmlNode& child : run.children) {
      if (child.is_text() || &child == properties || child.begin < begin || child.name == "w:lastRenderedPageBreak")
        continue;
      const Piece piece{{child.begin, child.end}, {run.begin, begin}, {run.outside, run.end}};
      is_note_mark = is_note_mark || lists(" 1 true on ", child.attribute_of_any_prefix("customMarkFollows"));
      const bool is_hyphen = child.name == "w:noBreakHyphen" || child.name == "w:softHyphen";
      std::string words(!is_hyphen ? "" : child.name == "w:softHyphen" ? soft_hyphen : firm_hyphen);
      if (lists(" w:t a:t w:instrText ", child.name)) child.append_text(words);
      if (child.name == "w:fldChar") {
        read_field_character(child, piece);
      } else if (child.name == "w:instrText") {
        around_.fields.add_instruction(words);
        add_object(child, Role::marker, piece);
      } else if (is_hidden || is_note_mark) {
        add_object(child, Role::marker, piece);
      } else if (around_.fields.is_computed() || !(is_hyphen || child.name == "w:t" || child.name == "a:t")) {
        add_object(child, role_of(child), piece);
        runs_.objects.push_back(&child);
      } else if (!words.empty()) {
        if (!format) format = format_of(run);
        layout_.has_hyphen_elements = layout_.has_hyphen_elements || is_hyphen;
        // Words count for more than letters. Those that the model adds must not become a link.
        items_.add_words(words, *format, is_link ? 0 : words.size() + 8 * text::split_words(words).size());
        all_words_ += words;
      }
    }
  }

  size_t format_of(const XmlNode& run) {
    const auto [entry, is_new] = formats_.emplace(look_of(run), examples_.size());
    if (is_new) examples_.push_back(&run);
    return entry->second;
  }

  // No words may come between the parts of an instruction.
  void add_object(const XmlNode& element, Role role, const Piece& piece) {
    const bool is_instruction = around_.fields.is_in_instruction();
    items_.add_object(element.local_name(), is_instruction ? Role::boundary : role, piece);
    if (is_instruction) items_.join_field();
  }

  void read_field_character(const XmlNode& element, const Piece& piece) {
    const std::string_view type = element.attribute_of_any_prefix("fldCharType");
    if (type == "begin") {
      around_.fields.begin(element.begin);
      items_.open("field", element.begin, piece);
    } else if (type == "separate") {
      add_object(element, Role::boundary, piece);
      around_.fields.separate();
    } else if (const std::optional<Fields::Field> field = around_.fields.end()) {
      const bool shows_nothing = lists(" XE TC TA RD SET ", field->name());
      items_.close_field(field->id, piece,
                         field->is_in_instruction ? Role::boundary
                         : shows_nothing          ? Role::marker
                                                  : Role::value);
      if (field->is_in_instruction) items_.join_field();
    } else {
      add_object(element, Role::boundary, piece);
    }
  }

  const XmlNode& paragraph_;
  const Surroundings& around_;
  bool is_style_hidden_;
  size_t content_end_ = 0;
  Runs runs_;
  Layout layout_;
  ItemList items_;
  std::string all_words_;
  std::map<std::string, size_t> formats_;  // by look
  std::vector<const XmlNode*> examples_;   // a run of each
};

}  // namespace

std::string Fields::Field::name() const {
  const std::string_view rest = strip_front(instruction, " \t\r\n");
  return text::to_upper(text::repair_utf8(rest.substr(0, rest.find_first_of(" \t\r\n\"\\"))));
}

void Fields::add_instruction(std::string_view text) {
  if (open_.empty() || open_.back().has_result) return;
  std::string& instruction = open_.back().instruction;
  if (instruction.empty()) text = strip_front(text, " \t\r\n");
  instruction += text.substr(0, most_instruction_bytes - instruction.size());
}

void Fields::separate() {
  if (!open_.empty()) open_.back().has_result = true;
}

std::optional<Fields::Field> Fields::end() {
  if (open_.empty()) return std::nullopt;
  Field field = std::move(open_.back());
  open_.pop_back();
  return field;
}

bool Fields::is_computed() const {
  return !open_.empty() && (!open_.back().has_result || open_.back().is_in_computed || !shows_own_text(open_.back()));
}

Runs read_runs(const XmlNode& paragraph, const Surroundings& surroundings) {
  return RunReader(paragraph, surroundings).read();
}

Control control_of(const XmlNode* properties) {
  if (is_on(find(properties, {"w:showingPlcHdr"}))) return Control::text;
  if (find(properties, {"w:date"}) != nullptr || find(properties, {"w14:checkbox"}) != nullptr) return Control::value;
  const XmlNode* const binding = find(properties, {"w:dataBinding"});
  if (binding == nullptr) return Control::text;
  const std::string_view path = binding->attribute_of_any_prefix("xpath"), last = path.substr(path.rfind(':') + 1);
  const bool is_prose = lists(" title subject description ", last.substr(0, last.find('[')));
  return contains(path, "coreProperties") && is_prose ? Control::property : Control::data;
}

}  // namespace nmt::formats::office
