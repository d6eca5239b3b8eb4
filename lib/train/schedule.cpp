#include "train/schedule.h"

#include <algorithm>
#include <limits>

namespace nmt::train {

double Schedule::rate(int64_t update, double total) const {
  constexpr double warmup_share = 0.2, longest_warmup = 4000;
  const auto step = static_cast<double>(update);
  const double rise =
      std::max(warmup < 0 ? std::min(warmup_share * total, longest_warmup) : static_cast<double>(warmup), 1.0);
  if (step <= rise) return peak * step / rise;
  if (kind == "inverse-sqrt") return peak * std::sqrt(rise / step);
  // The last update still has a rate; the one after it would have none.
  if (kind == "linear") return peak * (std::max(total, step) + 1 - step) / (std::max(total, step) + 1 - rise);
  return peak;
}

double expected_updates(const Moment& limits, const Moment& now, double epoch_updates) {
  double total = limits.updates > 0 ? limits.updates : std::numeric_limits<double>::infinity();
  if (limits.epochs > 0)
    total = std::min(total, limits.epochs * (now.epochs > 0 ? now.updates / now.epochs : epoch_updates));
  if (limits.seconds > 0) total = std::min(total, limits.seconds * (now.seconds > 0 ? now.updates / now.seconds : 100));
  return total;
}

bool reached_limit(const Moment& limits, const Moment& now) {
  const auto measures = {&Moment::updates, &Moment::seconds, &Moment::epochs};
  return std::any_of(measures.begin(), measures.end(),
                     [&](auto measure) { return limits.*measure > 0 && now.*measure >= limits.*measure; });
}

}  // namespace nmt::train
