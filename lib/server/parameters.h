// What a request gives by name, be it in its query, a form or JSON.
#pragma once

#include <nlohmann/json.hpp>

#include "server/http.h"

namespace nmt::server {

using Json = nlohmann::json;

// Each method refuses a value of the wrong kind, and text that is not UTF-8. JSON's null is no value.
class Parameters {
 public:
  // Takes the fields and the body out of the request.
  explicit Parameters(HttpRequest& request);

  bool has(const std::string& name) const;
  bool is_list(const std::string& name) const { return has(name) && values_[name].is_array(); }
  // Of one that must be given.
  std::string text(const std::string& name) const;
  // For one that is not given, or is empty.
  std::string text(const std::string& name, std::string_view usual) const;
  // Of one that must be given: a text, a list, or a field that is repeated.
  std::vector<std::string> texts(const std::string& name) const;
  // Of a list of objects; none if it is not given.
  std::vector<Parameters> objects(const std::string& name) const;
  // Any bytes.
  const std::string& file() const;

 private:
  explicit Parameters(Json values) : values_(std::move(values)) {}
  const Json& value(const std::string& name) const;

  Json values_ = Json::object();
};

HttpResponse json_response(const Json& body, int status = 200);

}  // namespace nmt::server
