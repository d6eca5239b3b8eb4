#include "train/settings/setting_set.h"

#include <algorithm>

namespace nmt::train {
namespace {

// 1e-8, as people write it, for 1e-08.
std::string without_padding(std::string number) {
  if (const size_t found = number.find("e-0"); found != std::string::npos) number.erase(found + 2, 1);
  return number;
}

}  // namespace

std::string flag_text(double value) { return without_padding(fmt::format("{}", value)); }
std::string flag_text(float value) { return without_padding(fmt::format("{}", value)); }

SettingSet::SettingSet() {
  for (const Flag& flag : all_flags()) {
    if (!flag.default_text.empty()) flag.read(values_, flag.default_text);
  }
}

SettingSet::SettingSet(const Fields& texts, const std::vector<std::string>& chosen_names) : SettingSet() {
  for (const auto& [name, text] : texts) {
    try {
      const bool chosen = std::ranges::count(chosen_names, name) > 0;
      if (const Flag* flag = find_flag(name)) read(*flag, text, chosen ? Source::program : Source::user);
    } catch (const UsageError& error) {
      fail_usage("--{}: {}", name, error.what());
    }
  }
}

void SettingSet::read(const Flag& flag, const std::string& text, Source source) {
  flag.read(values_, text);
  entries_[flag.name] = {text, source};
}

void SettingSet::fill_from(const SettingSet& other) {
  for (const auto& [name, entry] : other.entries_) {
    if (!entries_.contains(name)) read(*find_flag(name), entry.text, entry.source);
  }
}

void SettingSet::choose_defaults() {
  for (const Flag& flag : all_flags()) {
    if (flag.scope <= Flag::Scope::run && !flag.default_text.empty())
      entries_.try_emplace(flag.name, Entry{flag.default_text, Source::program});
  }
}

bool SettingSet::is_given(const Flag& flag) const {
  return entries_.contains(flag.name) && entries_.at(flag.name).source == Source::user;
}

std::string SettingSet::text(const Flag& flag) const {
  return entries_.contains(flag.name) ? entries_.at(flag.name).text : "";
}

Fields SettingSet::texts(Flag::Scope narrowest) const {
  Fields fields;
  for (const auto& [name, entry] : entries_) {
    if (find_flag(name)->scope <= narrowest) fields[name] = entry.text;
  }
  return fields;
}

std::vector<std::string> SettingSet::chosen_names() const {
  std::vector<std::string> names;
  for (const auto& [name, entry] : entries_) {
    if (entry.source == Source::program) names.push_back(name);
  }
  return names;
}

}  // namespace nmt::train
