// How the ids of a Hugging Face model stand to ours. We keep the control tokens at ids 0 to 3, where shards and search
// expect them, and all others after them in their old order.
#pragma once

#include "tokenizer/imported_file.h"

namespace nmt::convert {

using ForeignControls = std::array<tokenizer::ForeignControl, tokenizer::Vocabulary::control_count>;

// For each of our ids the foreign one, or `no_row` for a control token that the model lacks.
using TokenOrder = std::vector<int32_t>;
constexpr int32_t no_row = -1;

// `size` is that of our vocabulary. Throws Error if the controls do not fit it.
TokenOrder token_order(const ForeignControls& controls, int32_t size);
// The order of a model of our own. For `padding_last`, which Marian needs, <pad> and the last token change places.
TokenOrder own_token_order(int32_t size, bool padding_last);
// For each foreign id, ours.
std::vector<int32_t> inverse_of(const TokenOrder& order);

// Rows that follow each other, and so are copied at once. `no_row` is a run of its own.
struct Run {
  int64_t first, count;
};
std::vector<Run> runs_of(const std::vector<int32_t>& rows);

}  // namespace nmt::convert
