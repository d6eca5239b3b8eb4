#include "formats/document/markdown/markdown_front_matter.h"

#include <yaml.h>

#include "base/strings.h"
#include "base/toml.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

constexpr size_t longest_front_matter = 1 << 20;

class FrontMatter {
 public:
  FrontMatter(Passages& passages, const text::Range& range, const std::string& language)
      : passages_(passages), file_(passages.file.text()), range_(range), language_(language) {
    for (size_t at = range.begin; at <= range.end; at += text::character_size(file_[at])) {
      if (file_[at - 1] == '\n') lines_.push_back(characters_.size());
      characters_.push_back(at);
    }
  }

  // False if it is no mapping, and so only Markdown between two rules.
  bool read_yaml() {
    yaml_parser_t parser;
    yaml_parser_initialize(&parser);
    const std::unique_ptr<yaml_parser_t, void (*)(yaml_parser_t*)> owner(&parser, yaml_parser_delete);
    yaml_parser_set_input_string(&parser, reinterpret_cast<const unsigned char*>(&file_[range_.begin]), range_.size());
    std::vector<size_t> counts;  // of the nodes in each open mapping; always 0 for a sequence
    std::vector<bool> is_mapping;
    std::string key;
    bool has_mapping = false;
    for (yaml_event_t event; yaml_parser_parse(&parser, &event) != 0;) {
      const std::unique_ptr<yaml_event_t, void (*)(yaml_event_t*)> event_owner(&event, yaml_event_delete);
      const yaml_event_type_t type = event.type;
      if (type == YAML_STREAM_END_EVENT) return true;
      if (type == YAML_MAPPING_END_EVENT || type == YAML_SEQUENCE_END_EVENT) counts.pop_back(), is_mapping.pop_back();
      const bool opens = type == YAML_MAPPING_START_EVENT || type == YAML_SEQUENCE_START_EVENT;
      if (!opens && type != YAML_SCALAR_EVENT && type != YAML_ALIAS_EVENT) continue;
      if (counts.empty() && type != YAML_MAPPING_START_EVENT) return false;
      has_mapping = true;
      const bool is_value = !counts.empty() && is_mapping.back() && counts.back()++ % 2 == 1;
      if (opens) counts.push_back(0), is_mapping.push_back(type == YAML_MAPPING_START_EVENT);
      passages_.check_depth(counts.size(), range_.begin);
      if (type != YAML_SCALAR_EVENT) continue;
      const auto& scalar = event.data.scalar;
      std::string value(reinterpret_cast<const char*>(scalar.value), scalar.length);
      const bool is_text = scalar.tag == nullptr && !lists(" false no null true yes ", text::to_lower(value));
      if (is_value && is_text) {
        const std::string_view anchor = scalar.anchor != nullptr ? reinterpret_cast<const char*>(scalar.anchor) : "";
        add(key, value, event.start_mark.index + (anchor.empty() ? 0 : anchor.size() + 2), event.end_mark.index);
      }
      key = std::move(value);
    }
    if (has_mapping) refuse(parser.problem_mark.index, "YAML", parser.problem);
    return has_mapping;
  }

  void read_toml() try { read_node("", toml::parse(range_.in(file_))); } catch (const toml::parse_error& error) {
    refuse(index_of(error.source().begin), "TOML", error.description());
  }

 private:
  size_t index_of(const toml::source_position& place) const {
    return lines_[std::min<size_t>(place.line - 1, lines_.size() - 1)] + place.column - 1;
  }
  size_t byte_of(size_t character) const { return characters_[std::min(character, characters_.size() - 1)]; }

  void read_node(std::string_view key, const toml::node& node) {
    if (const toml::table* table = node.as_table()) {
      for (const auto& [name, value] : *table) read_node(name.str(), value);
    } else if (const toml::array* array = node.as_array()) {
      for (const toml::node& element : *array) read_node("", element);
    } else if (node.is_string()) {
      add(key, node.as_string()->get(), index_of(node.source().begin), index_of(node.source().end));
    }
  }

  // The places count characters.
  void add(std::string_view key, const std::string& value, size_t begin, size_t end) {
    std::string name = text::to_lower(key);
    std::erase_if(name, [](char byte) { return contains("_-", byte); });
    const text::Range range{byte_of(begin), strip_back(file_.substr(0, byte_of(end)), " \t\r\n").size()};
    if (text::is_blank(value)) return;
    if (name == "lang" && !language_.empty())
      passages_.edits.push_back({range.begin, range.end, quote_setting(language_)});
    constexpr std::string_view prose =
        " abstract alt caption description excerpt heading headline intro lead linktitle menutitle metadescription"
        " metatitle navtitle pagetitle seotitle shorttitle sidebarlabel sidebartitle subtitle summary tagline title ";
    Piece piece{range, std::nullopt, std::string(text::trim(value))};
    if (lists(prose, name)) passages_.cut({&piece, 1}, Passage::Syntax::setting);
  }

  void refuse(size_t character, std::string_view syntax, std::string_view problem) {
    passages_.list.clear(), passages_.edits.clear();
    passages_.add_obstacle(byte_of(character), fmt::format("the front matter is not valid {}: {}", syntax, problem));
  }

  Passages& passages_;
  std::string_view file_;
  text::Range range_;
  const std::string& language_;
  std::vector<size_t> characters_, lines_;  // the first byte of each, and the first character of each
};

}  // namespace

size_t read_front_matter(Passages& passages, const std::string& language) {
  const std::string_view file = std::string_view(passages.file.text()).substr(0, longest_front_matter);
  const auto end_of_line = [&](size_t at) { return std::min(file.find('\n', at), file.size() - 1) + 1; };
  const auto line_from = [&](size_t at) { return strip_back(file.substr(at, end_of_line(at) - at), " \t\r\n"); };
  const std::string_view fence = line_from(0);
  if (fence != "---" && fence != "+++") return 0;
  for (size_t at = end_of_line(0); at < file.size(); at = end_of_line(at)) {
    if (line_from(at) != fence && line_from(at) != "...") continue;
    FrontMatter settings(passages, {end_of_line(0), at}, language);
    if (fence == "+++") settings.read_toml();
    return fence == "+++" || settings.read_yaml() ? end_of_line(at) : 0;
  }
  return 0;
}

std::string quote_setting(std::string_view text) {
  std::string quoted = "\"";
  for (const char byte : text) quoted.append(contains("\"\\\n", byte) ? "\\" : "") += byte == '\n' ? 'n' : byte;
  return quoted + '"';
}

}  // namespace nmt::formats
