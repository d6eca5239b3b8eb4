#include "prepare/filter/selection.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "base/error.h"
#include "base/scratch_file.h"

namespace nmt::prepare::filter {
namespace {

constexpr int32_t highest_score = 100'000, lowest_score = -200'000;
constexpr size_t bytes_at_once = 1 << 20;

// A pair that breaks a rule comes after all that break none, and one with an empty side comes last.
int32_t final_score(const Pair& pair) {
  const auto score = static_cast<int32_t>(std::floor(std::clamp(pair.score, -99.0F, 100.0F) * 1000));
  if (pair.reason == Reason::none || pair.reason == Reason::misaligned) return score;
  return pair.reason == Reason::empty ? lowest_score : std::min(score, 0) - 100'000;
}

}  // namespace

Selection::Selection(const SelectionOptions& options, Output& output, Output* dropped)
    : options_(options), output_(output), dropped_(dropped) {
  if (!options.share) return;
  waiting_ = open_scratch_file(options.temp_folder);
  by_score_.resize(highest_score - lowest_score + 1);
}

void Selection::add(const Pair& pair) {
  const Record record{final_score(pair), static_cast<uint32_t>(pair.line.size()), pair.reason};
  if (!options_.share) return write(pair.line, record.score, pair.reason);
  ++by_score_[highest_score - record.score];
  unsaved_.append(bytes_of(std::span(&record, 1)));
  unsaved_.append(pair.line);
  if (unsaved_.size() < bytes_at_once) return;
  waiting_.write(unsaved_.view());
  unsaved_.clear();
}

ReasonCounts Selection::finish() {
  if (options_.share) keep_best();
  return counts_;
}

void Selection::write(std::string_view line, int32_t score, Reason reason) {
  ++written_;
  ++counts_[static_cast<size_t>(reason)];
  if (options_.prints_scores) {
    output_.write(fmt::format("{:.3f}\n", score / 1000.0));
  } else if (reason == Reason::none) {
    output_.write(line);
  }
  if (reason != Reason::none && dropped_ != nullptr)
    dropped_->write(fmt::format("{}\t{}\t{}", name_of(reason), written_, line));
}

// Of the pairs that tie for the last places, the first are kept.
void Selection::keep_best() {
  waiting_.write(unsaved_.view());
  const auto total = static_cast<double>(std::accumulate(by_score_.begin(), by_score_.end(), uint64_t{0}));
  auto places = static_cast<uint64_t>(std::max(std::round(options_.share.value_or(1) * total), std::min(total, 1.0)));
  for (uint64_t& count : by_score_) places -= count = std::min(count, places);

  read_records(waiting_, [&](std::string_view bytes) {
    std::string_view rest = bytes;
    for (Record record{}; rest.size() > sizeof record; rest.remove_prefix(sizeof record + record.size)) {
      std::memcpy(&record, rest.data(), sizeof record);
      if (rest.size() < sizeof record + record.size) break;
      uint64_t& left = by_score_[highest_score - record.score];
      const bool is_kept = left > 0 && record.reason != Reason::empty;
      left -= is_kept ? 1 : 0;
      const Reason fault = record.reason == Reason::none ? Reason::rank : record.reason;
      write(rest.substr(sizeof record, record.size), record.score, is_kept ? Reason::none : fault);
    }
    return bytes.size() - rest.size();
  });
}

}  // namespace nmt::prepare::filter
