// Settings, with a note for each of who set it: the user, or the program.
#pragma once

#include "base/fields.h"
#include "base/units.h"
#include "train/settings/flags.h"

namespace nmt::train {

enum class Source : uint8_t { user, program };

// A value as its flag spells it.
std::string flag_text(double value);
std::string flag_text(float value);
inline std::string flag_text(std::integral auto value) { return std::to_string(value); }
inline std::string flag_text(Named auto value) { return std::string(name_of(value)); }
template <class T>
std::string flag_text(const std::optional<T>& value) {
  return value ? flag_text(*value) : "auto";
}

// What nobody has set has its flag's default. The text of each setting is kept only to be stored and shown.
class SettingSet {
 public:
  SettingSet();
  // From the text of flags, by name. Names that this release does not know are passed over.
  explicit SettingSet(const Fields& texts, const std::vector<std::string>& chosen_names = {});

  const Settings& operator*() const { return values_; }
  const Settings* operator->() const { return &values_; }

  // Throws UsageError, which does not name the flag.
  void read(const Flag& flag, const std::string& text, Source source);
  // Takes what is set in `other` and not here.
  void fill_from(const SettingSet& other);
  // Sets what belongs to a run, and is still unset, to its default, so that a later release's cannot change the run.
  void choose_defaults();

  // Sets the value, unless the user has.
  template <class T>
  void choose(T Settings::*member, const std::type_identity_t<T>& value) {
    if (is_given(member)) return;
    values_.*member = value;
    entries_[flag_at(place_of(member)).name] = {flag_text(value), Source::program};
  }

  bool is_given(const Flag& flag) const;
  template <class T>
  bool is_given(T Settings::*member) const {
    return is_given(flag_at(place_of(member)));
  }

  // Empty if it is not set.
  std::string text(const Flag& flag) const;
  // Of all that is set, up to this scope.
  Fields texts(Flag::Scope narrowest = Flag::Scope::rank) const;
  std::vector<std::string> chosen_names() const;

 private:
  struct Entry {
    std::string text;
    Source source;
  };

  Settings values_;
  std::map<std::string, Entry> entries_;  // by the flag's name
};

}  // namespace nmt::train
