// The last step of every import: each parameter is copied from its place in the pretrained model's files.
#pragma once

#include <set>

#include "checkpoint/checkpoint.h"
#include "convert/foreign_weights.h"
#include "convert/token_order.h"

namespace nmt::convert {

struct ParamSource {
  std::optional<ForeignTensor> tensor;  // with its values in our order; if there is none, they are 0
  const TokenOrder* rows = nullptr;     // for a parameter with a row for each token
  float absent = 0;                     // the values of a row that the model lacks
};

// The output bias of a token that the model lacks, or has only for its source. It is far below any logit.
constexpr float never_said = -50;

// For a model that states none.
constexpr int32_t usual_max_length = 511;

// Holds only a small part of the weights at a time. The file appears whole or not at all. Returns a description of it.
std::string write_import(ForeignWeights& weights, const checkpoint::CheckpointHeader& header,
                         const tokenizer::Lexicon& lexicon, std::span<const ParamSource> sources,
                         const std::string& output);

// Hands out the tensors of a model, and refuses one that is missing, has another shape, or is left over.
class TensorTaker {
 public:
  // `settings` is what messages call the model's configuration.
  TensorTaker(const ForeignWeights& weights, std::string path, std::string settings)
      : weights_(weights), path_(std::move(path)), settings_(std::move(settings)) {}

  const ForeignTensor& take(const std::string& name, const std::vector<int64_t>& shape);
  void skip(const std::string& name) { used_.insert(name); }
  void refuse_others(const std::function<bool(const std::string& name)>& is_needless) const;

 private:
  const ForeignWeights& weights_;
  std::string path_, settings_;
  std::set<std::string> used_;
};

// Refuses a shape that no model of ours can have. `path` is the file that describes it.
void check_limits(const model::ModelConfig& config, const std::string& path);

// Makes the vocabulary and the target tag those of the lexicon. Refuses a prefix that leaves little room for text.
void fit_to_lexicon(model::ModelConfig& config, const tokenizer::Lexicon& lexicon);

// `a T5 model that puts "translate English to German:" before each source`
std::string describe_direction(const tokenizer::Lexicon& lexicon);

}  // namespace nmt::convert
