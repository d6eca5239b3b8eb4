#include "prepare/filter/filter.h"

#include "base/error.h"
#include "prepare/filter/alignment.h"
#include "prepare/filter/languages.h"

namespace nmt::prepare::filter {
namespace {

class HeldBlocks {
 public:
  explicit HeldBlocks(const FilterOptions& options) : options_(options) {}

  // Reads until it holds this many sections. False if the input ends first.
  bool fill(text::BlockReader& reader, double sections) {
    while (count_within(sections) == blocks_.size()) {
      text::TextBlock block;
      if (!reader.next(block)) return false;
      check_pairs(block, reader.name());
      blocks_.push_back(std::move(block));
    }
    return true;
  }

  // How many of the blocks begin within this many sections.
  size_t count_within(double sections) const {
    size_t count = 0;
    for (double lines = 0, bytes = 0; count < blocks_.size(); ++count) {
      if (lines >= sections * options_.section_lines || bytes >= sections * options_.section_bytes) break;
      lines += static_cast<double>(blocks_[count].lines);
      bytes += static_cast<double>(blocks_[count].text.size());
    }
    return count;
  }

  std::span<const text::TextBlock> all() const { return blocks_; }
  void drop_first(size_t count) { blocks_.erase(blocks_.begin(), blocks_.begin() + static_cast<ptrdiff_t>(count)); }

 private:
  const FilterOptions& options_;
  std::vector<text::TextBlock> blocks_;
};

void judge(Section& section, const FilterOptions& options, ModelEvidence* model, WorkerTeam& team, FilterNotes& notes) {
  for (const int which : {0, 1}) {
    const SideLanguage found = mark_foreign(section, which, options.languages[which], options.checks, team);
    if (!found.expected.empty()) notes.expected[which].insert(found.expected);
    if (!found.commonest.empty()) notes.commonest[which].insert(found.commonest);
  }
  if (!options.checks.has(Reason::misaligned)) return;
  const Learning learning = score_alignment(section, team);
  notes.had_too_few |= learning == Learning::too_few;
  notes.seemed_unrelated |= learning == Learning::unrelated;
  if (model != nullptr) notes.too_long_for_model += model->add_to(section.corpus());
  for (Pair& pair : section.corpus()) {
    if (pair.reason == Reason::none && pair.score < 0) pair.reason = Reason::misaligned;
  }
}

}  // namespace

FilterNotes filter_pairs(text::BlockReader& input, const FilterOptions& options, ModelEvidence* model,
                         Selection& selection) {
  FilterNotes notes;
  HeldBlocks trusted(options), held(options);
  if (!options.trusted_path.empty()) {
    text::BlockReader reader(options.trusted_path);
    notes.cut_trusted = trusted.fill(reader, 1);
    if (trusted.all().empty()) fail_at({reader.name()}, {}, "is empty; name a file of good pairs to trust");
  }
  WorkerTeam team(options.threads);
  for (bool has_more = true; has_more;) {
    has_more = held.fill(input, 1.5);
    const size_t count = has_more ? held.count_within(1) : held.all().size();
    Section section(trusted.all(), held.all().first(count), options.checks, team);
    judge(section, options, model, team, notes);
    for (const Pair& pair : section.corpus()) selection.add(pair);
    held.drop_first(count);
  }
  return notes;
}

}  // namespace nmt::prepare::filter
