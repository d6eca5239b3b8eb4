// Everything that the user can set about training. One table gives the flags, the config file and the resume rules.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/command_line.h"
#include "base/fields.h"
#include "model/config.h"
#include "train/schedule.h"

namespace nmt::train {

struct Settings {
  std::vector<std::string> data, valid;
  std::string run, tokenizer, config_file, init_from;
  uint64_t seed = 1;

  std::string arch;
  model::ModelConfig model;  // but for the vocabulary

  std::string device, precision;
  int threads = 0;  // 0: this rank's share of the cores

  int64_t batch_tokens = 0, micro_tokens = 0;
  bool no_shuffle = false;

  std::string optimizer;
  Schedule schedule;
  bool scale_lr = false;
  float beta1 = 0, beta2 = 0, epsilon = 0, weight_decay = 0, clip = 0;
  float dropout = 0;  // below 0: it grows with the epochs
  float attention_dropout = 0, ffn_dropout = 0, word_dropout = 0, label_smoothing = 0;
  float loss_scale = 0;
  int32_t loss_scale_window = 0;

  Moment limits;  // 0: none by that measure
  int64_t patience = 0;
  Span stop_after, save_every, valid_every, log_every;
  std::string valid_metric;
  int64_t keep_last = 0, keep_best = 0;
  double timeout = 0;
  std::string trace;  // FIRST:LAST, or empty

  std::string wire;
  bool no_overlap = false, balance = false;
  int64_t local_steps = 0;
  float outer_lr = 0, outer_momentum = 0;
};

// Each setting is a field, named as its flag is and holding the text that the user wrote.
struct SettingInfo {
  enum class Form : uint8_t { value, list, flag };
  enum class Scope : uint8_t {
    fixed,  // belongs to the run, and cannot change
    run,    // belongs to the run, and may change when it is resumed
    job,    // applies to this job only, and is the same on all ranks
    rank,   // applies to this rank only
  };

  std::string name, letter, value_name, help, heading;
  std::string default_text;  // where no preset has a say
  Form form;
  Scope scope;
  std::function<void(Settings&, const std::string&)> set;  // throws UsageError
};

const std::vector<SettingInfo>& setting_table();
// Null if there is none.
const SettingInfo* find_setting(const std::string& name);

// Declares every flag. Those that are used are stored in `given`.
void declare_settings(Command& command, Fields& given);

// Absent fields take their defaults. Throws UsageError.
Settings parse_settings(const Fields& fields);

// DIR or DIR:REPEATS.
std::pair<std::string, double> parse_data_argument(const std::string& text);

}  // namespace nmt::train
