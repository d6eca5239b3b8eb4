// What a job says of itself as it starts and ends: lines for the user, and the log's `start` record.
#pragma once

#include <nlohmann/json.hpp>

#include "telemetry/run_log.h"
#include "train/setup/engine.h"

namespace nmt::train {

// What a job has measured of itself before its first update.
struct StartReadings {
  std::vector<double> peak_flops;  // of each rank
  std::vector<int64_t> optimizer_bytes;
  std::vector<int64_t> device_bytes;  // that each rank has taken on its GPU
  double round_trip_seconds = 0, startup_seconds = 0;
};

void print_banner(const RunSetup& setup, const Devices& devices, const model::ParameterLayout& layout);
telemetry::Record start_record(const RunSetup& setup, const Devices& devices, const Engine& engine,
                               const StartReadings& readings, const corpus::Batch& first_batch);

void print_ending(const RunState& state, Stop stop, int64_t signal, const std::string& newest_checkpoint);

}  // namespace nmt::train
