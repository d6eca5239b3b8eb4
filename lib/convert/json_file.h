// A JSON file of a Hugging Face folder, with errors that name the file and the key.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "base/error.h"

namespace nmt::convert {

using Json = nlohmann::json;

// A key whose value is null counts as absent.
class JsonFile {
 public:
  // A file that does not exist has no keys.
  JsonFile(const std::string& folder, std::string_view name);

  const std::string& path() const { return path_; }
  bool exists() const { return exists_; }
  bool has(const std::string& key) const { return root_.contains(key) && !root_.at(key).is_null(); }

  // Without `otherwise` the key must be there.
  int32_t count(const std::string& key, std::optional<int32_t> otherwise = {}) const;
  double number(const std::string& key, double otherwise) const;
  bool flag(const std::string& key, bool otherwise) const;
  std::string text(const std::string& key, const std::string& otherwise = "") const;

  // Refuses any other value for the key.
  void require(const std::string& key, const Json& value) const;
  // `supported` says what could be imported.
  [[noreturn]] void refuse(const std::string& key, std::string_view supported) const;

  // Returns read(root), which may take the file's structure for granted.
  template <class Read>
  auto read(const Read& read) const {
    try {
      return read(root_);
    } catch (const Json::exception&) {
      fail("{} is not as transformers writes it; download it again", path_);
    }
  }

 private:
  std::string path_;
  bool exists_;
  Json root_ = Json::object();
};

// Reads a file that the model cannot do without. It is refused if it is only Git's pointer to the real one.
std::string read_model_file(const std::string& path, uint64_t most_bytes);
void refuse_git_pointer(const std::string& path, std::string_view start);

}  // namespace nmt::convert
