#include "model/config.h"

#include <fmt/core.h>

#include "base/units.h"

namespace nmt {

std::string config_problem(const ModelConfig& config) {
  const auto within = [](int32_t value, int32_t low, int32_t high) { return value >= low && value <= high; };
  if (!within(config.vocabulary, 5, most_vocabulary)) {
    return fmt::format("a vocabulary must have 5 to {} tokens, not {}", most_vocabulary, config.vocabulary);
  }
  if (!within(config.encoder_layers, 1, most_layers) || !within(config.decoder_layers, 1, most_layers) ||
      !within(config.width, 4, most_width) || !within(config.ffn, 1, most_ffn) ||
      !within(config.heads, 1, config.width) || !within(config.max_length, 1, most_length)) {
    return "a size of the model is out of range; nmt-train(1) lists the limits";
  }
  if (config.width % 2 != 0 || config.width % config.heads != 0) {
    return fmt::format("--width {} must be even and a multiple of --heads {}", config.width, config.heads);
  }
  return "";
}

std::string describe(const ModelConfig& config) {
  return fmt::format("{}-norm Transformer, {}+{} layers, width {}, FFN {}, {}, {}", config.pre_norm ? "pre" : "post",
                     config.encoder_layers, config.decoder_layers, config.width, config.ffn,
                     format_count(config.heads, "head"), format_count(config.vocabulary, "token"));
}

}  // namespace nmt
