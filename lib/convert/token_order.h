// How the ids of a pretrained model stand to ours. We keep the control tokens at ids 0 to 3, where shards and search
// expect them, and all others after them in their old order.
#pragma once

#include "tokenizer/imported_file.h"

namespace nmt::convert {

// Tokens by their ids.
using TokenMap = std::map<int32_t, std::string>;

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

// A row with no token, or with one that came before, gets an unused one.
tokenizer::Vocabulary vocabulary_in(const TokenOrder& order, const TokenMap& tokens);

// The vocabulary of one side of a model that may have two.
struct SideTokens {
  TokenMap tokens;
  ForeignControls controls;
  int32_t size = 0;  // the rows of its tables
};

// Our one vocabulary for both: the target's tokens, and then those that only the source has.
struct JoinedTokens {
  tokenizer::Vocabulary vocabulary;
  TokenOrder source;  // to the source, a token of the target alone is <unk>
  TokenOrder target;  // and the other way round
  TokenOrder said;    // as `target`, but with `no_row` for a token of the source alone
};
JoinedTokens join_sides(const SideTokens& source, const SideTokens& target);

// Rows that follow each other, and so are copied at once. `no_row` is a run of its own.
struct Run {
  int64_t first, count;
};
std::vector<Run> runs_of(const std::vector<int32_t>& rows);

}  // namespace nmt::convert
