#include "convert/json_file.h"

#include "base/file.h"
#include "checkpoint/safetensors.h"

namespace nmt::convert {

void refuse_git_pointer(const std::string& path, std::string_view start) {
  if (start.starts_with("version https://git-lfs"))
    fail("{} is only a pointer to the real file; run git lfs pull in its folder", path);
}

std::string read_model_file(const std::string& path, uint64_t most_bytes) {
  if (!path_exists(path)) fail("{} is missing; download all the files of the model", path);
  std::string bytes = read_file(path, most_bytes);
  refuse_git_pointer(path, bytes);
  return bytes;
}

JsonFile::JsonFile(const std::string& folder, std::string_view name)
    : path_(join_path(folder, name)), exists_(path_exists(path_)) {
  if (!exists_) return;
  const std::string text = read_model_file(path_, 128 << 20);
  root_ = checkpoint::is_shallow_json(text, 32) ? Json::parse(text, nullptr, false) : Json();
  if (!root_.is_object()) fail("{} is not a JSON object; download it again", path_);
}

int32_t JsonFile::count(const std::string& key, std::optional<int32_t> otherwise) const {
  if (!has(key) && otherwise) return *otherwise;
  if (!has(key)) fail("{} lacks {}; download it again", path_, key);
  if (!root_.at(key).is_number_unsigned() || root_.at(key).get<uint64_t>() > INT32_MAX) refuse(key, "a whole number");
  return root_.at(key).get<int32_t>();
}

double JsonFile::number(const std::string& key, double otherwise) const {
  if (has(key) && !root_.at(key).is_number()) refuse(key, "a number");
  return has(key) ? root_.at(key).get<double>() : otherwise;
}

bool JsonFile::flag(const std::string& key, bool otherwise) const {
  if (has(key) && !root_.at(key).is_boolean()) refuse(key, "true or false");
  return has(key) ? root_.at(key).get<bool>() : otherwise;
}

std::string JsonFile::text(const std::string& key, const std::string& otherwise) const {
  if (has(key) && !root_.at(key).is_string()) refuse(key, "text");
  return has(key) ? root_.at(key).get<std::string>() : otherwise;
}

void JsonFile::require(const std::string& key, const Json& value) const {
  if (has(key) && root_.at(key) != value) refuse(key, value.dump());
}

void JsonFile::refuse(const std::string& key, std::string_view supported) const {
  fail("{} has {} = {:.80}, which cannot be imported; it must be {}", path_, key,
       root_.value(key, Json()).dump(-1, ' ', true), supported);
}

}  // namespace nmt::convert
