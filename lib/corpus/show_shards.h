// Shows people what a shard folder holds.
#pragma once

#include <string>

#include "base/output.h"
#include "corpus/transform.h"

namespace nmt::corpus {

// Writes a pair stream of tokens.
void dump_shards(const ShardFolder& folder, const TransformOptions& transforms, Output& output, int threads);

// Reads every block, and so reports any damage.
void verify_shards(const ShardFolder& folder, int threads);

// The share of tokens that are <unk>, in percent.
double unknown_percent(const Manifest& manifest);
// The same for tokens that spell a single byte.
double byte_percent(const Manifest& manifest);
// The sign that the tokenizer was made for other languages than these, as a clause. Empty if there is none.
std::string tokenizer_misfit(const Manifest& manifest);

std::string describe_shards(const ShardFolder& folder);

}  // namespace nmt::corpus
