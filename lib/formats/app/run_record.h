// An app's strings do not say who wrote them, or from which source. A hidden file beside a translation does.
#pragma once

#include <unordered_map>

#include "formats/app/string_file.h"

namespace nmt::formats {

// What a run knew of a node.
struct NodeTrace {
  Author author;
  uint64_t source_hash, hash;
  bool is_outdated;
};

class RunRecord {
 public:
  RunRecord() = default;
  // That of a translation. It is empty if there is none.
  explicit RunRecord(const std::string& translation_path);

  static std::string path_for(const std::string& translation_path);

  bool empty() const { return traces_.empty(); }
  // The trace of a node with this content, or else the newest that it has, or null.
  const NodeTrace* find(uint64_t id, uint64_t hash) const;

  // Of a node that is being replaced or removed. The record is saved first, so it must hold even if the translation is
  // not.
  void keep(const StringNode& node, uint64_t id, bool is_item = false);
  // With those, and the traces of the whole tree.
  void save(const std::string& translation_path, const StringNode& root);

  std::string language;  // of the translation, if that was known

 private:
  std::unordered_map<uint64_t, std::vector<NodeTrace>> traces_;
  std::string lines_;
};

}  // namespace nmt::formats
