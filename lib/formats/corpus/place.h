// Where a sentence stands in a file with markup.
#pragma once

#include <cstdint>
#include <string>

namespace nmt::formats {

struct Place {
  uint64_t line = 0;
  std::string document, id;  // empty where the markup gives none
};

// Refuses two places that cannot be those of a sentence and its translation. The names are their files'.
void check_match(const std::string& name, const Place& place, const std::string& other_name, const Place& other);

}  // namespace nmt::formats
