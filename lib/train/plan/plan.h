// The plan of a job: all that the user has not given, with reasons. Nothing in this folder reads, times or prints; what
// it needs to know of the machines, it asks a Machine.
#pragma once

#include "comm/topology.h"
#include "train/plan/link_plan.h"
#include "train/plan/model_size.h"

namespace nmt::train {

// Every rank asks the same questions in the same order, and gets the same answers.
class Machine {
 public:
  virtual ~Machine() = default;

  virtual const comm::Topology& topology() const = 0;
  virtual bool has_gpu() const = 0;
  // Whether every rank has the memory to train with these settings.
  virtual bool fits(const Settings& settings) = 0;
  // Times the devices on the model of these settings, for about so many seconds or one pass.
  virtual void time(const Settings& settings, double seconds) = 0;
  // The target tokens a second of each rank, as the timings so far let one expect.
  virtual std::vector<double> speeds(const Settings& settings) const = 0;
  virtual comm::LinkSpeed link() = 0;
  // Of a value of the gradient, unless the plan chooses int8.
  virtual double wire_bytes() const = 0;
};

enum class Origin : uint8_t { fresh, fine_tuned, resumed, replanned };

struct Job {
  CorpusSize corpus;
  Origin origin = Origin::fresh;
  model::ModelConfig model;  // but for the sizes that the settings give
};

struct Plan {
  SettingSet settings;
  LinkPlan link;
  std::vector<std::string> reasons;  // for the user
};

// Takes the settings of recipe.h, or those of a resumed run. It chooses a new `auto` model with its batch, rate and
// limit, whether fine-tuning takes adapters, and how the hosts work together.
Plan plan_run(SettingSet settings, const Job& job, Machine& machine);

}  // namespace nmt::train
