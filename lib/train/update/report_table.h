// The few numbers that ranks tell each other about an update. They travel with the gradient norm, on the device,
// so agreeing on a signal, the time or each rank's speed costs no message and no wait of its own.
#pragma once

#include <array>
#include <vector>

#include "device/device.h"

namespace nmt::train {

// What a rank has spent since its last report.
struct Effort {
  double compute = 0, held = 0, data = 0, saving = 0;  // seconds; `held` is waiting for the link
  double cost = 0;                                     // of its pairs, as predicted
  double bytes = 0, network_bytes = 0;
  double flops = 0;  // of matrix multiplications
  double cpu = 0;    // seconds that all its threads were on a core

  static constexpr auto parts() {
    return std::array{&Effort::compute, &Effort::held,          &Effort::data,  &Effort::saving, &Effort::cost,
                      &Effort::bytes,   &Effort::network_bytes, &Effort::flops, &Effort::cpu};
  }
};

// The part of a report that the host writes.
struct HostReport {
  Effort effort;
  double clock = 0;  // the run's seconds
  int64_t pause_signal = 0;
  int64_t probed_tokens = 0;  // behind `probed_squares`; 0 if this update had no probe
  int64_t peak_memory = 0;
};

struct RankReport {
  float squares, loss, nll, probed_squares;
  device::StepState state;
  HostReport host;
};

// A RankReport for each rank, on the device. Its tensors are parts of this rank's own.
class ReportTable {
 public:
  ReportTable(device::Device& device, int ranks, int rank)
      : device_(device),
        table_(device.zeros(DType::f32, ranks, sizeof(RankReport) / 4)),
        own_(table_.row_range(rank, 1)) {
    for (Reading& reading : readings_) reading.reports.resize(ranks);
  }

  const Tensor& whole() const { return table_; }
  Tensor squares() const { return own_.view(0, 1, 1); }
  Tensor losses() const { return own_.view(1, 1, 2); }
  Tensor probed_squares() const { return own_.view(3, 1, 1); }
  Tensor state() const { return own_.view(offsetof(RankReport, state) / 4, 1, sizeof(device::StepState) / 4); }
  // As JudgeUpdate takes them.
  Tensor all_totals() const { return table_.col_range(0, 2); }

  void write(const device::StepState& step_state) { device_.upload(state(), &step_state); }
  void write(const HostReport& report) {
    device_.upload(own_.view(offsetof(RankReport, host) / 4, 1, sizeof report / 4), &report);
  }

  // Starts a copy to the host, and clears the losses for the next report.
  void post() {
    Reading& reading = readings_[posted_++ % readings_.size()];
    reading.ticket = device_.download(reading.reports.data(), table_);
    device_.run(device::Zero{losses()});
  }

  // Waits for the oldest copy. It stays valid until three more are posted.
  const std::vector<RankReport>& collect() {
    const Reading& reading = readings_[collected_++ % readings_.size()];
    device_.finish(reading.ticket);
    return reading.reports;
  }

 private:
  struct Reading {
    std::vector<RankReport> reports;
    device::Ticket ticket = 0;
  };

  device::Device& device_;
  device::DeviceBuffer table_;
  Tensor own_;
  std::array<Reading, 4> readings_;
  size_t posted_ = 0, collected_ = 0;
};

}  // namespace nmt::train
