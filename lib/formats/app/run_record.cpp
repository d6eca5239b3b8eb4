#include "formats/app/run_record.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/strings.h"
#include "text/language.h"
#include "text/scan.h"

namespace nmt::formats {
namespace {

// The language follows. Each further line has a node's author, and the hashes of its path, its source and itself.
// The author is o for a person's text that is outdated.
constexpr std::string_view record_start = "nmt-translate record 1:";

}  // namespace

std::string RunRecord::path_for(const std::string& translation_path) {
  std::filesystem::path path = translation_path;
  return path.replace_filename("." + path.filename().string() + ".nmt");
}

RunRecord::RunRecord(const std::string& translation_path) {
  const std::string path = path_for(translation_path);
  if (!path_exists(path)) return;
  const std::string bytes = read_file(path, 512 << 20);
  std::string_view rest = bytes;
  uint64_t number = 0;
  const auto next_line = [&] { return ++number, strip_back(text::take_until(rest, '\n'), "\r"); };
  const auto require = [&](bool holds) {
    if (holds) return;
    fail_at({path, number}, {},
            "is damaged, or from a later release; restore it, or delete it to have all of {} count as a person's work",
            translation_path);
  };
  const std::string_view first = next_line();
  require(first.starts_with(record_start));
  language = strip_front(first.substr(record_start.size()), " ");
  require(language.empty() || text::is_language_code(language));
  while (!rest.empty()) {
    std::string_view line = next_line();
    const std::string_view author = text::take_until(line, ' ');
    require(lists(" p m n o ", author));
    std::array<uint64_t, 3> hashes{};
    for (uint64_t& hash : hashes) {
      const std::optional<uint64_t> value = to_number<uint64_t>(text::take_until(line, ' '), 16);
      require(value.has_value());
      hash = value.value_or(0);
    }
    const bool is_outdated = author == "o";
    traces_[hashes[0]].push_back(
        {is_outdated ? Author::person : static_cast<Author>(author[0]), hashes[1], hashes[2], is_outdated});
  }
}

const NodeTrace* RunRecord::find(uint64_t id, uint64_t hash) const {
  const auto found = traces_.find(id);
  if (found == traces_.end()) return nullptr;
  const std::vector<NodeTrace>& traces = found->second;
  const auto same = std::ranges::find(traces.rbegin(), traces.rend(), hash, &NodeTrace::hash);
  return same != traces.rend() ? &*same : &traces.back();
}

// The items of a list may move, and are then known by their sources.
void RunRecord::keep(const StringNode& node, uint64_t id, bool is_item) {
  if (node.is_leaf() || is_item) {
    lines_ += fmt::format("{} {} {} {}\n", node.new_source ? 'o' : static_cast<char>(node.author), format_hash(id),
                          format_hash(node.source_hash), format_hash(node.hash()));
  }
  const std::vector<uint64_t> ids = child_ids(node, id);
  for (size_t i = 0; i < ids.size(); ++i) keep(node.children[i], ids[i], node.kind == StringNode::Kind::list);
}

void RunRecord::save(const std::string& translation_path, const StringNode& root) {
  keep(root, 0);
  write_file_atomically(path_for(translation_path),
                        fmt::format("{}{}{}\n{}", record_start, language.empty() ? "" : " ", language, lines_));
}

}  // namespace nmt::formats
