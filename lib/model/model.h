// What training and decoding need of a model, whatever its architecture.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "model/config.h"
#include "model/packed_batch.h"
#include "model/pass.h"

namespace nmt::model {

struct Objective {
  Tensor totals;  // fp32 [1, 2]: the summed loss and negative log-likelihood are added to it
  float smoothing = 0;
  // Only for a pass with gradients, which are those of the summed loss times `weight` and the loss scale in `state`.
  Tensor state;
  float weight = 1;
  // Optional, for a pass without gradients, fp32 [target tokens, 1]: set to the negative log-likelihood of each.
  Tensor token_nll;
};

// The hypotheses that one decoding step extends, a row each. The rows of a sentence are adjacent.
struct Frontier {
  std::vector<int32_t> parents;  // among the decoder's rows
  std::vector<int32_t> tokens;   // the latest of each hypothesis; in a sentence's first step, any
  bool only_likely = false;      // whether the logits of unlikely tokens may be too low, as in Gemm::only_largest
  std::vector<std::array<int32_t, 2>> wanted;  // rows and tokens whose logits must be right even so
};

// The decoder's state, for sentences that come and go. It has the rows of the last step, and then a row for each
// sentence that was added since. A sentence that has no row in a step is forgotten.
class Decoding {
 public:
  virtual ~Decoding() = default;
  // Encodes more sentences. The first step of each follows the model's own start and target tag.
  virtual void add(const Pass& pass, const Tokens& source) = 0;
  // Returns the fp32 logits of each row's next token, in memory taken from the pass's arena.
  virtual Tensor step(const Pass& pass, const Frontier& frontier) = 0;
};

// A model holds no weights: each pass brings them.
class Model {
 public:
  virtual ~Model() = default;

  const ModelConfig& config() const { return config_; }
  const ParameterLayout& layout() const { return layout_; }
  // No hypothesis may have more tokens than this.
  int32_t longest_output() const { return 2 * config_.max_length + 16; }

  // Puts the model's constants on the device. Call it once, before any real pass.
  virtual void place(Device& device) = 0;

  // Adds up the loss and, if the pass has gradients, adds to them.
  virtual void compute_loss(const Pass& pass, const PackedBatch& batch, const Objective& objective) = 0;

  // It has no sentence yet. Several may take turns on one model.
  virtual std::unique_ptr<Decoding> start_decoding() = 0;

 protected:
  Model(const ModelConfig& config, const Freezer& freezer) : config_(config), layout_(freezer, config.adapter_rank) {}

  ModelConfig config_;
  ParameterLayout layout_;
};

// Allocates nothing, so it is also the way to count parameters.
std::unique_ptr<Model> make_model(const ModelConfig& config, const Freezer& freezer = {});

}  // namespace nmt::model
