#include "convert/toolkit_settings.h"

#include <algorithm>

#include "base/atomic_folder.h"
#include "base/strings.h"
#include "text/unicode.h"

namespace nmt::convert {

std::string ToolkitSettings::text(const std::string& name, const std::string& otherwise) const {
  return values_.contains(name) ? values_.at(name) : otherwise;
}

int32_t ToolkitSettings::count(const std::string& name) const {
  if (!values_.contains(name)) fail("{} does not state its {}; give a Transformer for translation", path_, name);
  const std::optional<int32_t> number = to_number<int32_t>(values_.at(name));
  if (!number || *number < 0) refuse(name, "a whole number");
  return *number;
}

bool ToolkitSettings::flag(const std::string& name) const {
  require(name, {"true", "false"});
  return text(name) == "true";
}

void ToolkitSettings::require(const std::string& name, const std::vector<std::string>& allowed) const {
  if (values_.contains(name) && std::ranges::count(allowed, values_.at(name)) == 0)
    refuse(name, allowed.front().empty() ? "empty" : join_list(allowed, " or "));
}

void ToolkitSettings::refuse(const std::string& name, std::string_view supported) const {
  fail("{} has {} = {}, which cannot be imported; it must be {}", path_, name, text::quote(text(name)), supported);
}

std::vector<std::string> files_beside(const std::string& path, const std::function<bool(const std::string&)>& fits) {
  const std::string folder = parent_folder(path);
  std::vector<std::string> paths;
  for (const std::string& name : folder_entries(folder)) {
    if (fits(name) && !name.starts_with('.')) paths.push_back(join_path(folder, name));
  }
  std::ranges::sort(paths);
  return paths;
}

}  // namespace nmt::convert
