#include "translate/choice.h"

#include <cstdio>

#include "base/atomic_file.h"
#include "checkpoint/combine.h"
#include "checkpoint/run_folder.h"
#include "score/bleu.h"
#include "translate/engine.h"

namespace nmt::translate {
namespace {

// A smaller gain in BLEU is no reason to leave the plainer choice.
constexpr double least_gain = 0.05;

struct Candidate {
  std::string name;
  std::vector<checkpoint::Checkpoint> checkpoints;  // to average
};

// The lowest loss often comes before the best translations. A mean helps while the rate is high, or once the model
// overfits; after a decay that gained to its end, it only adds worse checkpoints.
std::vector<Candidate> candidates_of(const std::string& run) {
  std::vector<Candidate> candidates;
  const checkpoint::Checkpoint best = checkpoint::open_checkpoint(run);
  candidates.emplace_back(Candidate{"the best checkpoint"}).checkpoints.emplace_back(best.path());
  const std::vector<checkpoint::SavedCheckpoint> saved = checkpoint::survey_checkpoints(run);
  const auto add_last = [&](const char* name, size_t count) {
    Candidate& candidate = candidates.emplace_back(Candidate{name});
    for (size_t i = 0; i < std::min(count, saved.size()); ++i) candidate.checkpoints.emplace_back(saved[i].path);
  };
  if (saved.size() < 2) return candidates;
  const bool last_is_best = saved.front().path == best.path();
  if (!last_is_best) add_last("the last checkpoint", 1);
  const Fields& settings = best.header().settings;
  const bool has_decayed = settings.contains("schedule") && settings.at("schedule") == "linear";
  if (!last_is_best || !has_decayed) add_last("the mean of the last checkpoints", 3);
  return candidates;
}

// The mean has to be a file to be loaded, but not for longer.
std::shared_ptr<const Model> load(const Candidate& candidate, const device::DeviceRequest& device,
                                  const std::string& output) {
  if (candidate.checkpoints.size() == 1) return Model::load({{candidate.checkpoints.front().path()}}, device);
  const std::string path = temporary_path(output);
  const std::shared_ptr<void> remover(nullptr, [&](void* /*none*/) { std::ignore = std::remove(path.c_str()); });
  checkpoint::average_checkpoints(candidate.checkpoints, path, checkpoint::Storage::fp32);
  return Model::load({{path}}, device);
}

class Judge {
 public:
  explicit Judge(const ValidationText& text)
      : references_(text.references), options_{score::suitable_tokens(references_)} {
    for (const std::string& source : text.sources) sources_.push_back(markup::scan(source));
  }

  Trial trial(Engine& engine, std::optional<double> penalty) const {
    const std::vector<Result> results = engine.translate(sources_, {.length_penalty = penalty});
    score::BleuStats stats;
    for (size_t i = 0; i < results.size(); ++i)
      stats += score::bleu_stats(results[i].segment.text, std::array<std::string_view, 1>{references_[i]}, options_);
    return {score::bleu_score(stats), static_cast<double>(stats.hypothesis_length()) /
                                          static_cast<double>(std::max<int64_t>(stats.reference_length(), 1))};
  }

 private:
  std::vector<markup::Segment> sources_;
  const std::vector<std::string>& references_;
  score::TokenOptions options_;
};

}  // namespace

// Beam search tends to leave words out. The penalty moves towards translations as long as the references while that
// gains BLEU. It stops a little short, as the last words that it adds are mostly wrong.
std::optional<double> better_length_penalty(Trial plain, const std::function<Trial(double)>& try_penalty) {
  constexpr double least_bleu = 5;
  const bool lengthens = plain.length < 1;
  std::optional<double> chosen;
  Trial best = plain;
  for (const double penalty : lengthens ? std::vector{1.5, 2.0, 3.0} : std::vector{0.6, 0.3}) {
    if (plain.bleu < least_bleu || (lengthens ? best.length >= 0.975 : best.length <= 1.01)) break;
    const Trial trial = try_penalty(penalty);
    if (trial.bleu < best.bleu + least_gain) break;
    best = trial;
    chosen = penalty;
  }
  return chosen;
}

std::string choose_model(const std::string& run, const ValidationText& text, const device::DeviceRequest& device,
                         const std::string& output,
                         const std::function<void(const std::string&, const Trial&)>& report) {
  const Judge judge(text);
  const std::vector<Candidate> candidates = candidates_of(run);
  const Candidate* chosen = nullptr;
  std::unique_ptr<Engine> chosen_engine;
  Trial best;
  for (const Candidate& candidate : candidates) {
    auto engine = std::make_unique<Engine>(load(candidate, device, output), device.threads);
    const Trial trial = judge.trial(*engine, {});
    report(candidate.name, trial);
    if (trial.bleu < best.bleu + least_gain) continue;
    best = trial;
    chosen = &candidate;
    chosen_engine = std::move(engine);
  }
  const auto name_with = [&](double penalty) {
    return fmt::format("{}, with a length penalty of {}", chosen->name, penalty);
  };
  const std::optional<double> penalty = better_length_penalty(best, [&](double tried) {
    const Trial trial = judge.trial(*chosen_engine, tried);
    report(name_with(tried), trial);
    return trial;
  });
  checkpoint::average_checkpoints(chosen->checkpoints, output, checkpoint::Storage::fp32, penalty);
  return penalty ? name_with(*penalty) : chosen->name;
}

}  // namespace nmt::translate
