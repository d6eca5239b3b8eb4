#include "train/monitor/metered_device.h"

#include <cxxabi.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <limits>
#include <numeric>
#include <typeinfo>
#include <utility>

#include "base/random.h"

namespace nmt::train {
namespace {

std::string unqualified_name(const std::type_info& type) {
  const std::unique_ptr<char, void (*)(void*)> full(abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr),
                                                    std::free);
  const std::string name = full ? full.get() : type.name();
  return name.substr(name.rfind(':') + 1);
}

template <class... Kinds>
std::array<std::string, sizeof...(Kinds)> names_of_kinds(const std::variant<Kinds...>& /*any*/) {
  return {unqualified_name(typeid(Kinds))...};
}

double flops_of(const device::Gemm& op) {
  return op.out ? 2 * static_cast<double>(op.out.size()) * static_cast<double>(op.transpose_a ? op.a.rows : op.a.cols)
                : 0;
}

double bytes_sent(std::span<const device::Transfer> transfers) {
  int64_t bytes = 0;
  for (const device::Transfer& transfer : transfers)
    bytes += transfer.way == device::Transfer::Way::send ? transfer.bytes : 0;
  return static_cast<double>(bytes);
}

class TimedPeers : public device::Peers {
 public:
  TimedPeers(device::Peers& inner, telemetry::Timeline& timeline) : inner_(inner), timeline_(timeline) {}

  int rank() const override { return inner_.rank(); }
  int size() const override { return inner_.size(); }
  void set_urgent(bool urgent) override { inner_.set_urgent(urgent); }

  void advance(const std::atomic<bool>& enough) override { inner_.advance(enough); }

  void start(device::Label label, std::span<const device::Transfer> transfers) override {
    if (!transfers.empty() && timeline_.recording())
      under_way_[label] = {telemetry::Lane::communication, "exchange", "bytes_sent",
                           bytes_sent(transfers),          false,      steady_seconds()};
    inner_.start(label, transfers);
  }

  // The slices of a lane may not overlap, so each begins no sooner than the last has ended.
  void await(device::Label label) override {
    inner_.await(label);
    const auto found = under_way_.extract(label);
    if (found.empty()) return;
    telemetry::Slice& slice = found.mapped();
    slice.begin = std::max(slice.begin, last_end_);
    slice.end = last_end_ = steady_seconds();
    timeline_.add(slice);
  }

 private:
  device::Peers& inner_;
  telemetry::Timeline& timeline_;
  std::map<device::Label, telemetry::Slice> under_way_;
  double last_end_ = 0;
};

struct CountingQueue : device::OpQueue {
  explicit CountingQueue(device::OpQueue& queue) : inner(queue) {}
  void run(const device::Op& op) override {
    flops += gemm_flops(op);
    inner.run(op);
  }
  device::OpQueue& inner;
  double flops = 0;
};

// Zeros would flatter a GPU, which draws less power on them.
void fill_at_random(device::Device& device, const Tensor& flat) {
  constexpr int64_t count = 4093;
  std::vector<float> values(count);
  Random random(1);
  for (float& value : values) value = static_cast<float>(random.uniform(-1, 1));
  const device::DeviceBuffer wide = device.buffer(DType::f32, 1, count);
  device.upload(wide, values.data());
  device.run(device::Copy{flat.col_range(0, count), wide});
  for (int64_t done = count; done < flat.cols; done *= 2) {
    const int64_t more = std::min(done, flat.cols - done);
    device.run(device::Copy{flat.col_range(done, more), flat.col_range(0, more)});
  }
  device.download_now(values.data(), wide);
}

// The shortest of a few multiplications of square matrices. The first also prepares the library.
double time_gemm(device::Device& device, DType precision, int64_t side) {
  constexpr int attempts = 5;
  const device::DeviceBuffer inputs = device.buffer(precision, 1, 2 * side * side),
                             out = device.buffer(precision, side, side);
  fill_at_random(device, inputs);
  // Only int8 is timed with its weights packed beforehand: packing takes as long as so small a multiplication.
  const bool keeps_packed = precision_of(device.traits(), precision) == device::Precision::int8;
  device::PackedMatrix packed;
  double shortest = std::numeric_limits<double>::infinity();
  for (int attempt = 0; attempt < attempts; ++attempt) {
    const double start = steady_seconds();
    device.run(device::Gemm{.out = out,
                            .a = inputs.view(0, side, side),
                            .b = inputs.view(side * side, side, side),
                            .packed_b = keeps_packed ? &packed : nullptr,
                            .a_holds = device::Operand::activations});
    float corner = 0;
    device.download_now(&corner, out.view(0, 1, 4 / device::size_of(precision)));
    shortest = std::min(shortest, steady_seconds() - start);
  }
  return shortest;
}

}  // namespace

const char* op_name(const device::Op& op) {
  static const auto names = names_of_kinds(op);
  return names[op.index()].c_str();
}

