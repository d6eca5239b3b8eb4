// Named values as text: the form in which settings and state are stored in checkpoints and sent between ranks.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/names.h"

namespace nmt::inline base {

using Fields = std::map<std::string, std::string>;

// The fields whose names start with `prefix`, without it; and the reverse.
Fields fields_under(const Fields& fields, std::string_view prefix);
void add_fields(Fields& into, std::string_view prefix, const Fields& fields);

// For messages between ranks of one job, not for files.
std::string pack_fields(const Fields& fields);
Fields unpack_fields(std::string_view packed);

// Text that reads back as exactly the same value.
std::string field_text(int64_t value);
std::string field_text(double value);

// Each throws Error if the field is missing or malformed.
const std::string& text_field(const Fields& fields, const std::string& name);
int64_t integer_field(const Fields& fields, const std::string& name, int64_t low, int64_t high);
double number_field(const Fields& fields, const std::string& name);
template <Named Enum>
Enum named_field(const Fields& fields, const std::string& name) {
  const std::optional<Enum> value = value_named<Enum>(text_field(fields, name));
  if (!value) fail("its field {} has a value that this release does not know", name);
  return *value;
}

// A list is kept in one field, with a line for each item.
std::vector<std::string> split_list(std::string_view text);
std::string join_list(const std::vector<std::string>& items, std::string_view separator = "\n");

}  // namespace nmt::inline base
