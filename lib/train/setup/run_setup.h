// The start of a job: all ranks come to agree on the settings, the model, the data and the state that they start from.
#pragma once

#include "comm/cluster.h"
#include "train/plan/plan.h"
#include "train/setup/training_data.h"
#include "train/state/run_folder.h"
#include "train/state/run_state.h"

namespace nmt::train {

struct RunSetup {
  SettingSet settings;
  model::ModelConfig model;
  TrainingData data;
  tokenizer::Lexicon lexicon;
  Origin origin = Origin::fresh;
  std::string origin_path;
  RunState state;
  LinkPlan link_plan;
  std::vector<float> weights_so_far;  // of a job that is replanned: the flat buffer

  // Only on rank 0.
  checkpoint::Traits traits;
  std::optional<RunFolder> folder;
  std::optional<checkpoint::Checkpoint> checkpoint;  // to load
};

// `given` is this rank's command line. Nothing is written yet. A failure on any rank ends all of them, with one
// message.
RunSetup set_up_run(comm::Cluster& cluster, const SettingSet& given);

}  // namespace nmt::train
