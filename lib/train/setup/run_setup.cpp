#include "train/setup/run_setup.h"

#include <cmath>
#include <numeric>

#include "base/activity.h"
#include "base/diagnostics.h"
#include "base/hash.h"
#include "checkpoint/private_paths.h"
#include "checkpoint/run_folder.h"
#include "corpus/lexicon_source.h"
#include "train/plan/presets.h"
#include "train/plan/recipe.h"
#include "train/settings/config_file.h"
#include "train/settings/resuming.h"
#include "train/settings/trained_model.h"
#include "train/setup/corpus_traits.h"

namespace nmt::train {
namespace {

using checkpoint::Checkpoint;

// Hosts may keep the same files under different paths.
bool may_differ_by_rank(const Flag& flag) {
  return flag.scope == Flag::Scope::rank || flag.name == "data" || flag.name == "valid" || flag.name == "model" ||
         flag.name == "init-from";
}

void check_same_flags(const SettingSet& ours, const Fields& roots) {
  const auto shown = [](const std::string& text) { return text.empty() ? "not given" : text; };
  for (const Flag& flag : all_flags()) {
    const std::string theirs = roots.contains(flag.name) ? roots.at(flag.name) : "";
    if (may_differ_by_rank(flag) || ours.text(flag) == theirs) continue;
    fail_usage("--{} is {} here, but {} on rank 0; give all ranks the same settings", flag.name, shown(ours.text(flag)),
               shown(theirs));
  }
}

// The tokenizer comes from -m, the checkpoint or the shards, and those that have one must agree.
tokenizer::Lexicon choose_lexicon(const Settings& settings, const std::optional<Checkpoint>& origin,
                                  const TrainingData& data) {
  std::vector<std::pair<std::string, std::string>> tokenizers;  // with their names
  if (settings.tokenizer) tokenizers.emplace_back(corpus::load_tokenizer(*settings.tokenizer), *settings.tokenizer);
  if (origin) tokenizers.emplace_back(origin->read_lexicon().tokenizer_bytes(), origin->path());
  for (const auto& [folder, repeats] : data.folders)
    tokenizers.emplace_back(checkpoint::tokenizer_without_paths(folder.lexicon().tokenizer_bytes(), folder.path()),
                            folder.path());
  std::erase_if(tokenizers, [](const auto& tokenizer) { return tokenizer.first.empty(); });
  if (tokenizers.empty()) return data.folders.front().folder.lexicon();
  const auto& [chosen, chosen_name] = tokenizers.front();
  for (const auto& [bytes, name] : tokenizers) {
    if (bytes != chosen)
      fail("{} and {} have different tokenizers; use the one that segmented the text", chosen_name, name);
  }
  return {data.vocabulary(), chosen, chosen_name};
}

// Checks the settings, opens the validation sets, and settles the model and the tokenizer.
RunSetup complete(SettingSet settings, TrainingData data, std::optional<Checkpoint> origin, RunState state) {
  const model::ModelConfig model =
      model_of(*settings, origin ? origin->header().config
                                 : model::ModelConfig{.vocabulary = data.vocabulary().size(),
                                                      .conventions = conventions_of(settings->arch)});
  if (const std::string problem = config_problem(model); !problem.empty()) fail_usage("{}", problem);
  check_frozen(model, *settings);
  if (settings->valid.empty() && (settings->patience > 0 || settings->valid_metric == checkpoint::Metric::bleu))
    fail_usage("--patience and --valid-metric need validation shards; give --valid DIR");
  const tokenizer::Lexicon lexicon = choose_lexicon(*settings, origin, data);
  data.check_fit(*settings, lexicon);
  if (origin && state.update() == 0) check_direction(origin->header(), data, lexicon);
  data.add_validation(*settings);
  const std::string valid_fingerprint = data.valid.empty() ? "" : data.valid.front().fingerprint;
  if (!state.valid_fingerprint.empty() && valid_fingerprint != state.valid_fingerprint)
    fail("the first --valid is not the one that this run's scores come from; restore it, and give the new one second");
  state.valid_fingerprint = valid_fingerprint;
  state.data_fingerprint = data.fingerprint;
  const checkpoint::Traits traits = traits_after_training(
      origin ? checkpoint::Traits(origin->header()) : checkpoint::Traits{}, *settings, data, lexicon);
  return {.settings = std::move(settings),
          .model = model,
          .data = std::move(data),
          .lexicon = lexicon,
          .origin = !origin              ? Origin::fresh
                    : state.update() > 0 ? Origin::resumed
                                         : Origin::fine_tuned,
          .origin_path = origin ? origin->path() : "",
          .state = std::move(state),
          .traits = traits,
          .checkpoint = std::move(origin)};
}

WeightSizes weight_sizes(const checkpoint::Checkpoint& origin) {
  WeightSizes sizes;
  std::vector<double> inner;
  for (const model::NamedParam& tensor : origin.layout().tensors()) {
    double squares = 0;
    origin.read_parameter(tensor, [&](std::span<const float> values) {
      squares += std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
    });
    const double size = sizes.by_tensor[tensor.name] = std::sqrt(squares / static_cast<double>(tensor.size()));
    if (tensor.role == model::Role::matrix) inner.push_back(size);
  }
  std::ranges::sort(inner);
  sizes.typical = inner.at(inner.size() / 2);
  return sizes;
}

RunSetup begin_run(const SettingSet& given) {
  std::optional<Checkpoint> origin;
  if (const std::optional<std::string>& path = given->init_from)
    origin.emplace(checkpoint::open_checkpoint(*path)).verify();
  const bool inherits_length = origin && !given.is_given(&Settings::max_length);
  TrainingData data(given->data, inherits_length ? origin->header().config.max_length : given->max_length);
  if (origin) data.check_vocabulary(origin->read_lexicon(), origin->path());
  const WeightSizes sizes = origin ? weight_sizes(*origin) : WeightSizes{};
  Plan plan =
      origin ? plan_fine_tuning(given, data.size, {origin->header(), sizes.typical}) : plan_new_run(given, data.size);
  for (const std::string& reason : plan.reasons) note_later("{}", reason);
  RunState state{.rate_factors = rate_factors_for(sizes, plan.settings->lr_by_size)};
  return complete(std::move(plan.settings), std::move(data), std::move(origin), std::move(state));
}

// For changed settings that the state depends on.
void adapt_state(RunState& state, const Settings& before, const Settings& now) {
  if (now.label_smoothing != before.label_smoothing && now.valid_metric == checkpoint::Metric::loss &&
      !state.best_merits.empty()) {
    fail_usage(
        "--label-smoothing cannot change, as this run's validation losses include it; restore {}, or use --init-from",
        before.label_smoothing);
  }
  if (now.loss_scale == before.loss_scale) return;
  state.loss_scaled = false;  // so that it starts anew
  state.step.loss_scale = 1;
}

RunSetup resume_run(const SettingSet& given, Checkpoint origin) {
  const std::string path = origin.path();
  const model::ModelConfig stored_model = origin.header().config;
  RunState state;
  try {
    state = RunState::from_fields(origin.header().state);
    if (state.update() == 0) fail("it has had no update");
  } catch (const Error& error) {
    checkpoint::fail_damaged(path, error.what());
  }
  const SettingSet stored(origin.header().settings, state.chosen_settings);
  SettingSet settings = settings_for_resuming(given, stored);
  TrainingData data(settings->data, settings->max_length);
  data.check_vocabulary(origin.read_lexicon(), path);
  if (data.fingerprint != state.data_fingerprint)
    fail("--data is not what {} was trained on; restore it, or fine-tune with --init-from and another -o", path);
  if (model_of(*settings, stored_model) != stored_model)
    checkpoint::fail_damaged(path, "its settings do not fit its model");
  adapt_state(state, *stored, *settings);
  return complete(std::move(settings), std::move(data), std::move(origin), std::move(state));
}

// Rank 0 alone reads the config file, the run folder and --init-from, and settles everything.
RunSetup decide(SettingSet given) {
  if (const std::optional<std::string> path = given->config_file) given.fill_from(read_config_file(*path));
  if (given->run.empty()) fail_usage("give the run folder with -o RUN; see nmt-train --help");
  RunFolder folder(given->run);
  std::optional<Checkpoint> newest = folder.find_checkpoint();
  RunSetup setup = newest ? resume_run(given, std::move(*newest)) : begin_run(given);
  setup.folder = std::move(folder);
  setup.state.chosen_settings = setup.settings.chosen_names();
  return setup;
}

std::string fingerprints(const TrainingData& data) {
  std::string all = data.fingerprint;
  for (const ValidationSet& set : data.valid) all += set.fingerprint;
  return all;
}

Fields message_to_ranks(const RunSetup& setup) {
  Fields message{{"shards", fingerprints(setup.data)},
                 {"origin", std::to_string(static_cast<int>(setup.origin))},
                 {"origin_path", setup.origin_path},
                 {"tokenizer", format_hash(hash_bytes(setup.lexicon.tokenizer_bytes()))}};
  add_fields(message, "state.", setup.state.to_fields());
  add_fields(message, "settings.", setup.settings.texts());
  add_fields(message, "model.", checkpoint::config_fields(setup.model));
  return message;
}

// The other ranks take rank 0's word for all but their own flags.
RunSetup follow(const Fields& message, const SettingSet& given) {
  const RunState state = RunState::from_fields(fields_under(message, "state."));
  Fields texts = given.texts();
  texts.merge(fields_under(message, "settings."));
  const SettingSet settings(texts, state.chosen_settings);
  TrainingData data(settings->data, settings->max_length);
  data.add_validation(*settings);
  if (fingerprints(data) != message.at("shards"))
    fail("the shards here differ from rank 0's; copy {} again", join_list(split_list(texts.at("data")), ", "));
  const tokenizer::Lexicon lexicon = data.folders.front().folder.lexicon();
  return {settings, checkpoint::parse_config(fields_under(message, "model.")),   std::move(data),
          lexicon,  static_cast<Origin>(integer_field(message, "origin", 0, 2)), message.at("origin_path"),
          state};
}

}  // namespace

RunSetup set_up_run(comm::Cluster& cluster, const SettingSet& given) {
  begin_step("reading the settings and shards");
  const Fields roots = unpack_fields(cluster.broadcast(pack_fields(given.texts())));
  std::unique_ptr<RunSetup> setup;
  Fields message;
  cluster.together([&] {
    if (!cluster.is_root()) return check_same_flags(given, roots);
    setup = std::make_unique<RunSetup>(decide(given));
    message = message_to_ranks(*setup);
    if (given->threads) message.erase("settings.threads");
  });
  message = unpack_fields(cluster.broadcast(pack_fields(message)));
  cluster.together([&] {
    if (!cluster.is_root()) setup = std::make_unique<RunSetup>(follow(message, given));
  });
  // The shards mostly have the tokenizer, which is large for a slow link.
  const bool lacks = format_hash(hash_bytes(setup->lexicon.tokenizer_bytes())) != message.at("tokenizer");
  if (std::ranges::max(cluster.all_gather_values<int>(lacks ? 1 : 0)) > 0) {
    const std::string bytes = cluster.broadcast(setup->lexicon.tokenizer_bytes());
    if (lacks) setup->lexicon = {setup->data.vocabulary(), bytes, "rank 0's tokenizer"};
  }
  cluster.watch(setup->settings->timeout);
  return std::move(*setup);
}

}  // namespace nmt::train
