#include "train/config_file.h"

#define TOML_HEADER_ONLY 0
#include <toml++/toml.h>

#include <algorithm>

#include "base/file.h"
#include "base/version.h"
#include "text/unicode.h"
#include "train/settings.h"

namespace nmt::train {
namespace {

constexpr const char* version_key = "format-version";

std::string text_of(const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* integer = node.as_integer()) return field_text(integer->get());
  if (const auto* number = node.as_floating_point()) return field_text(number->get());
  if (const auto* flag = node.as_boolean()) return flag->get() ? "true" : "false";
  fail_usage("give a number, true or false, or text in quotes");
}

std::string field_of(const SettingInfo& info, const toml::node& node) {
  std::vector<std::string> items;
  if (const auto* list = node.as_array(); list != nullptr && info.form == SettingInfo::Form::list) {
    for (const toml::node& item : *list) items.push_back(text_of(item));
  } else {
    items.push_back(text_of(node));
  }
  Settings scratch;
  info.set(scratch, join_list(items));
  return join_list(items);
}

std::string quoted(const std::string& text) {
  std::string out = "\"";
  for (const char c : text::repair_utf8(text)) {
    if (c == '"' || c == '\\') out += '\\';
    out += static_cast<unsigned char>(c) < 0x20 || c == 0x7F ? fmt::format("\\u{:04X}", int{c}) : std::string(1, c);
  }
  return out + '"';
}

// Bare only if TOML reads it back as the same setting.
std::string toml_value(const SettingInfo& info, const std::string& text) {
  if (info.form == SettingInfo::Form::flag) return text;
  if (info.form == SettingInfo::Form::list) {
    std::vector<std::string> items = split_list(text);
    std::transform(items.begin(), items.end(), items.begin(), quoted);
    return "[" + join_list(items, ", ") + "]";
  }
  if (info.value_name == "BPE" || info.value_name == "CKPT") return quoted(text);
  try {
    return text.find_first_not_of("0123456789") == std::string::npos ? field_text(parse_integer(text))
                                                                     : field_text(parse_number(text));
  } catch (const UsageError&) {
    return quoted(text);
  }
}

}  // namespace

Fields read_config_file(const std::string& path) {
  const std::string text = read_file(path, 1 << 20);
  toml::table table;
  try {
    table = toml::parse(text);
  } catch (const toml::parse_error& error) {
    fail_usage("{} line {}: {}; write `name = value`, with text in quotes", path, error.source().begin.line,
               error.description());
  }
  check_format_version(path, "config", table[version_key].value_or(int64_t{1}), config_format_version);
  Fields fields;
  for (const auto& [key, node] : table) {
    std::string name(key.str());
    std::replace(name.begin(), name.end(), '_', '-');
    if (name == version_key) continue;
    try {
      const SettingInfo* info = find_setting(name);
      if (info == nullptr || name == "config") fail_usage("no such setting; nmt-train --help lists them");
      fields[name] = field_of(*info, node);
    } catch (const UsageError& error) {
      fail_usage("{} line {}: {}: {}", path, node.source().begin.line, name, error.what());
    }
  }
  return fields;
}

std::string config_file_text(const Fields& fields) {
  std::string text = fmt::format("# The settings of this run, which nmt-train --config accepts.\n{} = {}\n",
                                 version_key, config_format_version);
  for (const SettingInfo& info : setting_table()) {
    const auto found = fields.find(info.name);
    if (found == fields.end() || info.scope == SettingInfo::Scope::rank || info.name == "stop-after") continue;
    text += fmt::format("{} = {}\n", info.name, toml_value(info, found->second));
  }
  return text;
}

}  // namespace nmt::train
