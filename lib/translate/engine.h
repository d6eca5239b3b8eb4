// The translator. A segment is masked, searched, steered, restored and checked; nothing here prints.
//
//   const auto model = Model::load({{"run"}}, {.threads = 4});
//   Engine engine(model, 4);
//   const std::vector<Result> results = engine.translate(segments, {.beam = 4, .glossary = &terms});
//
// Any number of threads may call one engine, each with its own request, and their sentences share batches. A call that
// fails or is cancelled throws an Error, and harms no other.
#pragma once

#include "translate/model.h"
#include "translate/request.h"
#include "translate/result.h"

namespace nmt::translate {

constexpr Code needs_tokenizer{"needs-tokenizer"};
constexpr int widest_beam = 256;

class Engine {
 public:
  // On a CPU, up to `threads` batches are searched at once.
  Engine(std::shared_ptr<const Model> model, int threads)
      : model_(std::move(model)), scheduler_(model_->ensemble(), threads) {}

  const Model& model() const { return *model_; }

  // Result N answers segment N. A model with no tokenizer translates tokens, and so protects nothing.
  std::vector<Result> translate(std::span<const markup::Segment> segments, const Request& request = {});
  // The best translation of sources that are ids already, as the bare model gives it.
  std::vector<std::string> translate(std::span<const std::span<const int32_t>> sources,
                                     const search::SearchOptions& options);
  // Of each source and target, as they are. Of the request, only what bears on a score counts.
  std::vector<PairScore> score(std::span<const std::array<std::string_view, 2>> pairs, const Request& request = {});

 private:
  std::shared_ptr<const Model> model_;
  search::Scheduler scheduler_;
};

}  // namespace nmt::translate
