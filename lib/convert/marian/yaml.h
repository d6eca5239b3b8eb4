// The two kinds of YAML that Marian writes: its settings, and a list of tokens with their ids.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace nmt::convert {

// The keys and values of one mapping, in order. A list becomes its items with commas between them, and anything deeper
// is refused. `name` is for messages.
std::vector<std::pair<std::string, std::string>> read_flat_yaml(std::string_view text, const std::string& name);

}  // namespace nmt::convert
