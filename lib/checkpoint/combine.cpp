#include "checkpoint/combine.h"

#include <algorithm>
#include <cmath>

#include "base/units.h"

namespace nmt::checkpoint {
namespace {

// How two models differ in a way that makes their weights incomparable; empty if they do not.
std::string mismatch(const Checkpoint& a, const Checkpoint& b) {
  const Fields ours = config_fields(a.header().config), theirs = config_fields(b.header().config);
  for (const auto& [name, value] : ours) {
    if (name != "max_length" && theirs.at(name) != value)
      return fmt::format("{} has {} {}, but {} has {}", a.path(), name, value, b.path(), theirs.at(name));
  }
  if (a.read_lexicon().vocabulary().hash() == b.read_lexicon().vocabulary().hash()) return "";
  return fmt::format("{} and {} have different vocabularies", a.path(), b.path());
}

struct Distance {
  double largest = 0, squares = 0, own_squares = 0;
  bool identical = true;
};

Distance measure(const std::vector<float>& a, const std::vector<float>& b) {
  Distance distance{.identical = bytes_of(std::span(a)) == bytes_of(std::span(b))};
  for (size_t i = 0; i < a.size(); ++i) {
    const double difference = double{a[i]} - b[i];
    distance.largest = std::max(distance.largest, std::abs(difference));
    distance.squares += difference * difference;
    distance.own_squares += double{a[i]} * a[i];
  }
  return distance;
}

}  // namespace

void average_checkpoints(std::span<const Checkpoint> checkpoints, const std::string& output, Storage type,
                         std::optional<double> length_penalty) {
  const Checkpoint* newest = &checkpoints.front();
  const CheckpointHeader* tuned = nullptr;
  for (const Checkpoint& other : checkpoints) {
    if (const std::string problem = mismatch(checkpoints.front(), other); !problem.empty()) {
      fail("{}; only checkpoints of one model can be averaged", problem);
    }
    if (other.header().update > newest->header().update) newest = &other;
    if (other.header().length_penalty && (tuned == nullptr || other.header().update > tuned->update))
      tuned = &other.header();
  }
  CheckpointHeader header = newest->header();
  header.state.clear();
  header.length_penalty = length_penalty || tuned == nullptr ? length_penalty : tuned->length_penalty;
  if (checkpoints.size() > 1) header.score.reset();

  CheckpointWriter writer(output, header, newest->layout(), newest->read_lexicon(), type);
  std::vector<float> values;
  std::vector<double> sums;
  for (const model::NamedParam& param : newest->layout().tensors()) {
    sums.assign(param.size(), -0.0);  // which, unlike 0, keeps the sign of a zero
    for (const Checkpoint& checkpoint : checkpoints) {
      checkpoint.read_parameter(param, values);
      for (size_t i = 0; i < sums.size(); ++i) sums[i] += values[i];
    }
    for (size_t i = 0; i < sums.size(); ++i)
      values[i] = static_cast<float>(sums[i] / static_cast<double>(checkpoints.size()));
    writer.append(values);
  }
  writer.commit();
}

Comparison compare_checkpoints(const Checkpoint& a, const Checkpoint& b) {
  if (const std::string problem = mismatch(a, b); !problem.empty()) return {problem + "\n", false};
  std::string report;
  if (a.header().update != b.header().update)
    report += fmt::format("update {} against {}\n", a.header().update, b.header().update);
  uint64_t differing_weights = 0, differing_others = 0, compared_others = 0;
  std::vector<float> ours, theirs;
  for (const model::NamedParam& param : a.layout().tensors()) {
    a.read_parameter(param, ours);
    b.read_parameter(param, theirs);
    const Distance distance = measure(ours, theirs);
    if (distance.identical) continue;
    ++differing_weights;
    report += fmt::format("{:<60} largest difference {:<10.3g} relative {:.3g}\n", param.name, distance.largest,
                          std::sqrt(distance.squares / std::max(distance.own_squares, 1e-300)));
  }
  for (const TensorInfo& tensor : a.tensors()) {
    const TensorInfo* other = b.find(tensor.name);
    if (other == nullptr || !tensor.name.starts_with("optimizer.") || other->shape != tensor.shape) continue;
    a.read_floats(tensor, ours);
    b.read_floats(*other, theirs);
    ++compared_others;
    differing_others += measure(ours, theirs).identical ? 0 : 1;
  }
  report += differing_weights == 0 ? "the weights are identical"
                                   : fmt::format("{} of {} differ", differing_weights,
                                                 format_count(a.layout().tensors().size(), "weight tensor"));
  if (compared_others > 0) {
    report += differing_others == 0 ? "; the optimizer's state is identical" : "; the optimizer's state has changed";
  }
  return {report + "\n", differing_weights == 0};
}

}  // namespace nmt::checkpoint
