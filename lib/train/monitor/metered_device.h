// A device that passes everything on to another, counts its arithmetic, and on request times each op and transfer.
#pragma once

#include "device/device.h"
#include "telemetry/timeline.h"

namespace nmt::train {

// The name of the op's type.
const char* op_name(const device::Op& op);
// Of the op's matrix multiplications.
double gemm_flops(const device::Op& op);

// The most floating-point operations a second that a few large multiplications reach. It takes some tens of
// milliseconds.
double measure_gemm_peak(device::Device& device, DType precision);

class MeteredDevice : public device::Device {
 public:
  // `timeline` outlives the device.
  MeteredDevice(std::unique_ptr<device::Device> inner, telemetry::Timeline& timeline);

  // Of all the matrix multiplications so far.
  double flops() const { return flops_; }

  const device::DeviceTraits& traits() const override { return inner_->traits(); }
  int64_t free_bytes() const override { return inner_->free_bytes(); }
  device::Memory allocate(int64_t bytes) override { return inner_->allocate(bytes); }
  void run(const device::Op& op) override;
  void run_apart(int count, const Task& job) override;
  void pack(device::PackedMatrix& packed, const Tensor& b, bool transposed) override {
    inner_->pack(packed, b, transposed);
  }
  void upload(const Tensor& to, const void* from) override;
  device::Ticket download(void* to, const Tensor& from) override { return inner_->download(to, from); }
  void finish(device::Ticket ticket) override { inner_->finish(ticket); }
  std::unique_ptr<device::Link> connect(device::Peers& peers) override;
  std::string tune(const device::TypicalLayer& layer, const std::string& earlier) override {
    return inner_->tune(layer, earlier);
  }
  void turn_off(std::span<const std::string> paths) override { inner_->turn_off(paths); }
  std::map<std::string, int64_t> counts() const override { return inner_->counts(); }
  void begin_range(const char* name) override;
  void end_range() override;

 private:
  class TimedLink;

  // A device that runs behind the host can be timed only by waiting for it.
  bool must_wait() const { return runs_behind_ && timeline_.recording(); }
  void catch_up();

  std::unique_ptr<device::Device> inner_;
  telemetry::Timeline& timeline_;
  bool runs_behind_;
  device::DeviceBuffer word_;
  double flops_ = 0;
  std::vector<telemetry::Slice> open_ranges_;
};

}  // namespace nmt::train
