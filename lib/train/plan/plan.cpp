#include "train/plan/plan.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/units.h"
#include "train/plan/recipe.h"
#include "train/settings/trained_model.h"

namespace nmt::train {
namespace {

class Planner {
 public:
  Planner(SettingSet settings, const Job& job, Machine& machine)
      : plan_{std::move(settings)}, job_(job), machine_(machine), teams_(machine.topology().groups()) {
    capacity_.has_gpu = machine.has_gpu();
    capacity_.fits = [this](const Settings& sizes) { return machine_.fits(sizes); };
  }

  Plan run() && {
    link_ = given_plan(*settings_, teams_.hosts());
    if (job_.origin == Origin::fine_tuned) choose_adapters();
    if (sizes_) depends_on_speed(settings_) ? fit_to_speed() : fit();
    if (plans_link_) plan_link();
    if (sizes_ && link_.is_local()) fit_to_local_steps();
    if (plans_link_) plan_.reasons.push_back(link_.reason);
    if (link_.is_local()) raise_rate();
    if (sizes_) explain_size();
    return std::move(plan_);
  }

 private:
  void choose_adapters() {
    constexpr int32_t rank = 16;
    if (settings_.is_given(&Settings::adapter_rank) || job_.model.architecture == model::Architecture::lstm) return;
    const bool suits = !capacity_.has_gpu && adapters_suffice(job_.model, job_.corpus);
    if (!suits && machine_.fits(*settings_)) return;
    settings_.choose(&Settings::adapter_rank, rank);
    plan_.reasons.push_back(
        fmt::format("chose --adapter-rank {}, as {}", rank,
                    suits ? "the model is large for this corpus" : "training all the weights needs more memory"));
  }

  void fit() { size_reason_ = fit_to_job(settings_, job_.corpus, capacity_); }

  // A moment of other work on the machine must not shrink the model of a long run.
  void time_devices() {
    machine_.time(*settings_, sizes_ ? std::min(planned_seconds(settings_, job_.corpus) / 400, 2.0) : 0);
    is_timed_ = true;
  }

  // A wider model keeps a device busier, and a GPU far busier. So the model that one speed leads to is timed in turn.
  void fit_to_speed() {
    constexpr int most_timings = 4;
    capacity_.speed = [](const Settings& /*any*/) { return 1; };  // which leads to the smallest model
    fit();
    capacity_.speed = [this](const Settings& sizes) { return tokens_a_second(sizes); };
    for (int timings = 0, timed_width = 0; timings < most_timings && settings_->width > timed_width; ++timings) {
      timed_width = settings_->width;
      time_devices();
      fit();
    }
  }

  double fastest_team(const Settings& sizes) const {
    const std::vector<double> speeds = machine_.speeds(sizes);
    std::vector<double> sums(teams_.hosts());
    for (int rank = 0; rank < teams_.ranks(); ++rank) sums[teams_.host_of(rank)] += speeds[rank];
    return std::ranges::max(sums);
  }

  // Of the ranks together. Unless the work is balanced, each goes at the pace of the slowest.
  double tokens_a_second(const Settings& sizes) const {
    const std::vector<double> speeds = machine_.speeds(sizes);
    const double all = std::accumulate(speeds.begin(), speeds.end(), 0.0);
    if (link_.is_local() && !link_.waits) return std::lerp(fastest_team(sizes), all, worth_of_further_teams(link_));
    return plans_link_ || link_.balances ? all : teams_.ranks() * std::ranges::min(speeds);
  }

  void plan_link_for_model() {
    const auto model = make_trained_model(model_of(*settings_, job_.model), *settings_);
    link_ = plan_for_link(*settings_,
                          {.link = link_speed_,
                           .hosts = machine_.topology().hosts(),
                           .parameters = static_cast<double>(model->layout().trained_size()),
                           .update_seconds = static_cast<double>(settings_->batch_tokens) / tokens_a_second(*settings_),
                           .wire_bytes = machine_.wire_bytes(),
                           .may_grow_batch = sizes_ && !settings_.is_given(&Settings::batch_tokens),
                           .may_be_synchronous = job_.origin != Origin::replanned && !link_.is_local()});
  }

  void plan_link() {
    if (!is_timed_) time_devices();
    link_speed_ = machine_.link();
    plan_link_for_model();
    if (sizes_ && link_.is_local()) {
      fit();  // as the other hosts are now worth less
      plan_link_for_model();
    } else if (link_.batch_factor != 1) {
      grow_batch(link_.batch_factor);
      fit_rate(settings_, job_.corpus, capacity_);
    }
  }

  // Each team takes steps of the size that suits its own tokens. Their rate is left to raise_rate().
  void fit_to_local_steps() {
    if (settings_->max_updates) return;
    const double teams = teams_.hosts();
    grow_batch(teams / std::sqrt(capacity_.speed ? tokens_a_second(*settings_) / fastest_team(*settings_) : teams));
    if (plans_link_) plan_link_for_model();
  }

  void grow_batch(double factor) {
    settings_.choose(&Settings::batch_tokens,
                     std::llround(factor * static_cast<double>(settings_->batch_tokens) / 256) * 256);
  }

  void raise_rate() {
    if (settings_.is_given(&Settings::lr)) return;
    link_.rate_factor = rate_factor_for(link_, teams_.hosts());
    plan_.reasons.push_back(
        fmt::format("with local steps, the learning rate is {:.2f} times that of the recipe", link_.rate_factor));
  }

  void explain_size() {
    const double speed = capacity_.speed ? capacity_.speed(*settings_) : 0;
    plan_.reasons.push_back(
        fmt::format("chose --width {} --layers {} --decoder-layers {} --batch-tokens {}: {}{}", settings_->width,
                    settings_->layers, settings_->decoder_layers, settings_->batch_tokens,
                    speed > 0 ? fmt::format("at the measured {} tokens/s, ", format_count(std::llround(speed))) : "",
                    size_reason_));
    if (speed == 0 || settings_->max_seconds) return;
    const double epochs = settings_->max_epochs.value_or(0);
    plan_.reasons.push_back(
        fmt::format("chose --max-epochs {}, which will take about {}; for another time, give --max-time", epochs,
                    format_duration(epochs * job_.corpus.target_tokens / speed)));
  }

  Plan plan_;
  SettingSet& settings_ = plan_.settings;
  LinkPlan& link_ = plan_.link;
  const Job& job_;
  Machine& machine_;
  const comm::Topology teams_;
  const bool sizes_ = job_.origin == Origin::fresh && settings_->arch == Preset::automatic;
  const bool plans_link_ = !settings_->local_steps && machine_.topology().hosts() > 1;
  bool is_timed_ = false;
  Capacity capacity_;
  comm::LinkSpeed link_speed_;
  std::string size_reason_;
};

}  // namespace

Plan plan_run(SettingSet settings, const Job& job, Machine& machine) {
  return Planner(std::move(settings), job, machine).run();
}

}  // namespace nmt::train
