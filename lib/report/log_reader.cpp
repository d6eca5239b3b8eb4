#include "report/log_reader.h"

#include <simdjson.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/error.h"
#include "base/file.h"
#include "base/version.h"
#include "telemetry/run_log.h"

namespace nmt::report {
namespace {

using simdjson::dom::element;
using simdjson::dom::object;

double as_number(const element& value, double otherwise = unknown) {
  double number = 0;
  return value.get(number) == simdjson::SUCCESS && std::abs(number) < 1e100 ? number : otherwise;
}

double number_in(const object& record, std::string_view name, double otherwise = unknown) {
  element value;
  return record[name].get(value) == simdjson::SUCCESS ? as_number(value, otherwise) : otherwise;
}

std::string_view text_in(const object& record, std::string_view name) {
  std::string_view text;
  return record[name].get(text) == simdjson::SUCCESS ? text : std::string_view();
}

// Calls `visit` on each item of the list that has this type.
template <class Item, class Visit>
void for_items(const object& record, std::string_view name, const Visit& visit) {
  simdjson::dom::array list;
  if (record[name].get(list) != simdjson::SUCCESS) return;
  for (const element value : list) {
    Item item{};
    if (value.get(item) == simdjson::SUCCESS) visit(item);
  }
}

class RecordReader {
 public:
  RecordReader(const std::string& path, History& history) : path_(path), history_(history) {}

  // False if it is no record. Events that a later release may add are passed over.
  bool read(const object& record) {
    const std::string_view event = text_in(record, "event");
    if (event.empty()) return false;
    if (event == "start" || history_.jobs.empty()) history_.jobs.emplace_back();
    JobHistory& job = history_.jobs.back();
    job.last_time = number_in(record, "time");
    if (std::isnan(job.first_time)) job.first_time = job.last_time;
    if (event == "train") return read_train(record, job);
    if (event == "valid") return read_valid(record);
    if (event == "start") read_start(record, job);
    if (event == "trace") read_trace(record);
    if (event == "end") {
      if (const std::string_view reason = text_in(record, "reason"); reason != "replan") job.end_reason = reason;
      job.logging_seconds = number_in(record, "logging_seconds");
      history_.run_seconds = number_in(record, "run_seconds", history_.run_seconds);
    }
    return true;
  }

 private:
  void read_start(const object& record, JobHistory& job) {
    const double version = std::clamp(number_in(record, "format_version", 1), 0.0, 1e9);
    check_format_version(path_, "run log", std::llround(version), telemetry::run_log_format_version);
    job.precision = text_in(record, "precision");
    job.wire = text_in(record, "wire");
    job.weights_wire = text_in(record, "weights_wire");
    if (job.weights_wire.empty())
      job.weights_wire = job.precision == "bf16" || job.precision == "fp16" ? job.precision : "fp32";
    job.round_trip_seconds = std::max(number_in(record, "round_trip_seconds", 0), 0.0);
    job.from_update = number_in(record, "from_update", 0);
    job.parameters = number_in(record, "parameters");
    job.trained_parameters = number_in(record, "trained_parameters", job.parameters);
    job.vocabulary = number_in(record, "vocabulary");
    job.embedding_parameters = number_in(record, "embedding_parameters");
    job.batch_vocabulary = number_in(record, "batch_vocabulary");
    for_items<object>(record, "ranks", [&](const object& rank) {
      job.ranks.push_back({std::string(text_in(rank, "host")), std::string(text_in(rank, "device")),
                           number_in(rank, "threads"), number_in(rank, "peak_flops"), number_in(rank, "gpu_bytes")});
    });
    for_items<object>(record, "data", [&](const object& folder) {
      job.data.push_back({std::string(text_in(folder, "path")), number_in(folder, "repeats", 1),
                          number_in(folder, "pairs"), number_in(folder, "source_tokens"),
                          number_in(folder, "target_tokens"), number_in(folder, "text_bytes")});
    });
    if (object settings; record["settings"].get(settings) == simdjson::SUCCESS) {
      for (const auto field : settings) {
        if (std::string_view text; field.value.get(text) == simdjson::SUCCESS)
          job.settings[std::string(field.key)] = text;
      }
    }
    for_items<std::string_view>(record, "chosen_settings",
                                [&](std::string_view name) { job.chosen_settings.emplace_back(name); });
    // Earlier releases logged only the setting.
    job.local_steps = std::fmax(number_in(record, "local_steps", job.number("local-steps")), 0);
    job.link_bytes_per_second = number_in(record, "link_bytes_per_second");
    records_of_job_ = 0;
    hosts_ = job.hosts();
    // The shards may have moved since the last job.
    deciding_set_.reset();
  }

