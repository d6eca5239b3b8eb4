// The counts of an update, or of several in a row.
#pragma once

#include "train/settings/progress.h"

namespace nmt::train {

struct Round {
  int64_t updates = 0, skipped_updates = 0;
  int64_t source_tokens = 0, target_tokens = 0, pairs = 0, skipped_pairs = 0;
  // At its last update:
  double rate = 0, dropout = 0;
  Progress end;

  void add(const Round& later) {
    updates += later.updates;
    skipped_updates += later.skipped_updates;
    source_tokens += later.source_tokens;
    target_tokens += later.target_tokens;
    pairs += later.pairs;
    skipped_pairs += later.skipped_pairs;
    rate = later.rate;
    dropout = later.dropout;
    end = later.end;
  }
};

}  // namespace nmt::train
