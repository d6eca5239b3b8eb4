// Loaded models, and the threads that search with them.
#pragma once

#include "base/worker_team.h"
#include "checkpoint/checkpoint.h"
#include "search/search.h"

namespace nmt::search {

// A decoding step is too small to share well among cores. So on a CPU each thread takes whole batches, with a device
// of its own over the same weights. Only when there are too few sentences for that do all work on one batch.
// A GPU gets two batches at a time, so that it runs a step of one while the host reads that of the other.
class SearchTeam {
 public:
  // The checkpoints have the vocabulary of `lexicon`. `threads` are those of `device`, if that is the CPU.
  SearchTeam(device::Device& device, int threads, std::span<const checkpoint::Checkpoint> checkpoints,
             tokenizer::Lexicon lexicon, DType precision, const SearchOptions& options);

  // The least among the models, in pieces, without the end of sentence.
  size_t longest_source() const;
  size_t longest_target() const;
  // By the method of the options.
  std::vector<Hypotheses> run(std::span<const model::Example> examples, ConstraintList constraints = {}) {
    return share_out(&Worker::search, examples, constraints);
  }
  // Scores pairs, whatever that method is.
  std::vector<Hypotheses> score(std::span<const model::Example> pairs) { return share_out(&Worker::scorer, pairs, {}); }

 private:
  // A model keeps notes of its current batch, so each worker has its own.
  struct Worker {
    std::unique_ptr<device::Device> own_device;
    std::vector<std::unique_ptr<model::Model>> models;
    std::unique_ptr<Search> search, scorer;
  };

  bool on_cpu() const { return device_.traits().kind == device::DeviceKind::cpu; }
  void equip(Worker& worker, device::Device& device, SearchOptions options) const;
  void hire_workers(size_t count);
  std::vector<Hypotheses> share_out(std::unique_ptr<Search> Worker::*kind, std::span<const model::Example> examples,
                                    ConstraintList constraints);

  device::Device& device_;
  tokenizer::Lexicon lexicon_;
  SearchOptions options_;
  std::vector<model::ModelConfig> configs_;
  std::vector<model::Weights> weights_;
  Worker whole_device_;
  std::vector<Worker> workers_;
  WorkerTeam team_;
};

}  // namespace nmt::search
