// Settings as TOML: what --config reads, and a run folder's config.toml.
#pragma once

#include "train/settings/setting_set.h"

namespace nmt::train {

constexpr int config_format_version = 1;

// Throws UsageError with the file and line.
SettingSet read_config_file(const std::string& path);

// Leaves out what concerns only one job, so that the file can start the same run again. If it is to lie in a `folder`,
// it says how to get from there to where its paths start.
std::string config_file_text(const SettingSet& settings, const std::string& folder = "");

// Whether this is the text of config_file_text(), as nobody has edited it.
bool is_unedited_config(std::string_view text);

}  // namespace nmt::train
