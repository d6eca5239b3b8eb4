// Makes one model of a run's checkpoints, by the BLEU of their translations.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "device/open_device.h"

namespace nmt::translate {

struct Trial {
  double bleu = -1;
  double length = 0;  // of the translations, over that of the references
};

// The penalty that is better than the one which gave `plain`, if one is.
std::optional<double> better_length_penalty(Trial plain, const std::function<Trial(double penalty)>& try_penalty);

struct ValidationText {
  std::vector<std::string> sources, references;
};

// Tries the best checkpoint by validation, the last, and a mean of the last few, and then the length penalty. It tells
// `report` of each trial, and returns a description of what it wrote.
std::string choose_model(const std::string& run, const ValidationText& text, const device::DeviceRequest& device,
                         const std::string& output,
                         const std::function<void(const std::string&, const Trial&)>& report);

}  // namespace nmt::translate