  bool read_train(const object& record, JobHistory& job) {
    const double update = number_in(record, "update");
    if (!(update >= 0)) return false;
    const TrainPoint point{update,
                           number_in(record, "epoch"),
                           number_in(record, "nll"),
                           number_in(record, "loss"),
                           number_in(record, "lr"),
                           std::max(number_in(record, "updates", update - history_.update()), 1.0),
                           std::max(number_in(record, "tokens", 0), 0.0),
                           std::max(number_in(record, "seconds", 0), 0.0)};
    history_.train.push_back(point);
    history_.final = {};
    history_.run_seconds = number_in(record, "run_seconds", history_.run_seconds + point.seconds);
    history_.training_seconds += point.seconds;
    history_.tokens += point.tokens;
    history_.pairs += number_in(record, "pairs", 0);
    history_.skipped_pairs += number_in(record, "skipped_pairs", 0);
    if (const double samples = number_in(record, "noise_samples", 0); samples >= 1) {
      history_.noise.push_back({update, samples, number_in(record, "noise_variance", 0),
                                number_in(record, "noise_signal", 0), number_in(record, "noise_signal_deviation", 0)});
    }
    if (++records_of_job_ == 2 && job.timing.updates == 1) job.timing = {};
    const double sent = add_time(record, point, job.timing);
    history_.train.back().sent_bytes = sent / (hosts_ > 1 ? hosts_ : static_cast<double>(job.timing.ranks.size()));
    return true;
  }

  // Returns the bytes that crossed the network, or on one host all that were sent.
  double add_time(const object& record, const TrainPoint& point, Timing& timing) const {
    timing.updates += point.updates;
    timing.tokens += point.tokens;
    timing.seconds += point.seconds;
    const size_t first = timing.steps.size();
    if (point.updates > 1)
      for_items<double>(record, "step_seconds", [&](double seconds) { timing.steps.push_back({seconds, 0}); });
    if (timing.steps.size() == first) {
      timing.steps.push_back({point.seconds / point.updates, 0});
      timing.steps_are_means = timing.steps_are_means || point.updates > 1;
    }
    for (size_t i = first; i < timing.steps.size(); ++i)
      timing.steps[i].updates = point.updates / static_cast<double>(timing.steps.size() - first);

    size_t rank = 0;
    double sent = 0;
    for_items<object>(record, "ranks", [&](const object& spent) {
      RankTime& sum = rank < timing.ranks.size() ? timing.ranks[rank] : timing.ranks.emplace_back();
      ++rank;
      sum.compute += number_in(spent, "compute_seconds", 0);
      sum.network += number_in(spent, "communication_seconds", 0);
      sum.waiting += number_in(spent, "waiting_seconds", 0);
      sum.data += number_in(spent, "data_seconds", 0);
      sum.saving += number_in(spent, "saving_seconds", 0);
      const double bytes = number_in(spent, "bytes_sent", 0), network_bytes = number_in(spent, "network_bytes_sent", 0);
      sum.bytes += bytes;
      sum.network_bytes += network_bytes;
      sent += hosts_ > 1 ? network_bytes : bytes;
      sum.cpu += number_in(spent, "cpu_seconds");
      sum.flops += number_in(spent, "flops");
      sum.peak_memory = number_in(spent, "peak_memory_bytes");
    });
    return sent;
  }

