#include "train/update/schedule.h"

#include <algorithm>
#include <cmath>

#include "train/plan/model_size.h"
#include "train/plan/presets.h"

namespace nmt::train {
namespace {

double unscaled_rate(const Settings& settings, double step, double total) {
  constexpr double warmup_share = 0.2, longest_warmup = 4000;
  const double fitted = std::min(warmup_share * total, longest_warmup);
  const double warmup = std::max(settings.warmup ? static_cast<double>(*settings.warmup) : fitted, 1.0);
  if (step <= warmup) return settings.lr * step / warmup;
  // The last update still has a rate; the one after it would have none.
  const double end = std::max(total, step) + 1;
  switch (settings.schedule) {
    case Decay::inverse_sqrt: return settings.lr * std::sqrt(warmup / step);
    case Decay::linear: return settings.lr * (end - step) / (end - warmup);
    case Decay::constant: break;
  }
  return settings.lr;
}

}  // namespace

double learning_rate(const Settings& settings, int64_t update, double total) {
  return rate_factor(settings) * unscaled_rate(settings, static_cast<double>(update), total);
}

// Ott et al. could double the rate for 16 times the batch, and no more.
double rate_factor(const Settings& settings) {
  if (!settings.scale_lr) return 1;
  const auto usual = static_cast<double>(recipe_of(settings.arch).batch_tokens);
  return std::min(std::sqrt(static_cast<double>(settings.batch_tokens) / usual), 2.0);
}

// Dropout only slows the learning of pairs that are new. It pays as they come round again, and the sooner, the more
// weights the model has to remember each by.
model::DropoutRates dropout_at(const Settings& settings, double epochs, double epoch_tokens) {
  const auto rates = [&](float residual) {
    return model::DropoutRates{residual, settings.attention_dropout, settings.ffn_dropout, settings.word_dropout};
  };
  if (settings.dropout) return rates(*settings.dropout);
  const double exposure = std::max(epochs - 1, 0.0) * std::sqrt(layer_parameters(settings) / epoch_tokens);
  const auto growth = static_cast<float>(exposure / (exposure + 30));
  // Pairs are learnt by heart mostly through the embeddings, and above all through the target's.
  model::DropoutRates grown = rates(0.13F * growth);
  grown.source_embedding = 0.29F * growth;
  grown.target_embedding = 0.47F * growth;
  grown.decoder_result = 0.27F * growth;
  return grown;
}

}  // namespace nmt::train
