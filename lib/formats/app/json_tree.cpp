// No library tells where each token stands, so only the values are left to one.
#include "formats/app/json_tree.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/strings.h"
#include "base/units.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

class JsonTreeParser {
 public:
  JsonTreeParser(std::string_view json, const std::string& name) : rest_(json), name_(name) {}

  StringNode run() {
    StringNode root;
    root.before = take_space();
    add_value(root, 1);
    root.after = take_space();
    if (!rest_.empty()) refuse("the end of the file");
    return root;
  }

 private:
  [[noreturn]] void refuse(std::string_view wanted) const {
    if (rest_.empty()) fail_at({name_, line_}, {}, "ends where JSON needs {}; the file may be truncated", wanted);
    fail_at({name_, line_}, {}, "has {} where JSON needs {}; mend it", text::quote(rest_.substr(0, rest_.find('\n'))),
            wanted);
  }

  std::string_view take(size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    line_ += std::ranges::count(taken, '\n');
    return taken;
  }

  std::string take_space() {
    std::string space;
    while (true) {
      space += take(rest_.find_first_not_of(" \t\r\n"));
      if (!rest_.starts_with("//") && !rest_.starts_with("/*")) return space;
      const bool is_line = rest_[1] == '/';
      const size_t end = rest_.find(is_line ? "\n" : "*/", 2);
      if (!is_line && end == rest_.npos) refuse("a comment that ends");
      space += take(is_line ? end : end + 2);
    }
  }

  // Appends its spelling, and returns what it says.
  std::string take_scalar(std::string& to) {
    size_t end = 1;
    if (rest_.starts_with('"')) {
      while (end < rest_.size() && rest_[end] != '"') end += rest_[end] == '\\' ? 2 : 1;
      ++end;
    } else {
      end = rest_.find_first_not_of("+-.0123456789Eaeflnrstu");
    }
    const nlohmann::json value = nlohmann::json::parse(rest_.substr(0, end), nullptr, false);
    if (value.is_discarded()) refuse("a valid value");
    const std::string_view spelling = take(end);
    to += spelling;
    return value.is_string() ? value.get<std::string>() : std::string(value.is_null() ? "" : spelling);
  }

  void add_key(StringNode& node) {
    if (!rest_.starts_with('"')) refuse("a key in quotes");
    node.key = take_scalar(node.open);
    node.open += take_space();
    if (!rest_.starts_with(':')) refuse("a colon");
    node.open += take(1);
    node.open += take_space();
  }

  void add_value(StringNode& node, size_t depth) {
    node.line = line_;
    if (depth > deepest_string_node)
      fail_at({name_, line_}, {}, "is nested deeper than the limit of {} levels; check the file", deepest_string_node);
    if (++nodes_ > most_string_nodes)
      fail("{} is over the limit of {} values; split it", name_, format_count(most_string_nodes));
    if (!rest_.starts_with('{') && !rest_.starts_with('[')) {
      if (rest_.starts_with('"')) node.kind = StringNode::Kind::text;
      return node.content.add_text(take_scalar(node.value));
    }
    const bool is_object = rest_[0] == '{';
    node.kind = is_object ? StringNode::Kind::group : StringNode::Kind::list;
    node.open += take(1);
    node.close = is_object ? "}" : "]";
    node.value = take_space();
    while (!rest_.starts_with(node.close)) {
      if (!node.children.empty()) {
        if (!rest_.starts_with(',')) refuse("a comma or " + node.close);
        take(1);
        node.children.back().after = std::exchange(node.value, take_space());
      }
      StringNode& child = node.children.emplace_back();
      child.before = std::move(node.value);
      if (is_object) add_key(child);
      add_value(child, depth + 1);
      node.value = take_space();
    }
    take(1);
  }

  std::string_view rest_;
  const std::string& name_;
  uint64_t line_ = 1;
  size_t nodes_ = 0;
};

}  // namespace

StringNode parse_json_tree(std::string_view json, const std::string& name) { return JsonTreeParser(json, name).run(); }

std::string json_string(std::string_view text, std::string_view example, bool only_ascii) {
  std::map<char32_t, std::string_view> escapes;
  for (size_t at = example.find('\\'); at != example.npos; at = example.find('\\', at + 2)) {
    if (example[at + 1] == '/') escapes['/'] = "\\/";
    if (example[at + 1] == 'u')
      escapes[to_number<uint32_t>(example.substr(at + 2, 4), 16).value_or(0)] = example.substr(at, 6);
  }
  std::string written = "\"";
  while (!text.empty()) {
    const std::string_view character = text.substr(0, text::character_size(text[0]));
    const char32_t code = text::take_character(text);
    if (escapes.contains(code)) {
      written += escapes[code];
    } else if (code < ' ' || code == '"' || code == '\\' || (only_ascii && code > 0x7F)) {
      const std::string quoted = nlohmann::json(character).dump(-1, ' ', true);
      written.append(quoted, 1, quoted.size() - 2);
    } else {
      written += character;
    }
  }
  return written + '"';
}

}  // namespace nmt::formats
