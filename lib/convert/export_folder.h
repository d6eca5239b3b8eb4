// The folder of an export. It appears whole or not at all, and replaces only an earlier export that nobody has edited.
#pragma once

#include "base/atomic_folder.h"
#include "convert/layouts.h"

namespace nmt::convert {

class ExportFolder {
 public:
  explicit ExportFolder(const std::string& path);

  // For any file but the weights and config.json.
  void write(const std::string& name, const std::string& content);
  File create_weights() const { return output_.create("model.safetensors"); }
  // Writes config.json, and puts the folder in place.
  void commit(Record config);

 private:
  std::string path_;
  AtomicFolder output_;
  Record checksums_;
};

}  // namespace nmt::convert
