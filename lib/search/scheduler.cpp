#include "search/scheduler.h"

#include <algorithm>
#include <utility>

#include "base/activity.h"
#include "base/rounding.h"
#include "base/thread.h"
#include "search/beam_search.h"
#include "search/pair_scorer.h"
#include "search/sampler.h"

namespace nmt::search {
namespace {

template <class... Args>
std::unique_ptr<Search> make_search(Method method, Args&&... args) {
  if (method == Method::beam) return std::make_unique<BeamSearch>(std::forward<Args>(args)...);
  if (method == Method::sample) return std::make_unique<Sampler>(std::forward<Args>(args)...);
  return std::make_unique<PairScorer>(std::forward<Args>(args)...);
}

}  // namespace

Scheduler::Scheduler(const Ensemble& ensemble, int threads, double memory_share)
    : ensemble_(ensemble),
      memory_share_(memory_share),
      lanes_(!on_cpu()     ? 2
             : threads > 1 ? threads
                           : 0) {}

Scheduler::~Scheduler() {
  Lock lock(mutex_);
  is_closing_ = true;
  lock.unlock();
  changed_.notify_all();
  for (std::thread& helper : helpers_) helper.join();
}

std::vector<Hypotheses> Scheduler::run(std::span<const Job> jobs, const std::stop_token& stop,
                                       const Progress& progress) {
  Call call(jobs, stop);
  const std::stop_callback wake(stop, [this] {
    const Lock lock(mutex_);
    changed_.notify_all();
  });
  Lock lock(mutex_);
  queue_.add(call);
  try {
    if (!jobs.empty()) plan();
  } catch (...) {
    call.failure = std::current_exception();
  }
  for (;;) {
    if (call.failure || stop.stop_requested()) queue_.withdraw(call);
    if (call.waiting.empty() && call.running == 0) break;
    if (call.waiting.empty() || !work(lock, &call)) changed_.wait(lock);
    if (progress) progress(call.share_taken());
  }
  if (call.failure) std::rethrow_exception(call.failure);
  if (stop.stop_requested()) fail(cancelled, "the request was cancelled");
  return std::move(call.results);
}

BatchLimits Scheduler::limits_of(const Job& job) const {
  return batch_limits(ensemble_.device->traits(), job.options, std::ssize(ensemble_.networks));
}

// Decides, when jobs have come, whether what is waiting is worth sharing out.
void Scheduler::plan() {
  // With fewer tokens each, cores would spend their time reading weights. A GPU takes as long for a thinner step.
  const int64_t least_tokens = on_cpu() ? 64 : limits_of(queue_.next()).tokens / 4;
  const bool shares =
      !lanes_.empty() && queue_.size() >= lanes_.size() && queue_.tokens() >= std::ssize(lanes_) * least_tokens;
  shared_tokens_ = shares ? queue_.tokens() : 0;
  while (shares && on_cpu() && helpers_.size() + 1 < lanes_.size())
    helpers_.push_back(start_thread([this] { help(); }));
  if (shares) changed_.notify_all();
}

void Scheduler::help() {
  for (Lock lock(mutex_); !is_closing_;) {
    if (shared_tokens_ == 0 || !work(lock, nullptr)) changed_.wait(lock);
  }
}

// None if the device is fully taken.
std::vector<Scheduler::Lane*> Scheduler::take_lanes() {
  std::vector<Lane*> free;
  for (Lane& lane : lanes_) {
    if (!lane.is_taken && !whole_.is_taken) free.push_back(&lane);
  }
  if (shared_tokens_ == 0 && !whole_.is_taken && free.size() == lanes_.size()) free = {&whole_};
  if (on_cpu() && !free.empty()) free.resize(1);
  for (Lane* const lane : free) lane->is_taken = true;
  return free;
}

// Runs a batch, without the lock meanwhile. On a GPU it goes on while its caller has jobs waiting. False if there is
// no batch, or no lane for it.
bool Scheduler::work(Lock& lock, const Call* caller) {
  const std::vector<Lane*> lanes = queue_.empty() ? std::vector<Lane*>() : take_lanes();
  if (lanes.empty()) return false;
  lanes.front()->batch = take_batch(*lanes.front());
  lock.unlock();
  {
    Lock turn(ensemble_.device_turn, std::defer_lock);
    if (!on_cpu() || lanes.front() == &whole_) turn.lock();
    while (std::ranges::any_of(lanes, [](const Lane* lane) { return !lane->batch.empty(); })) {
      for (Lane* const lane : lanes) {
        if (lane->batch.empty()) {
          const Lock queue_lock(mutex_);
          if (!caller->waiting.empty() && !caller->failure && !caller->stop.stop_requested())
            lane->batch = take_batch(*lane);
        }
        if (!lane->batch.empty()) advance(*lane);
      }
    }
  }
  lock.lock();
  for (Lane* const lane : lanes) lane->is_taken = false;
  changed_.notify_all();
  return true;
}

std::vector<Entry> Scheduler::take_batch(const Lane& lane) {
  BatchLimits limits = limits_of(queue_.next());
  // As many batches for each lane, so that they finish together.
  if (const int64_t count = std::ssize(lanes_); shared_tokens_ > 0 && &lane != &whole_)
    limits.tokens = divide_up(shared_tokens_, count * divide_up(shared_tokens_, count * limits.tokens));
  return queue_.take(limits);
}

// Starts the lane's batch, or waits for its last step and queues the next.
void Scheduler::advance(Lane& lane) {
  std::vector<Hypotheses> results;
  std::exception_ptr failure;
  try {
    if (!lane.search) return start(lane);
    lane.search->wait();
    note_activity();
    const bool is_wanted =
        !std::ranges::all_of(lane.batch, [](const Entry& entry) { return entry.call->stop.stop_requested(); });
    if (is_wanted && lane.search->step()) return;
    for (size_t i = 0; is_wanted && i < lane.batch.size(); ++i) results.push_back(lane.search->take_result(i));
  } catch (...) {
    failure = std::current_exception();
  }
  end_batch(lane, std::move(results), failure);
}

void Scheduler::equip(Lane& lane) {
  if (&lane != &whole_ && !lane.own_device) lane.own_device = ensemble_.device->make_lane();
  device::Device& device = lane.own_device ? *lane.own_device : *ensemble_.device;
  std::vector<Member> members;
  for (const Ensemble::Network& network : ensemble_.networks) {
    members.push_back({lane.models.emplace_back(network.make()).get(), network.weights});
    members.back().model->place(device);
  }
  const double sharers = &lane == &whole_ ? 1 : static_cast<double>(lanes_.size());
  lane.predictor = std::make_unique<Predictor>(device, std::move(members), memory_share_ / sharers);
}

// A batch that would take too much memory is halved.
void Scheduler::start(Lane& lane) {
  if (!lane.predictor) equip(lane);
  for (;;) {
    std::vector<Job> jobs(lane.batch.size());
    std::ranges::transform(lane.batch, jobs.begin(), &Entry::job);
    lane.search =
        make_search(lane.batch.front().job().options.method, lane.own_device ? *lane.own_device : *ensemble_.device,
                    *lane.predictor, ensemble_.alphabet, std::move(jobs));
    if (lane.search->start()) return;
    const Lock lock(mutex_);
    queue_.put_back(std::span(lane.batch).subspan(lane.batch.size() / 2));
    lane.batch.resize(lane.batch.size() / 2);
    changed_.notify_all();
  }
}

// If a shared batch fails, nobody knows whose fault that was. So each of its callers tries again alone.
void Scheduler::end_batch(Lane& lane, std::vector<Hypotheses> results, const std::exception_ptr& failure) {
  lane.search.reset();
  const std::vector<Entry> batch = std::exchange(lane.batch, {});
  const Lock lock(mutex_);
  if (failure && batch.front().call != batch.back().call) {
    for (const Entry& entry : batch) entry.call->is_apart = true;
    queue_.put_back(batch);
  } else {
    for (size_t i = 0; i < batch.size(); ++i) {
      if (!results.empty() && !failure) batch[i].call->results[batch[i].index] = std::move(results[i]);
      if (failure) batch[i].call->failure = failure;
      --batch[i].call->running;
    }
  }
  changed_.notify_all();
}

}  // namespace nmt::search
