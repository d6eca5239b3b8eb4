#include "train/plan/model_size.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "base/rounding.h"
#include "base/units.h"

namespace nmt::train {
namespace {

struct Rung {
  int32_t width, layers, decoder_layers;
};

// Each has about twice the weights of the last. A decoder layer costs more than an encoder layer, and gives less.
constexpr std::array<Rung, 10> ladder{{{64, 3, 2},
                                       {128, 2, 2},
                                       {128, 4, 2},
                                       {192, 4, 2},
                                       {256, 5, 2},
                                       {320, 6, 3},
                                       {448, 6, 3},
                                       {512, 8, 4},
                                       {768, 8, 4},
                                       {1024, 10, 4}}};

// A model is worth its cost if it gets to train on this many target tokens for each weight of its layers. A token that
// comes round again teaches less.
double tokens_for_a_weight(double epochs) { return 2 + std::min(epochs, 50.0) / 5; }

// However long it trains, a larger model than this only learns the corpus by heart.
double most_parameters(const CorpusSize& corpus) { return std::max(10 * corpus.target_tokens, 1.5e6); }

// Larger batches waste less time on the optimizer, and a longer run has less need of many updates.
constexpr double usual_batch = 2048, usual_tokens = 10e6;

int64_t batch_for(double tokens, const CorpusSize& corpus) {
  const double wanted = std::min(usual_batch * std::sqrt(tokens / usual_tokens), corpus.target_tokens / 100);
  return std::llround(std::clamp(wanted, 1024.0, 32768.0) / 256) * 256;
}

// Attention is dearer with narrow heads, but a narrow model needs several.
int32_t heads_for(int32_t width) {
  int32_t heads = std::max(width / (width < 256 ? 32 : 64), 1);
  while (width % heads != 0) --heads;
  return heads;
}

void choose_rung(SettingSet& settings, const Rung& rung) {
  const int32_t step = 2 * (settings.is_given(&Settings::heads) ? std::max(settings->heads, 1) : 1);
  settings.choose(&Settings::width, static_cast<int32_t>(round_up(rung.width, step)));
  settings.choose(&Settings::layers, rung.layers);
  settings.choose(&Settings::decoder_layers, std::min(rung.decoder_layers, settings->layers));
  settings.choose(&Settings::ffn, 4 * settings->width);
  settings.choose(&Settings::heads, heads_for(settings->width));
}

bool has_own_limit(const SettingSet& settings) {
  return settings.is_given(&Settings::max_epochs) || settings->max_updates;
}

// A run with no limit takes the whole epochs that fit its planned time, but stops where more are not worth the wait. A
// run with only a limit of time ends early if that is far more than the corpus can use, so that the rate still decays.
void choose_limit(SettingSet& settings, const CorpusSize& corpus, const Capacity& capacity) {
  if (has_own_limit(settings)) return;
  double epochs = std::max(300.0, 50e6 / corpus.target_tokens);
  if (!settings->max_seconds) {
    const double tokens = capacity.speed ? planned_seconds(settings, corpus) * capacity.speed(*settings) : 0;
    epochs = std::clamp(tokens / corpus.target_tokens, 1.0, capacity.has_gpu ? 100.0 : 40.0);
  }
  settings.choose(&Settings::max_epochs, std::round(epochs));
}

// Why the sizes of these settings are too large for the job; null if they are not.
const char* excess_of(const SettingSet& settings, const CorpusSize& corpus, const Capacity& capacity) {
  const double weights = layer_parameters(*settings);
  if (weights > most_parameters(corpus)) return "a larger model would need more text";
  const double tokens = tokens_within_limits(settings, corpus, capacity);
  if (tokens < tokens_for_a_weight(tokens / corpus.target_tokens) * weights)
    return "a larger model would need more training";
  return capacity.fits && !capacity.fits(*settings) ? "a larger model would need more memory" : nullptr;
}

}  // namespace

bool depends_on_speed(const SettingSet& settings) { return settings->max_seconds || !has_own_limit(settings); }

// Ten minutes for a million tokens, and ten times that for a hundred times the text.
double planned_seconds(const SettingSet& settings, const CorpusSize& corpus) {
  return settings->max_seconds.value_or(std::min(600 * std::sqrt(corpus.target_tokens / 1e6), 12 * 3600.0));
}

double tokens_within_limits(const SettingSet& settings, const CorpusSize& corpus, const Capacity& capacity) {
  double tokens = settings->max_epochs.value_or(std::numeric_limits<double>::infinity()) * corpus.target_tokens;
  if (depends_on_speed(settings) && capacity.speed)
    tokens = std::min(tokens, planned_seconds(settings, corpus) * capacity.speed(*settings));
  if (const std::optional<int64_t> limit = settings->max_updates) {
    const auto updates = static_cast<double>(*limit);
    // The second is where batch_for() agrees with the tokens that its batch leads to.
    const int64_t batch = settings.is_given(&Settings::batch_tokens)
                              ? settings->batch_tokens
                              : batch_for(std::pow(updates * usual_batch, 2) / usual_tokens, corpus);
    tokens = std::min(tokens, updates * static_cast<double>(batch));
  }
  return tokens;
}

double layer_parameters(const Settings& settings) {
  const double square = 1.0 * settings.width * settings.width, ffn = 2.0 * settings.width * settings.ffn;
  return settings.layers * (4 * square + ffn) + settings.decoder_layers * (8 * square + ffn);
}

std::string choose_size(SettingSet& settings, const CorpusSize& corpus, const Capacity& capacity) {
  size_t chosen = 0;
  const char* reason = nullptr;
  for (; chosen + 1 < ladder.size(); ++chosen) {
    choose_rung(settings, ladder[chosen + 1]);
    choose_limit(settings, corpus, capacity);
    if ((reason = excess_of(settings, corpus, capacity)) != nullptr) break;
  }
  choose_rung(settings, ladder[chosen]);
  choose_limit(settings, corpus, capacity);
  const double tokens = tokens_within_limits(settings, corpus, capacity);
  const double epochs = tokens / corpus.target_tokens;
  settings.choose(&Settings::batch_tokens, batch_for(tokens, corpus));
  return fmt::format("the run will see about {} target tokens, or {:.{}f} epochs, and {}",
                     format_count(std::llround(parse_number(fmt::format("{:.2g}", tokens)))), epochs,
                     epochs < 10 ? 2 : 0, reason != nullptr ? reason : "it is the largest size");
}

}  // namespace nmt::train
