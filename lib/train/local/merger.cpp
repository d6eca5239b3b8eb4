#include "train/local/merger.h"

#include <cstring>
#include <utility>

#include "device/half.h"
#include "train/local/change_code.h"

namespace nmt::train {

namespace {

// Most rows are those of rare words, which only one team has met, so their mean is too small. The factor stays well
// below 2, at which the rows that all teams move alike would swing.
float embedding_factor(float weight) { return 1 + 0.6F * (1 - weight); }

}  // namespace

void News::add(const News& later) {
  for (const auto part : Effort::parts()) effort.*part += later.effort.*part;
  loss += later.loss, nll += later.nll;
  updates += later.updates, source_tokens += later.source_tokens, target_tokens += later.target_tokens;
  pairs += later.pairs;
  pause_signal = std::max(pause_signal, later.pause_signal), peak_memory = std::max(peak_memory, later.peak_memory);
}

Merger::Merger(comm::Cluster& cluster, const model::ParameterLayout& layout, const Options& options)
    : peers_(cluster.peers(comm::Channel::changes)),
      teams_(cluster.topology().groups()),
      rank_(cluster.rank()),
      team_(teams_.host_of(rank_)),
      options_(options),
      parts_(pieces_of(layout, teams_, rank_, options.parts)) {
  for (const std::vector<Piece>& part : parts_) {
    if (!part.empty()) values_.resize(std::max<size_t>(values_.size(), part.back().share_offset + part.back().size));
  }
  if (options.momentum > 0) velocity_.resize(values_.size());
}

float Merger::share_of(int team) const {
  size_t most = 0;
  for (int other = 0; other < teams_.hosts(); ++other) most = std::max(most, teams_.ranks_on(other).size());
  return static_cast<float>(teams_.ranks_on(team).size()) / static_cast<float>(most);
}

uint8_t* Merger::extend(Way way, int peer, int64_t bytes) {
  std::vector<uint8_t>& all = (way == Way::send ? outgoing_ : incoming_)[peer].bytes;
  all.resize(all.size() + bytes);
  return &all[all.size() - bytes];
}

const uint8_t* Merger::read(int peer, int64_t bytes) {
  Mail& mail = arrived_.at(peer);
  return &mail.bytes[std::exchange(mail.read, mail.read + bytes)];
}

// These transfers, and then the mail.
void Merger::deliver(std::vector<device::Transfer> transfers) {
  for (auto& [peer, mail] : incoming_)
    transfers.push_back({Way::receive, peer, mail.bytes.data(), std::ssize(mail.bytes)});
  for (auto& [peer, mail] : outgoing_)
    transfers.push_back({Way::send, peer, mail.bytes.data(), std::ssize(mail.bytes)});
  peers_.exchange(transfers);
  outgoing_.clear();
  arrived_ = std::exchange(incoming_, {});
}

// Down a binomial tree of teams, as Cluster::broadcast() goes.
void Merger::start_from_first_team() {
  anchor_ = values_;
  for (float& value : anchor_) value = device::widen(device::to_bf16(value));
  for (int reach = 1; reach < teams_.hosts(); reach *= 2) {
    const bool sends = team_ < reach;
    if (sends ? team_ + reach >= teams_.hosts() : team_ >= 2 * reach) continue;
    const int other = sends ? team_ + reach : team_ - reach;
    std::array<device::Bf16, Piece::most_values> narrow{};
    for (const std::vector<Piece>& part : parts_) {
      for (const Piece& piece : part) {
        std::ranges::transform(own(anchor_, piece), narrow.begin(), device::to_bf16);
        std::memcpy(extend(sends ? Way::send : Way::receive, piece.owners[other], 2 * piece.size), narrow.data(),
                    2 * piece.size);
      }
      deliver();
      for (size_t i = 0; !sends && i < part.size(); ++i) {
        std::memcpy(narrow.data(), read(part[i].owners[other], 2 * part[i].size), 2 * part[i].size);
        std::transform(narrow.begin(), narrow.begin() + part[i].size, own(anchor_, part[i]).begin(),
                       [](device::Bf16 value) { return device::widen(value); });
      }
    }
  }
  if (team_ > 0) values_ = anchor_;
}

void Merger::send_changes(std::span<const Piece> pieces, Verdict& verdict, std::span<News> news) {
  own_codes_.clear();
  for (const Piece& piece : pieces) {
    const int64_t bytes = coded_bytes(piece.size);
    const std::span<float> change = own(values_, piece);
    std::ranges::transform(change, own(anchor_, piece), change.begin(), std::minus());
    own_codes_.resize(own_codes_.size() + bytes);
    uint8_t* const code = &own_codes_[own_codes_.size() - bytes];
    encode_change(change, code);
    for (int team = 0; team < teams_.hosts(); ++team) {
      if (team != team_ && sums(team, piece)) std::copy_n(code, bytes, extend(Way::send, piece.owners[team], bytes));
      if (team != team_ && sums(team_, piece)) extend(Way::receive, piece.owners[team], bytes);
    }
  }
  std::vector<device::Transfer> transfers;
  for (int peer = 1; peer < teams_.ranks(); ++peer) {
    if (rank_ != 0 && rank_ != peer) continue;
    transfers.push_back({rank_ == 0 ? Way::send : Way::receive, peer - rank_, &verdict, sizeof verdict});
    if (teams_.host_of(peer) > 0)
      transfers.push_back({rank_ == 0 ? Way::receive : Way::send, peer - rank_, &news[peer], sizeof(News)});
  }
  deliver(transfers);
}

// In the order of the teams, so that all get the same bits.
void Merger::sum_changes(const Piece& piece, const uint8_t* own_code, std::span<float> sum) {
  for (int team = 0; team < teams_.hosts(); ++team)
    add_change(team == team_ ? own_code : read(piece.owners[team], coded_bytes(piece.size)), share_of(team), sum);
}

void Merger::send_sums(std::span<const Piece> pieces) {
  own_sums_.resize(own_codes_.size());
  for (size_t at = 0; const Piece& piece : pieces) {
    const int64_t bytes = coded_bytes(piece.size);
    if (piece.summer == team_) {
      std::vector<float>& sum = errors_.try_emplace(piece.share_offset, piece.size).first->second;
      sum_changes(piece, &own_codes_[at], sum);
      encode_change(sum, &own_sums_[at]);
      add_change(&own_sums_[at], -1, sum);
      for (const int owner : piece.owners) {
        if (owner != rank_) std::copy_n(&own_sums_[at], bytes, extend(Way::send, owner, bytes));
      }
    } else {
      extend(Way::receive, piece.owners[piece.summer], bytes);
    }
    at += bytes;
  }
  deliver();
}

void Merger::take_turn(int64_t turn, Verdict& verdict, std::span<News> news) {
  const std::vector<Piece>& pieces = pieces_in(turn);
  send_changes(pieces, verdict, news);
  if (teams_.hosts() > 2) send_sums(pieces);
  for (size_t at = 0; const Piece& piece : pieces) {
    const int64_t bytes = coded_bytes(piece.size);
    const std::span<float> step = own(values_, piece), anchor = own(anchor_, piece);
    std::ranges::fill(step, 0);
    if (teams_.hosts() == 2) {
      sum_changes(piece, &own_codes_[at], step);
    } else {
      add_change(piece.summer == team_ ? &own_sums_[at] : read(piece.owners[piece.summer], bytes), 1, step);
    }
    for (int64_t i = 0; !velocity_.empty() && i < piece.size; ++i) {
      float& velocity = velocity_[piece.share_offset + i];
      velocity = options_.momentum * velocity + step[i];
      step[i] += options_.momentum * velocity;
    }
    const float rate = options_.rate * verdict.weight * (piece.is_embedding ? embedding_factor(verdict.weight) : 1);
    for (int64_t i = 0; i < piece.size; ++i) anchor[i] -= step[i] *= -rate;
    add_change(&own_codes_[at], 1, step);
    at += bytes;
  }
}

}  // namespace nmt::train
