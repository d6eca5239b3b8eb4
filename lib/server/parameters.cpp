#include "server/parameters.h"

#include <utility>

#include "text/unicode.h"

namespace nmt::server {
namespace {

constexpr int deepest_json = 16;
constexpr size_t most_objects = 100;

// Before a tree is built of it.
void check_depth(std::string_view json) {
  bool is_in_string = false;
  for (int64_t at = 0, depth = 0; at < std::ssize(json); ++at) {
    const char byte = json[at];
    if (byte == '\\') ++at;
    if (byte == '"') is_in_string = !is_in_string;
    if (!is_in_string) depth += byte == '[' || byte == '{' ? 1 : byte == ']' || byte == '}' ? -1 : 0;
    if (depth > deepest_json) refuse(400, "the JSON is over the limit of {} levels", deepest_json);
  }
}

Json parse_object(std::string_view body) {
  check_depth(body);
  try {
    Json parsed = Json::parse(body);
    if (parsed.is_object()) return parsed;
  } catch (const Json::parse_error& error) {
    refuse(400, "the body is no valid JSON in UTF-8, at byte {}", error.byte);
  } catch (const Json::out_of_range&) {
    refuse(400, "the JSON has a number that is too large");
  }
  refuse(400, "the body must be a JSON object, or a form");
}

std::string text_of(const Json& value, const std::string& name) {
  if (value.is_structured() || value.is_null()) refuse(400, "'{}' must be a text", name);
  std::string text = value.is_string() ? value.get<std::string>() : value.dump();
  if (!text::is_valid_utf8(text)) refuse(400, "'{}' is not valid UTF-8", name);
  return text;
}

}  // namespace

Parameters::Parameters(HttpRequest& request) {
  if (!request.body.empty()) values_ = parse_object(std::exchange(request.body, {}));
  for (auto& [name, text] : std::exchange(request.fields, {})) {
    Json& value = values_[name];
    if (!value.is_null() && !value.is_array()) value = Json::array({std::move(value)});
    value.is_array() ? value.push_back(std::move(text)) : void(value = std::move(text));
  }
}

bool Parameters::has(const std::string& name) const { return values_.contains(name) && !values_[name].is_null(); }

const Json& Parameters::value(const std::string& name) const {
  if (!has(name)) refuse(400, "the request lacks '{}'", name);
  return values_[name];
}

std::string Parameters::text(const std::string& name) const { return text_of(value(name), name); }

std::string Parameters::text(const std::string& name, std::string_view usual) const {
  const std::string given = has(name) ? text(name) : "";
  return given.empty() ? std::string(usual) : given;
}

std::vector<std::string> Parameters::texts(const std::string& name) const {
  if (!is_list(name)) return {text(name)};
  std::vector<std::string> all;
  for (const Json& one : value(name)) all.push_back(text_of(one, name));
  return all;
}

std::vector<Parameters> Parameters::objects(const std::string& name) const {
  if (!has(name)) return {};
  if (!is_list(name) || value(name).size() > most_objects || !std::ranges::all_of(value(name), &Json::is_object))
    refuse(400, "'{}' must be a list of up to {} objects", name, most_objects);
  std::vector<Parameters> all;
  for (const Json& one : value(name)) all.push_back(Parameters(one));
  return all;
}

const std::string& Parameters::file() const {
  if (!value("file").is_string()) refuse(400, "'file' must be one file of a multipart form");
  return value("file").get_ref<const std::string&>();
}

HttpResponse json_response(const Json& body, int status) {
  return {.body = body.dump(-1, ' ', false, Json::error_handler_t::replace), .status = status};
}

}  // namespace nmt::server
