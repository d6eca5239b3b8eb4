// Writes judged pairs: those that are kept, those that are dropped, or their scores.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/output.h"
#include "prepare/filter/section.h"

namespace nmt::prepare::filter {

struct SelectionOptions {
  bool prints_scores = false;
  std::optional<double> share;  // to keep; if none, the pairs that have no fault
  std::string temp_folder = "/tmp";
};

using ReasonCounts = std::array<uint64_t, reason_count>;

class Selection {
 public:
  // `dropped` may be null. It gets reason, line number, source and target, between tabs.
  Selection(const SelectionOptions& options, Output& output, Output* dropped);

  // With a share, the pairs wait on disk until all scores are known.
  void add(const Pair& pair);
  // `none` counts those kept.
  ReasonCounts finish();

 private:
  // Goes before each line on disk.
  struct [[gnu::packed]] Record {
    int32_t score;  // in thousandths
    uint32_t size;
    Reason reason;
  };

  void write(std::string_view line, int32_t score, Reason reason);
  void keep_best();

  SelectionOptions options_;
  Output& output_;
  Output* dropped_;
  ReasonCounts counts_{};
  uint64_t written_ = 0;
  File waiting_;
  Buffer unsaved_;
  std::vector<uint64_t> by_score_;  // how many of the waiting pairs have each, from the highest down
};

}  // namespace nmt::prepare::filter
