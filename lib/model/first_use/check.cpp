#include "model/first_use/check.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <map>

#include "base/activity.h"
#include "base/diagnostics.h"
#include "base/fields.h"
#include "base/hash.h"
#include "base/machine.h"
#include "device/codes.h"
#include "device/open_device.h"
#include "model/first_use/records.h"

namespace nmt::model {
namespace {

using Paths = std::vector<std::string>;

class Comparison {
 public:
  Comparison(Device& device, const ModelConfig& config, DType type, Use use)
      : device_(device), type_(type), trial_(device, config, type, use) {
    constexpr int most_threads = 8;
    const std::unique_ptr<Device> cpu =
        open_device({.kind = DeviceKind::cpu, .threads = std::min(available_cores(), most_threads)});
    Trial reference(*cpu, config, DType::f32, use);
    for (const auto part : {&Trial::pass, &Trial::decode})
      (reference.*part)([&](const Reading& reading) { expected_[reading.name] = reading; });
  }

  // The first result that is not the CPU's, with these paths turned off. Empty if there is none.
  std::string fault_without(const Paths& paths) {
    device_.turn_off(paths);
    std::string fault;
    const auto compare = [&](const Reading& found) {
      note_activity();
      const double error = relative_error(found, expected_.at(found.name));
      if (!fault.empty() || error <= tolerance_of(found, type_)) return;
      fault = std::isfinite(error) ? fmt::format("an error of {:.3g}% in {}", 100 * error, found.name)
                                   : "no number in " + found.name;
    };
    for (const auto part : {&Trial::pass, &Trial::replayed_pass, &Trial::decode}) {
      if (fault.empty()) (trial_.*part)(compare);
    }
    return fault;
  }

 private:
  Device& device_;
  DType type_;
  Trial trial_;
  std::map<std::string, Reading> expected_;
};

// Mostly one path is at fault. Else all go, and then come back one at a time if they do no harm.
Paths find_wrong_paths(Device& device, const ModelConfig& config, DType type, Use use) {
  const DeviceTraits& traits = device.traits();
  const auto give_up = [&](const std::string& fault, const char* when) {
    fail(gpu_unusable,
         "{} gives wrong results{}: against the CPU it has {}, for {} in {}, on {}; report this line, with the results "
         "of `make gpu-check`",
         traits.description, when, fault, name_of(use), name_of(type), traits.identity);
  };
  Comparison comparison(device, config, type, use);
  const std::string first_fault = comparison.fault_without({});
  if (first_fault.empty()) return {};
  // A fault that comes and goes would be put down to whichever path was off at the time.
  if (comparison.fault_without({}).empty()) give_up(first_fault, " now and then");
  for (const std::string& path : traits.optional_paths) {
    if (comparison.fault_without({path}).empty()) return {path};
  }
  Paths off = traits.optional_paths;
  if (const std::string fault = comparison.fault_without(off); !fault.empty()) give_up(fault, "");
  for (const std::string& path : traits.optional_paths) {
    Paths fewer = off;
    std::erase(fewer, path);
    if (comparison.fault_without(fewer).empty()) off = fewer;
  }
  return off;
}

// All that the outcome of a check depends on.
std::string subject_of(const DeviceTraits& traits, const ModelConfig& config, DType type, Use use) {
  std::string names;
  for (const std::unique_ptr<Model> model = make_model(config); const NamedParam& tensor : model->layout().tensors())
    names += fmt::format("{} {} {} ", tensor.name, tensor.rows, tensor.cols);
  return fmt::format("{}; {} in {}; {}, {}, parameters {}; with {}", traits.identity, name_of(use), name_of(type),
                     describe(config), name_of(config.conventions.activation), format_hash(hash_bytes(names)),
                     join_list(traits.optional_paths, ", "));
}

}  // namespace

void check_first_use(Device& device, std::span<const ModelConfig> models, DType type, Use use) {
  const DeviceTraits& traits = device.traits();
  const char* const wanted = std::getenv("NMT_CUDA_CHECK");
  if (traits.identity.empty() || (wanted != nullptr && std::string_view(wanted) == "0")) return;
  Paths off;
  for (const ModelConfig& config : models) {
    const ModelConfig small = cut_down(config);
    const std::string subject = subject_of(traits, small, type, use);
    std::optional<Paths> wrong = recall_check(subject);
    if (!wrong) {
      begin_step("checking the GPU against the CPU");
      wrong = find_wrong_paths(device, small, type, use);
      record_check(subject, *wrong);
    }
    for (const std::string& path : *wrong) {
      if (std::ranges::count(off, path) == 0) off.push_back(path);
    }
  }
  device.turn_off(off);
  if (off.empty()) return;
  warn(
      "{} goes without {}, as its results with them are not the CPU's; that costs only speed, but please report it for "
      "{}",
      traits.description, join_list(off, " and without "), traits.identity);
}

}  // namespace nmt::model
