#include "decode/search_team.h"

#include <algorithm>
#include <atomic>

#include "decode/beam_search.h"
#include "decode/single_path.h"
#include "device/open_device.h"

namespace nmt::decode {
namespace {

// With fewer source tokens than this for each, threads would spend their time reading weights.
constexpr int64_t least_tokens_a_thread = 64;

device::DeviceBuffer load_weights(device::Device& device, const checkpoint::Checkpoint& checkpoint, DType precision) {
  const model::ParameterLayout& layout = checkpoint.layout();
  device::DeviceBuffer weights = device.zeros(precision, 1, layout.size());
  const device::DeviceBuffer wide = device.buffer(DType::f32, 1, checkpoint::most_floats_a_part);
  for (const model::NamedParam& param : layout.tensors()) {
    int64_t offset = param.offset;
    checkpoint.read_parameter(param, [&](std::span<const float> part) {
      device.upload(wide.col_range(0, std::ssize(part)), part.data());
      device.run(device::Copy{weights.col_range(offset, std::ssize(part)), wide.col_range(0, std::ssize(part))});
      offset += std::ssize(part);
    });
  }
  float last = 0;
  device.download_now(&last, wide.col_range(0, 1));  // `wide` may be freed only once the copies are done
  return weights;
}

}  // namespace

SearchTeam::SearchTeam(device::Device& device, int threads, std::span<const checkpoint::Checkpoint> checkpoints,
                       tokenizer::Lexicon lexicon, DType precision, const SearchOptions& options)
    : lexicon_(std::move(lexicon)),
      options_(options),
      precision_(device::precision_of(device.traits(), precision)),
      team_(device.traits().kind == device::DeviceKind::cpu ? threads : 1) {
  for (const checkpoint::Checkpoint& checkpoint : checkpoints) {
    configs_.push_back(checkpoint.header().config);
    weights_.push_back(load_weights(device, checkpoint, precision));
  }
  equip(whole_device_, device, options_);
}

size_t SearchTeam::longest_source() const {
  int32_t least = INT32_MAX;
  for (const model::ModelConfig& config : configs_) least = std::min(least, config.max_length);
  return least;
}

size_t SearchTeam::longest_target() const {
  int32_t least = INT32_MAX;
  for (const auto& model : whole_device_.models) least = std::min(least, model->longest_output());
  return least - 1;
}

void SearchTeam::equip(Worker& worker, device::Device& device, SearchOptions options) const {
  // Each step reads all the weights, which on a CPU costs more than a wider step's misses in the cache.
  if (options.batch_tokens == 0 && device.traits().kind == device::DeviceKind::cpu)
    options.batch_tokens = 2 * usual_batch_tokens(device.traits(), options);
  std::vector<Member> members;
  for (size_t i = 0; i < configs_.size(); ++i) {
    model::ModelConfig config = configs_[i];
    if (options.method == Method::score) config.conventions.target_tag = 0;  // a given target has its tag, to be scored
    model::Model& model = *worker.models.emplace_back(model::make_model(config));
    model.place(device);
    members.push_back({&model, weights_[i]});
  }
  switch (options.method) {
    case Method::beam: worker.search = std::make_unique<BeamSearch>(device, members, lexicon_, options); break;
    case Method::sample: worker.search = std::make_unique<Sampler>(device, members, lexicon_, options); break;
    case Method::score: worker.search = std::make_unique<PairScorer>(device, members, lexicon_, options); break;
  }
}

void SearchTeam::hire_workers(size_t count) {
  SearchOptions options = options_;
  options.memory_share /= team_.size();
  while (workers_.size() < count) {
    Worker& worker =
        workers_.emplace_back(Worker{device::open_device({.kind = device::DeviceKind::cpu, .precision = precision_})});
    equip(worker, *worker.own_device, options);
  }
}

std::vector<Hypotheses> SearchTeam::run(std::span<const model::Example> examples) {
  int64_t tokens = 0;
  for (const model::Example& example : examples) tokens += std::ssize(example.source) + 1;
  const int threads = team_.size();
  if (threads == 1 || tokens < threads * least_tokens_a_thread || std::ssize(examples) < threads)
    return whole_device_.search->run(examples);
  hire_workers(threads);
  // As many batches for each thread, so that they finish together.
  const int64_t rounds = divide_up(tokens, threads * workers_.front().search->batch_tokens());
  const std::vector<ExampleIndices> batches = plan_batches(examples, divide_up(tokens, threads * rounds));
  std::vector<Hypotheses> results(examples.size());
  std::atomic<size_t> next = 0;
  team_.run(threads, [&](int /*task*/, int thread) {
    for (size_t batch = next++; batch < batches.size(); batch = next++)
      workers_[thread].search->run_batch(examples, batches[batch], results);
  });
  return results;
}

}  // namespace nmt::decode
