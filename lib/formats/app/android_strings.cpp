// Android's strings.xml. Within the XML, a string has quotes and escapes of its own, which are read as aapt2 does.
#include <algorithm>
#include <filesystem>
#include <set>

#include "base/error.h"
#include "base/strings.h"
#include "base/units.h"
#include "formats/app/string_file.h"
#include "formats/xml/xml_tree.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

constexpr std::string_view android_spaces = " \t\r\n", comment_start = "<!-- nmt-translate: ", comment_end = " -->";

// Outside quotes, a space is kept only if it stands alone between other characters.
std::string android_escaped(std::string_view text, bool is_quoted, bool is_first, bool is_last) {
  std::string written;
  for (char32_t before = is_first ? ' ' : 0; !text.empty();) {
    const char32_t code = text::take_character(text);
    const bool is_lost_space = code == ' ' && !is_quoted && (before == ' ' || (is_last && text.empty()));
    if (code == '\n' || code == '\t') {
      written += code == '\n' ? "\\n" : "\\t";
    } else if (is_lost_space || text::is_control(code) || code >> 1 == 0x7FFF ||
               (code != ' ' && text::is_space(code))) {
      written += fmt::format("\\u{:04X}", static_cast<uint32_t>(code));
    } else {
      const bool is_reference = is_first && written.empty() && (code == '@' || code == '?');
      if (code == '\\' || code == '"' || (!is_quoted && (code == '\'' || is_reference))) written += '\\';
      text::append_character(code, written);
    }
    before = code;
  }
  return written;
}

std::string in_cdata(std::string_view text) {
  std::string written = "<![CDATA[";
  for (const char byte : text) {
    if (byte == '>' && written.ends_with("]]")) written += "]]><![CDATA[";
    written += byte;
  }
  return written + "]]>";
}

// Takes the content of a string or an item into a node.
class AndroidValueReader {
 public:
  AndroidValueReader(std::string_view xml, StringNode& node) : xml_(xml), node_(node) {}

  void add_content(const XmlNode& element) {
    for (const XmlNode& child : element.children) {
      if (child.is_text()) {
        add_text(child.text);
      } else if (child.local_name() == "g" && !child.prefix().empty() && !kept_) {
        add_space();
        kept_.emplace();
        add_element(child);
        const auto [spelling, written] = *std::exchange(kept_, std::nullopt);
        node_.content.add_code(spelling.empty() ? "<g/>" : spelling,
                               is_in_tag_ ? markup::Role::single : markup::Role::value);
        node_.codes.push_back(written);
      } else {
        is_quoted_ = false;
        add_element(child);
        is_quoted_ = false;
      }
    }
  }

 private:
  // What xliff:g encloses is not translated.
  struct Kept {
    std::string spelling, written;
  };

  void add_element(const XmlNode& element) {
    using markup::Role;
    const bool is_empty = element.children.empty();
    const Role alone = element.name == "br" ? Role::line_break : Role::single;
    add_tag({element.begin, is_empty ? element.end : element.inside}, is_empty ? alone : Role::open);
    add_content(element);
    if (!is_empty) add_tag({element.outside, element.end}, Role::close);
  }

  void add_tag(const text::Range& tag, markup::Role role) {
    add_space();
    has_begun_ = true;
    if (kept_) {
      kept_->written += tag.in(xml_);
    } else {
      node_.content.add_code(tag.in(xml_), role);
      node_.codes.emplace_back(tag.in(xml_));
    }
  }

  void add_space() {
    if (std::exchange(has_space_, false) && has_begun_) add_character(' ');
  }

  void add_character(char32_t code) {
    std::string character;
    text::append_character(code, character);
    has_begun_ = true;
    if (!kept_) {
      if (code == '<' || code == '>') is_in_tag_ = code == '<';
      return node_.content.add_text(character);
    }
    kept_->written += escape_xml(android_escaped(character, false, kept_->spelling.ends_with(' '), false));
    kept_->spelling += character;
  }

  // After its backslash. A character beyond U+FFFF is written as two.
  static char32_t take_escape(std::string_view& rest) {
    const auto unit_at = [&](size_t at) { return to_number<uint32_t>(rest.substr(at, 4), 16).value_or(0xFFFD); };
    const char32_t code = text::take_character(rest);
    if (code != 'u' || rest.size() < 4 || !to_number<uint32_t>(rest.substr(0, 4), 16))
      return code == 'n' ? '\n' : code == 't' ? '\t' : code;
    const uint32_t first = unit_at(0);
    rest.remove_prefix(4);
    if (first >> 11 != 0x1B) return first;
    const uint32_t second = rest.size() >= 6 && rest.starts_with("\\u") ? unit_at(2) : 0;
    if (first >> 10 != 0x36 || second >> 10 != 0x37) return 0xFFFD;
    rest.remove_prefix(6);
    return 0x10000 + ((first & 0x3FF) << 10) + (second & 0x3FF);
  }

