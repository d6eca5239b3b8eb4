#include "train/plan/recipe.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "train/plan/presets.h"

namespace nmt::train {
namespace {

// `auto` is pre-norm, so a post-norm model starts from the fixed preset that suits the corpus.
void choose_preset(SettingSet& settings, const CorpusSize& corpus, std::vector<std::string>& reasons) {
  if (settings.is_given(&Settings::arch)) return;
  if (settings->norm == model::NormPlace::pre) return settings.choose(&Settings::arch, Preset::automatic);
  settings.choose(&Settings::arch, corpus.pairs < 200e3 ? Preset::tiny
                                   : corpus.pairs < 2e6 ? Preset::small
                                                        : Preset::base);
  reasons.push_back(fmt::format("chose --arch {} for --norm post and {}", name_of(settings->arch),
                                format_count(std::llround(corpus.pairs), "pair")));
}

// The preset's, with a rate that suits the user's optimizer.
Recipe recipe_for(const SettingSet& settings) {
  Recipe recipe = recipe_of(settings->arch);
  const bool is_muon = !settings.is_given(&Settings::optimizer) || settings->optimizer == OptimizerKind::muon;
  if (recipe.optimizer == OptimizerKind::muon && !is_muon) {
    recipe.lr = 0.004;
    recipe.weight_decay = 0.05F;
  }
  if (settings->arch != Preset::automatic) return recipe;
  // So a step of Muon changes a layer's output by as much at any width.
  recipe.lr *= std::sqrt(128.0 / settings->width);
  // Beside Muon, Adam trains the embedding. A long memory of its squares gives rare subwords larger steps.
  if (is_muon) recipe.beta1 = 0.7F, recipe.beta2 = 0.998F;
  return recipe;
}

// So that it can be typed again.
double three_digits(double value) { return parse_number(fmt::format("{:.3g}", value)); }

// A logit sums the steps of a whole row, so the embedding's rate falls with the width itself.
float adam_factor_for(const Settings& settings, double rate) {
  return static_cast<float>(three_digits(1.5 / settings.width / rate));
}

// Pairs that come round again are learnt by heart through the rows of their rare subwords. So a row should lose about
// half of what it has in an epoch at the peak rate, which on a large corpus the usual decay sees to.
float embedding_decay_for(const Settings& settings, double rate, double epoch_updates, double epochs) {
  const double usual = rate * settings.weight_decay * epoch_updates;
  return static_cast<float>(three_digits(std::clamp(std::min(0.8 / usual, epochs / 4), 1.0, 4.0)));
}

void choose_rate(SettingSet& settings, double rate) { settings.choose(&Settings::lr, three_digits(rate)); }

std::string choose_epochs(SettingSet& settings, double epochs, const CorpusSize& corpus) {
  settings.choose(&Settings::max_epochs, std::round(epochs));
  return fmt::format("chose --max-epochs {} for {} an epoch", std::round(epochs),
                     format_count(std::llround(corpus.target_tokens), "target token"));
}

// About a hundred updates an epoch. Below 512 tokens, the optimizer takes as long as the gradient.
int64_t fine_tuning_batch(const CorpusSize& corpus, int64_t most) {
  const double tokens = std::clamp(corpus.target_tokens / 100, 512.0, static_cast<double>(most));
  return std::min(static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(tokens * 0.75))), most);
}

// Whether nmt-train began this model, so that the recipe of its preset is known to suit it.
bool has_own_preset(const checkpoint::CheckpointHeader& origin) {
  return origin.settings.contains("arch") &&
         origin.config.conventions == conventions_of(named_field<Preset>(origin.settings, "arch"));
}

// `recipe` is that of the model's preset.
Recipe recipe_for_own_model(Recipe recipe, const CorpusSize& corpus) {
  const int64_t batch = fine_tuning_batch(corpus, recipe.batch_tokens);
  recipe.lr *= 0.5 * std::sqrt(static_cast<double>(batch) / static_cast<double>(recipe.batch_tokens));
  recipe.batch_tokens = batch;
  recipe.schedule = Decay::linear;
  recipe.warmup.reset();
  return recipe;
}

// T5's weights are ten times the size of Marian's, so the rate is a share of the typical weight. A wider model sums
// more of these moves, and a larger batch is less noisy.
Recipe recipe_for_imported_model(const Pretrained& origin, const CorpusSize& corpus, std::optional<double> epochs) {
  constexpr double share = 0.004, usual_width = 512, usual_batch = 1024;
  const int64_t batch = fine_tuning_batch(corpus, 4096);
  const double factor =
      std::sqrt(usual_width / origin.header.config.width * std::min(static_cast<double>(batch) / usual_batch, 1.0));
  return {.batch_tokens = batch,
          .optimizer = OptimizerKind::adamw,
          .lr = std::max(share * factor * origin.typical_weight, 1e-6),
          .schedule = Decay::linear,
          .beta2 = 0.98F,
          .epsilon = 1e-8F,
          .clip = 1,
          // The rule of `auto` is for weights that have only this corpus to learn from.
          .dropout = epochs && *epochs <= 2 ? 0 : 0.05F};
}

