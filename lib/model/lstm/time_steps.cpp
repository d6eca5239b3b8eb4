#include "model/lstm/time_steps.h"

#include <algorithm>
#include <numeric>

namespace nmt::model {

TimeSteps::TimeSteps(const Pass& pass, const Tokens& tokens)
    : slot_room_(round_up(std::ssize(tokens.lengths), pass.device.traits().row_step)) {
  constexpr int64_t least_group = 8;  // sentences; a thinner GEMM is all overhead
  const std::vector<int32_t>& lengths = tokens.lengths;
  const int64_t total = std::ssize(lengths), count = tokens.count();
  std::vector<int32_t> starts(total), by_length(total), words(2 * count + 3 * slot_room_);
  int32_t *const slot_of = &words[2 * count], *const sentence_in = slot_of + total;
  std::exclusive_scan(lengths.begin(), lengths.end(), starts.begin(), 0);
  std::iota(by_length.begin(), by_length.end(), 0);
  std::stable_sort(by_length.begin(), by_length.end(), [&](int32_t a, int32_t b) { return lengths[a] > lengths[b]; });

  const int64_t group_count = std::clamp<int64_t>(total / least_group, 1, pass.device.traits().lanes);
  int32_t slot = 0;
  int64_t used = 0;
  for (int64_t first = 0; first < group_count; ++first) {
    Group& group = groups.emplace_back(Group{slot, {used}});
    for (int64_t i = first; i < total; i += group_count, ++slot) {
      slot_of[by_length[i]] = slot;
      sentence_in[2 * slot] = starts[by_length[i]];
      sentence_in[2 * slot + 1] = lengths[by_length[i]];
    }
    for (int32_t step = 0; step < lengths[by_length[first]]; ++step) {
      for (int64_t i = first; i < total && lengths[by_length[i]] > step; i += group_count, ++used) {
        const int32_t sentence = by_length[i];
        words[used] = starts[sentence] + step;
        words[count + used] = starts[sentence] + lengths[sentence] - 1 - step;
      }
      group.starts.push_back(used);
    }
  }
  const Tensor sent = pass.arena.take(DType::i32, std::ssize(words), 1);
  pass.device.upload(sent, words.data());
  rows[0] = sent.row_range(0, count);
  rows[1] = sent.row_range(count, count);
  slots_ = sent.row_range(2 * count, total);
  sentences = sent.view(2 * count + total, total, 2);
}

}  // namespace nmt::model
