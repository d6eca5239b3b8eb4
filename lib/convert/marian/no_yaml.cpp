// For a build without libyaml.
#include "base/error.h"
#include "convert/marian/yaml.h"

namespace nmt::convert {

std::vector<std::pair<std::string, std::string>> read_flat_yaml(std::string_view /*text*/, const std::string& name) {
  fail("{} needs libyaml, which this build lacks; install it, and build without HTML=0", name);
}

}  // namespace nmt::convert
