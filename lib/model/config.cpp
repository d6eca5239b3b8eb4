#include "model/config.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/units.h"

namespace nmt::model {

namespace {

bool within(int32_t value, int32_t low, int32_t high) { return value >= low && value <= high; }

bool has_sound_conventions(const ModelConfig& config) {
  const Conventions& own = config.conventions;
  if (config.architecture == Architecture::lstm) return own == Conventions{};
  if (config.architecture == Architecture::ssru && (own.positions == Positions::relative || own.target_tag != 0))
    return false;
  const bool sound_positions = own.positions == Positions::relative
                                   ? config.norm == NormPlace::pre && within(own.relative_buckets, 4, 1024) &&
                                         within(own.relative_reach, own.relative_buckets / 2 + 1, 1024)
                                   : own.relative_buckets == 0 && own.relative_reach == 0;
  return sound_positions && within(own.first_position, 0, 2) && own.norm_epsilon > 0 && own.norm_epsilon < 1 &&
         within(own.head_width, 0, most_width / config.heads) && within(own.decoder_start, config.first_output(), 3) &&
         within(own.target_tag, 0, config.vocabulary - 1);
}

}  // namespace

std::string config_problem(const ModelConfig& config) {
  if (!within(config.vocabulary, 5, most_vocabulary)) {
    return fmt::format("a vocabulary must have 5 to {} tokens, not {}", most_vocabulary, config.vocabulary);
  }
  if (config.architecture != Architecture::lstm && (config.ffn == 0 || config.heads == 0))
    return "only an LSTM can have an FFN of width 0, or 0 heads";
  if (!within(config.encoder_layers, 1, most_layers) || !within(config.decoder_layers, 1, most_layers) ||
      !within(config.width, 4, most_width) || !within(config.ffn, 0, most_ffn) ||
      !within(config.heads, 0, config.width) || !within(config.max_length, 1, most_length)) {
    return "a size of the model is out of range; nmt-train(1) lists the limits";
  }
  if (config.width % 2 != 0 || (config.conventions.head_width == 0 && config.width % std::max(config.heads, 1) != 0)) {
    return fmt::format("the width, {}, must be even and a multiple of the number of heads, {}", config.width,
                       config.heads);
  }
  return has_sound_conventions(config) ? ""
                                       : "a setting of the model is out of range; nmt-checkpoint(5) lists the limits";
}

std::string describe(const ModelConfig& config) {
  return fmt::format(
      "{}-norm {}, {}+{} layers, width {}, FFN {}, {}, {}", name_of(config.norm),
      std::array{"Transformer", "LSTM", "Transformer with an SSRU"}[static_cast<size_t>(config.architecture)],
      config.encoder_layers, config.decoder_layers, config.width, config.ffn,
      config.heads > 0 ? format_count(config.heads, "head") : "no attention", format_count(config.vocabulary, "token"));
}

}  // namespace nmt::model