  void add_text(std::string_view rest) {
    while (!rest.empty()) {
      const bool is_space = contains(android_spaces, rest[0]) && !is_quoted_;
      const char32_t code = text::take_character(rest);
      if (is_space) {
        has_space_ = true;
        continue;
      }
      add_space();
      if (code == '"') {
        is_quoted_ = !is_quoted_;
      } else if (code != '\\' || !rest.empty()) {
        add_character(code == '\\' ? take_escape(rest) : code);
      }
    }
  }

  std::string_view xml_;
  StringNode& node_;
  std::optional<Kept> kept_;
  bool is_quoted_ = false, has_space_ = false, has_begun_ = false;
  bool is_in_tag_ = false;  // of HTML that is written as text
};

// A comment holds no two hyphens in a row.
void place_comments(StringNode& node) {
  for (StringNode& child : node.children) place_comments(child);
  if (node.note.empty()) return;
  std::string comment(comment_start);
  for (const char byte : node.note) {
    if (byte == '-' && comment.ends_with('-')) comment += ' ';
    comment += byte;
  }
  node.before += fmt::format("{}{}{}", comment, comment_end, node.indentation());
}

void take_comment(StringNode& node) {
  const std::string_view before = strip_back(node.before, android_spaces);
  const size_t begin = before.rfind("<!--");
  if (begin == before.npos || !before.substr(begin).starts_with(comment_start)) return;
  const size_t inside = begin + comment_start.size();
  if (!before.substr(inside).ends_with(comment_end)) return;
  node.note = before.substr(inside, before.size() - comment_end.size() - inside);
  node.before.resize(begin);
}

// Android's own sources say so in a comment. "Do not translate the brand" is only advice.
bool forbids_translation(std::string_view before) {
  const std::string comment = text::to_lower(before.substr(std::min(before.rfind("<!--"), before.size())));
  const std::string_view words = strip_front(comment, "<!- \t\r\n"), order = "do not translate";
  return contains(words, "[do not translate]") ||
         (words.starts_with(order) && strip_front(words.substr(order.size()), " ").find_first_of(".-") == 0);
}

// An array such as theme_values holds what a preference stores, and another has the labels.
bool holds_stored_values(const XmlNode& resource) {
  const std::string_view name = resource.attribute("name");
  const auto ends_name = [&](std::string_view ending) {
    return name.ends_with(fmt::format("_{}", ending)) || name.ends_with(text::capitalised(ending));
  };
  const auto is_phrase = [](const XmlNode& item) {
    std::string all;
    item.append_text(all);
    return contains(text::trim(all), ' ');
  };
  constexpr auto endings =
      std::to_array<std::string_view>({"values", "value", "entryvalues", "vals", "keys", "ids", "codes"});
  return resource.name == "string-array" && std::ranges::any_of(endings, ends_name) &&
         std::ranges::none_of(resource.children, is_phrase);
}

class AndroidStrings : public StringFile {
 public:
  explicit AndroidStrings(const std::string& path) : StringFile(path) {
    stored.decode(declared_xml_encoding(stored.text()));
    const XmlNode resources = parse_xml(stored.text(), stored.name());
    if (resources.name != "resources")
      fail("{} is XML, but not Android's strings; convert it to PO, as itstool does", stored.name());
    attributes_ = resources.attributes;
    root = node_of(resources, StringNode::Kind::group);
    root.before = slice(0, resources.begin);
    root.after = slice(resources.end, stored.text().size());
    add_children(resources, root,
                 [&](const XmlNode& resource, std::string_view before) { return read_resource(resource, before); });
    if (!root.children.empty() && !has_strings_)
      fail("{} has Android's resources, but no strings; check that it is the right file", stored.name());
  }

  // In a language's own folder, a copy of what is not translated would hide every later change to it.
  void adapt(const std::string& target_language, const std::string& output_path) override {
    StringFile::adapt(target_language, output_path);
    if (std::filesystem::path(output_path).parent_path().filename().string().starts_with("values-"))
      std::erase_if(root.children, [](const StringNode& node) { return node.is_metadata; });
  }

  bool put(StringNode& node, const markup::Segment& translation) const override {
    const auto is_format = [](const markup::InlineCode& code) { return code.syntax == markup::SpanKind::printf; };
    if (std::ranges::any_of(translation.codes, is_format) && contains(translation.prose(), '%') &&
        std::ranges::count(translation.text, '%') > std::ranges::count(node.text(), '%'))
      return false;
    const std::string_view own = strip_front(strip_back(node.value, android_spaces), android_spaces);
    const bool is_cdata = contains(own, "<![CDATA["), is_quoted = own.starts_with('"') && node.codes.empty();
    const std::vector<MarkedText::Part> parts = node.content.parts_of(translation);
    std::string written;
    for (const MarkedText::Part& part : parts) {
      if (part.code) {
        written += node.codes[*part.code];
      } else {
        const std::string text = android_escaped(part.text, is_quoted, written.empty(), &part == &parts.back());
        written += is_cdata ? in_cdata(text) : escape_xml(text);
      }
    }
    node.value = is_quoted ? '"' + written + '"' : written;
    node.set_text(translation.text);
    return true;
  }

