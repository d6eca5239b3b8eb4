// The table of nmt-train's flags. It gives the help, the keys of the config file, and the rules for resuming.
#pragma once

#include <functional>

#include "train/settings/settings.h"

namespace nmt::train {

struct Flag {
  enum class Form : uint8_t { value, list, toggle };
  enum class Scope : uint8_t {
    fixed,  // belongs to the run, and cannot change
    run,    // belongs to the run, and may change when it is resumed
    job,    // applies to this job only, and is the same on all ranks
    rank,   // applies to this rank only
  };

  std::string name, letter, value_name, help, heading;
  std::string default_text;  // where no preset has a say
  Form form;
  Scope scope;
  size_t place;                                             // of its member; see place_of()
  std::function<void(Settings&, const std::string&)> read;  // throws UsageError
  std::function<bool(const Settings&, const Settings&)> agrees;
};

const std::vector<Flag>& all_flags();
// Null if there is none.
const Flag* find_flag(const std::string& name);

// Tells the members of Settings apart, whatever their types.
template <class T>
size_t place_of(T Settings::*member) {
  static const Settings any;
  return reinterpret_cast<const char*>(&(any.*member)) - reinterpret_cast<const char*>(&any);
}

const Flag& flag_at(size_t place);

}  // namespace nmt::train
