#include "convert/export_folder.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "base/hash.h"
#include "text/unicode.h"

namespace nmt::convert {
namespace {

// An export may have further files, which then have checksums.
constexpr std::array<std::string_view, 7> usual_files{
    "model.npz",         "README.md",      "config.json",          "generation_config.json",
    "model.safetensors", "tokenizer.json", "tokenizer_config.json"};

// config.json has the checksum of each small file as it was exported, its own being taken without these checksums.
// That of the weights stands apart, as they are read only once, when they are about to be replaced.
constexpr const char* checksums_key = "nmt_export_checksums";
constexpr const char* weights_checksum_key = "nmt_export_weights_checksum";
constexpr uint64_t most_text_bytes = 1 << 30;

std::string checksum_of(std::string_view text) { return format_hash(hash_bytes(text)); }

// For each small file of an earlier export that has checksums, whether it has changed since.
std::map<std::string, bool> find_edits(const std::string& folder) {
  Record config = Record::parse(read_file(join_path(folder, "config.json"), most_text_bytes), nullptr, false);
  if (!config.is_object()) return {{"config.json", true}};
  const Record checksums = config.value(checksums_key, Record::object());
  config.erase(checksums_key);
  std::map<std::string, bool> edited;
  for (const std::string& name : folder_entries(folder)) {
    if (!checksums.contains(name)) continue;
    const std::string text =
        name == "config.json" ? config.dump() : read_file(join_path(folder, name), most_text_bytes);
    edited[name] = checksums.at(name) != checksum_of(text);
  }
  return edited;
}

void check_is_export(const std::string& path) {
  const std::string config = join_path(path, "config.json");
  const bool is_ours = path_exists(config) && read_file(config, 16 << 20).find(export_version_key) != std::string::npos;
  const std::map<std::string, bool> edits = is_ours ? find_edits(path) : std::map<std::string, bool>{};
  for (const std::string& name : folder_entries(path)) {
    if (!is_ours || (!edits.contains(name) && std::ranges::find(usual_files, name) == usual_files.end()))
      fail("{} holds {}, which is no part of an earlier export; name a new or empty folder", path, text::quote(name));
  }
  for (const auto& [name, edited] : edits) {
    if (edited && name != "README.md")
      fail("{} was edited after its export; name a new or empty folder", join_path(path, name));
  }
}

// A README that the user may have made into a model card is carried over to the new export.
std::string choose_readme(const std::string& folder, const std::string& fresh) {
  const std::string path = join_path(folder, "README.md");
  if (!path_exists(path)) return fresh;
  const std::map<std::string, bool> edited = find_edits(folder);
  std::string earlier = read_file(path, most_text_bytes);
  if (earlier == fresh || (edited.contains("README.md") && !edited.at("README.md"))) return fresh;
  note_later("warning: kept {}, which looks edited; for one that describes this model, delete it and export again",
             path);
  return earlier;
}

std::string checksum_of_file(const std::string& path) {
  File file = File::open_for_reading(path);
  StreamHash hash;
  std::string part(1 << 20, '\0');
  while (const size_t count = file.read_some(part)) hash.add(std::string_view(part).substr(0, count));
  return format_hash(hash.value());
}

// Weights may be replaced if they are as they were exported, or the same as the new ones.
void check_weights_are_untouched(const std::string& folder, const char* name, const std::string& fresh_checksum) {
  const std::string path = join_path(folder, name);
  if (!path_exists(path)) return;
  const std::string found = checksum_of_file(path),
                    exported = JsonFile(folder, "config.json").text(weights_checksum_key);
  if (found == exported || found == fresh_checksum) return;
  fail("{} {} after its export, and would be lost; name a new or empty folder", path,
       exported.empty() ? "has no checksum, so may have been changed" : "was changed");
}

}  // namespace

ExportFolder::ExportFolder(const std::string& path) : path_(path), output_(path, check_is_export) {}

void ExportFolder::write(const std::string& name, const std::string& content) {
  checksums_[name] = checksum_of(content);
  output_.write(name, name == "README.md" ? choose_readme(path_, content) : content);
}

void ExportFolder::commit(Record config, uint64_t weights_hash) {
  for (const char* name : {weights_name, marian_weights_name})
    check_weights_are_untouched(path_, name, format_hash(weights_hash));
  config[weights_checksum_key] = format_hash(weights_hash);
  checksums_["config.json"] = checksum_of(config.dump());
  config[checksums_key] = checksums_;
  output_.write("config.json", config.dump(2) + "\n");
  output_.commit();
}

}  // namespace nmt::convert
