#include "train/update/pair_cost.h"

#include "model/softmax_sample.h"

namespace nmt::train {

corpus::PairCost pair_cost(const model::ModelConfig& config) {
  const double width = config.width, square = width * config.attention_width();
  const double ffn = (config.conventions.gated ? 3 : 2) * width * config.ffn;
  const double encoder = config.encoder_layers, decoder = config.decoder_layers;
  // Attention runs well below the speed of the large products.
  const double attention = 2.0 * config.attention_width() * 3;
  if (config.architecture == model::Architecture::lstm) {
    const double attending = config.heads > 0 ? decoder : 0;
    return {.source = encoder * 16 * square + attending * 2 * square,
            .target = decoder * 8 * square + attending * 2 * square + ffn + width * config.vocabulary,
            .cross = attending * attention};
  }
  const bool has_ssru = config.architecture == model::Architecture::ssru;
  return {.source = encoder * (4 * square + ffn) + decoder * 2 * square,
          .target = decoder * ((has_ssru ? 4 : 6) * square + ffn) + width * config.vocabulary,
          .source_squared = encoder * attention,
          .target_squared = has_ssru ? 0 : decoder * attention,
          .cross = decoder * attention};
}

corpus::PairCost training_cost(const model::ModelConfig& config, const Settings& settings) {
  corpus::PairCost cost = pair_cost(config);
  cost.target -=
      config.width * (config.vocabulary - typical_softmax_size(config, settings.softmax_share, settings.batch_tokens));
  return cost;
}

}  // namespace nmt::train
