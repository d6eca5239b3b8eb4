#include "train/monitor/banner.h"

#include <filesystem>
#include <fstream>
#include <set>

#include "base/diagnostics.h"
#include "base/hash.h"
#include "base/version.h"
#include "convert/export.h"
#include "train/update/schedule.h"

namespace nmt::train {
namespace {

using telemetry::Record;

std::string describe_limits(const Settings& settings) {
  std::vector<std::string> limits;
  if (settings.max_updates) limits.push_back(format_count(*settings.max_updates, "update"));
  if (settings.max_epochs)
    limits.push_back(fmt::format("{:g} epoch{}", *settings.max_epochs, *settings.max_epochs == 1 ? "" : "s"));
  if (settings.max_seconds) limits.push_back(format_duration(*settings.max_seconds));
  if (settings.patience > 0) limits.push_back(format_count(settings.patience, "validation") + " with no new best");
  return join_list(limits, " or ");
}

// Of many ranks, one stands for all that are like it.
void print_ranks(const std::vector<RankDevice>& ranks) {
  constexpr size_t most_listed = 16;
  const auto kind_of = [](const RankDevice& one) { return std::tuple(one.description, one.threads, one.precision); };
  for (size_t rank = 0; rank < ranks.size(); ++rank) {
    const RankDevice& one = ranks[rank];
    if (ranks.size() > most_listed && &*std::ranges::find(ranks, kind_of(one), kind_of) != &one) continue;
    const int64_t alike = ranks.size() > most_listed ? std::ranges::count(ranks, kind_of(one), kind_of) - 1 : 0;
    note("rank {} on {}: {}, {} on cores {}, {}{}", rank, one.host, one.description,
         format_count(one.threads, "thread"), one.cores, name_of(one.precision),
         alike > 0 ? fmt::format("; and {} like it", alike) : "");
  }
}

void print_recipe(const Settings& settings) {
  const double factor = rate_factor(settings);
  if (settings.scale_lr)
    note("--scale-lr chose a peak rate of {:.3g}, {:.2f} times {:g}", settings.lr * factor, factor, settings.lr);
  note("recipe: {} an update, in micro-batches of up to {}; {}, rate {:.3g}, {}, warm-up {}; dropout {}; {}until {}",
       format_count(settings.batch_tokens, "token"), format_count(settings.micro_tokens), name_of(settings.optimizer),
       settings.lr * factor, name_of(settings.schedule), flag_text(settings.warmup), flag_text(settings.dropout),
       settings.samples_softmax() ? fmt::format("softmax share {}; ", settings.softmax_share) : "",
       describe_limits(settings));
}

void print_caveats(const RunSetup& setup) {
  if (!setup.lexicon.has_tokenizer())
    note("the shards have no tokenizer, so the model will translate tokens; -m BPE attaches one");
  if (const std::string obstacle = convert::export_obstacle(setup.model, setup.lexicon); !obstacle.empty())
    note("this model cannot be exported: {}", obstacle);
  for (const ValidationSet& set : setup.data.valid) {
    if (set.batch.skipped > 0)
      warn("{}: {} over --max-length will not be validated", set.name, format_count(set.batch.skipped, "pair"));
  }
}

std::vector<std::string> command_words() {
  std::ifstream file("/proc/self/cmdline");
  std::vector<std::string> words;
  for (std::string word; std::getline(file, word, '\0');) words.push_back(word);
  return words;
}

Record folder_record(const corpus::WeightedFolder& data) {
  const corpus::Manifest& manifest = data.folder.manifest();
  return {{"path", data.folder.path()},
          {"content_hash", format_hash(manifest.content_hash)},
          {"repeats", data.repeats},
          {"pairs", manifest.pairs},
          {"source_tokens", manifest.source.tokens},
          {"target_tokens", manifest.target.tokens},
          {"text_bytes", manifest.source.text_bytes + manifest.target.text_bytes}};
}

}  // namespace

void print_banner(const RunSetup& setup, const Devices& devices, const model::ParameterLayout& layout) {
  const Settings& settings = *setup.settings;
  print_ranks(devices.ranks);
  const int64_t frozen = layout.parameter_count() - layout.trained_count();
  note("model: {}: {}{}", describe(setup.model), format_count(layout.parameter_count(), "parameter"),
       frozen > 0 ? fmt::format(", of which {} are frozen", format_count(frozen)) : "");
  note("data: {} and {} an epoch", format_count(std::llround(setup.data.size.pairs), "pair"),
       format_count(std::llround(setup.data.size.target_tokens), "target token"));
  print_recipe(settings);
  if (const LinkPlan& plan = setup.link_plan; plan.is_local()) {
    note("hosts merge their changes in 2 bits a value while they compute, each weight {} {}",
         plan.waits ? "every" : "as often as the link allows, and at most every",
         format_count(plan.local_steps(), "update"));
  } else if (devices.ranks.size() > 1) {
    note("ranks exchange {} gradients {}", name_of(devices.wires.gradients),
         settings.no_overlap ? "after computing them" : "while they compute");
  }
  print_caveats(setup);
  if (setup.origin == Origin::resumed)
    note("resuming from {} at update {}", setup.origin_path, format_count(setup.state.update()));
  if (setup.origin == Origin::fine_tuned) note("starting from the weights of {}", setup.origin_path);
}

Record start_record(const RunSetup& setup, const Devices& devices, const Engine& engine, const StartReadings& readings,
                    const corpus::Batch& first_batch) {
  const model::ParameterLayout& layout = engine.model->layout();
  std::error_code ignored;
  Record ranks, data;
  for (int rank = 0; rank < std::ssize(devices.ranks); ++rank) {
    const RankDevice& one = devices.ranks[rank];
    ranks.push_back({{"host", one.host},
                     {"device", one.description},
                     {"threads", one.threads},
                     {"optimizer_bytes", readings.optimizer_bytes[rank]},
                     {"gpu_bytes", readings.device_bytes[rank]},
                     {"peak_flops", readings.peak_flops[rank]}});
  }
  for (const corpus::WeightedFolder& folder : setup.data.folders) data.push_back(folder_record(folder));
  return {{"format_version", telemetry::run_log_format_version},
          {"version", version()},
          {"command", command_words()},
          {"working_folder", std::filesystem::current_path(ignored).string()},
          {"from_update", setup.state.update()},
          {"parameters", layout.parameter_count()},
          {"trained_parameters", layout.trained_count()},
          {"vocabulary", layout.input_embedding().rows},
          {"embedding_parameters", layout.input_embedding().size()},
          {"batch_vocabulary", std::ssize(std::set(first_batch.ids.begin(), first_batch.ids.end()))},
          {"precision", name_of(devices.ranks.front().precision)},
          {"wire", name_of(devices.wires.gradients)},
          {"weights_wire", name_of(devices.wires.weights)},
          {"local_steps", setup.link_plan.local_steps()},
          {"link_bytes_per_second", setup.link_plan.link ? setup.link_plan.link->bytes_a_second : NAN},
          {"round_trip_seconds", readings.round_trip_seconds},
          {"startup_seconds", readings.startup_seconds},
          {"ranks", ranks},
          {"data", data},
          {"settings", setup.settings.texts()},
          {"chosen_settings", setup.settings.chosen_names()}};
}

void print_ending(const RunState& state, Stop stop, int64_t signal, const std::string& newest_checkpoint) {
  if (stop == Stop::replan)
    return note("the link has become too slow for synchronous training, so the job plans again");
  if (state.skipped_pairs > 0)
    warn("skipped {} over --max-length, counting each epoch", format_count(state.skipped_pairs, "pair"));
  if (stop == Stop::diverged) return;
  if (2 * state.skipped_updates > state.update()) {
    warn("{} of {} were skipped, as their gradients overflowed; lower --loss-scale, or use bf16",
         format_count(state.skipped_updates), format_count(state.update(), "update"));
  }
  const std::string summary =
      fmt::format("at update {}, after {} and {}; saved {}", format_count(state.update()),
                  format_duration(state.progress.seconds), format_count(state.tokens, "token"), newest_checkpoint);
  if (stop == Stop::limit) return note("finished {}", summary);
  if (stop == Stop::patience) return note("stopped early, out of --patience, {}", summary);
  note("paused by {} {}; the same command resumes",
       stop == Stop::signal ? fmt::format("signal {}", signal) : "--stop-after", summary);
}

}  // namespace nmt::train
