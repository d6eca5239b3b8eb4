#include "report/decay.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace nmt::report {
namespace {

using Column = std::vector<double>;

double dot(const Column& a, const Column& b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); }

// What least squares on `by` leaves of `values`.
Column without(Column values, const Column& by) {
  const double factor = dot(values, by) / dot(by, by);
  for (size_t i = 0; i < values.size(); ++i) values[i] -= factor * by[i];
  return values;
}

// The rate and its sum so far, read off lines between the log's records.
class RateCurve {
 public:
  struct Point {
    double update, rate, sum;
  };

  explicit RateCurve(const History& run) {
    for (const TrainPoint& point : run.train) {
      if (point.update > points_.back().update) points_.push_back(next(points_.back(), point.update, point.rate));
    }
  }

  double peak() const { return std::ranges::max(points_, {}, &Point::rate).rate; }

  Point at(double update) const {
    const auto after = std::ranges::upper_bound(points_, update, {}, &Point::update);
    if (after == points_.end()) return points_.back();
    const Point& before = after[-1];
    const double part = (update - before.update) / (after->update - before.update);
    return next(before, update, before.rate + part * (after->rate - before.rate));
  }

 private:
  static Point next(const Point& before, double update, double rate) {
    return {update, rate, before.sum + (update - before.update) * (before.rate + rate) / 2};
  }

  std::vector<Point> points_{{0, 0, 0}};
};

}  // namespace

std::optional<DecayFit> fit_decay(const History& run) {
  constexpr size_t fewest_points = 5, unknowns = 3;
  if (run.valid.empty()) return std::nullopt;
  const RateCurve rates(run);
  const double end = run.valid.back().update, whole_sum = rates.at(end).sum;
  if (!(rates.at(end).rate < rates.peak() / 10)) return std::nullopt;
  const auto unlearnt_at = [&](double update) { return std::sqrt(whole_sum / rates.at(update).sum); };
  Column loss, unlearnt, rate;
  for (const ValidPoint& point : run.valid) {
    if (point.update <= end / 5) continue;
    loss.push_back(point.nll);
    unlearnt.push_back(unlearnt_at(point.update));
    rate.push_back(rates.at(point.update).rate);
  }
  if (loss.size() < fewest_points) return std::nullopt;

  const Column ones(loss.size(), 1);
  for (Column* column : {&loss, &unlearnt, &rate}) *column = without(*column, ones);
  // Noise cannot lower the loss, so a fit that says so is made without it.
  if (dot(without(loss, unlearnt), rate) > 0) {
    loss = without(loss, rate);
    unlearnt = without(unlearnt, rate);
  }
  const Column misfit = without(loss, unlearnt);
  const double spread = dot(unlearnt, unlearnt), learning = std::max(dot(loss, unlearnt) / spread, 0.0);
  const double error = std::sqrt(dot(misfit, misfit) / static_cast<double>(loss.size() - unknowns) / spread);
  const double doubling = 1 - std::sqrt(0.5);
  const DecayFit fit{doubling * learning, doubling * error, learning * (unlearnt_at(0.75 * end) - 1)};
  return std::isfinite(fit.doubling_gain + fit.error + fit.last_quarter_learnt) ? std::optional(fit) : std::nullopt;
}

}  // namespace nmt::report