double gemm_flops(const device::Op& op) {
  if (const auto* one = std::get_if<device::Gemm>(&op)) return flops_of(*one);
  if (const auto* two = std::get_if<device::ProjectionBackward>(&op))
    return flops_of(two->incoming) + flops_of(two->weights);
  if (const auto* many = std::get_if<device::GemmBatch>(&op)) return many->count * flops_of(many->first);
  if (const auto* steps = std::get_if<device::LstmSteps>(&op)) return steps->layer.flops();
  if (const auto* steps = std::get_if<device::LstmStepsBackward>(&op)) return steps->layer.flops();
  return 0;
}

double measure_gemm_peak(device::Device& device, DType precision) {
  constexpr double long_enough = 1e-3;  // to dwarf the cost of starting one
  double peak = 0, seconds = 0;
  for (int64_t side = 256; side <= 8192 && seconds < long_enough; side *= 2) {
    if (side > 256 && 4 * side * side * device::size_of(precision) > device.free_bytes()) break;
    seconds = time_gemm(device, precision, side);
    peak = std::max(peak, 2 * static_cast<double>(side * side * side) / seconds);
  }
  return peak;
}

// The CPU's link moves data through Peers, and is timed there, on its own thread. A GPU's is waited for at each mark.
class MeteredDevice::TimedLink : public device::Link {
 public:
  TimedLink(MeteredDevice& device, device::Peers& peers)
      : device_(device),
        peers_(peers, device.timeline_),
        inner_(device.inner_->connect(device.runs_behind_ ? peers : peers_)) {}

  void follow_device() override { inner_->follow_device(); }
  void run(const device::Op& op) override { inner_->run(op); }
  double held_seconds() override { return inner_->held_seconds(); }

  void await(device::Label label) override { inner_->await(label); }
  int depth() const override { return inner_->depth(); }

  void start(device::Label label, std::span<const device::Transfer> transfers) override {
    if (device_.must_wait()) unmarked_bytes_ += bytes_sent(transfers);
    inner_->start(label, transfers);
  }

  device::Ticket mark() override {
    if (!device_.must_wait()) return inner_->mark();
    const telemetry::ScopedSlice slice(device_.timeline_, {telemetry::Lane::communication, "exchange", "bytes_sent",
                                                           std::exchange(unmarked_bytes_, 0)});
    const device::Ticket ticket = inner_->mark();
    hold_device_until(ticket);
    return ticket;
  }

  void hold_device_until(device::Ticket ticket) override {
    const telemetry::ScopedSlice slice(device_.timeline_, {.name = "waiting for other ranks", .is_op = true});
    inner_->hold_device_until(ticket);
    device_.catch_up();
  }

 private:
  MeteredDevice& device_;
  TimedPeers peers_;
  std::unique_ptr<device::Link> inner_;
  double unmarked_bytes_ = 0;
};

MeteredDevice::MeteredDevice(std::unique_ptr<device::Device> inner, telemetry::Timeline& timeline)
    : inner_(std::move(inner)),
      timeline_(timeline),
      runs_behind_(inner_->traits().lag > 0),
      word_(inner_->zeros(DType::f32, 1, 1)) {}

void MeteredDevice::catch_up() {
  float word = 0;
  if (must_wait()) inner_->download_now(&word, word_);
}

void MeteredDevice::run(const device::Op& op) {
  const double flops = gemm_flops(op);
  flops_ += flops;
  if (!timeline_.recording()) return inner_->run(op);
  catch_up();
  const telemetry::ScopedSlice slice(
      timeline_, {telemetry::Lane::compute, op_name(op), flops > 0 ? "flops" : nullptr, flops, true});
  inner_->run(op);
  catch_up();
}

// Jobs that run side by side are timed as one op.
void MeteredDevice::run_apart(int count, const Task& job) {
  if (count <= 1 || traits().lanes == 1) return device::Device::run_apart(count, job);
  std::vector<double> flops(count);
  const double begin = steady_seconds();
  inner_->run_apart(count, [&](device::OpQueue& queue, int index, int lane) {
    CountingQueue counting(queue);
    job(counting, index, lane);
    flops[index] = counting.flops;
  });
  const double total = std::accumulate(flops.begin(), flops.end(), 0.0);
  flops_ += total;
  if (timeline_.recording())
    timeline_.add({telemetry::Lane::compute, "small ops side by side", "flops", total, true, begin, steady_seconds()});
}

void MeteredDevice::upload(const Tensor& to, const void* from) {
  const telemetry::ScopedSlice slice(timeline_,
                                     {telemetry::Lane::data, "upload", "bytes", static_cast<double>(to.bytes()), true});
  inner_->upload(to, from);
  catch_up();
}

std::unique_ptr<device::Link> MeteredDevice::connect(device::Peers& peers) {
  return std::make_unique<TimedLink>(*this, peers);
}

void MeteredDevice::begin_range(const char* name) {
  inner_->begin_range(name);
  if (timeline_.recording()) open_ranges_.push_back({.name = name, .begin = steady_seconds()});
}

void MeteredDevice::end_range() {
  inner_->end_range();
  if (open_ranges_.empty()) return;
  open_ranges_.back().end = steady_seconds();
  timeline_.add(open_ranges_.back());
  open_ranges_.pop_back();
}

}  // namespace nmt::train
