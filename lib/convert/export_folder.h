// The folder of an export. It appears whole or not at all, and replaces only an earlier export that nobody has edited.
#pragma once

#include "base/atomic_folder.h"
#include "convert/layouts.h"

namespace nmt::convert {

class ExportFolder {
 public:
  static constexpr const char* weights_name = "model.safetensors";
  static constexpr const char* marian_weights_name = "model.npz";

  explicit ExportFolder(const std::string& path);

  // For any file but the weights and config.json.
  void write(const std::string& name, const std::string& content);
  // For the weights, under one of those two names.
  File create(const char* name) const { return output_.create(name); }
  // Writes config.json, and puts the folder in place. `weights_hash` is that of the whole file.
  void commit(Record config, uint64_t weights_hash);

 private:
  std::string path_;
  AtomicFolder output_;
  Record checksums_;
};

}  // namespace nmt::convert
