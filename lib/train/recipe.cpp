#include "train/recipe.h"

#include <algorithm>
#include <array>

#include "base/message.h"

namespace nmt {
namespace {

using Scope = SettingInfo::Scope;

constexpr std::array<const char*, 3> limit_names{"max-updates", "max-epochs", "max-time"};

struct Preset {
  Fields fields;
  double enough_tokens;  // about where more training stops paying
};

// `base` is OpenSeq2Seq's recipe, and `big` that of Ott et al. 2018 for 8 GPUs. The other two are tuned on Multi30k.
Preset preset_named(const std::string& arch) {
  constexpr std::array<const char*, 16> names{
      "layers",  "width",        "ffn",  "heads",   "batch-tokens",      "lr",          "schedule", "warmup", "beta2",
      "epsilon", "weight-decay", "clip", "dropout", "attention-dropout", "ffn-dropout", "optimizer"};
  const auto make = [&](const std::array<const char*, 16>& values, double enough_tokens) {
    Preset preset{{}, enough_tokens};
    for (size_t i = 0; i < names.size(); ++i) preset.fields[names[i]] = values[i];
    return preset;
  };
  // clang-format off
  if (arch == "tiny")  return make({"4", "128",  "256",  "4",  "1536",  "0.004",    "linear",       "auto", "0.98",  "1e-8", "0.05", "1", "auto", "0",   "0",   "muon"},  15e6);
  if (arch == "lstm")  return make({"2", "192",  "384",  "3",  "1536",  "0.004",    "linear",       "auto", "0.98",  "1e-8", "0.05", "1", "auto", "0",   "0",   "muon"},  15e6);
  if (arch == "small") return make({"3", "256",  "1024", "4",  "3072",  "0.002",    "linear",       "auto", "0.98",  "1e-8", "0.05", "1", "auto", "0",   "0",   "muon"},  300e6);
  if (arch == "base")  return make({"6", "512",  "2048", "8",  "25000", "0.000988", "inverse-sqrt", "8000", "0.997", "1e-9", "0",    "0", "0.1",  "0.1", "0.1", "adamw"}, 2.5e9);
  return                      make({"6", "1024", "4096", "16", "28672", "0.0005",   "inverse-sqrt", "4000", "0.98",  "1e-8", "0",    "0", "0.3",  "0.1", "0",   "adamw"}, 5e9);
  // clang-format on
}

bool has_limit(const Fields& fields) {
  return std::any_of(limit_names.begin(), limit_names.end(), [&](const char* name) { return fields.contains(name); });
}

bool same_value(const std::string& a, const std::string& b) {
  try {
    return a == b || parse_number(a) == parse_number(b);
  } catch (const UsageError&) {
    return false;
  }
}

std::string shown(const Fields& fields, const std::string& name) {
  return fields.contains(name) ? join_list(split_list(fields.at(name)), ", ") : "none";
}

}  // namespace

Fields settings_for_new_run(const Fields& given, const CorpusSize& corpus) {
  Fields fields = given;
  if (!fields.contains("arch")) {
    fields["arch"] = corpus.pairs < 200e3 ? "tiny" : corpus.pairs < 2e6 ? "small" : "base";
    note_later("chose --arch {} for {}", fields["arch"], format_count(std::llround(corpus.pairs), "pair"));
  }
  Preset preset = preset_named(fields["arch"]);
  if (given.contains("dropout") && given.at("dropout") != "auto") {
    // So that --dropout 0 means no dropout at all.
    for (const char* name : {"attention-dropout", "ffn-dropout"}) {
      if (parse_number(given.at("dropout")) < parse_number(preset.fields[name]))
        preset.fields[name] = given.at("dropout");
    }
  }
  fields.merge(preset.fields);
  fields.emplace("decoder-layers", fields["layers"]);
  if (!has_limit(fields)) {
    fields["max-epochs"] = field_text(std::clamp(std::round(preset.enough_tokens / corpus.target_tokens), 2.0, 40.0));
    note_later("chose --max-epochs {} for {} an epoch", fields["max-epochs"],
               format_count(std::llround(corpus.target_tokens), "target token"));
  }
  const double epoch_updates = corpus.target_tokens / parse_number(fields["batch-tokens"]);
  fields.emplace("valid-every", epoch_updates < 200 ? "200" : epoch_updates > 2000 ? "2000" : "1epoch");
  for (const SettingInfo& info : setting_table()) {
    if (info.scope <= Scope::run && !info.default_text.empty()) fields.emplace(info.name, info.default_text);
  }
  return fields;
}

Fields settings_for_fine_tuning(Fields given, const CorpusSize& corpus, const CheckpointHeader& origin) {
  const ModelConfig& model = origin.config;
  const Fields inherited{
      {"layers", std::to_string(model.encoder_layers)}, {"decoder-layers", std::to_string(model.decoder_layers)},
      {"width", std::to_string(model.width)},           {"ffn", std::to_string(model.ffn)},
      {"heads", std::to_string(model.heads)},           {"norm", model.pre_norm ? "pre" : "post"}};
  const auto inherit = [&](const std::string& name, const std::string& value) {
    if (!same_value(given.emplace(name, value).first->second, value)) {
      fail_usage("--{} is {}, but {} has {}; leave the flag out", name, given[name], given["init-from"], value);
    }
  };
  for (const auto& [name, value] : inherited) inherit(name, value);
  if (model.lstm) inherit("arch", "lstm");
  if (origin.settings.contains("arch")) inherit("arch", origin.settings.at("arch"));
  given.emplace("max-length", std::to_string(model.max_length));
  given.emplace("schedule", "linear");
  given.emplace("warmup", "auto");
  Fields fields = settings_for_new_run(given, corpus);
  if (!given.contains("lr")) {
    fields["lr"] = fmt::format("{:.3g}", parse_number(fields["lr"]) / 8);
    note_later("chose --lr {} for fine-tuning", fields["lr"]);
  }
  return fields;
}

Fields settings_for_resuming(const Fields& given, const Fields& stored) {
  Fields fields = stored;
  if (has_limit(given)) {
    for (const char* name : limit_names) fields.erase(name);
  }
  for (const auto& [name, value] : given) fields[name] = value;
  for (const SettingInfo& info : setting_table()) {
    const std::string before = shown(stored, info.name), now = shown(fields, info.name);
    if (info.scope > Scope::run || same_value(before, now)) continue;
    if (info.scope == Scope::fixed) {
      fail_usage("--{} is {}, but this run began with {} and cannot change it; restore it, or give another -o",
                 info.name, now, before);
    }
    const bool refits =
        info.name.starts_with("max-") && (shown(fields, "schedule") == "linear" || shown(fields, "warmup") == "auto");
    note_later("--{} changes from {} to {}{}", info.name, before, now,
               refits ? "; the rest of the schedule is refitted to it" : "");
  }
  return fields;
}

// Adam divides by the noise of a rank's own gradient, which the mean over ranks then takes away, and with it some step.
void fit_rate_to_local_steps(Fields& fields, int ranks) {
  if (ranks == 1 || parse_integer(fields.at("local-steps")) == 0) return;
  fields["lr"] = fmt::format("{:.3g}", 1.5 * parse_number(fields.at("lr")));
  note_later("chose --lr {} for --local-steps", fields["lr"]);
}

Fields settings_of_run(const Fields& fields) {
  Fields kept = fields;
  std::erase_if(kept, [](const auto& field) {
    const SettingInfo* info = find_setting(field.first);
    return info == nullptr || info->scope > Scope::run;
  });
  return kept;
}

// Ott et al. could double the rate for 16 times the batch, and no more.
double rate_factor(const Settings& settings) {
  if (!settings.scale_lr) return 1;
  const double usual = parse_number(preset_named(settings.arch).fields.at("batch-tokens"));
  return std::min(std::sqrt(static_cast<double>(settings.batch_tokens) / usual), 2.0);
}

// Dropout only slows the learning of pairs that are new. It pays as they come round again.
DropoutRates dropout_at(const Settings& settings, double epochs) {
  const auto grown = static_cast<float>((getenv("X_DP") ? atof(getenv("X_DP")) : 0.3) *
                                        (1 - std::exp(-epochs / (getenv("X_DT") ? atof(getenv("X_DT")) : 12))));
  return {settings.dropout < 0 ? grown : settings.dropout, settings.attention_dropout, settings.ffn_dropout};
}

}  // namespace nmt
