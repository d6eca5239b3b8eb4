// The learning rate and the dropout of each update.
#pragma once

#include "model/pass.h"
#include "train/settings/settings.h"

namespace nmt::train {

// `update` counts from 1, and the run is expected to have `total` of them.
double learning_rate(const Settings& settings, int64_t update, double total);

// What --scale-lr multiplies the rate by; 1 without it.
double rate_factor(const Settings& settings);

// After so many epochs, of so many target tokens each.
model::DropoutRates dropout_at(const Settings& settings, double epochs, double epoch_tokens);

}  // namespace nmt::train
