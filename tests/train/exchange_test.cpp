#include "train/update/exchange.h"

#include <doctest/doctest.h>

#include "device/cpu/cpu_device.h"
#include "model/model.h"
#include "support/thread_cluster.h"

using namespace nmt;
using namespace nmt::train;

namespace {

const model::ModelConfig exchanged_model{301, 2, 2, 64, 128, 2};

// Small whole numbers, which every type holds exactly, and which tell ranks and places apart.
float marked(int64_t index, int rank) { return static_cast<float>((index * (rank + 1) + rank) % 13); }

// Returns the bytes that this rank sent to other hosts.
int64_t check_one_update(comm::Cluster& cluster, const Exchange::Options& options) {
  const auto device = device::make_cpu_device(1);
  const model::ParameterLayout layout = model::make_model(exchanged_model)->layout();
  const device::DeviceBuffer gradients = device->zeros(DType::f32, 1, layout.size()),
                             weights = device->zeros(options.wire, 1, layout.size());
  std::vector<float> values(layout.size());
  for (int64_t i = 0; i < layout.size(); ++i) values[i] = marked(i, cluster.rank());
  device->upload(gradients, values.data());

  Exchange exchange(cluster, *device, layout, weights, gradients, options);
  exchange.set_input_ids(std::vector{5, 300, 5, 170});
  for (int stage = layout.output_stage(); stage > 3 && cluster.rank() != 1; --stage)
    exchange.send_gradients_from(stage);
  exchange.finish_gradients();
  exchange.set_input_ids(std::vector{7, 299});
  exchange.update_weights([&](const Chunk& chunk) {
    device->run(device::Copy{weights.col_range(chunk.offset, chunk.size),
                             exchange.share_gradient().col_range(chunk.share_offset, chunk.size)});
  });
  exchange.await_all_weights();

  device->run(device::Copy{gradients, weights});
  device->download_now(values.data(), gradients);
  int64_t wrong = 0;
  for (int64_t i = 0; i < layout.size(); ++i) {
    for (int rank = 0; rank < cluster.size(); ++rank) values[i] -= marked(i, rank);
    wrong += values[i] != 0;
  }
  CHECK(wrong == 0);
  CHECK(exchange.traffic().network_bytes == cluster.traffic(comm::Channel::updates).network_bytes);
  return exchange.traffic().network_bytes;
}

}  // namespace

TEST_CASE("every rank gets the sum of all gradients, however the ranks lie on hosts") {
  for (const auto& hosts :
       std::vector<std::vector<std::string>>{{"a", "a", "a"}, {"a", "b", "c"}, {"a", "b", "a", "c", "a", "b"}}) {
    for (const Exchange::Options options :
         {Exchange::Options{DType::bf16, true}, {DType::f16, true}, {DType::f32, false}}) {
      test::run_ranks(hosts, [&](comm::Cluster& cluster) { check_one_update(cluster, options); });
    }
  }
}

TEST_CASE("each of H hosts sends 4 (H - 1) / H bytes a parameter, however many ranks it has") {
  const auto parameters = static_cast<double>(model::make_model(exchanged_model)->layout().parameter_count());
  for (const auto& hosts :
       std::vector<std::vector<std::string>>{{"a", "b"}, {"a", "a", "b", "b"}, {"a", "a", "b", "b", "c", "c"}}) {
    test::run_ranks(hosts, [&](comm::Cluster& cluster) {
      const comm::Topology& topology = cluster.topology();
      std::vector<double> sent(topology.hosts());
      sent[topology.host_of(cluster.rank())] = static_cast<double>(check_one_update(cluster, {DType::bf16, true}));
      cluster.sum(sent);
      for (const double bytes : sent) CHECK(bytes / parameters <= 1.02 * 4 * (topology.hosts() - 1) / topology.hosts());
    });
  }
}

TEST_CASE("texts of any length are broadcast and gathered") {
  test::run_ranks({"a", "b", "c", "d", "e"}, [](comm::Cluster& cluster) {
    CHECK(cluster.broadcast(cluster.is_root() ? "from 0" : "other") == "from 0");
    CHECK(cluster.all_gather(std::string(cluster.rank(), ':')) ==
          std::vector<std::string>{"", ":", "::", ":::", "::::"});
  });
}
