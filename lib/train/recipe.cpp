#include "train/recipe.h"

#include <algorithm>
#include <array>

#include "base/message.h"

namespace nmt::train {
namespace {

using Scope = SettingInfo::Scope;

constexpr std::array<const char*, 3> limit_names{"max-updates", "max-epochs", "max-time"};

struct Preset {
  Fields fields;
  double enough_tokens;  // about where more training stops paying
};

// `base` is OpenSeq2Seq's recipe, and `big` that of Ott et al. 2018 for 8 GPUs. The others are tuned on Multi30k.
Preset preset_named(const std::string& arch) {
  constexpr std::array<const char*, 5> presets{"tiny", "lstm", "small", "base", "big"};
  constexpr std::array<double, 5> enough_tokens{15e6, 15e6, 300e6, 2.5e9, 5e9};
  // clang-format off
  constexpr std::array<std::array<const char*, 6>, 16> table{{
      {"layers",            "4",      "2",      "3",      "6",            "6"},
      {"width",             "128",    "128",    "256",    "512",          "1024"},
      {"ffn",               "256",    "256",    "1024",   "2048",         "4096"},
      {"heads",             "4",      "2",      "4",      "8",            "16"},
      {"batch-tokens",      "2048",   "2048",   "3072",   "25000",        "28672"},
      {"optimizer",         "muon",   "muon",   "adamw",  "adamw",        "adamw"},
      {"lr",                "0.006",  "0.006",  "0.002",  "0.000988",     "0.0005"},
      {"schedule",          "linear", "linear", "linear", "inverse-sqrt", "inverse-sqrt"},
      {"warmup",            "auto",   "auto",   "auto",   "8000",         "4000"},
      {"beta2",             "0.98",   "0.98",   "0.98",   "0.997",        "0.98"},
      {"epsilon",           "1e-8",   "1e-8",   "1e-8",   "1e-9",         "1e-8"},
      {"weight-decay",      "0.15",   "0.15",   "0.05",   "0",            "0"},
      {"clip",              "1",      "1",      "1",      "0",            "0"},
      {"dropout",           "auto",   "auto",   "auto",   "0.1",          "0.3"},
      {"attention-dropout", "0",      "0",      "0",      "0.1",          "0.1"},
      {"ffn-dropout",       "0",      "0",      "0",      "0.1",          "0"}}};
  // clang-format on
  const auto column = std::ranges::find(presets, std::string_view(arch)) - presets.begin();
  Preset preset{{}, enough_tokens.at(column)};
  for (const auto& row : table) preset.fields[row[0]] = row[column + 1];
  return preset;
}

// What the user's choices imply for the settings that are left to the preset.
void adapt_preset(Fields& preset, const Fields& given) {
  if (preset["optimizer"] == "muon" && given.contains("optimizer") && given.at("optimizer") != "muon") {
    preset["lr"] = "0.004";
    preset["weight-decay"] = "0.05";
  }
  if (!given.contains("dropout") || given.at("dropout") == "auto") return;
  // So that --dropout 0 means no dropout at all.
  for (const char* name : {"attention-dropout", "ffn-dropout"}) {
    if (parse_number(given.at("dropout")) < parse_number(preset[name])) preset[name] = given.at("dropout");
  }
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
  adapt_preset(preset.fields, given);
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

Fields settings_for_fine_tuning(Fields given, const CorpusSize& corpus, const checkpoint::CheckpointHeader& origin) {
  const model::ModelConfig& model = origin.config;
  const Fields inherited{
      {"layers", std::to_string(model.encoder_layers)}, {"decoder-layers", std::to_string(model.decoder_layers)},
      {"width", std::to_string(model.width)},           {"ffn", std::to_string(model.ffn)},
      {"heads", std::to_string(model.heads)},           {"norm", model.norm == model::NormPlace::pre ? "pre" : "post"}};
  const auto inherit = [&](const std::string& name, const std::string& value) {
    if (!same_value(given.emplace(name, value).first->second, value)) {
      fail_usage("--{} is {}, but {} has {}; leave the flag out", name, given[name], given["init-from"], value);
    }
  };
  for (const auto& [name, value] : inherited) inherit(name, value);
  if (model.architecture == model::Architecture::lstm) inherit("arch", "lstm");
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
model::DropoutRates dropout_at(const Settings& settings, double epochs) {
  const auto grown = static_cast<float>(0.25 * epochs / (epochs + 4));
  return {settings.dropout < 0 ? grown : settings.dropout, settings.attention_dropout, settings.ffn_dropout,
          settings.word_dropout};
}

}  // namespace nmt::train
