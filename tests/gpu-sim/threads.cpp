// Runs a kernel with a fiber for each thread. Blocks, warps and lanes go in an order shuffled by the seed, and each
// runs as far as it can before the next starts, which is the order most likely to show a missing barrier.
#include "gpu-sim/threads.h"

#include <algorithm>
#include <array>
#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <cstring>
#include <deque>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

#include "gpu-sim/sanitizer.h"
#include "gpu-sim/sim.h"

uint3 threadIdx, blockIdx;
dim3 blockDim, gridDim;

namespace nmt::device::cuda {
alignas(128) unsigned char shared_memory[256 << 10];
}

namespace nmt::sim {
namespace {

namespace context = boost::context;

enum class State { at_warp, at_block, ended };

// Fibers are kept for the life of the process, and run one kernel after another.
struct Thread {
  context::fiber fiber, scheduler;
  StackBounds stack, scheduler_stack;
  uint3 index;
  int number = 0, site = 0;
  unsigned meetings = 0;
  State state = State::ended;
};

struct Warp {
  // Two sets in turn, as a lane may reach its next meeting before another has read the last one's offers.
  Offer offers[2][warp_size];
  float product[256];
  unsigned product_meeting;  // the meeting that `product` belongs to
};

struct Machine {
  std::deque<Thread> threads;
  std::array<Warp, 32> warps;
  std::minstd_rand random{static_cast<unsigned>(settings().seed)};
  const std::function<void()>* kernel = nullptr;
};

Machine& machine() {
  static auto& one = *new Machine;
  return one;
}

Thread* current = nullptr;

void pause(State state, int site) {
  Thread& self = *current;
  self.state = state;
  self.site = site;
  void* saved = nullptr;
  leave_stack(&saved, self.scheduler_stack);
  self.scheduler = std::move(self.scheduler).resume();
  self.scheduler_stack = enter_stack(saved);
}

void resume(Thread& thread) {
  current = &thread;
  threadIdx = thread.index;
  void* saved = nullptr;
  leave_stack(&saved, thread.stack);
  thread.fiber = std::move(thread.fiber).resume();
  enter_stack(saved);
}

void add_thread() {
  Thread& thread = machine().threads.emplace_back();
  thread.number = static_cast<int>(machine().threads.size()) - 1;
  context::protected_fixedsize_stack allocator(256 << 10);
  const context::stack_context stack = allocator.allocate();
  thread.stack = {static_cast<char*>(stack.sp) - stack.size, stack.size};
  thread.fiber = context::fiber(std::allocator_arg, context::preallocated(stack.sp, stack.size, stack), allocator,
                                [&thread](context::fiber&& scheduler) -> context::fiber {
                                  thread.scheduler_stack = enter_stack(nullptr);
                                  thread.scheduler = std::move(scheduler);
                                  for (;; pause(State::ended, 0)) (*machine().kernel)();
                                });
}

// Checks that these threads have all stopped in the same place, and returns its kind.
State common_stop(int first, int count) {
  const Thread& one = machine().threads[first];
  for (int i = first + 1; i < first + count; ++i) {
    const Thread& other = machine().threads[i];
    if (other.state == one.state && other.site == one.site) continue;
    fault("threads " + std::to_string(first) + " and " + std::to_string(i) +
          " do not reach the same barrier or warp operation (line " + std::to_string(std::max(one.site, other.site)) +
          ")");
  }
  return one.state;
}

// Up to its next barrier of the block, or its end.
void run_warp(int first, int lanes) {
  for (;;) {
    const unsigned drawn = machine().random() >> 8, step = (drawn >> 5) | 1;
    for (unsigned i = 0; i < warp_size; ++i) {
      const auto next = static_cast<int>((drawn + i * step) % warp_size);
      if (next < lanes) resume(machine().threads[first + next]);
    }
    if (common_stop(first, lanes) != State::at_warp) return;
    if (lanes < warp_size) fault("a warp operation names lanes that the block does not have");
  }
}

std::vector<unsigned> shuffled(size_t count) {
  std::vector<unsigned> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), machine().random);
  return order;
}

