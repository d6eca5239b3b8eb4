#include "search/job_queue.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/rounding.h"

namespace nmt::search {
namespace {

int64_t tokens_of(const Job& job) {
  return std::max(std::ssize(job.example.source), std::ssize(job.example.target)) + std::ssize(job.unrelated) + 1;
}

}  // namespace

// Sentences of like length go together, as they end at like times, which keeps the steps wide. The longest go first.
Call::Call(std::span<const Job> all, std::stop_token token)
    : jobs(all), stop(std::move(token)), results(all.size()), waiting(all.size()) {
  std::iota(waiting.rbegin(), waiting.rend(), 0);
  std::ranges::stable_sort(waiting, {}, [&](size_t i) {
    return std::tuple(jobs[i].options.shape(), jobs[i].example.target.size(), jobs[i].example.source.size());
  });
}

double Call::share_taken() const {
  int64_t all = 0, left = 0;
  for (const Job& job : jobs) all += tokens_of(job);
  for (const size_t index : waiting) left += tokens_of(jobs[index]);
  return 1 - static_cast<double>(left) / static_cast<double>(all);
}

int64_t usual_batch_tokens(const device::DeviceTraits& traits, const SearchOptions& options) {
  constexpr int64_t usual_length = 32;
  if (traits.decoding_rows > 0) return usual_length * traits.decoding_rows / std::max(options.rows(), 4);
  return divide_up(traits.micro_tokens, std::max(options.rows(), 2));
}

BatchLimits batch_limits(const device::DeviceTraits& traits, const SearchOptions& options, int64_t members) {
  const int64_t rows = traits.decoding_rows;
  // Each step reads all the weights, which on a CPU costs more than a wider step's misses in the cache.
  const int64_t usual = (rows == 0 ? 2 : 1) * usual_batch_tokens(traits, options);
  const int64_t tokens = options.batch_tokens > 0 ? options.batch_tokens : usual;
  if (rows == 0) return {tokens, INT64_MAX};
  // Scoring brings back a number for each token and member, where a step of beam search brings four for each row.
  if (options.method == Method::score) return {std::min(tokens, divide_up(3 * rows, members)), rows};
  return {tokens, std::max<int64_t>(rows / options.rows(), 1)};
}

size_t JobQueue::size() const {
  size_t jobs = 0;
  for (const Call* const call : calls_) jobs += call->waiting.size();
  return jobs;
}

void JobQueue::add(Call& call) {
  for (const size_t index : call.waiting) tokens_ += tokens_of(call.jobs[index]);
  if (!call.waiting.empty()) calls_.push_back(&call);
}

void JobQueue::withdraw(Call& call) {
  for (const size_t index : std::exchange(call.waiting, {})) tokens_ -= tokens_of(call.jobs[index]);
  std::erase(calls_, &call);
}

std::vector<Entry> JobQueue::take(const BatchLimits& limits) {
  const auto shape = next().options.shape();
  Call* const leader = calls_.front();
  std::vector<Entry> batch;
  int64_t tokens = 0, sentences = 0;
  for (Call* const call : calls_) {
    if (call != leader && (call->is_apart || leader->is_apart)) continue;
    for (; !call->waiting.empty(); call->waiting.pop_back(), ++call->running) {
      const Job& job = call->jobs[call->waiting.back()];
      // With constraints, a step brings back as much for each row as for another sentence, and their suggestions.
      const int64_t share = job.constraints != nullptr ? 3 * job.rows() : job.unrelated.empty() ? 1 : 2;
      const bool is_full = tokens >= limits.tokens || share > limits.sentences - sentences;
      if (job.options.shape() != shape || (is_full && !batch.empty())) break;
      batch.push_back({call, call->waiting.back()});
      tokens += tokens_of(job);
      sentences += share;
    }
  }
  tokens_ -= tokens;
  calls_.pop_front();
  calls_.push_back(leader);
  std::erase_if(calls_, [](const Call* call) { return call->waiting.empty(); });
  return batch;
}

void JobQueue::put_back(std::span<const Entry> entries) {
  for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry) {
    if (entry->call->waiting.empty()) calls_.push_back(entry->call);
    entry->call->waiting.push_back(entry->index);
    --entry->call->running;
    tokens_ += tokens_of(entry->job());
  }
}

}  // namespace nmt::search
