// The settings that Marian and fairseq store with a model, as text, with errors that name the file and the setting.
#pragma once

#include <functional>

#include "base/fields.h"

namespace nmt::convert {

// Truth values are "true" and "false", and the items of a list have commas between them.
class ToolkitSettings {
 public:
  ToolkitSettings(std::string path, Fields values) : path_(std::move(path)), values_(std::move(values)) {}

  const Fields& values() const { return values_; }
  std::string text(const std::string& name, const std::string& otherwise = "") const;
  // It must be there.
  int32_t count(const std::string& name) const;
  bool flag(const std::string& name) const;

  // If it is there, it must have one of these values.
  void require(const std::string& name, const std::vector<std::string>& allowed) const;
  // `supported` says what could be imported.
  [[noreturn]] void refuse(const std::string& name, std::string_view supported) const;

 private:
  std::string path_;
  Fields values_;
};

// The files in the folder of `path` whose names fit, in order.
std::vector<std::string> files_beside(const std::string& path,
                                      const std::function<bool(const std::string& name)>& fits);

}  // namespace nmt::convert
