#include "train/update/exchange.h"

#include <doctest/doctest.h>

#include "device/cpu/cpu_device.h"
#include "model/model.h"
#include "support/thread_cluster.h"

using namespace nmt;
using namespace nmt::train;

namespace {

using comm::Wire;
using Hosts = std::vector<std::string>;

// It has more buckets than a link has under way at once.
const model::ModelConfig exchanged_model{301, 4, 4, 64, 128, 2};
const comm::Wires in_bf16{Wire::bf16, Wire::bf16};
const std::vector<Hosts> placements{{"a", "a", "a"}, {"a", "b", "c"}, {"a", "b", "a", "c", "a", "b"}};

// Small whole numbers, which every type holds exactly, and which tell ranks and places apart.
float marked(int64_t index, int rank) { return static_cast<float>((index * (rank + 1) + rank) % 13); }

// Returns what this rank sent.
comm::Traffic check_one_update(comm::Cluster& cluster, const Exchange::Options& options) {
  const auto device = device::make_cpu_device(1);
  const model::ParameterLayout layout = model::make_model(exchanged_model)->layout();
  const device::DeviceBuffer gradients = device->zeros(DType::f32, 1, layout.size()),
                             weights = device->zeros(type_of(options.wires.weights), 1, layout.size());
  std::vector<float> values(layout.size());
  for (int64_t i = 0; i < layout.size(); ++i) values[i] = marked(i, cluster.rank());
  device->upload(gradients, values.data());

  Exchange exchange(cluster, *device, layout, weights, gradients, options);
  exchange.set_input_ids(std::vector{5, 300, 5, 170});
  for (int stage = layout.output_stage(); stage > 3 && cluster.rank() != 1; --stage)
    exchange.send_gradients_from(stage);
  exchange.finish_gradients();
  exchange.set_input_ids(std::vector{7, 299});
  exchange.update_weights([&](const Chunk& chunk, const Tensor& updated) {
    device->run(device::Copy{updated, exchange.share_gradient().col_range(chunk.share_offset, chunk.size)});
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
  return exchange.traffic();
}

// Each rank has the same gradient in every update, and the owner adds the sum to its master weights.
void check_int8_updates(comm::Cluster& cluster) {
  constexpr int updates = 16;
  const auto device = device::make_cpu_device(1);
  const model::ParameterLayout layout = model::make_model(exchanged_model)->layout();
  const device::DeviceBuffer gradients = device->zeros(DType::f32, 1, layout.size()),
                             weights = device->zeros(DType::f32, 1, layout.size());
  // Most values are far below their block's step, so plain rounding would lose them.
  const auto value = [](int64_t i, int rank) { return i % 16 == 0 ? 1.0F : marked(i, rank) / 4000; };
  for (int64_t i = 0; i < layout.size(); ++i) gradients.row<float>(0)[i] = value(i, cluster.rank());
  Exchange exchange(cluster, *device, layout, weights, gradients, {{Wire::int8, Wire::int8}});
  for (int32_t update = 0; update < updates; ++update) {
    exchange.finish_gradients();
    exchange.set_input_ids(std::vector{update, 299 - update});
    exchange.update_weights([&](const Chunk& chunk, const Tensor& updated) {
      const float* sum = exchange.share_gradient().row<float>(0) + chunk.share_offset;
      for (int64_t i = 0; i < chunk.size; ++i) updated.row<float>(0)[i] += sum[i];
    });
    exchange.await_all_weights();
  }

  // What is still missing is at most half a step of each sender, and of the owner.
  double worst = 0;
  for (int64_t i = 0; i < layout.size(); ++i) {
    double error = weights.row<float>(0)[i];
    for (int rank = 0; rank < cluster.size(); ++rank) error -= updates * double{value(i, rank)};
    worst = std::max(worst, std::abs(error));
  }
  CHECK(worst <= 1.05 * cluster.size() / 127);
  const std::string own(static_cast<const char*>(weights.data), weights.bytes());
  CHECK((cluster.broadcast(own) == own));
}

}  // namespace

TEST_CASE("every rank gets the sum of all gradients, however the ranks lie on hosts") {
  for (const Hosts& hosts : placements) {
    for (const Exchange::Options options : {Exchange::Options{in_bf16}, {{Wire::fp16, Wire::fp16}}, {{}, false}}) {
      test::run_ranks(hosts, [&](comm::Cluster& cluster) { check_one_update(cluster, options); });
    }
  }
}

TEST_CASE("in int8, what rounding leaves out arrives later, and all ranks keep the same weights") {
  for (const Hosts& hosts : placements) test::run_ranks(hosts, check_int8_updates);
}

TEST_CASE("a rank's messages grow with the hosts and its neighbours, not with all the ranks") {
  constexpr int hosts = 8, each = 4;
  Hosts names;
  for (int rank = 0; rank < hosts * each; ++rank) names.push_back(std::to_string(rank / each));
  test::run_ranks(names, [&](comm::Cluster& cluster) {
    const Ownership ownership(model::make_model(exchanged_model)->layout(), cluster.topology());
    const int64_t calls = 2 * (std::ssize(ownership.buckets()) + 2);
    CHECK(check_one_update(cluster, {in_bf16}).messages <= calls * (hosts - 1 + each - 1));
  });
}

TEST_CASE("every rank gets each rank's row of a table") {
  for (const Hosts& hosts : placements) {
    test::run_ranks(hosts, [](comm::Cluster& cluster) {
      const auto device = device::make_cpu_device(1);
      const device::DeviceBuffer table = device->zeros(DType::f32, cluster.size(), 3);
      table.row<float>(cluster.rank())[2] = static_cast<float>(cluster.rank() + 1);
      comm::Router router(cluster, *device, 4);
      router.gather_rows(table);
      router.link().hold_device_until(router.link().mark());
      for (int rank = 0; rank < cluster.size(); ++rank) CHECK(table.row<float>(rank)[2] == rank + 1);
    });
  }
}

TEST_CASE("each of H hosts sends 4 (H - 1) / H bytes a parameter, however many ranks it has") {
  const auto parameters = static_cast<double>(model::make_model(exchanged_model)->layout().parameter_count());
  for (const auto& hosts :
       std::vector<std::vector<std::string>>{{"a", "b"}, {"a", "a", "b", "b"}, {"a", "a", "b", "b", "c", "c"}}) {
    test::run_ranks(hosts, [&](comm::Cluster& cluster) {
      const comm::Topology& topology = cluster.topology();
      std::vector<double> sent(topology.hosts());
      sent[topology.host_of(cluster.rank())] = static_cast<double>(check_one_update(cluster, {in_bf16}).network_bytes);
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
