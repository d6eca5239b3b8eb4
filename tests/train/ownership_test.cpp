#include "train/update/ownership.h"

#include <doctest/doctest.h>

#include <set>

#include "model/model.h"

using namespace nmt;
using namespace nmt::train;

TEST_CASE("the shares of base are level, cover every parameter once, and cut only the embedding") {
  const auto model = model::make_model({32768, 6, 6, 512, 2048, 8});
  const model::ParameterLayout& layout = model->layout();
  std::set<int64_t> starts;
  for (const model::NamedParam& tensor : layout.tensors()) starts.insert(tensor.offset);
  for (const auto& [ranks, per_host] : {std::pair(1, 1), {2, 1}, {3, 1}, {3, 2}, {8, 8}, {8, 4}, {32, 8}}) {
    std::vector<std::string> hosts(ranks);
    for (int rank = 0; rank < ranks; ++rank) hosts[rank] = std::to_string(rank / per_host);
    const Ownership ownership(layout, comm::Topology(hosts));
    int64_t end = 0;
    for (const Chunk& chunk : ownership.chunks()) {
      CHECK(chunk.offset == end);
      CHECK((chunk.offset < layout.input_embedding().size() ? chunk.offset % 512 == 0 : starts.contains(chunk.offset)));
      end += chunk.size;
    }
    CHECK(end == layout.size());
    for (int rank = 0; rank < ranks; ++rank) {
      INFO(hosts.size(), " ranks, the last on host ", hosts.back());
      CHECK(static_cast<double>(ownership.share_size(rank)) <= (ranks <= 8 ? 1.001 : 1.15) * layout.size() / ranks);
    }
  }
}

TEST_CASE("hosts own alike even if a matrix is larger than a rank's share") {
  constexpr int hosts = 32, per_host = 4;
  const auto model = model::make_model({8000, 4, 4, 128, 256, 4});
  std::vector<std::string> names(size_t{hosts} * per_host);
  for (size_t rank = 0; rank < names.size(); ++rank) names[rank] = std::to_string(rank / per_host);
  const Ownership ownership(model->layout(), comm::Topology(names));
  for (int host = 0; host < hosts; ++host) {
    int64_t owned = 0;
    for (int rank = 0; rank < per_host; ++rank) owned += ownership.share_size(host * per_host + rank);
    CHECK(static_cast<double>(owned) <= 1.02 * model->layout().size() / hosts);
  }
}
