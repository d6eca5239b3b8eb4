#include "train/settings/config_file.h"

#include <algorithm>
#include <filesystem>

#include "base/file.h"
#include "base/hash.h"
#include "base/toml.h"
#include "base/version.h"
#include "checkpoint/upgrade.h"
#include "telemetry/run_log.h"
#include "text/unicode.h"

namespace nmt::train {
namespace {

constexpr const char* version_key = "format-version";
constexpr const char* start_key = "paths-from";
constexpr std::string_view title = "# The settings of this run, which nmt-train --config accepts.";

std::string title_line(std::string_view body) {
  return fmt::format("{} Checksum: {}\n", title, format_hash(hash_bytes(body)));
}

// toml++ recurses once for each part of a dotted key, with no limit.
void check_depth(const std::string& path, std::string_view text) {
  constexpr int most_dots = 4000;
  int dots = 0, line = 1;
  for (const char c : text) {
    line += c == '\n' ? 1 : 0;
    if (c == '.' && ++dots > most_dots)
      fail_usage("{} line {}: a config file may hold at most {} dots; write `name = value`, with no dotted keys", path,
                 line, format_count(most_dots));
  }
}

std::string text_of(const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* integer = node.as_integer()) return field_text(integer->get());
  if (const auto* number = node.as_floating_point()) return field_text(number->get());
  if (const auto* toggle = node.as_boolean()) return toggle->get() ? "true" : "false";
  fail_usage("give a number, true or false, or text in quotes");
}

std::string field_of(const Flag& flag, const toml::node& node) {
  std::vector<std::string> items;
  if (const auto* list = node.as_array(); list != nullptr && flag.form == Flag::Form::list) {
    for (const toml::node& item : *list) items.push_back(text_of(item));
  } else {
    items.push_back(text_of(node));
  }
  return join_list(items);
}

std::string in_quotes(const std::string& text) {
  std::string out = "\"";
  for (const char c : text::repair_utf8(text)) {
    if (c == '"' || c == '\\') out += '\\';
    out += static_cast<unsigned char>(c) < 0x20 || c == 0x7F ? fmt::format("\\u{:04X}", int{c}) : std::string(1, c);
  }
  return out + '"';
}

// Bare only if TOML reads it back as the same setting.
std::string toml_value(const Flag& flag, const std::string& text) {
  if (flag.form == Flag::Form::toggle) return text;
  if (flag.form == Flag::Form::list) {
    std::vector<std::string> items = split_list(text);
    std::transform(items.begin(), items.end(), items.begin(), in_quotes);
    return "[" + join_list(items, ", ") + "]";
  }
  if (flag.value_name == "BPE" || flag.value_name == "CKPT") return in_quotes(text);
  try {
    return text.find_first_not_of("0123456789") == std::string::npos ? field_text(parse_integer(text))
                                                                     : field_text(parse_number(text));
  } catch (const UsageError&) {
    return in_quotes(text);
  }
}

// A path that is not found there stays as it is, as the run may have been moved alone.
void look_for_paths_in(const std::filesystem::path& folder, SettingSet& settings) {
  std::error_code ignored;
  const std::filesystem::path way = std::filesystem::proximate(folder, ignored);
  if (way == ".") return;
  for (const std::string name : {"data", "valid", "model", "init-from"}) {
    const Flag& flag = *find_flag(name);
    std::vector<std::string> items = split_list(settings.text(flag));
    for (size_t i = 0; i < items.size(); ++i) {
      if (path_exists(way / (name == "data" ? settings->data[i].path : items[i]))) items[i] = way / items[i];
    }
    if (!items.empty()) settings.read(flag, join_list(items), Source::user);
  }
}

}  // namespace

SettingSet read_config_file(const std::string& path) {
  const std::string text = read_file(path, 1 << 20);
  check_depth(path, text);
  toml::table table;
  try {
    table = toml::parse(text);
  } catch (const toml::parse_error& error) {
    fail_usage("{} line {}: {}; write `name = value`, with text in quotes", path, error.source().begin.line,
               error.description());
  }
  check_format_version(path, "config", table[version_key].value_or(int64_t{1}), config_format_version);
  SettingSet settings;
  for (const auto& [key, node] : table) {
    std::string name(key.str());
    std::replace(name.begin(), name.end(), '_', '-');
    if (name == version_key || name == start_key) continue;
    try {
      const Flag* flag = find_flag(name);
      if (flag == nullptr || name == "config") fail_usage("no such setting; nmt-train --help lists them");
      settings.read(*flag, field_of(*flag, node), Source::user);
    } catch (const UsageError& error) {
      fail_usage("{} line {}: {}: {}", path, node.source().begin.line, name, error.what());
    }
  }
  // From a copy elsewhere, the way would lead to another place.
  const std::filesystem::path folder = std::filesystem::path(path).parent_path();
  const std::optional<std::string> start = table[start_key].value<std::string>();
  if (start && path_exists(folder / telemetry::run_log_name)) look_for_paths_in(folder / *start, settings);
  return settings;
}

std::string config_file_text(const SettingSet& settings, const std::string& folder) {
  std::string given, chosen;
  for (const Flag& flag : all_flags()) {
    const std::string text = settings.text(flag);
    if (text.empty() || flag.scope == Flag::Scope::rank || flag.name == "stop-after" || flag.name == "dry-run")
      continue;
    (settings.is_given(flag) ? given : chosen) += fmt::format("{} = {}\n", flag.name, toml_value(flag, text));
  }
  std::error_code ignored;
  const std::string way = folder.empty() ? "" : std::filesystem::relative(".", folder, ignored);
  const std::string start = way.empty() ? "" : fmt::format("{} = {}\n", start_key, in_quotes(way));
  const std::string body = fmt::format("{} = {}\n{}\n# Given by the user\n{}\n# Chosen by nmt-train\n{}", version_key,
                                       config_format_version, start, given, chosen);
  return title_line(body) + body;
}

bool is_unedited_config(std::string_view text) {
  const std::string_view body = text.substr(std::min(text.find('\n'), text.size() - 1) + 1);
  return text.starts_with(title_line(body)) || checkpoint::is_unedited_config_without_checksum(text);
}

}  // namespace nmt::train
