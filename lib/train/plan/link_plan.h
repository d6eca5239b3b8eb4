// How the hosts of a job work together, from the flags or from their link. These are pure functions.
#pragma once

#include "comm/link_speed.h"
#include "train/settings/settings.h"

namespace nmt::train {

struct LinkPlan {
  // Of local steps: the parts of the model, which take turns; 0 for synchronous training.
  int parts = 0;
  int64_t updates_a_turn = 1;  // at least
  bool waits = true;           // for a turn that takes longer
  double rate_factor = 1;
  double cycle_updates = 0;  // that are expected between two turns of a part

  // Of synchronous training:
  bool rounds_to_int8 = false, balances = false;
  double batch_factor = 1;

  std::optional<comm::LinkSpeed> link;  // if it was measured
  std::string reason;

  bool is_local() const { return parts > 0; }
  int64_t local_steps() const { return parts * updates_a_turn; }
};

// With local steps, what the other teams' work is worth beside the fastest one's, from 0 to 1.
double worth_of_further_teams(const LinkPlan& plan);
// An optimizer's step is as long for the noise of a team's own gradient as for its signal. Merging takes that noise
// away, and with it some step. So the rate is raised, the more, the sooner that happens.
double rate_factor_for(const LinkPlan& plan, int teams);

// For a number of --local-steps, on so many teams.
LinkPlan given_plan(const Settings& settings, int teams);

struct LinkFacts {
  comm::LinkSpeed link;
  int hosts;
  double parameters;      // that are trained
  double update_seconds;  // of computing
  double wire_bytes;      // a value, unless the plan chooses int8
  bool may_grow_batch = false, may_be_synchronous = true;
};

// For --local-steps auto.
LinkPlan plan_for_link(const Settings& settings, const LinkFacts& facts);

}  // namespace nmt::train
