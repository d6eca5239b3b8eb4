// The questions about where the time went, and the bottleneck.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "report/questions.h"

namespace nmt::report {
namespace {

// A loss of this share of the time makes a bottleneck.
constexpr double limiting_share = 0.2;
constexpr double enough_updates = 3;

double sum_over_ranks(const Timing& timing, double RankTime::*part) {
  double sum = 0;
  for (const RankTime& rank : timing.ranks) sum += rank.*part;
  return timing.ranks.empty() ? unknown : sum;
}

// `timing` has ranks.
size_t rank_with_most(const Timing& timing, double RankTime::*part) {
  return std::ranges::max_element(timing.ranks, {}, part) - timing.ranks.begin();
}

RankInfo info_of(const JobHistory& job, size_t rank) { return rank < job.ranks.size() ? job.ranks[rank] : RankInfo{}; }

std::string timing_caveat(const History& run) {
  const JobHistory& job = run.timed_job();
  if (job.timing.updates == 0) return "No update has been logged.";
  if (job.timing.ranks.empty()) return "The log does not say where the ranks spent their time.";
  if (job.timing.updates >= 10 && job.timing.seconds >= 1) return "";
  return fmt::format("Only {} in {} could be timed.", show_count(job.timing.updates, "update"),
                     show_step(job.timing.seconds));
}

// `steps` is in rising order, and not empty.
double step_quantile(const std::vector<StepSample>& steps, double updates, double share) {
  double passed = 0;
  for (const StepSample& step : steps) {
    passed += step.updates;
    if (passed >= share * updates * (1 - 1e-9)) return step.seconds;
  }
  return steps.back().seconds;
}

double seconds_left(const History& run) {
  const JobHistory& job = run.jobs.back();
  if (job.end_reason == "limit" || job.end_reason == "patience") return 0;
  if (run.train.empty()) return job.number("max-time");
  // The latest pace, with the run's share of validation on top.
  const Timing& timing = run.timed_job().timing;
  const double pace = timing.seconds / timing.updates * std::max(run.run_seconds / run.training_seconds, 1.0);
  const double last =
      std::fmin(job.number("max-updates"), job.number("max-epochs") * run.update() / run.train.back().epoch);
  const double left = std::fmin((last - run.update()) * pace, job.number("max-time") - run.run_seconds);
  return left < 0 ? 0 : left;
}

// A rank that is said to compute may in fact be waiting for a core. Empty if they mostly had theirs.
std::string crowding_advice(const JobHistory& job) {
  double wanted = 0;
  for (size_t rank = 0; rank < job.timing.ranks.size(); ++rank)
    wanted += job.timing.ranks[rank].compute * info_of(job, rank).threads;
  const double had = sum_over_ranks(job.timing, &RankTime::cpu) / wanted;
  if (!info_of(job, 0).device.starts_with("CPU") || !(had < 0.75)) return "";
  return fmt::format(
      "The threads got only {} of the processor time that they asked for: stop other work on the machine, or use fewer "
      "--threads or ranks.",
      show_percent(had));
}

std::string network_advice(const JobHistory& job) {
  std::vector<std::string> cures;
  if (job.hosts() > 1 && job.setting("local-steps") != "auto") {
    cures.emplace_back("use --local-steps auto");
  } else if (job.hosts() > 1 && job.local_steps > 0 && !(job.number("max-time") > 0)) {
    cures.emplace_back("limit the run with --max-time, under which no host waits for another");
  } else {
    if (job.setting("no-overlap") == "true") cures.emplace_back("leave out --no-overlap");
    if (job.wire != "int8") cures.emplace_back(job.wire == "fp32" ? "use --wire bf16 or int8" : "use --wire int8");
    cures.push_back(
        fmt::format("exchange less often with --batch-tokens {:.0f}", 2 * std::fmax(job.number("batch-tokens"), 512)));
  }
  return fmt::format("To wait less for the network: {}.", join_list(cures, ", "));
}

std::string compute_advice(const JobHistory& job) {
  const bool on_cpu = info_of(job, 0).device.starts_with("CPU");
  if (!on_cpu && job.precision == "fp32") return "To go faster, use --precision auto.";
  if (on_cpu && job.precision == "fp16")
    return "To go faster, use --precision auto: a CPU cannot multiply matrices in fp16.";
  return on_cpu ? "To go faster, add cores (--threads, mpirun -n), use a GPU, or take a smaller --arch."
                : "To go faster, add GPUs (mpirun -n), or take a smaller --arch.";
}

}  // namespace

TimeShares time_shares(const Timing& timing) {
  double total = 0;
  for (const RankTime& rank : timing.ranks) total += rank.seconds();
  if (!(total > 0)) return {};
  const auto mean = [&](double RankTime::*part) { return sum_over_ranks(timing, part) / total; };
  // When one rank saves or reads, the others wait for it. That counts as saving or reading, not as a straggler.
  double waiting = mean(&RankTime::waiting);
  const auto pause = [&](double RankTime::*part) {
    const double longest =
        timing.ranks[rank_with_most(timing, part)].*part * static_cast<double>(timing.ranks.size()) / total;
    const double caused = std::max(std::min(longest - mean(part), waiting), 0.0);
    waiting -= caused;
    return mean(part) + caused;
  };
  const double checkpoints = pause(&RankTime::saving), data = pause(&RankTime::data);
  return {mean(&RankTime::compute), mean(&RankTime::network), waiting, data, checkpoints};
}

Answer find_bottleneck(const History& run) {
  Answer answer{"bottleneck", "What limited it?", "unknown"};
  const JobHistory& job = run.timed_job();
  const Timing& timing = job.timing;
  const TimeShares shares = time_shares(timing);
  answer.caveat = timing_caveat(run);
  if (timing.updates < enough_updates || std::isnan(shares.compute)) {
    answer.text = "There is too little in the log to say what limits its speed.";
    return answer;
  }
  // Of two ranks, one at half speed costs only a quarter of the time, so a rank that is always slow counts sooner.
  const size_t slowest = rank_with_most(timing, &RankTime::compute);
  const double others = (sum_over_ranks(timing, &RankTime::compute) - timing.ranks[slowest].compute) /
                        static_cast<double>(timing.ranks.size() - 1);
  const double slowness = timing.ranks[slowest].compute / others;
  const bool one_is_slow = slowness > 1.35 && shares.stragglers > limiting_share / 2;
  const double worst = std::max({shares.network, shares.stragglers, shares.data, shares.checkpoints});
  if (worst < limiting_share && !(one_is_slow && worst == shares.stragglers)) {
    answer.verdict = "compute";
    answer.text = fmt::format("Speed is limited by compute, which takes {} of the time.", show_percent(shares.compute));
    answer.advice = compute_advice(job);
  } else if (worst == shares.network) {
    answer.verdict = "network";
    answer.text = fmt::format("Speed is limited by the network{}: ranks wait for it {} of the time.",
                              job.hosts() == 1 ? " within its one host" : "", show_percent(worst));
    answer.advice = network_advice(job);
  } else if (worst == shares.stragglers) {
    answer.verdict = "stragglers";
    answer.text =
        fmt::format("Speed is limited by stragglers: ranks wait for a slower one {} of the time.", show_percent(worst));
    answer.advice = !one_is_slow
                        ? "No one rank is always the slowest: give each its own cores, or raise --batch-tokens."
                        : fmt::format("Rank {} on {} computes {} times as long as the others: {}.", slowest,
                                      info_of(job, slowest).host, show_fixed(slowness, 1),
                                      job.setting("balance") == "true" ? "see what else runs there"
                                                                       : "use --balance, or see what else runs there");
  } else if (worst == shares.data) {
    answer.verdict = "data";
    answer.text =
        fmt::format("Speed is limited by data: reading the shards takes {} of the time.", show_percent(worst));
    const bool sampled = std::ranges::any_of(job.data, [](const DataFolder& one) { return one.repeats < 0.5; });
    answer.advice =
        sampled ? "A --data folder with REPEATS below 0.5 is still read whole: make shards of a sample of it instead."
        : run.skipped_pairs > timing.tokens
            ? "Most pairs are read only to be skipped: raise --max-length, or drop them with nmt-clean."
            : "Read faster: give --data a copy of the shards on a local disk.";
  } else {
    answer.verdict = "checkpoints";
    answer.text = fmt::format("Speed is limited by checkpoints: saving takes {} of the time.", show_percent(worst));
    answer.advice = fmt::format("Save less often: raise --save-every (it was {}){}, or give -o a faster disk.",
                                job.setting("save-every"), run.valid.size() > 1 ? " and --valid-every" : "");
  }
  return answer;
}

Answer answer_time(const History& run) {
  Answer answer{"time", "How long did it take, and how long is left?"};
  const JobHistory& job = run.jobs.back();
  const std::string& reason = job.end_reason;
  answer.verdict = run.running                                 ? "running"
                   : reason.empty()                            ? "interrupted"
                   : reason == "diverged"                      ? "diverged"
                   : reason == "limit" || reason == "patience" ? "finished"
                                                               : "paused";
  const double left = seconds_left(run), validation = std::max(run.run_seconds - run.training_seconds, 0.0);
  answer.brief = fmt::format("{}, {}", show_duration(run.run_seconds), answer.verdict);
  answer.text = fmt::format("{} for {} and {}{}.", show_duration(run.run_seconds), show_count(run.update(), "update"),
                            show_count(run.tokens, "target token"),
                            run.jobs.size() > 1 ? fmt::format(", over {} jobs", run.jobs.size()) : "");
  if (!run.valid.empty())
    answer.text += fmt::format(" Validation took {} of that.", show_percent(validation / run.run_seconds));
  answer.text += run.running            ? " It is running."
                 : reason == "limit"    ? " It finished at its limit."
                 : reason == "patience" ? " It stopped early, as --patience ran out."
                 : reason == "diverged" ? " It diverged."
                 : reason.empty()       ? " It is not running, and its last job was killed or failed."
                                        : " It is paused.";
  if (left > 0)
    answer.text += fmt::format(" {} {} of training is left.", job.number("patience") > 0 ? "At most" : "About",
                               show_duration(left));
  if (std::isnan(left)) answer.caveat = "The time left is not known until the log has a limit and a timed update.";
  if (!run.valid.empty() && validation > limiting_share * run.run_seconds)
    answer.advice = fmt::format("Validation takes {} of the run: raise --valid-every (it was {}).",
                                show_percent(validation / run.run_seconds), job.setting("valid-every"));
  answer.figures.update({{"seconds", run.run_seconds},
                         {"seconds_left", left},
                         {"validation_seconds", validation},
                         {"calendar_seconds", job.last_time - run.jobs.front().first_time},
                         {"updates", run.update()},
                         {"tokens", run.tokens},
                         {"jobs", std::ssize(run.jobs)}});
  return answer;
}

Answer answer_utilization(const History& run) {
  Answer answer{"utilization", "Were the devices fully used?"};
  const JobHistory& job = run.timed_job();
  const Timing& timing = job.timing;
  const double computing = time_shares(timing).compute;
  answer.caveat = timing_caveat(run);
  if (std::isnan(computing)) {
    answer.text = "Unknown.";
    return answer;
  }
  double peak = 0, achieved = 0, memory = unknown, gpu_memory = unknown;
  telemetry::Record ranks;
  Table table{.rows = {{"rank", "compute", "network", "waiting", "data", "saving", "of peak"}}};
  for (size_t i = 0; i < timing.ranks.size(); ++i) {
    const RankTime& rank = timing.ranks[i];
    const RankInfo info = info_of(job, i);
    const double seconds = rank.seconds(), of_peak = rank.flops / seconds / info.peak_flops;
    peak += info.peak_flops;
    achieved += rank.flops / seconds;
    memory = std::fmax(memory, rank.peak_memory);
    gpu_memory = std::fmax(gpu_memory, info.gpu_bytes);
    std::vector<std::string>& row = table.rows.emplace_back(1, fmt::format("{} on {}", i, info.host));
    ranks.push_back({{"host", info.host}, {"device", info.device}});
    for (const auto& [name, share] : {std::pair("compute", rank.compute / seconds),
                                      {"network", rank.network / seconds},
                                      {"waiting", rank.waiting / seconds},
                                      {"data", rank.data / seconds},
                                      {"saving", rank.saving / seconds},
                                      {"peak_share", of_peak}}) {
      row.push_back(show_percent(share));
      ranks.back()[name] = share;
    }
  }
  answer.brief = show_percent(computing) + " busy";
  answer.text = fmt::format("{} on {} computed {} of the time; waiting does not count.",
                            show_count(static_cast<double>(ranks.size()), "rank"), info_of(job, 0).device,
                            show_percent(computing));
  if (achieved / peak >= 0) {
    answer.brief += fmt::format(", {} of peak", show_percent(achieved / peak));
    answer.text += fmt::format(
        " Matrix multiplication averaged {} over the run, which is {} of the peak of {}, measured in {} at the start.",
        show_scaled(achieved, "FLOP/s"), show_percent(achieved / peak), show_scaled(peak, "FLOP/s"), job.precision);
    if (achieved > peak) answer.caveat = "The machine was busy with other work when the peak was measured.";
  } else {
    answer.add_caveat("This log has no FLOP counts, so the share of the peak is not known.");
  }
  if (memory > 0) {
    answer.text += fmt::format(" A rank's memory peaked at {}{}.", show_bytes(memory),
                               gpu_memory > 0 ? fmt::format(", beside {} on its GPU", show_bytes(gpu_memory)) : "");
  }
  answer.advice = crowding_advice(job);
  if (ranks.size() > 1) answer.tables.push_back(table);
  answer.figures.update({{"compute_share", computing},
                         {"flops", achieved},
                         {"peak_flops", peak},
                         {"peak_share", achieved / peak},
                         {"peak_memory_bytes", memory},
                         {"gpu_bytes", gpu_memory},
                         {"ranks", ranks}});
  return answer;
}

Answer answer_network(const History& run) {
  Answer answer{"network", "What was the network traffic, and was the network the limit?", "unknown"};
  const JobHistory& job = run.timed_job();
  const Timing& timing = job.timing;
  const std::string bottleneck = find_bottleneck(run).verdict;
  const double share = time_shares(timing).network, bytes = sum_over_ranks(timing, &RankTime::bytes);
  const double between_hosts = sum_over_ranks(timing, &RankTime::network_bytes), of_host = between_hosts / job.hosts();
  if (timing.ranks.size() == 1) {
    answer.verdict = "no";
    answer.brief = "none";
    answer.text =
        run.jobs.size() == 1 ? "None: the run had one rank." : "None in the job that was timed, which had one rank.";
  } else {
    answer.caveat = timing_caveat(run);
    if (bottleneck != "unknown") answer.verdict = bottleneck == "network" ? "yes" : "no";
    answer.text = "Unknown.";
  }
  if (timing.ranks.size() > 1) {
    answer.brief = fmt::format("{}/update, {} wait", show_bytes(bytes / timing.updates), show_percent(share));
    answer.text = fmt::format(
        "{}Ranks waited {} of the time for traffic that did not overlap with computation. They sent each other {} an "
        "update, {} in all, with {}. ",
        answer.verdict == "yes"  ? "It was the limit. "
        : answer.verdict == "no" ? (job.local_steps > 0 ? "It did not limit the speed, only how often hosts merged. "
                                                        : "It was not the limit. ")
                                 : "",
        show_percent(share), show_bytes(bytes / timing.updates), show_bytes(bytes),
        job.local_steps > 0 ? "local steps" : "gradients in " + job.wire);
    answer.text +=
        job.hosts() == 1
            ? "All of that stayed within one host."
            : fmt::format("Each of {} hosts put {} an update on the network, which is {} on average.", job.hosts(),
                          show_bytes(of_host / timing.updates), show_scaled(8 * of_host / timing.seconds, "bit/s"));
    if (job.link_bytes_per_second > 0)
      answer.text += fmt::format(" The link was measured at {}.", show_scaled(8 * job.link_bytes_per_second, "bit/s"));
  }
  answer.figures.update({{"waiting_share", share},
                         {"hosts", job.hosts()},
                         {"local_steps", job.local_steps},
                         {"link_bits_per_second", 8 * job.link_bytes_per_second},
                         {"bytes", bytes},
                         {"bytes_per_update", bytes / timing.updates},
                         {"network_bytes", between_hosts},
                         {"host_bits_per_second", 8 * of_host / timing.seconds}});
  return answer;
}

Answer answer_step_time(const History& run) {
  Answer answer{"step_time", "How long did a step take, and on what?"};
  const JobHistory& job = run.timed_job();
  const Timing& timing = job.timing;
  answer.caveat = timing_caveat(run);
  if (timing.steps.empty()) {
    answer.text = "Unknown.";
    return answer;
  }
  std::vector<StepSample> steps = timing.steps;
  std::ranges::sort(steps, {}, &StepSample::seconds);
  const double mean = timing.seconds / timing.updates, median = step_quantile(steps, timing.updates, 0.5),
               high = step_quantile(steps, timing.updates, 0.95);
  const double speed = timing.tokens / timing.seconds;
  answer.brief = fmt::format("{}, {} tokens/s", show_step(mean), show_count(speed));
  answer.text =
      fmt::format("The mean is {}, the median {}, and the 95th percentile {}. That is {} target tokens a second.",
                  show_step(mean), show_step(median), show_step(high), show_count(speed));
  if (run.jobs.size() > 1)
    answer.text += fmt::format(" All timings are of job {} of {}, which began at update {}.",
                               &job - run.jobs.data() + 1, run.jobs.size(), show_count(job.from_update));
  if (timing.steps_are_means) answer.add_caveat("This log has only mean step times, which hide single slow steps.");

  const TimeShares shares = time_shares(timing);
  Table parts{.rows = {{"spent on", "a step", "share"}}},
      by_op{"By op, in the traced updates", {{"op", "calls", "a step", "speed"}}};
  telemetry::Record named_shares;
  for (const auto& [name, share] : {std::pair("compute", shares.compute),
                                    {"network", shares.network},
                                    {"stragglers", shares.stragglers},
                                    {"data", shares.data},
                                    {"checkpoints", shares.checkpoints}}) {
    named_shares[name] = share;
    if (share > 0) parts.rows.push_back({name, show_step(share * mean), show_percent(share)});
  }
  telemetry::Record ops = telemetry::Record::array();
  for (const TracedOp& op : run.ops) {
    by_op.rows.push_back({op.name, show_count(op.calls), show_step(op.seconds),
                          op.flops > 0 ? show_scaled(op.flops / op.seconds, "FLOP/s") : ""});
    ops.push_back({{"name", op.name}, {"calls", op.calls}, {"seconds", op.seconds}, {"flops", op.flops}});
  }
  for (const Table& table : {parts, by_op}) {
    if (table.rows.size() > 1) answer.tables.push_back(table);
  }
  answer.figures.update({{"mean", mean},
                         {"median", median},
                         {"p95", high},
                         {"tokens_per_second", speed},
                         {"shares", named_shares},
                         {"ops", ops}});
  return answer;
}

}  // namespace nmt::report
