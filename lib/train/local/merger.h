// Merges what teams have learnt apart, one part of the model at a time. It works on the host, and knows no device.
//
// All teams hold the same anchor. A team's weights are the anchor plus the change that it has not yet passed on. In a
// part's turn, each team sends that change in 2 bits; all move the anchor by the mean, and each swaps what it sent for
// that mean. So what rounding leaves out stays in a team's weights until the next turn, and a team that hears nothing
// trains as it would alone.
//
// Two teams send each other their changes. More send each piece to the team that sums it, which sends the sum back, and
// carries its own rounding forward. So a team's traffic hardly grows with their number.
#pragma once

#include <map>

#include "comm/cluster.h"
#include "train/local/pieces.h"
#include "train/update/report_table.h"

namespace nmt::train {

// What a rank has done since its last turn. Only a team's first rank counts its updates and their tokens.
struct News {
  Effort effort;
  double loss = 0, nll = 0;
  int64_t updates = 0, source_tokens = 0, target_tokens = 0, pairs = 0;
  int64_t pause_signal = 0, peak_memory = 0;

  void add(const News& later);
};

// What rank 0 tells all in a turn.
struct Verdict {
  float weight = 0;  // of the sum of the changes
  int32_t is_last = 0;
};

class Merger {
 public:
  // Of the outer step, which is Nesterov's.
  struct Options {
    int parts;
    float rate, momentum;
  };

  Merger(comm::Cluster& cluster, const model::ParameterLayout& layout, const Options& options);

  // Room for this rank's share of its team's master weights.
  std::span<float> values() { return values_; }
  const std::vector<Piece>& pieces_in(int64_t turn) const { return parts_[turn % std::ssize(parts_)]; }
  // How much a team's change counts: 1 for the largest.
  float share_of(int team) const;

  // Takes the anchor from values(), which all teams have alike.
  void start() { anchor_ = values_; }
  // Takes it from the first team's, in 16 bits. The others find it in their values().
  void start_from_first_team();

  // Every rank takes every turn. The turn's pieces of values() hold the weights, and afterwards what must be taken from
  // them. Rank 0 gives the verdict, and gets each rank's news; the others give their news, and get the verdict.
  void take_turn(int64_t turn, Verdict& verdict, std::span<News> news);

 private:
  using Way = device::Transfer::Way;
  // The bytes for one peer or from it, in the order of the pieces.
  struct Mail {
    std::vector<uint8_t> bytes;
    size_t read = 0;
  };

  std::span<float> own(std::vector<float>& share, const Piece& piece) const {
    return std::span(share).subspan(piece.share_offset, piece.size);
  }
  bool sums(int team, const Piece& piece) const { return teams_.hosts() == 2 || piece.summer == team; }
  uint8_t* extend(Way way, int peer, int64_t bytes);
  const uint8_t* read(int peer, int64_t bytes);
  void deliver(std::vector<device::Transfer> transfers = {});
  void send_changes(std::span<const Piece> pieces, Verdict& verdict, std::span<News> news);
  void sum_changes(const Piece& piece, const uint8_t* own_code, std::span<float> sum);
  void send_sums(std::span<const Piece> pieces);

  device::Peers& peers_;
  comm::Topology teams_;
  int rank_, team_;
  Options options_;
  std::vector<std::vector<Piece>> parts_;
  std::vector<float> values_, anchor_, velocity_;  // each a share
  std::map<int64_t, std::vector<float>> errors_;   // of the sums, by their pieces' offsets
  std::map<int, Mail> outgoing_, incoming_, arrived_;
  std::vector<uint8_t> own_codes_, own_sums_;
};

}  // namespace nmt::train
