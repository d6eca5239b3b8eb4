// Changes the vocabulary of a model, and with it the rows of its embedding and output layer.
// Each writes a checkpoint without the state of training, and returns a description of it.
#pragma once

#include "checkpoint/checkpoint.h"
#include "convert/direction.h"

namespace nmt::convert {

// Keeps the subwords that these files of lines or pairs need, and all single characters, tags and control tokens.
std::string trim_model(const checkpoint::Checkpoint& checkpoint, const std::vector<std::string>& texts,
                       const std::string& output);

// Adds the characters of these files that the model would take for <unk>. Each starts out near a similar one.
std::string extend_model(const checkpoint::Checkpoint& checkpoint, const std::vector<std::string>& texts,
                         const std::string& output);

struct Tagging {
  std::vector<std::string> added;
  std::string like;  // the token that they start out as; if empty, as the mean of all
  Direction direction;
};

std::string tag_model(const checkpoint::Checkpoint& checkpoint, const Tagging& tagging, const std::string& output);

}  // namespace nmt::convert