template <class T>
void inherit(SettingSet& settings, T Settings::*member, T value) {
  settings.choose(member, value);
  if ((*settings).*member == value) return;
  fail_usage("--{} is {}, but {} has {}; leave the flag out", flag_at(place_of(member)).name,
             flag_text((*settings).*member), settings->init_from.value_or(""), flag_text(value));
}

}  // namespace

Plan plan_new_run(SettingSet given, const CorpusSize& corpus) {
  std::vector<std::string> reasons;
  if (given->adapter_rank > 0 || given->lr_by_size > 0)
    fail_usage("--adapter-rank and --lr-by-size are for fine-tuning; give --init-from, or leave them out");
  choose_preset(given, corpus, reasons);
  choose_shape(given, given->arch);
  const Recipe recipe = recipe_for(given);
  choose_recipe(given, recipe);
  if (given->arch == Preset::automatic) {
    if (given->norm == model::NormPlace::post)
      fail_usage("--arch auto is pre-norm; for --norm post, name another --arch");
    given.choose(&Settings::softmax_share, 0.1F);
    if (given->max_seconds) given.choose(&Settings::local_steps, std::nullopt);
    fit_to_job(given, corpus, {});
  } else if (!given->has_limit()) {
    reasons.push_back(choose_epochs(given, std::clamp(recipe.enough_tokens / corpus.target_tokens, 2.0, 40.0), corpus));
  }
  given.choose_defaults();
  return {.settings = given, .reasons = reasons};
}

std::string fit_to_job(SettingSet& settings, const CorpusSize& corpus, const Capacity& capacity) {
  std::string reason = choose_size(settings, corpus, capacity);
  fit_rate(settings, corpus, capacity);
  return reason;
}

void fit_rate(SettingSet& settings, const CorpusSize& corpus, const Capacity& capacity) {
  double rate = recipe_for(settings).lr;
  if (settings->optimizer == OptimizerKind::muon) {
    const auto batch = static_cast<double>(settings->batch_tokens);
    const double tokens = tokens_within_limits(settings, corpus, capacity), updates = tokens / batch;
    // A wider model needs a larger batch to see through the noise. With few updates, each must go further.
    rate *= std::pow(std::min(batch / settings->width / 16, 4.0), 0.25) *
            std::clamp(std::pow(2500 / updates, 0.4), 1.0, 3.0);
    settings.choose(&Settings::adam_factor, adam_factor_for(*settings, rate));
    settings.choose(&Settings::embedding_decay,
                    embedding_decay_for(*settings, rate, corpus.target_tokens / batch, tokens / corpus.target_tokens));
  }
  choose_rate(settings, rate);
}

Plan plan_fine_tuning(SettingSet given, const CorpusSize& corpus, const Pretrained& origin) {
  std::vector<std::string> reasons;
  const checkpoint::CheckpointHeader& header = origin.header;
  const model::ModelConfig& model = header.config;
  inherit(given, &Settings::layers, model.encoder_layers);
  inherit(given, &Settings::decoder_layers, model.decoder_layers);
  inherit(given, &Settings::width, model.width);
  inherit(given, &Settings::ffn, model.ffn);
  inherit(given, &Settings::heads, model.heads);
  inherit(given, &Settings::norm, model.norm);
  given.choose(&Settings::max_length, model.max_length);
  if (header.settings.contains("arch")) {
    inherit(given, &Settings::arch, named_field<Preset>(header.settings, "arch"));
  } else {
    given.choose(&Settings::arch, model.architecture == model::Architecture::lstm ? Preset::lstm : Preset::base);
  }
  if (given->adapter_rank > 0 && model.architecture == model::Architecture::lstm)
    fail_usage("an LSTM takes no adapters; leave out --adapter-rank");
  const bool is_own = has_own_preset(header);
  // More epochs would only make a pretrained model forget, so they end even a run that has time left.
  if (!given->has_limit() || (given->is_only_timed() && !is_own))
    reasons.push_back(choose_epochs(given, std::clamp((is_own ? 5e6 : 12e3) / corpus.target_tokens, 2.0, 4.0), corpus));
  choose_recipe(given, is_own ? recipe_for_own_model(recipe_for(given), corpus)
                              : recipe_for_imported_model(origin, corpus, given->max_epochs));
  if (is_own && given->arch == Preset::automatic)
    given.choose(&Settings::adam_factor, adam_factor_for(*given, recipe_for(given).lr));
  if (!is_own && model.vocabulary >= 8000) given.choose(&Settings::softmax_share, 0.1F);
  const bool has_muon = given->optimizer == OptimizerKind::muon;
  if (!is_own && !has_muon && !given.is_given(&Settings::lr)) given.choose(&Settings::lr_by_size, 1);
  if (has_muon && given->lr_by_size > 0) fail_usage("--lr-by-size needs --optimizer adamw");
  choose_rate(given, given->lr);
  if (!given.is_given(&Settings::lr))
    reasons.push_back(fmt::format("chose --lr {} for fine-tuning", flag_text(given->lr)));
  given.choose_defaults();
  return {.settings = given, .reasons = reasons};
}

bool adapters_suffice(const model::ModelConfig& model, const CorpusSize& corpus) {
  return model.width >= 768 && corpus.target_tokens <= 1e6;
}

}  // namespace nmt::train
