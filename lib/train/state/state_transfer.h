// Moves the optimizer's buffers between the ranks that hold them and one checkpoint file, which only rank 0 sees.
// The file knows nothing of shares, so any number of ranks can read what any other number wrote.
#pragma once

#include <future>

#include "base/pages.h"
#include "checkpoint/checkpoint.h"
#include "train/state/frozen_weights.h"
#include "train/update/updater.h"

namespace nmt::train {

class StateTransfer {
 public:
  // `in_background`, a rank copies its buffers to the host, and training goes on while they are saved.
  StateTransfer(comm::Cluster& cluster, device::Device& device, const model::ParameterLayout& layout,
                std::vector<StoredBuffer> buffers, bool in_background = true);

  // Sets the master weights to their first values.
  void initialize(uint64_t seed, const TwinRows& twin_rows);
  // Or to those of a flat buffer.
  void take_weights(std::span<const float> flat);
  // `checkpoint` is null on all ranks but 0. With `weights_only`, adapters start anew from the seed.
  void load(const checkpoint::Checkpoint* checkpoint, bool weights_only, uint64_t seed);

  struct Save {
    std::string path;
    checkpoint::CheckpointHeader header;
    tokenizer::Lexicon lexicon;
    const FrozenWeights* frozen;
    std::function<void()> before, after;  // on rank 0: once the file is open, and once it has its name
  };
  // In the background, it returns once this rank's buffers are copied to the host.
  void save(Save save);
  // Each throws if the last save has failed. The first waits for it.
  void finish_save();
  void check_save();

  int64_t checkpoint_bytes() const;

 private:
  // The part of a tensor that one rank holds.
  struct Fragment {
    int holder;
    int64_t start, size;  // within the tensor
    int64_t offset;       // within the holder's buffer
  };

  static std::vector<Fragment> fragments(const StoredBuffer& buffer, const model::NamedParam& param);
  // Of this rank; `room` holds them if there is no copy.
  std::span<const float> values_of(size_t buffer, const Fragment& fragment, std::vector<float>& room) const;
  void gather_and_write(const Save& save) const;

  comm::Cluster& cluster_;
  device::Device& device_;
  const model::ParameterLayout& layout_;
  std::vector<StoredBuffer> buffers_;
  bool in_background_;
  std::vector<Pages> copies_;  // on the host, of each buffer that this rank holds
  std::future<void> saving_;
};

}  // namespace nmt::train
