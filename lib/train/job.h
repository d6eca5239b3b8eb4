// The start of a job: all ranks come to agree on the settings, the data and the state that they start from.
#pragma once

#include "comm/cluster.h"
#include "train/recipe.h"
#include "train/run_state.h"
#include "train/run_store.h"
#include "train/validator.h"

namespace nmt::train {

struct Job {
  enum class Origin : uint8_t { fresh, fine_tuned, resumed };

  Fields fields;  // the settings as text
  Settings settings;
  Origin origin = Origin::fresh;
  std::string origin_path;
  RunState state;

  std::vector<corpus::WeightedFolder> data;
  CorpusSize corpus;
  std::vector<ValidationSet> valid;
  std::optional<tokenizer::Lexicon> lexicon;

  // Only on rank 0.
  std::optional<RunStore> store;
  std::optional<checkpoint::Checkpoint> checkpoint;  // to load
};

// `given` is this rank's command line. Nothing is written yet. A failure on any rank ends all of them, with one
// message.
Job prepare_job(comm::Cluster& cluster, const Fields& given);

}  // namespace nmt::train
