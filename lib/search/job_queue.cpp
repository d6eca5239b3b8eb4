#include "search/job_queue.h"

#include <algorithm>
#include <numeric>

namespace nmt::search {
namespace {

bool are_alike(const Job& one, const Job& other) {
  return one.options == other.options && one.constraints == other.constraints && one.guide == other.guide &&
         one.example.target_tag == other.example.target_tag &&
         (one.options.method != Method::sample || one.example.key == other.example.key) &&
         std::ranges::equal(one.example.source, other.example.source) &&
         std::ranges::equal(one.example.target, other.example.target) && std::ranges::equal(one.rival, other.rival);
}

}  // namespace

// The longest go first, so that the last batches soon end.
Call::Call(std::span<const Job> all, std::stop_token token)
    : jobs(all), stop(std::move(token)), results(all.size()), originals(all.size()) {
  std::vector<size_t> order(jobs.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](size_t a, size_t b) {
    const auto key = [](const Job& job) {
      return std::tuple(job.shape(), job.example.target.size(), job.example.source.size());
    };
    if (key(jobs[a]) != key(jobs[b])) return key(jobs[a]) < key(jobs[b]);
    return std::ranges::lexicographical_compare(jobs[a].example.source, jobs[b].example.source);
  });
  for (const size_t index : order) {
    if (waiting.empty() || !are_alike(next(), jobs[index])) {
      waiting.push_back(index);
      all_tokens += jobs[index].tokens();
    }
    originals[index] = waiting.back();
  }
  waiting_tokens = all_tokens;
}

Kind Call::next_kind() const {
  constexpr int64_t paragraph_tokens = 256;
  return {next().shape(), all_tokens <= paragraph_tokens, is_apart ? this : nullptr};
}

void Call::finish(size_t index, Hypotheses found) {
  results[index] = std::move(found);
  done_tokens += jobs[index].tokens();
  --running;
}

std::vector<Hypotheses> Call::take_results() {
  for (size_t index = 0; index < jobs.size(); ++index) {
    if (originals[index] != index) results[index] = results[originals[index]];
  }
  return std::move(results);
}

void JobQueue::add(Call& call) {
  if (!call.waiting.empty()) calls_.push_back(&call);
}

void JobQueue::withdraw(Call& call) {
  call.waiting.clear();
  call.waiting_tokens = 0;
  calls_.remove(&call);
}

const Call* JobQueue::first_of(const Kind& kind) const {
  const auto found = std::ranges::find(calls_, kind, &Call::next_kind);
  return found == calls_.end() ? nullptr : *found;
}

std::vector<Entry> JobQueue::take(const Kind& kind, const BatchSizer& sizer, Load load, const Load& limits) {
  std::vector<Entry> taken;
  while (load.tokens < limits.tokens) {
    const auto turn = std::ranges::find(calls_, kind, &Call::next_kind);
    if (turn == calls_.end()) break;
    Call& call = **turn;
    const bool is_first = load.tokens == 0;
    load += sizer.load_of(call.next());
    if (!is_first && (load.rows > limits.rows || load.bytes > limits.bytes)) break;
    taken.push_back({&call, call.waiting.back()});
    call.waiting_tokens -= call.next().tokens();
    call.waiting.pop_back();
    ++call.running;
    calls_.splice(calls_.end(), calls_, turn);
    if (call.waiting.empty()) calls_.pop_back();
  }
  return taken;
}

void JobQueue::put_back(const Entry& entry) {
  Call& call = *entry.call;
  if (call.waiting.empty()) calls_.push_back(&call);
  call.waiting.push_back(entry.index);
  call.waiting_tokens += entry.job().tokens();
  --call.running;
}

}  // namespace nmt::search
