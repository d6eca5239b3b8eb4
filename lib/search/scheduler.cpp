#include "search/scheduler.h"

#include <algorithm>
#include <utility>

#include "base/rounding.h"
#include "base/thread.h"

namespace nmt::search {
namespace {

BatchSizer sizer_for(const Ensemble& ensemble, double memory_share) {
  std::vector<model::ModelConfig> members;
  for (const Ensemble::Network& network : ensemble.networks) members.push_back(network.make()->config());
  const std::scoped_lock turn(ensemble.device_turn);
  const auto free_bytes = static_cast<double>(ensemble.device->free_bytes());
  return {ensemble.device->traits(), members, static_cast<int64_t>(memory_share * free_bytes)};
}

}  // namespace

Scheduler::Scheduler(const Ensemble& ensemble, int threads, double memory_share)
    : ensemble_(ensemble),
      threads_(on_cpu() ? threads : 1),
      most_alike_(on_cpu() ? threads : 2),
      sizer_(sizer_for(ensemble, memory_share / most_alike_)) {}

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
  for (;;) {
    if (!call.is_wanted()) queue_.withdraw(call);
    if (call.waiting.empty() && call.running == 0) break;
    if (!take_turn(lock)) changed_.wait(lock);
    if (progress) progress(call.share_done());
  }
  changed_.notify_all();  // another thread takes the turns that this one would have
  lock.unlock();
  if (call.failure) std::rethrow_exception(call.failure);
  if (stop.stop_requested()) fail(cancelled, "the request was cancelled");
  return call.take_results();
}

// With fewer tokens each, cores would spend their time reading weights. A GPU takes as long for a thinner step.
Scheduler::Sharing Scheduler::sharing_for(const Call& call) const {
  const Kind kind = call.next_kind();
  int64_t tokens = 0;
  for (const Call* const other : queue_.calls()) tokens += other->next_kind() == kind ? other->waiting_tokens : 0;
  for (const Lane& lane : lanes_) tokens += lane.kind == kind ? lane.load.tokens : 0;
  const int64_t most = sizer_.limits(call.next().options).tokens;
  const int64_t least = on_cpu() ? std::min<int64_t>(most, 64) : divide_up(most, 4);
  const int64_t lanes = std::clamp<int64_t>(tokens / least, 1, most_alike_);
  return {lanes, std::min(most, divide_up(tokens, lanes))};
}

// A lane is open while it has sentences, or some of its kind are waiting. A few closed ones keep their memory.
void Scheduler::close_lanes() {
  for (Lane& lane : lanes_) {
    if (lane.kind && lane.entries.empty() && queue_.first_of(*lane.kind) == nullptr) lane.kind.reset();
  }
  lanes_.remove_if([this, closed = 0](Lane& lane) mutable {
    if (lane.kind || ++closed <= most_alike_ + 1) return false;
    const Lock turn = on_cpu() ? Lock() : Lock(ensemble_.device_turn);
    lane.batch.clear();
    return true;
  });
}

void Scheduler::open_lanes() {
  for (const Call* const call : queue_.calls()) {
    const Kind kind = call->next_kind();
    if (call != queue_.first_of(kind)) continue;
    for (int64_t missing = sharing_for(*call).lanes - std::ranges::count(lanes_, kind, &Lane::kind); missing > 0;
         --missing) {
      const auto closed = std::ranges::find_if(lanes_, [](const Lane& lane) { return !lane.kind; });
      Lane& lane = closed != lanes_.end() ? *closed : lanes_.emplace_back(Lane{Batch(ensemble_)});
      lane.kind = kind, lane.due = clock_;
    }
  }
}

// An encoder's pass is worth making only for some sentences together. On a CPU, a long one would hold up other lanes.
std::vector<Entry> Scheduler::refill(Lane& lane) {
  constexpr int64_t most_joining_tokens = 192;
  const Call* const call = queue_.first_of(*lane.kind);
  if (call == nullptr) return {};
  Load limits = sizer_.limits(call->next().options);
  if (8 * lane.load.tokens > 7 * limits.tokens || 8 * lane.load.rows > 7 * limits.rows) return {};
  int64_t spare_bytes = most_alike_ * limits.bytes;
  for (const Lane& other : lanes_) spare_bytes -= other.load.bytes;
  limits.bytes = std::min(limits.bytes, lane.load.bytes + spare_bytes);
  limits.tokens = sharing_for(*call).tokens;
  if (on_cpu()) limits.tokens = std::min(limits.tokens, lane.load.tokens + most_joining_tokens);
  std::vector<Entry> joining = queue_.take(*lane.kind, sizer_, lane.load, limits);
  for (const Entry& entry : joining) lane.load += sizer_.load_of(lane.entries.emplace_back(entry).job());
  return joining;
}

