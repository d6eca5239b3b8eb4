// The plain beam of one sentence. It knows no device, no constraint and no shortcut.
#pragma once

#include "search/job.h"

namespace nmt::search {

// A hypothesis, as its last token and the hypothesis before. They share their beginnings, so a step copies none.
struct Path {
  double log_prob = 0;
  float guidance = 0;  // what a guide has added to that with the last token
  int32_t token = model::end_of_sentence;
  int32_t before = -1;  // in the tree
  int32_t length = 0;
  int32_t row = 0;     // that `before` had in the step which gave the token
  bool shows = false;  // whether any of its tokens is not blank

  bool has_ended() const { return length > 0 && token == model::end_of_sentence; }
};

// All the paths of a sentence that were ever kept. The first is the empty one.
class Tree {
 public:
  const Path& operator[](int32_t index) const { return paths_[index]; }
  int32_t size() const { return static_cast<int32_t>(paths_.size()); }
  int32_t add(const Path& path) {
    paths_.push_back(path);
    return size() - 1;
  }

  // Without an end of sentence.
  Ids ids_of(int32_t index) const;
  // The model's own.
  std::vector<float> log_probs_of(int32_t index) const;

 private:
  std::vector<Path> paths_{1};
};

struct Beam {
  size_t width;
  std::vector<int32_t> live{0};  // in the tree, likeliest first; the search is over once there are none
  std::vector<int32_t> finished;

  // The candidates come likeliest first: the `width` best that go on, and among them those that end.
  // An end counts only among the first `width` candidates, and the beam is finished once it has had that many.
  void advance(std::span<const Path> candidates, Tree& tree);
};

}  // namespace nmt::search
