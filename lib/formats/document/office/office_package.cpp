#include "formats/document/office/office_package.h"

#include <filesystem>

#include "base/error.h"
#include "base/input.h"
#include "base/strings.h"
#include "text/unicode.h"

namespace nmt::formats::office {
namespace {

constexpr size_t most_unpacked_bytes = 1 << 30, most_xml_bytes = 256 << 20;
constexpr size_t most_expansion = 200, bytes_of_any_expansion = 128 << 20;

// Names of parts are the same whatever their letter case and their escapes.
std::string key_of(std::string_view path) {
  std::string key;
  for (size_t at = 0; at < path.size(); ++at) {
    const auto escaped = path[at] == '%' ? to_number<unsigned char>(path.substr(at + 1, 2), 16) : std::nullopt;
    key += escaped ? static_cast<char>(*escaped) : path[at];
    at += escaped ? 2 : 0;
  }
  return text::to_lower(text::repair_utf8(key));
}

std::vector<ZipMember> unpack(const Zip& zip) {
  std::vector<ZipMember> members;
  Unpacker unpacker(zip);
  std::string block(64 << 10, '\0');
  const size_t most_expanded = std::max<size_t>(bytes_of_any_expansion, most_expansion * zip.file().size());
  size_t total = 0;
  for (std::string name; unpacker.next_member(name);) {
    std::string& bytes = members.emplace_back(ZipMember{name, ""}).bytes;
    while (const size_t count = unpacker.read(block)) {
      if ((total += count) > most_expanded)
        fail("{} expands more than the limit of 200 times; check where it came from", zip.file().name());
      if (total > most_unpacked_bytes)
        fail("{} is over the limit of 1 GiB when unpacked; split it, or take its videos out", zip.file().name());
      bytes.append(block, 0, count);
    }
  }
  return members;
}

}  // namespace

Package::Package(const std::string& path, std::string_view ending) {
  File file = is_standard_input(path) ? File::standard_input() : File::open_for_reading(path);
  name_ = file.name();
  std::string start(4096, '\0');
  start.resize(file.read_some(start));
  // Office wraps an encrypted document in the container of its old formats.
  if (start.starts_with("\xD0\xCF\x11\xE0")) {
    fail("{} is encrypted, or in the format of Office 97-2003; open it, and save it as {} with no password", name_,
         ending);
  }
  if (!start.starts_with("PK")) fail("{0} is not a zip, as a {1} file is; open it, and save it as {1}", name_, ending);
  members_ = unpack(Zip(file, start));
  for (size_t index = 0; index < members_.size(); ++index) {
    if (!indices_.emplace(key_of(members_[index].name), index).second)
      fail("{} is damaged, as it holds {} twice; open it, and save it again", name_, text::quote(members_[index].name));
  }
  for (const Relationship& relationship : relationships_of("")) {
    if (relationship.kind == "officeDocument") main_path_ = relationship.path;
  }
  if (main_path_.empty()) fail("{} is a zip with no Office document in it; open it, and save it as {}", name_, ending);
}

std::optional<size_t> Package::index_of(const std::string& path) const {
  const auto found = indices_.find(key_of(path));
  return found != indices_.end() ? std::optional(found->second) : std::nullopt;
}

Part Package::part_at(size_t index) {
  const auto& [name, bytes] = members_[index];
  if ((xml_bytes_ += bytes.size()) > most_xml_bytes) fail("{} is over the limit of 256 MiB of XML; split it", name_);
  return {name_ + ":" + name, bytes};
}

std::vector<Relationship> Package::relationships_of(const std::string& path) {
  const size_t cut = path.rfind('/') + 1;
  const std::string folder = path.substr(0, cut);
  const std::optional<size_t> index = index_of(folder + "_rels/" + path.substr(cut) + ".rels");
  if (!index) return {};
  if (path.size() > 1000) fail("{} has a part whose name is over the limit of 1,000 bytes; save it again", name_);
  std::vector<Relationship> found;
  const XmlNode root = part_at(*index).parse();
  for (const XmlNode& node : root.children) {
    if (node.local_name() != "Relationship" || node.attribute("TargetMode") == "External") continue;
    std::string target(node.attribute("Target"));
    std::ranges::replace(target, '\\', '/');
    const std::string_view type = node.attribute("Type");
    found.push_back({std::string(node.attribute("Id")), std::string(type.substr(type.rfind('/') + 1)),
                     (std::filesystem::path("/" + folder) / target).lexically_normal().relative_path()});
  }
  return found;
}

Part* Package::take(const std::string& path) {
  const std::optional<size_t> index = index_of(path);
  if (!index) fail("{} is damaged, as it lacks {}; open it, and save it again", name_, text::quote(path));
  return taken_.contains(*index) ? nullptr : &taken_.emplace(*index, part_at(*index)).first->second;
}

std::string Package::bytes() {
  for (const auto& [index, part] : taken_) {
    if (part.is_changed()) members_[index].bytes = part.bytes();
  }
  return pack_zip(members_);
}

}  // namespace nmt::formats::office