// Sees to a thread for each open lane, and returns the device for this one.
device::Device& Scheduler::equip(Lane& lane) {
  const int64_t wanted =
      std::min<int64_t>(threads_, std::ranges::count_if(lanes_, [](const Lane& one) { return one.kind.has_value(); }));
  while (std::ssize(helpers_) + 1 < wanted) {
    helpers_.push_back(start_thread([this] {
      for (Lock lock(mutex_); !is_closing_;) {
        if (!take_turn(lock)) changed_.wait(lock);
      }
    }));
  }
  if (std::ranges::count(lanes_, true, &Lane::is_taken) < wanted) changed_.notify_one();
  if (wanted == 1) return *ensemble_.device;
  if (!lane.core) lane.core = ensemble_.device->make_lane();
  return *lane.core;
}

// Runs a step, without the lock meanwhile. On a GPU a turn either queues a step or reads it. False if there is no lane
// to be had.
bool Scheduler::take_turn(Lock& lock) {
  if (std::ranges::count(lanes_, true, &Lane::is_taken) >= threads_) return false;
  close_lanes();
  open_lanes();
  const auto urgency = [](const Lane& lane) { return std::tuple(lane.is_taken || !lane.kind, lane.due); };
  const auto next = std::ranges::min_element(lanes_, {}, urgency);
  if (next == lanes_.end() || next->is_taken || !next->kind) return false;
  Lane& lane = *next;
  const bool begins = !lane.is_in_step, ends = lane.is_in_step || on_cpu();
  const std::vector<Entry> joining = begins ? refill(lane) : std::vector<Entry>();
  const int64_t cost = begins ? cost_of(lane, joining) : 0;
  clock_ = std::max(clock_, lane.due);
  lane.is_taken = true;
  std::vector<Hypotheses> results;
  std::exception_ptr failure;
  Lock turn(ensemble_.device_turn, std::defer_lock);
  try {
    device::Device& device = equip(lane);
    lock.unlock();
    if (&device == ensemble_.device) turn.lock();
    if (begins) lane.batch.begin_step(device, joining);
    if (ends) results = lane.batch.end_step();
  } catch (...) {
    failure = std::current_exception();
    lane.batch.clear();
  }
  if (turn) turn.unlock();
  if (!lock) lock.lock();
  lane.is_taken = false, lane.is_in_step = !ends && !failure;
  lane.due = std::max(lane.due + cost, clock_);
  if (failure) give_up(lane, failure);
  if (!failure && ends) hand_in(lane, std::move(results));
  return true;
}

// In rows of a step, of which reading the weights is worth a few. Short calls pay less, and so get more turns.
int64_t Scheduler::cost_of(const Lane& lane, std::span<const Entry> joining) const {
  if (!on_cpu()) return 1;
  int64_t rows = lane.load.rows + 8;
  for (const Entry& entry : joining) rows += entry.job().tokens();
  return lane.kind->is_short ? rows / 4 : rows;
}

void Scheduler::hand_in(Lane& lane, std::vector<Hypotheses> results) {
  std::vector<bool> stays;
  lane.load = {};
  for (const Entry& entry : lane.entries) {
    Hypotheses& found = results[stays.size()];
    stays.push_back(found.empty() && entry.call->is_wanted());
    if (stays.back()) {
      lane.load += sizer_.load_of(entry.job());
    } else {
      entry.call->finish(entry.index, std::move(found));
      changed_.notify_all();
    }
  }
  lane.batch.keep(stays);
  keep_where(lane.entries, stays);
}

// If a shared batch fails, nobody knows whose fault that was. So each of its callers tries again alone.
void Scheduler::give_up(Lane& lane, const std::exception_ptr& failure) {
  const bool is_shared =
      std::ranges::count(lane.entries, lane.entries.front().call, &Entry::call) < std::ssize(lane.entries);
  for (const Entry& entry : std::exchange(lane.entries, {})) {
    if (is_shared) {
      entry.call->is_apart = true;
      queue_.put_back(entry);
    } else {
      entry.call->failure = failure;
      entry.call->finish(entry.index, {});
    }
  }
  lane.load = {};
  changed_.notify_all();
}

}  // namespace nmt::search