void run_block(int threads) {
  for (int i = 0; i < threads; ++i) machine().threads[i].meetings = 0;
  for (Warp& warp : machine().warps) warp.product_meeting = 0;
  do {
    for (const unsigned warp : shuffled((threads + warp_size - 1) / warp_size)) {
      const auto first = static_cast<int>(warp * warp_size);
      run_warp(first, std::min(warp_size, threads - first));
    }
  } while (common_stop(0, threads) != State::ended);
}

int place_of(int use, int lane, int index) {
  static const int seed = settings().seed & 0xFF;
  return ((lane * 8 + index) * (37 + 58 * use + 2 * seed) + 11 * use + seed) & 255;
}

}  // namespace

void run_grid(const cudaLaunchConfig_t& config, const std::function<void()>& thread) {
  gridDim = config.gridDim;
  blockDim = config.blockDim;
  machine().kernel = &thread;
  const unsigned threads = blockDim.x * blockDim.y * blockDim.z;
  while (machine().threads.size() < threads) add_thread();
  for (unsigned i = 0; i < threads; ++i) {
    machine().threads[i].index = {i % blockDim.x, i / blockDim.x % blockDim.y, i / blockDim.x / blockDim.y};
  }
  unsigned char* const shared_end = device::cuda::shared_memory + config.dynamicSmemBytes;
  unpoison(device::cuda::shared_memory, shared_end);
  poison(shared_end, std::end(device::cuda::shared_memory));
  for (const unsigned block : shuffled(size_t{gridDim.x} * gridDim.y * gridDim.z)) {
    blockIdx = {block % gridDim.x, block / gridDim.x % gridDim.y, block / gridDim.x / gridDim.y};
    std::memset(device::cuda::shared_memory, 0xFF, config.dynamicSmemBytes);
    run_block(static_cast<int>(threads));
  }
}

int lane() { return current->number % warp_size; }

void meet_block(int site) { pause(State::at_block, site); }

const Offer* meet_warp(unsigned mask, int site, const Offer& offer) {
  if (mask != 0xFFFFFFFF) fault("warp operations on some of the lanes are not simulated");
  Offer* offers = machine().warps[current->number / warp_size].offers[++current->meetings % 2];
  offers[lane()] = offer;
  pause(State::at_warp, site);
  return offers;
}

int fragment_place(int use, int index) { return place_of(use, lane(), index); }

void check_fragment_access(const void* address, unsigned stride_bytes, int site) {
  const auto bits = reinterpret_cast<uintptr_t>(address);
  if (bits % 32 != 0 || stride_bytes % 16 != 0) fault("wmma needs an address aligned to 32 bytes, and a stride to 16");
  const Offer own{bits ^ (uint64_t{stride_bytes} << 48)};
  if (meet_warp(0xFFFFFFFF, site, own)[0].word != own.word) fault("the lanes of a warp gave wmma different matrices");
}

// The first lane to wake multiplies for all.
void multiply_fragments(float* sums, const Offer& operands, int least_capability, int site) {
  if (settings().code_capability < least_capability) fault("wmma was used on a type that this GPU's code lacks");
  const Offer* offers = meet_warp(0xFFFFFFFF, site, operands);
  Warp& warp = machine().warps[current->number / warp_size];
  if (std::exchange(warp.product_meeting, current->meetings) != current->meetings) {
    static const bool is_transposed = is_wrong("fragments");
    float a[256], b[256];
    for (int i = 0; i < 256; ++i) {
      a[place_of(0, i / 8, i % 8)] = offers[i / 8].values[i % 8];
      b[place_of(1, i / 8, i % 8)] = offers[i / 8].values[8 + i % 8];
      warp.product[i] = 0;
    }
    for (int i = 0; is_transposed && i < 256; ++i) {
      if (i / 16 < i % 16) std::swap(b[i], b[i % 16 * 16 + i / 16]);
    }
    for (int i = 0; i < 256; ++i) {
      for (int col = 0; col < 16; ++col) warp.product[i / 16 * 16 + col] += a[i] * b[i % 16 * 16 + col];
    }
  }
  for (int i = 0; i < 8; ++i) sums[i] += warp.product[fragment_place(2, i)];
}

}  // namespace nmt::sim
