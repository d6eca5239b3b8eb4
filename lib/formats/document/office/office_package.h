// The zip of an Office document: its parts, and the relationships that lead from one to another.
#pragma once

#include <optional>

#include "base/archive.h"
#include "formats/document/office/office_part.h"

namespace nmt::formats::office {

struct Relationship {
  std::string id;
  std::string kind;  // the last word of its type, which strict and transitional files share, such as "slide"
  std::string path;
};

class Package {
 public:
  // Refuses more than 1 GiB, and data that expands more than 200 times once that makes 128 MiB.
  // `ending` is what the file should be saved as, if it is something else.
  Package(const std::string& path, std::string_view ending);

  const std::string& name() const { return name_; }
  // Those that stay within the package. The package's own have the path "".
  std::vector<Relationship> relationships_of(const std::string& path);
  // Of the document, or the presentation.
  const std::string& main_path() const { return main_path_; }

  bool has(const std::string& path) const { return index_of(path).has_value(); }
  // Each part is given once, and then the result is null. Refuses more than 256 MiB of XML in all.
  Part* take(const std::string& path);

  // With the changes to its parts.
  std::string bytes();

 private:
  std::optional<size_t> index_of(const std::string& path) const;
  Part part_at(size_t index);

  std::string name_, main_path_;
  std::vector<ZipMember> members_;
  std::map<std::string, size_t> indices_;
  std::map<size_t, Part> taken_;
  size_t xml_bytes_ = 0;
};

}  // namespace nmt::formats::office
