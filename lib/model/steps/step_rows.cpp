#include "model/steps/step_rows.h"

#include <algorithm>
#include <bit>

namespace nmt::model {

// Beyond 64 rows, the filler is at most an eighth.
int64_t rows_of_step(const DeviceTraits& traits, int64_t hypotheses) {
  if (traits.decoding_rows == 0) return hypotheses;
  const auto power = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(hypotheses)));
  return power <= 8 ? power : round_up(hypotheses, std::max<int64_t>(power / 16, 8));
}

Tensor send_list(Device& device, Arena& arena, const std::vector<int32_t>& words, int64_t cols) {
  constexpr size_t least_room = 1 << 16;
  const size_t room =
      device.traits().decoding_rows == 0 ? words.size() : std::bit_ceil(std::max(words.size(), least_room));
  const Tensor sent = arena.take(DType::i32, 1, static_cast<int64_t>(room)).view(0, std::ssize(words) / cols, cols);
  device.upload(sent, words.data());
  return sent;
}

Tensor place_sources(const Pass& pass, const Tokens& source, RowPool& pool, std::vector<StepRow>& rows) {
  for (const StepRow& row : rows) pool.hold(row.first_key, row.keys);
  const std::vector<int32_t> firsts = pool.place(pass, cached_type(pass), source.lengths);
  std::vector<int32_t> places;
  for (size_t i = 0; i < firsts.size(); ++i) {
    rows.push_back({firsts[i], source.lengths[i], source.target_tags[i]});
    for (int32_t key = 0; key < source.lengths[i]; ++key) places.push_back(firsts[i] + key);
  }
  return send_list(pass, places);
}

StepTokens send_rows(const Pass& pass, std::span<const StepRow> rows) {
  const auto size = static_cast<int32_t>(rows.size());
  StepTokens tokens;
  std::vector<int32_t> words;
  words.reserve(6 * rows.size());
  for (const StepRow& row : rows) words.push_back(row.token);
  for (const StepRow& row : rows) words.push_back(row.position);
  for (int32_t first = 0, count = 0; first < size; first += count) {
    const StepRow& row = rows[first];
    for (count = 1; first + count < size && rows[first + count].first_key == row.first_key;) ++count;
    words.insert(words.end(), {first, count, row.first_key, row.keys});
    tokens.longest = std::max(tokens.longest, count);
    tokens.longest_source = std::max(tokens.longest_source, row.keys);
  }
  const Tensor sent = send_list(pass, words);
  tokens.ids = sent.row_range(0, size);
  tokens.positions = sent.row_range(size, size);
  tokens.cross_spans = sent.view(2 * int64_t{size}, (sent.rows - 2 * int64_t{size}) / 4, 4);
  return tokens;
}

DType cached_type(const Pass& pass) {
  const DType type = pass.weights->type();
  return precision_of(pass.device.traits(), type) == Precision::int8 ? DType::bf16 : type;
}

}  // namespace nmt::model
