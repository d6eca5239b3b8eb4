#include "train/job.h"

#include "base/activity.h"
#include "base/machine.h"
#include "base/message.h"
#include "checkpoint/run_folder.h"
#include "convert/lexicon_source.h"
#include "train/config_file.h"
#include "train/tracer.h"

namespace nmt::train {
namespace {

// Hosts may keep the same shards under different paths.
bool may_differ_by_rank(const SettingInfo& info) {
  return info.scope == SettingInfo::Scope::rank || info.name == "data" || info.name == "valid" ||
         info.name == "model" || info.name == "init-from";
}

void check_same_flags(const Fields& ours, const Fields& roots) {
  for (const SettingInfo& info : setting_table()) {
    const auto value = [&](const Fields& fields) {
      return fields.contains(info.name) ? fields.at(info.name) : "not given";
    };
    if (may_differ_by_rank(info) || value(ours) == value(roots)) continue;
    fail_usage("--{} is {} here, but {} on rank 0; give all ranks the same settings", info.name, value(ours),
               value(roots));
  }
}

corpus::ShardFolder open_shards(const std::string& path) {
  if (!path_exists(path))
    fail("{} does not exist on host {}; check the path, or copy the shards there", path, host_name());
  return corpus::ShardFolder(path);
}

void check_vocabulary(const corpus::ShardFolder& folder, const tokenizer::Lexicon& lexicon, const std::string& owner) {
  if (folder.manifest().vocabulary_hash == lexicon.vocabulary().hash()) return;
  fail("{} has another vocabulary than {}; make it again with nmt-shard --vocab {}", folder.path(), owner, owner);
}

std::string fingerprint(const corpus::ShardFolder& folder, double repeats) {
  return fmt::format("{}/{}x{} ", format_hash(folder.manifest().content_hash),
                     format_hash(folder.manifest().vocabulary_hash), repeats);
}

// Returns the fingerprint.
std::string open_data(Job& job, const std::vector<std::string>& arguments) {
  std::string print;
  for (const std::string& argument : arguments) {
    const auto [path, repeats] = parse_data_argument(argument);
    const corpus::ShardFolder& folder =
        job.data.emplace_back(corpus::WeightedFolder{open_shards(path), repeats}).folder;
    check_vocabulary(folder, job.data.front().folder.lexicon(), job.data.front().folder.path());
    job.corpus.pairs += repeats * static_cast<double>(folder.manifest().pairs);
    job.corpus.target_tokens +=
        repeats * static_cast<double>(folder.manifest().target.tokens + folder.manifest().pairs);
    print += fingerprint(folder, repeats);
  }
  return print;
}

// Returns the fingerprint of each set.
std::vector<std::string> open_validation(Job& job) {
  std::vector<std::string> prints;
  for (const std::string& path : job.settings.valid) {
    const corpus::ShardFolder folder = open_shards(path);
    check_vocabulary(folder, job.data.front().folder.lexicon(), job.data.front().folder.path());
    job.valid.push_back(load_validation_set(folder, job.settings.model.max_length));
    prints.push_back(fingerprint(folder, 1));
  }
  return prints;
}

// The tokenizer comes from -m, the checkpoint or the shards, and those that have one must agree.
tokenizer::Lexicon choose_lexicon(const Job& job) {
  const corpus::ShardFolder& first = job.data.front().folder;
  std::vector<std::pair<std::string, std::string>> tokenizers;  // with their names
  if (!job.settings.tokenizer.empty())
    tokenizers.emplace_back(convert::load_tokenizer(job.settings.tokenizer), job.settings.tokenizer);
  if (job.checkpoint) tokenizers.emplace_back(job.checkpoint->read_lexicon().tokenizer_bytes(), job.checkpoint->path());
  for (const corpus::WeightedFolder& data : job.data)
    tokenizers.emplace_back(data.folder.lexicon().tokenizer_bytes(), data.folder.path());
  std::erase_if(tokenizers, [](const auto& tokenizer) { return tokenizer.first.empty(); });
  if (tokenizers.empty()) return first.lexicon();
  const auto& [chosen, chosen_name] = tokenizers.front();
  for (const auto& [bytes, name] : tokenizers) {
    if (bytes != chosen)
      fail("{} and {} have different tokenizers; use the one that segmented the text", chosen_name, name);
  }
  return {first.lexicon().vocabulary(), chosen, chosen_name};
}

void find_origin(Job& job, const Settings& given) {
  if (given.run.empty()) fail_usage("give the run folder with -o RUN; see nmt-train --help");
  job.checkpoint = job.store.emplace(given.run).find_checkpoint();
  if (job.checkpoint) {
    job.origin = Job::Origin::resumed;
    try {
      job.state = RunState::from_fields(job.checkpoint->header().state);
    } catch (const Error& error) {
      checkpoint::fail_damaged(job.checkpoint->path(), error.what());
    }
  } else if (!given.init_from.empty()) {
    job.origin = Job::Origin::fine_tuned;
    job.checkpoint.emplace(checkpoint::open_checkpoint(given.init_from)).verify();
  }
  if (job.checkpoint) job.origin_path = job.checkpoint->path();
}

void check_settings(const Job& job) {
  const Settings& settings = job.settings;
  if (const std::string problem = model::config_problem(settings.model); !problem.empty()) fail_usage("{}", problem);
  if (job.checkpoint && job.origin == Job::Origin::resumed && job.checkpoint->header().config != settings.model) {
    checkpoint::fail_damaged(job.origin_path, "its settings do not fit its model");
  }
  TraceRange::parse(settings.trace);
  if (settings.valid.empty() && (settings.patience > 0 || settings.valid_metric == "bleu")) {
    fail_usage("--patience and --valid-metric need validation shards; give --valid DIR");
  }
}

// For changed settings that the state depends on.
void adapt_state(Job& job, const Settings& before) {
  const Settings& now = job.settings;
  if (now.label_smoothing != before.label_smoothing && now.valid_metric == "loss" && !job.state.best_merits.empty()) {
    fail_usage(
        "--label-smoothing cannot change, as this run's validation losses include it; restore {}, or use --init-from",
        before.label_smoothing);
  }
  if (now.loss_scale != before.loss_scale && job.state.loss_scaled) job.state.step.loss_scale = now.loss_scale;
}

// Rank 0 alone reads the config file, the run folder and --init-from, and settles everything.
// Returns the fingerprints of all the shards.
std::string decide(Job& job, Fields given, int ranks) {
  if (given.contains("config")) given.merge(read_config_file(given["config"]));
  find_origin(job, parse_settings(given));
  const checkpoint::CheckpointHeader header =
      job.checkpoint ? job.checkpoint->header() : checkpoint::CheckpointHeader{};
  const bool resumed = job.origin == Job::Origin::resumed;
  if (resumed) given = settings_for_resuming(given, header.settings);
  if (!given.contains("data")) fail_usage("give the training shards with --data DIR; see nmt-train --help");

  const std::string data_print = open_data(job, split_list(given["data"]));
  const corpus::ShardFolder& first = job.data.front().folder;
  if (job.checkpoint) check_vocabulary(first, job.checkpoint->read_lexicon(), job.origin_path);
  if (resumed && data_print != job.state.data_fingerprint) {
    fail("--data is not what {} was trained on; restore it, or fine-tune with --init-from and another -o",
         job.origin_path);
  }
  job.state.data_fingerprint = data_print;

  job.fields = resumed          ? given
               : job.checkpoint ? settings_for_fine_tuning(given, job.corpus, header)
                                : settings_for_new_run(given, job.corpus);
  if (!given.contains("lr")) fit_rate_to_local_steps(job.fields, ranks);
  job.settings = parse_settings(job.fields);
  job.settings.model.vocabulary = first.lexicon().vocabulary().size();
  check_settings(job);
  if (resumed) adapt_state(job, parse_settings(header.settings));
  job.lexicon = choose_lexicon(job);

  const std::vector<std::string> valid_prints = open_validation(job);
  const std::string valid_print = valid_prints.empty() ? "" : valid_prints.front();
  if (!job.state.valid_fingerprint.empty() && valid_print != job.state.valid_fingerprint) {
    fail("the first --valid is not the one that this run's scores come from; restore it, and give the new one second");
  }
  job.state.valid_fingerprint = valid_print;
  return data_print + join_list(valid_prints);
}

void follow(Job& job, const Fields& message, const Fields& given) {
  job.fields = fields_under(message, "settings.");
  for (const auto& [name, value] : given) job.fields[name] = value;
  job.settings = parse_settings(job.fields);
  job.state = RunState::from_fields(fields_under(message, "state."));
  job.origin = static_cast<Job::Origin>(integer_field(message, "origin", 0, 2));
  job.origin_path = message.at("origin_path");
  std::string print = open_data(job, job.settings.data);
  print += join_list(open_validation(job));
  if (print != message.at("shards"))
    fail("the shards here differ from rank 0's; copy {} again", join_list(job.settings.data, ", "));
  job.lexicon.emplace(job.data.front().folder.lexicon().vocabulary(), message.at("tokenizer"), "rank 0's tokenizer");
  job.settings.model.vocabulary = job.lexicon->vocabulary().size();
}

}  // namespace

Job prepare_job(comm::Cluster& cluster, const Fields& given) {
  begin_step("reading the settings and shards");
  const Fields roots = unpack_fields(cluster.broadcast(pack_fields(given)));
  Job job;
  Fields message;
  cluster.together([&] {
    if (!cluster.is_root()) return check_same_flags(given, roots);
    message["shards"] = decide(job, given, cluster.size());
    message["origin"] = std::to_string(static_cast<int>(job.origin));
    message["origin_path"] = job.origin_path;
    message["tokenizer"] = job.lexicon ? job.lexicon->tokenizer_bytes() : "";
    add_fields(message, "state.", job.state.to_fields());
    add_fields(message, "settings.", job.fields);
    if (given.contains("threads")) message.erase("settings.threads");
  });
  message = unpack_fields(cluster.broadcast(pack_fields(message)));
  cluster.together([&] {
    if (!cluster.is_root()) follow(job, message, given);
  });
  cluster.watch(job.settings.timeout);
  return job;
}

}  // namespace nmt::train