  bool has_note_for(const StringNode& /*node*/) const override { return true; }

  void adopt(const StringFile& other) override {
    std::set<std::string_view> known;
    for (const auto& [name, value] : attributes_) known.insert(name);
    std::string added;
    for (const auto& [name, value] : dynamic_cast<const AndroidStrings&>(other).attributes_) {
      if (name.starts_with("xmlns:") && !known.contains(name) && !contains(value, '"'))
        added += fmt::format(" {}=\"{}\"", name, escape_xml(value));
    }
    root.open.insert(root.open.find_last_not_of("/> \t\r\n") + 1, added);
  }

  void set_language(const std::string& code) override {
    if (contains(root.open, "tools:locale="))
      root.open = with_attribute(root.open, "tools:locale", code.substr(0, code.find_first_of("-_@")));
  }

 private:
  std::string slice(size_t begin, size_t end) const { return stored.text().substr(begin, end - begin); }

  StringNode node_of(const XmlNode& element, StringNode::Kind kind) {
    if (++nodes_ > most_string_nodes)
      fail("{} is over the limit of {} values; split it", stored.name(), format_count(most_string_nodes));
    StringNode node{.kind = kind, .line = element.line};
    node.open = slice(element.begin, element.inside);
    node.value = slice(element.inside, element.outside);
    node.close = slice(element.outside, element.end);
    if (kind == StringNode::Kind::fixed) node.content.add_text(node.value);
    return node;
  }

  // A comment at the end of a line belongs to the element before it.
  template <class Read>
  void add_children(const XmlNode& element, StringNode& parent, const Read& read) {
    size_t done = element.inside;
    const auto take_gap = [&](size_t end) {
      std::string gap = slice(done, end);
      const std::string_view line = strip_back(std::string_view(gap).substr(0, gap.find('\n')), android_spaces);
      if (parent.children.empty() || !contains(gap, '\n') || !line.ends_with("-->")) return gap;
      parent.children.back().after = line;
      return gap.substr(line.size());
    };
    for (const XmlNode& child : element.children) {
      if (child.is_text()) continue;
      std::string before = take_gap(child.begin);
      StringNode node = read(child, before);
      node.before = std::move(before);
      take_comment(node);
      parent.children.push_back(std::move(node));
      done = child.end;
    }
    parent.value = take_gap(element.outside);
  }

  StringNode read_value(const XmlNode& element) {
    std::string all;
    element.append_text(all);
    const std::string_view start = strip_front(all, android_spaces);
    const bool is_reference = element.children.size() == 1 && element.children[0].is_text() &&
                              (start.starts_with('@') || start.starts_with('?')) &&
                              strip_back(start, android_spaces).find(' ') == start.npos;
    if (is_reference || element.attribute("translatable") == "false") return node_of(element, StringNode::Kind::fixed);
    StringNode node = node_of(element, StringNode::Kind::text);
    AndroidValueReader(stored.text(), node).add_content(element);
    return node;
  }

  StringNode read_resource(const XmlNode& resource, std::string_view before) {
    const std::string_view type = resource.name == "item" ? resource.attribute("type") : resource.name;
    const bool is_string = lists(" string string-array plurals ", type);
    has_strings_ = has_strings_ || is_string;
    StringNode node;
    if (!is_string || resource.attribute("translatable") == "false" || forbids_translation(before) ||
        holds_stored_values(resource)) {
      node = node_of(resource, StringNode::Kind::fixed);
      node.is_metadata = true;
    } else if (type == "string") {
      node = read_value(resource);
    } else {
      node = node_of(resource, type == "plurals" ? StringNode::Kind::group : StringNode::Kind::list);
      add_children(resource, node, [&](const XmlNode& item, std::string_view /*before*/) {
        StringNode child = item.name == "item" ? read_value(item) : node_of(item, StringNode::Kind::fixed);
        if (type == "plurals") child.key = child.category = item.attribute("quantity");
        return child;
      });
    }
    node.key = fmt::format("{}/{}", type, resource.attribute("name"));
    if (const std::string_view product = resource.attribute("product"); !product.empty() && product != "default")
      node.key += fmt::format(" for {}", product);
    return node;
  }

  std::vector<text::PluralForm> forms_for(const StringNode& /*other*/, const std::string& target_language,
                                          bool /*has_zero*/) const override {
    return text::plural_forms(target_language);
  }

  void name_form(StringNode& node, std::span<const text::PluralForm> forms, size_t index) const override {
    node.key = forms[index].category;
    node.open = with_attribute(node.open, "quantity", node.key);
  }

  void place_notes() override { place_comments(root); }

  std::vector<std::pair<std::string, std::string>> attributes_;  // of the root
  size_t nodes_ = 0;
  bool has_strings_ = false;
};

}  // namespace

std::unique_ptr<StringFile> read_android_strings(const std::string& path) {
  return std::make_unique<AndroidStrings>(path);
}

}  // namespace nmt::formats
