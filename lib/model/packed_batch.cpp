#include "model/packed_batch.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "base/hash.h"

namespace nmt::model {
namespace {

// Carves matching pieces out of a host array and the device tensor that it will be uploaded to.
class Carver {
 public:
  Carver(int32_t* host, const Tensor& device) : host_(host), device_(device) {}

  int32_t* take(Tensor& view, int64_t rows, int64_t cols = 1) {
    view = device_.view(used_, rows, cols);
    return host_ + std::exchange(used_, used_ + rows * cols);
  }

 private:
  int32_t* host_;
  Tensor device_;
  int64_t used_ = 0;
};

void write_span(int32_t*& to, const AttentionSpan& span) {
  for (const int32_t value : {span.first_query, span.queries, span.first_key, span.keys}) *to++ = value;
}

int32_t length_of(std::span<const int32_t> sentence) { return static_cast<int32_t>(sentence.size()) + 1; }

struct Side {
  bool is_target;
  int32_t mark;  // the id that begins a target, or ends a source
};

Tokens pack_side(Carver& carver, std::span<const Example> examples, int64_t count, Side side, float word_dropout) {
  const bool is_target = side.is_target;
  Tokens tokens;
  int32_t* spans = carver.take(tokens.self_spans, std::ssize(examples), 4);
  int32_t* const ids = carver.take(tokens.ids, count);
  int32_t* const positions = carver.take(tokens.positions, count);
  int32_t* const keys = carver.take(tokens.dropout_keys, count);
  int32_t* const by_id = carver.take(tokens.by_id, count);
  int32_t first = 0;
  for (const Example& example : examples) {
    const std::span<const int32_t> sentence = is_target ? example.target : example.source;
    const int32_t length = length_of(sentence);
    std::copy(sentence.begin(), sentence.end(), ids + first + (is_target ? 1 : 0));
    const int32_t marked = is_target ? 0 : length - 1;
    ids[first + marked] = side.mark;
    for (int32_t position = 0; position < length; ++position) {
      positions[first + position] = position;
      const uint64_t bits = mix(example.key, 2 * position + (is_target ? 1 : 0));
      keys[first + position] = static_cast<int32_t>(bits);
      int32_t& id = ids[first + position];
      if (bits >> 40 < dropout_threshold(word_dropout) && position != marked) id = hidden_word;
    }
    write_span(spans, {first, length, first, length});
    tokens.longest = std::max(tokens.longest, length);
    tokens.lengths.push_back(length);
    tokens.target_tags.push_back(example.target_tag);
    first += length;
  }
  std::iota(by_id, by_id + count, 0);
  std::sort(by_id, by_id + count, [ids](int32_t a, int32_t b) { return std::pair(ids[a], a) < std::pair(ids[b], b); });
  return tokens;
}

SampledRows pack_sample(Carver& carver, const SoftmaxSample& sample) {
  const int64_t size = std::ssize(sample.rows);
  SampledRows packed;
  std::ranges::copy(sample.rows, carver.take(packed.rows, size));
  std::memcpy(carver.take(packed.log_weights, size), sample.log_weights.data(), size * sizeof(float));
  packed.log_weights.type = DType::f32;
  int32_t* const in_order = carver.take(packed.in_order, size);
  std::iota(in_order, in_order + size, 0);
  return packed;
}

}  // namespace

// Each filler pair has at least one token on each side, and at most 17, which every model has positions for.
void add_filler(std::vector<Example>& examples, int64_t step) {
  if (step == 1) return;
  static const std::vector<int32_t> ids(16, hidden_word);
  const int64_t pairs = divide_up(step, std::ssize(ids));
  int64_t sources = pairs, targets = pairs;
  for (const Example& example : examples) {
    sources += length_of(example.source);
    targets += length_of(example.target);
  }
  for (int64_t pair = 0; pair < pairs; ++pair) {
    const auto share = [&](int64_t count) {
      return std::span(ids).first((round_up(count, step) - count + pair) / pairs);
    };
    examples.push_back({.source = share(sources), .target = share(targets), .filler = true});
  }
}

PackedBatch BatchPacker::pack(Device& device, Arena& arena, std::span<const Example> examples, float word_dropout,
                              const SoftmaxSample* sample) {
  const int64_t sampled = sample != nullptr ? std::ssize(sample->rows) : 0;
  int64_t sources = 0, targets = 0;
  for (const Example& example : examples) {
    sources += length_of(example.source);
    targets += length_of(example.target);
  }
  words_.resize(3 * sampled + 4 * sources + 5 * targets + 12 * examples.size());
  // Its room is rounded, so that like batches have all their later tensors in the same places.
  const int64_t room =
      3 * sampled + 4 * sources + 5 * targets + 12 * round_up(std::ssize(examples), device.traits().row_step);
  const Tensor words = arena.take(DType::i32, 1, room).view(0, 1, std::ssize(words_));
  Carver carver(words_.data(), words);

  PackedBatch batch;
  if (sampled > 0) batch.sample = pack_sample(carver, *sample);
  batch.source = pack_side(carver, examples, sources, {false, end_of_sentence}, word_dropout);
  batch.target = pack_side(carver, examples, targets, {true, decoder_start_}, word_dropout);
  const auto column_of = [&](int32_t id) { return sampled > 0 ? sample->columns[id] : id - first_output_; };
  int32_t* spans = carver.take(batch.target.cross_spans, std::ssize(examples), 4);
  int32_t* labels = carver.take(batch.labels, targets);
  AttentionSpan span{};
  for (const Example& example : examples) {
    span = {span.first_query + span.queries, length_of(example.target), span.first_key + span.keys,
            length_of(example.source)};
    write_span(spans, span);
    for (const int32_t id : example.target) *labels++ = example.filler ? -1 : column_of(id);
    *labels++ = example.filler ? -1 : column_of(end_of_sentence);
  }
  device.upload(words, words_.data());
  return batch;
}

}  // namespace nmt::model
