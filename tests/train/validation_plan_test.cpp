#include "train/validation_plan.h"

#include <cmath>

#include "base/random.h"
#include "support/helpers.h"

using namespace nmt;
using namespace nmt::train;

namespace {

struct Validated {
  std::vector<int64_t> updates;
  ValidationState state;
  bool changed_subsets = false;
};

// As the trainer does it, with 10 updates a second.
Validated follow_plan(const Settings& settings, int64_t set_tokens, double epoch_updates) {
  const ValidationPlan plan(settings, {set_tokens}, epoch_updates);
  Validated run;
  for (Progress now; !settings.limits().reached(now);) {
    const Progress before = now;
    now = {before.updates + 1, (before.updates + 1) / 10, (before.updates + 1) / epoch_updates};
    if (!settings.limits().reached(now) && !plan.is_due(before, now, run.state)) continue;
    const Subsets old = run.state.subsets;
    plan.begin(std::llround(now.updates), now, run.state);
    run.changed_subsets |= !run.updates.empty() && (old.loss_tokens != run.state.subsets.loss_tokens ||
                                                    old.bleu_tokens != run.state.subsets.bleu_tokens);
    run.updates.push_back(std::llround(now.updates));
  }
  return run;
}

}  // namespace

TEST_CASE("validation plan: under any limit there are enough validations, evenly spaced, within 3% of the run") {
  Random random(1);
  for (int round = 0; round < 200; ++round) {
    const auto updates = static_cast<double>(150 + random.below(3000));
    const auto epoch_updates = static_cast<double>(20 + random.below(5000));
    const int64_t set_tokens = int64_t{100} << random.below(14);
    Settings settings{.batch_tokens = int64_t{2048} << random.below(4)};
    if (round % 3 == 0) settings.max_updates = std::llround(updates);
    if (round % 3 == 1) settings.max_seconds = updates / 10;
    if (round % 3 == 2) settings.max_epochs = updates / epoch_updates;
    CAPTURE(round);
    const Validated run = follow_plan(settings, set_tokens, epoch_updates);
    REQUIRE(run.updates.size() >= 6);
    CHECK(!run.changed_subsets);
    // A forward pass is a third of an update, and a greedy search less than a whole one.
    const Subsets& subsets = run.state.subsets;
    const auto each = static_cast<double>(std::min(set_tokens, subsets.loss_tokens)) / 3 +
                      0.8 * static_cast<double>(std::min(set_tokens, subsets.bleu_tokens));
    const auto count = static_cast<double>(run.updates.size());
    CHECK(count * each < 0.03 * updates * static_cast<double>(settings.batch_tokens));
    for (size_t i = 0; i < run.updates.size(); ++i)
      CHECK(std::abs(static_cast<double>(run.updates[i]) / updates * count - static_cast<double>(i + 1)) < 0.6);
  }
}

TEST_CASE("validation plan: a long run measures the whole set each epoch, and so does ranking by BLEU, at any cost") {
  Settings settings{.batch_tokens = 4096, .max_epochs = 30};
  const Validated by_loss = follow_plan(settings, 15000, 400);
  CHECK(by_loss.updates.size() == 30);
  CHECK(by_loss.state.subsets.loss_tokens >= 15000);
  settings.valid_metric = checkpoint::Metric::bleu;
  const Validated by_bleu = follow_plan(settings, 1000000, 400);
  CHECK(by_bleu.updates.size() == 30);
  CHECK(by_bleu.state.subsets.bleu_tokens >= 1000000);
}

TEST_CASE("validation plan: a subset has the set's spread of lengths, whatever its order") {
  const std::vector<int32_t> ids(100);
  std::vector<corpus::PairView> pairs;
  for (size_t i = 0; i < 1000; ++i) pairs.push_back({ids, std::span(ids).first(i % 100)});
  std::vector<size_t> lengths;
  for (const corpus::PairView& pair : evenly_chosen(pairs, 260, 3)) lengths.push_back(pair.target.size());
  CHECK(lengths == std::vector<size_t>{10, 30, 50, 70, 90});
  CHECK(evenly_chosen(pairs, 1, 3).size() == 3);
  CHECK(evenly_chosen(pairs, 50500, 3).size() == 1000);
}
