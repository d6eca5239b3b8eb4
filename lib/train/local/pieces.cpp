#include "train/local/pieces.h"

namespace nmt::train {

std::vector<std::vector<Piece>> pieces_of(const model::ParameterLayout& layout, const comm::Topology& teams, int rank,
                                          int parts) {
  std::vector<std::vector<Chunk>> chunks;  // of each team. All cover the same values
  chunks.reserve(teams.hosts());
  for (int team = 0; team < teams.hosts(); ++team)
    chunks.push_back(Ownership(layout, comm::Topology(std::vector<std::string>(teams.ranks_on(team).size()))).chunks());
  int64_t total = 0;
  for (const Chunk& chunk : chunks[0]) total += chunk.size;

  std::vector<std::vector<Piece>> pieces(parts);
  std::vector<size_t> next(chunks.size());
  for (int64_t done = 0, count = 0; done < total; ++count) {
    Piece piece{chunks[teams.host_of(rank)][next[teams.host_of(rank)]].share_offset, Piece::most_values};
    piece.is_embedding = !layout.input_embedding().frozen && done < layout.input_embedding().size();
    piece.summer = static_cast<int>(count % teams.hosts());
    for (int team = 0; team < teams.hosts(); ++team) {
      piece.size = std::min(piece.size, chunks[team][next[team]].size);
      piece.owners.push_back(teams.ranks_on(team)[chunks[team][next[team]].owner]);
    }
    for (size_t team = 0; team < chunks.size(); ++team) {
      Chunk& rest = chunks[team][next[team]];
      rest.share_offset += piece.size, rest.size -= piece.size;
      next[team] += rest.size == 0 ? 1 : 0;
    }
    if (piece.owners[teams.host_of(rank)] == rank) pieces[done * parts / total].push_back(piece);
    done += piece.size;
  }
  return pieces;
}

}  // namespace nmt::train
