// How a Transformer knows the order of its tokens: by sinusoids in the embeddings, or by a bias on attention scores.
#pragma once

#include <string>
#include <vector>

#include "model/config.h"
#include "model/pass.h"

namespace nmt::model {

// A row of `width` values for each of `count` positions from `first`. With h = width / 2, column i of position p is
// sin(p w), and column h + i is cos(p w). For fairseq w = 10000^(-i / (h - 1)), and for Marian w = 10000^(-i / h).
std::vector<float> sinusoid_table(int64_t first, int64_t count, int64_t width, Positions kind = Positions::fairseq);

// What all the self-attention of a stack adds to its scores, as Scoring::bias, and the sum of its gradients.
struct ScoreBias {
  Tensor values, gradient;
};

// T5's relative positions: a learnt number for each head and each bucket of distances from query to key.
// A model with other positions has no parameter here, and its ScoreBias is absent.
class RelativePositions {
 public:
  // The table joins the layout's current stage. In a `causal` stack, all buckets are for keys before the query.
  RelativePositions(ParameterLayout& layout, const ModelConfig& config, const std::string& stack, bool causal);

  void place(Device& device);
  const ScoreBias& forward(const Pass& pass);
  void backward(const Pass& pass) const;

 private:
  int32_t bucket_of(int32_t offset) const;

  Param table_;
  int32_t reach_;
  bool causal_;
  DeviceBuffer buckets_, by_bucket_;  // of each row of the bias; the rows in order of their buckets
  ScoreBias bias_;
};

}  // namespace nmt::model
