#include "search/batch_size.h"

#include <algorithm>

#include "base/rounding.h"

namespace nmt::search {

// An LSTM keeps the gates of all its layers until its pass ends, where a Transformer's layers reuse their memory.
BatchSizer::BatchSizer(const device::DeviceTraits& traits, std::span<const model::ModelConfig> members,
                       int64_t most_bytes)
    : traits_(traits), members_(std::ssize(members)), most_bytes_(most_bytes) {
  constexpr int64_t word = 4;
  for (const model::ModelConfig& config : members) {
    const int64_t width = std::max(config.width, config.attention_width());
    const int64_t layers =
        config.architecture == model::Architecture::lstm ? config.encoder_layers + config.decoder_layers : 1;
    pass_bytes_ = std::max(pass_bytes_, word * (3 * int64_t{config.ffn} + 16 * width * layers));
    cache_bytes_ += word * 2 * width * config.decoder_layers;
    logit_bytes_ = word * config.vocabulary * std::min<int64_t>(members_, 2);
  }
}

// With constraints or a guide, a GPU's step brings back as much for each row as for another sentence, and suggestions.
Load BatchSizer::load_of(const Job& job) const {
  const SearchOptions& options = job.options;
  const int64_t tokens = job.tokens(), rows = int64_t{job.rows()} * (job.rival.empty() ? 1 : 2);
  if (options.method == Method::score) return {tokens, 1, tokens * (pass_bytes_ + cache_bytes_ + logit_bytes_)};
  const int64_t steps = options.most_steps(tokens);
  const bool asks_more = (job.constraints != nullptr || job.guide != nullptr) && traits_.decoding_rows > 0;
  return {tokens, asks_more ? 3 * rows * options.rows() : rows,
          (tokens + rows) * pass_bytes_ + (tokens + rows * steps) * cache_bytes_ + rows * logit_bytes_};
}

Load BatchSizer::limits(const SearchOptions& options) const {
  const auto tokens_or = [&](int64_t usual) { return options.batch_tokens > 0 ? options.batch_tokens : usual; };
  const int64_t rows = traits_.decoding_rows;
  if (rows == 0) {
    // On a CPU, a step is wide enough once reading the weights hides behind the multiplying. More only takes memory.
    const int64_t tokens = tokens_or(traits_.multiplies == device::Precision::int8 ? 1024 : 2048);
    return {tokens, std::max<int64_t>(tokens / 8, 32), most_bytes_};
  }
  const int64_t tokens = tokens_or(usual_batch_tokens(traits_, options));
  // Scoring brings back a number for each token and member, where a step of beam search brings four for each row.
  if (options.method == Method::score) return {std::min(tokens, divide_up(3 * rows, members_)), rows, most_bytes_};
  return {tokens, rows, most_bytes_};
}

int64_t usual_batch_tokens(const device::DeviceTraits& traits, const SearchOptions& options) {
  constexpr int64_t usual_length = 32;
  if (traits.decoding_rows > 0) return usual_length * traits.decoding_rows / std::max(options.rows(), 4);
  return divide_up(traits.micro_tokens, std::max(options.rows(), 2));
}

}  // namespace nmt::search
