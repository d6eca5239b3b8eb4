#include "model/lstm/time_steps.h"

#include <algorithm>
#include <numeric>

namespace nmt::model {

TimeSteps::TimeSteps(const Pass& pass, const Tokens& tokens) {
  constexpr int64_t least_group = 8;  // sentences; a thinner product is all overhead
  const std::vector<int32_t>& lengths = tokens.lengths;
  const int64_t sentences = std::ssize(lengths), count = tokens.count();
  std::vector<int32_t> starts(sentences), by_length(sentences), words(2 * count + sentences);
  std::exclusive_scan(lengths.begin(), lengths.end(), starts.begin(), 0);
  std::iota(by_length.begin(), by_length.end(), 0);
  std::stable_sort(by_length.begin(), by_length.end(), [&](int32_t a, int32_t b) { return lengths[a] > lengths[b]; });

  const int64_t groups = std::clamp<int64_t>(sentences / least_group, 1, pass.device.traits().lanes);
  int32_t slot = 0;
  int64_t used = 0;
  for (int64_t first = 0; first < groups; ++first) {
    Group& group = groups_.emplace_back(Group{slot, {used}});
    for (int64_t i = first; i < sentences; i += groups) words[2 * count + by_length[i]] = slot++;
    for (int32_t step = 0; step < lengths[by_length[first]]; ++step) {
      for (int64_t i = first; i < sentences && lengths[by_length[i]] > step; i += groups, ++used) {
        const int32_t sentence = by_length[i];
        words[used] = starts[sentence] + step;
        words[count + used] = starts[sentence] + lengths[sentence] - 1 - step;
      }
      group.starts.push_back(used);
    }
  }
  const Tensor sent = pass.arena.take(DType::i32, std::ssize(words), 1);
  pass.device.upload(sent, words.data());
  forward_rows_ = sent.row_range(0, count);
  backward_rows_ = sent.row_range(count, count);
  slots_ = sent.row_range(2 * count, sentences);
}

TimeSteps::Step TimeSteps::step(int group, int64_t index, Direction direction) const {
  const std::vector<int64_t>& starts = groups_[group].starts;
  const Tensor& rows = direction == Direction::forward ? forward_rows_ : backward_rows_;
  return {groups_[group].first_slot, rows.row_range(starts[index], starts[index + 1] - starts[index])};
}

}  // namespace nmt::model
