// Two files of an app's strings are matched by their keys.
#include <algorithm>

#include "base/strings.h"
#include "base/units.h"
#include "formats/app/run_record.h"
#include "formats/corpus/records.h"

namespace nmt::formats {
namespace {

class AppReader : public RecordReader {
 public:
  AppReader(StringReader* reader, const std::vector<std::string>& paths)
      : files_{reader(paths[0]), reader(paths[1])}, record_(paths[1]) {
    add_children(files_[0]->root, &files_[1]->root, 0);
    if (std::ranges::none_of(pairs_, [](const AppPair& pair) { return pair.target != nullptr; }))
      fail("{} and {} have no key in common; check that they are the same strings in two languages", name(0), name(1));
  }

  bool read(RecordBlock& into) override {
    for (; next_ < pairs_.size() && !into.is_full(); ++next_) {
      const auto [source, target, drop] = pairs_[next_];
      into.add(source->line, source->text(), target != nullptr ? std::string_view(target->text()) : "", drop);
    }
    return !into.records.empty();
  }

  std::string name(size_t side) const override { return files_[side]->stored.name(); }

  std::vector<Diagnostic> assumptions() const override {
    if (drafts_ == 0) return {};
    return {{Diagnostic::Level::note, fmt::format("{}: took {} that nmt-translate wrote, and nobody has changed",
                                                  name(1), format_count(drafts_, "string"))}};
  }

 private:
  struct AppPair {
    const StringNode *source, *target;
    Drop drop;
  };

  // The items of lists of different lengths cannot be matched.
  void add_children(const StringNode& source, const StringNode* target, uint64_t id) {
    std::unordered_map<uint64_t, const StringNode*> targets;
    if (target != nullptr && target->kind == source.kind &&
        (source.kind == StringNode::Kind::group || source.children.size() == target->children.size())) {
      const std::vector<uint64_t> ids = child_ids(*target, id);
      for (size_t i = 0; i < ids.size(); ++i) targets[ids[i]] = &target->children[i];
    }
    const std::vector<uint64_t> ids = child_ids(source, id);
    for (size_t i = 0; i < ids.size(); ++i) {
      const StringNode &child = source.children[i], *const partner = targets[ids[i]];
      if (!child.is_leaf()) add_children(child, partner, ids[i]);
      if (child.kind != StringNode::Kind::text) continue;
      const bool is_pair = is_translation(child, partner);
      pairs_.push_back({&child, is_pair ? partner : nullptr, is_pair ? drop_of(child, *partner, ids[i]) : Drop::none});
    }
  }

  // A plural form that also serves 21 shows its number where "one file" does not.
  static bool is_translation(const StringNode& source, const StringNode* target) {
    const auto count_signs = [](const StringNode& node) {
      return std::ranges::count_if(node.text(), [](char byte) { return contains("%{", byte); });
    };
    return target != nullptr && target->kind == source.kind &&
           (source.category.empty() || count_signs(source) == count_signs(*target));
  }

  Drop drop_of(const StringNode& source, const StringNode& target, uint64_t id) {
    const NodeTrace* const trace = record_.find(id, target.hash());
    if (trace != nullptr && trace->hash != target.hash()) return Drop::none;
    if (!target.note.empty()) return Drop::fuzzy;
    if (trace == nullptr) return Drop::none;
    if (trace->author == Author::nobody || trace->source_hash != source.hash()) return Drop::fuzzy;
    drafts_ += trace->author == Author::machine ? 1 : 0;
    return Drop::none;
  }

  std::array<std::unique_ptr<StringFile>, 2> files_;
  RunRecord record_;
  std::vector<AppPair> pairs_;
  size_t next_ = 0, drafts_ = 0;
};

}  // namespace

std::unique_ptr<RecordReader> open_app_strings(const std::vector<std::string>& paths) {
  if (!is_regular_file(paths[0])) return nullptr;
  text::BlockReader reader(paths[0]);
  if (reader.zip()) return nullptr;
  const std::string_view sample = sample_of(reader);
  // An ending alone proves nothing, since corpora have all kinds.
  const std::optional<Format> format = sniff(sample) ? sniff(sample, paths[0]) : std::nullopt;
  if (format == Format::android) return std::make_unique<AppReader>(read_android_strings, paths);
  if (format == Format::json || format == Format::arb) return std::make_unique<AppReader>(read_json_strings, paths);
  return nullptr;
}

}  // namespace nmt::formats
