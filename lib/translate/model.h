// A translation model on its device, or an ensemble of such. It never changes, so any threads and engines may share it.
#pragma once

#include <deque>

#include "checkpoint/unchanged.h"
#include "device/open_device.h"
#include "search/scheduler.h"
#include "translate/directions.h"

namespace nmt::translate {

constexpr Code other_tokenizer{"other-tokenizer"};

struct ModelFiles {
  std::vector<std::string> paths;  // checkpoints or run folders; several make an ensemble
  // For a first checkpoint that has no tokenizer: the bytes of one, and its name for messages.
  std::string tokenizer, tokenizer_name;
};

class Model {
 public:
  static std::shared_ptr<const Model> load(const ModelFiles& files, const device::DeviceRequest& request);
  // Over the weights of a run that is training. They may change while no engine is at work.
  Model(device::Device& device, const model::Weights& weights, const model::ModelConfig& config,
        tokenizer::Lexicon lexicon);

  const tokenizer::Lexicon& lexicon() const { return lexicon_; }
  // What the first checkpoint says about itself.
  const checkpoint::CheckpointHeader& header() const { return header_; }
  const search::Ensemble& ensemble() const { return ensemble_; }
  const device::DeviceTraits& traits() const { return ensemble_.device->traits(); }
  device::Precision precision() const { return precision_of(traits(), ensemble_.networks.front().weights->type()); }
  // The least among the members, in subwords, without the end of sentence.
  size_t longest_source() const { return longest_source_; }
  size_t longest_target() const { return longest_target_; }

  // Throws Error if a file whose weights it reads in place has been overwritten.
  void check_files() const;

  const Directions& directions() const { return directions_; }
  // As id_texts() of speller.h gives them. They are made at the first call.
  std::span<const std::string> id_texts() const;

 private:
  Model(device::Device& device, checkpoint::CheckpointHeader header, tokenizer::Lexicon lexicon);
  void add_member(const model::ModelConfig& config, const model::Weights& weights);

  std::unique_ptr<device::Device> own_device_;
  std::deque<model::Weights> own_weights_;
  std::deque<checkpoint::UnchangedCheck> mapped_files_;
  checkpoint::CheckpointHeader header_;
  tokenizer::Lexicon lexicon_;
  search::Ensemble ensemble_;
  Directions directions_;
  size_t longest_source_ = SIZE_MAX, longest_target_ = SIZE_MAX;
  mutable std::once_flag has_id_texts_;
  mutable std::vector<std::string> id_texts_;
};

}  // namespace nmt::translate
