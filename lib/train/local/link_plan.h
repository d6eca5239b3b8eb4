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
  bool merges_at_end = true;   // whether there is time for a last turn of each part
  double worth = 1;            // of a further host's work, beside the first's

  // Of synchronous training:
  bool rounds_to_int8 = false, balances = false;
  double batch_factor = 1;

  std::optional<comm::LinkSpeed> link;  // if it was measured
  std::string reason;

  bool is_local() const { return parts > 0; }
  int64_t local_steps() const { return parts * updates_a_turn; }
};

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
