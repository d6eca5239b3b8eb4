// Cuts the trained weights into pieces that have one owner in each team, however many ranks the teams have.
#pragma once

#include "train/update/ownership.h"

namespace nmt::train {

struct Piece {
  static constexpr int64_t most_values = 4096;

  int64_t share_offset, size;  // in this rank's share
  std::vector<int> owners;     // a rank of the job for each team
  bool is_embedding;
  int summer;  // the team that adds up its changes
};

// Those of one rank, for each of `parts` even stretches of the model, in the order of the model.
std::vector<std::vector<Piece>> pieces_of(const model::ParameterLayout& layout, const comm::Topology& teams, int rank,
                                          int parts);

}  // namespace nmt::train
