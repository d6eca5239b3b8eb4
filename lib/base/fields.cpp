#include "base/fields.h"

#include "base/strings.h"

namespace nmt::inline base {
namespace {

template <class T>
T parse_field(const Fields& fields, const std::string& name) {
  const std::optional<T> value = to_number<T>(text_field(fields, name));
  if (!value) fail("its field {} is not a number", name);
  return *value;
}

std::string take_counted(std::string_view& packed) {
  const size_t colon = packed.find(':'), size = std::stoull(std::string(packed.substr(0, colon)));
  std::string text(packed.substr(colon + 1, size));
  packed.remove_prefix(colon + 1 + text.size());
  return text;
}

}  // namespace

Fields fields_under(const Fields& fields, std::string_view prefix) {
  Fields found;
  for (const auto& [name, value] : fields) {
    if (name.starts_with(prefix)) found[name.substr(prefix.size())] = value;
  }
  return found;
}

void add_fields(Fields& into, std::string_view prefix, const Fields& fields) {
  for (const auto& [name, value] : fields) into[std::string(prefix) + name] = value;
}

std::string pack_fields(const Fields& fields) {
  std::string packed;
  for (const auto& [name, value] : fields) packed += fmt::format("{}:{}{}:{}", name.size(), name, value.size(), value);
  return packed;
}

Fields unpack_fields(std::string_view packed) {
  Fields fields;
  while (!packed.empty()) {
    std::string name = take_counted(packed);
    fields[std::move(name)] = take_counted(packed);
  }
  return fields;
}

std::string field_text(int64_t value) { return std::to_string(value); }

std::string field_text(double value) { return fmt::format("{}", value); }

const std::string& text_field(const Fields& fields, const std::string& name) {
  const auto found = fields.find(name);
  if (found == fields.end()) fail("its field {} is missing", name);
  return found->second;
}

int64_t integer_field(const Fields& fields, const std::string& name, int64_t low, int64_t high) {
  const auto value = parse_field<int64_t>(fields, name);
  if (value < low || value > high) fail("its field {} is out of range", name);
  return value;
}

double number_field(const Fields& fields, const std::string& name) { return parse_field<double>(fields, name); }

std::vector<std::string> split_list(std::string_view text) {
  std::vector<std::string> items;
  while (!text.empty()) {
    const size_t end = std::min(text.find('\n'), text.size());
    items.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return items;
}

std::string join_list(const std::vector<std::string>& items, std::string_view separator) {
  std::string text;
  for (size_t i = 0; i < items.size(); ++i) text.append(i == 0 ? "" : separator).append(items[i]);
  return text;
}

}  // namespace nmt::inline base
