// What a job says of itself as it starts and ends: lines for the user, and the log's `start` record.
#pragma once

#include "telemetry/run_log.h"
#include "train/setup/engine.h"

namespace nmt::train {

void print_banner(const RunSetup& setup, const Devices& devices, const model::ParameterLayout& layout);
// `peak_flops` has a value for each rank.
telemetry::Record start_record(const RunSetup& setup, const Devices& devices, const Engine& engine,
                               const std::vector<double>& peak_flops, const corpus::Batch& first_batch);

void print_ending(const RunState& state, Stop stop, int64_t signal, const std::string& newest_checkpoint);

}  // namespace nmt::train
