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
