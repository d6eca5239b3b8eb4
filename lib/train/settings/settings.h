// Everything that the user can set about training, as typed values. flags.cpp gives each its flag and its default.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "checkpoint/checkpoint.h"
#include "comm/wire.h"
#include "corpus/augmentations.h"
#include "device/device.h"
#include "model/config.h"
#include "train/settings/progress.h"

namespace nmt::train {

enum class Preset : uint8_t { tiny, small, base, big, lstm, automatic };
constexpr std::array<std::string_view, 6> names_of(Preset /*any*/) {
  return {"tiny", "small", "base", "big", "lstm", "auto"};
}

// `adam` is another name for `adamw`.
enum class OptimizerKind : uint8_t { muon, adamw, adam };
constexpr std::array<std::string_view, 3> names_of(OptimizerKind /*any*/) { return {"muon", "adamw", "adam"}; }

// What the learning rate does after the warm-up.
enum class Decay : uint8_t { inverse_sqrt, linear, constant };
constexpr std::array<std::string_view, 3> names_of(Decay /*any*/) { return {"inverse-sqrt", "linear", "constant"}; }

struct DataFolder {
  std::string path;
  double repeats = 1;  // how often an epoch sees it
  bool operator==(const DataFolder&) const = default;
};

// Both ends count.
struct UpdateRange {
  int64_t first = 0, last = 0;
  bool operator==(const UpdateRange&) const = default;
};

// Where a flag takes `auto`, that is the empty optional.
struct Settings {
  std::vector<DataFolder> data;
  std::vector<std::string> valid;
  std::optional<checkpoint::Languages> languages;
  std::string run;
  std::optional<std::string> tokenizer, config_file, init_from;
  bool dry_run = false;

  Preset arch = Preset::tiny;
  int32_t layers = 0, decoder_layers = 0, width = 0, ffn = 0, heads = 0, max_length = 0;
  model::NormPlace norm = model::NormPlace::pre;

  std::vector<std::string> freeze;
  int32_t adapter_rank = 0;
  uint64_t seed = 0;
  int64_t batch_tokens = 0;
  bool no_shuffle = false;
  corpus::AugmentRates augment;
  double bpe_dropout = 0, both_directions = 0;
  OptimizerKind optimizer = OptimizerKind::adamw;
  double lr = 0;
  bool scale_lr = false;
  double lr_by_size = 0;
  float adam_factor = 0, embedding_decay = 0;
  Decay schedule = Decay::linear;
  std::optional<int64_t> warmup;
  float beta1 = 0, beta2 = 0, epsilon = 0, weight_decay = 0, clip = 0;
  std::optional<float> dropout;
  float attention_dropout = 0, ffn_dropout = 0, word_dropout = 0, label_smoothing = 0;
  float softmax_share = 1;

  std::optional<int64_t> max_updates;
  std::optional<double> max_epochs, max_seconds;
  int64_t patience = 0;
  Interval stop_after, save_every, log_every;
  std::optional<Interval> valid_every;
  checkpoint::Metric valid_metric = checkpoint::Metric::loss;
  int64_t keep_last = 0, keep_best = 0;

  std::optional<device::DeviceKind> device;
  std::optional<int> threads;
  std::optional<device::Precision> precision;
  int64_t micro_tokens = 0;
  float loss_scale = 0;
  int32_t loss_scale_window = 0;
  std::optional<comm::Wire> wire;
  bool no_overlap = false, balance = false;
  std::optional<int64_t> local_steps = 0;
  float outer_lr = 0, outer_momentum = 0;
  std::optional<UpdateRange> trace;
  double timeout = 0;

  Limits limits() const { return {max_updates, max_seconds, max_epochs}; }
  bool has_limit() const { return max_updates || max_epochs || max_seconds; }
  bool is_only_timed() const { return max_seconds && !max_updates && !max_epochs; }
  bool freezes() const { return !freeze.empty() || adapter_rank > 0; }
  bool samples_softmax() const { return softmax_share < 1; }
};

}  // namespace nmt::train
