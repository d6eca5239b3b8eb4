// Describes the rows of a decoding step as the tokens of a batch, so that the layers of training can run on them.
#pragma once

#include "model/packed_batch.h"
#include "model/steps/row_pool.h"

namespace nmt::model {

// A GPU replays a step only if its matrices have the sizes and places of an earlier step's. So there a step is filled
// up to one of a few counts of rows, and a list takes one of a few sizes of room.
int64_t rows_of_step(const DeviceTraits& traits, int64_t hypotheses);

// Uploads `words` to the arena, as a tensor with `cols` columns.
Tensor send_list(Device& device, Arena& arena, const std::vector<int32_t>& words, int64_t cols = 1);
inline Tensor send_list(const Pass& pass, const std::vector<int32_t>& words, int64_t cols = 1) {
  return send_list(pass.device, pass.arena, words, cols);
}

struct StepRow {
  int32_t first_key, keys;  // its source, in the pool of those
  int32_t token = 0;        // before the first step, its Example::target_tag
  int32_t position = -1;    // of the token; this for a sentence that has had no step

  bool is_new() const { return position < 0; }
  StepRow then(int32_t next) const { return {first_key, keys, next, position + 1}; }
};

// Finds room in `pool` for the keys and values of more sentences, and appends a row for each to `rows`.
// Returns a list with the place of each of their tokens.
Tensor place_sources(const Pass& pass, const Tokens& source, RowPool& pool, std::vector<StepRow>& rows);

struct StepTokens : Tokens {
  int32_t longest_source = 0;
};

// The hypotheses of a sentence attend to its source together, as if they were its words.
StepTokens send_rows(const Pass& pass, std::span<const StepRow> rows);

// The type in which decoding keeps keys and values. Every step reads them all, and what has come out of an int8
// multiplication has fewer good bits than bf16 holds.
DType cached_type(const Pass& pass);

}  // namespace nmt::model