  bool read_valid(const object& record) {
    const ValidPoint point{number_in(record, "update"), number_in(record, "nll"), number_in(record, "bleu"),
                           number_in(record, "train_nll")};
    if (!(point.update >= 0)) return false;
    if (!deciding_set_) deciding_set_ = text_in(record, "set");
    const bool is_new = history_.valid.empty() || point.update > history_.valid.back().update;
    if (text_in(record, "set") != *deciding_set_ || !is_new || std::isnan(point.nll)) return true;
    const double pairs = number_in(record, "pairs"), set_pairs = number_in(record, "set_pairs");
    if (subset_size(pairs, set_pairs) != subset_size(history_.valid_pairs, history_.valid_set_pairs))
      history_.valid.clear();
    history_.valid_pairs = pairs;
    history_.valid_set_pairs = set_pairs;
    if (!std::isnan(point.bleu)) read_bleu_method(record);
    history_.valid.push_back(point);
    if (object final; record["final"].get(final) == simdjson::SUCCESS)
      history_.final = {number_in(final, "pairs"), number_in(final, "nll"), number_in(final, "bleu")};
    read_samples(record, point.update);
    return true;
  }

  // 0 for the whole set, which is also what an unknown count means.
  static double subset_size(double pairs, double set_pairs) { return pairs < set_pairs ? pairs : 0; }

  void read_bleu_method(const object& record) {
    BleuMethod method{.pairs = number_in(record, "bleu_pairs")};
    method.beam = number_in(record, "bleu_beam", method.beam);
    if (const std::string_view name = text_in(record, "bleu_tokenize"); !name.empty()) method.tokenize = name;
    const BleuMethod& old = history_.bleu;
    if (method.beam != old.beam || method.tokenize != old.tokenize ||
        subset_size(method.pairs, history_.valid_set_pairs) != subset_size(old.pairs, history_.valid_set_pairs)) {
      for (ValidPoint& point : history_.valid) point.bleu = unknown;
    }
    history_.bleu = method;
  }

  void read_samples(const object& record, double update) {
    constexpr size_t most_samples = 10;
    size_t count = 0;
    for_items<object>(record, "samples", [&](const object& item) {
      if (count == most_samples) return;
      if (count == history_.samples.size()) history_.samples.emplace_back();
      Sample& sample = history_.samples[count++];
      const std::string_view source = text_in(item, "source"), reference = text_in(item, "reference");
      if (source != sample.source || reference != sample.reference)
        sample = {std::string(source), std::string(reference)};
      sample.translations.push_back({update, std::string(text_in(item, "translation"))});
    });
  }

  void read_trace(const object& record) {
    const double updates = number_in(record, "last_update") - number_in(record, "first_update") + 1;
    history_.ops.clear();
    for_items<object>(record, "ops", [&](const object& op) {
      history_.ops.push_back({std::string(text_in(op, "name")), number_in(op, "calls") / updates,
                              number_in(op, "seconds") / updates, number_in(op, "flops") / updates});
    });
  }

  const std::string& path_;
  History& history_;
  int64_t records_of_job_ = 0;
  int hosts_ = 1;
  std::optional<std::string> deciding_set_;
};

}  // namespace

void read_log(const std::string& path, History& history) {
  constexpr size_t longest_line = 16 << 20, chunk = 256 << 10;
  File file = File::open_for_reading(path);
  RecordReader reader(path, history);
  simdjson::dom::parser parser;
  std::string buffer;
  for (size_t held = 0, line = 1;;) {
    if (held > longest_line) fail("{}:{}: the line is over 16 MB; give a run folder of nmt-train", path, line);
    buffer.resize(std::max(buffer.size(), held + chunk + simdjson::SIMDJSON_PADDING));
    const size_t count = file.read_some({buffer.data() + held, chunk});
    if (count == 0) return;
    std::string_view rest(buffer.data(), held + count);
    for (size_t end = rest.find('\n', held); end != std::string_view::npos; end = rest.find('\n'), ++line) {
      object record;
      if (end > 0 && (parser.parse(rest.data(), end, false).get(record) != simdjson::SUCCESS || !reader.read(record))) {
        fail("{}:{}: this is not a record of nmt-train; if the log is damaged, report on a copy without this line",
             path, line);
      }
      rest.remove_prefix(end + 1);
    }
    held = rest.size();
    std::memmove(buffer.data(), rest.data(), held);
  }
}

}  // namespace nmt::report
