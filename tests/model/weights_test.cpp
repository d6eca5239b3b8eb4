#include <doctest/doctest.h>

#include <thread>

#include "device/cpu/cpu_device.h"
#include "device/cpu/gemm/int16_gemm.h"
#include "search/load_weights.h"
#include "support/helpers.h"
#include "support/model_rig.h"

using namespace nmt;
using namespace nmt::device;
using namespace nmt::test;

namespace {

// The last has an output bias, and an id that is outside its softmax.
constexpr std::array model_files{"tests/fixtures/pytorch/transformer-pre.safetensors",
                                 "tests/fixtures/pytorch/lstm-pre.safetensors", "tests/formats/int8-v3.safetensors"};

std::vector<Precision> integer_types() {
  return cpu::has_int16_gemm() ? std::vector{Precision::int8, Precision::int16} : std::vector{Precision::int8};
}

void fill(const model::Weights& weights, const checkpoint::Checkpoint& file) {
  std::vector<float> values;
  for (const model::NamedParam& tensor : file.layout().tensors()) {
    file.read_parameter(tensor, values);
    std::ranges::copy(values, weights.flat().row<float>(0) + tensor.offset);
  }
}

// Of three pairs on a CPU: the loss of each target token, and the logits of a first decoding step.
struct Outputs {
  Outputs(Device& device, const model::ModelConfig& config, const model::Weights& weights) {
    const std::unique_ptr<model::Model> model = model::make_model(config);
    model->place(device);
    Arena arena(device, 8 << 20);
    const model::Pass pass{device, arena, &weights};
    const RandomExamples random(config.vocabulary, {{3, 5}, {6, 1}, {2, 4}});
    const model::PackedBatch batch = model::BatchPacker(config).pack(device, arena, random.examples);
    const DeviceBuffer totals = device.zeros(DType::f32, 1, 2);
    nll.resize(batch.labels.rows);
    model->compute_loss(pass, batch,
                        {.totals = totals, .token_nll = Tensor::dense(nll.data(), DType::f32, std::ssize(nll), 1)});
    const auto decoding = model->start_decoding();
    decoding->add(pass, batch.source);
    const Tensor first = decoding->step(pass, {.parents = {0, 1, 2}, .tokens = {2, 2, 2}});
    logits.assign(first.row<float>(0), first.row<float>(0) + first.size());
  }
  bool operator==(const Outputs&) const = default;

  std::vector<float> nll, logits;
};

}  // namespace

TEST_CASE("weights: those prepared at load serve devices on other threads, and agree with those packed on first use") {
  for (const char* path : model_files) {
    const checkpoint::Checkpoint file(path);
    const model::ModelConfig& config = file.header().config;
    for (const Precision type : integer_types()) {
      INFO(std::string(path), " in ", name_of(type));
      WorkerTeam team(2);
      const auto device = make_cpu_device(2, type);
      const model::Weights flat(*device, file.layout(), DType::f32);
      fill(flat, file);
      const Outputs of_flat(*device, config, flat);

      const model::Weights loaded = search::load_weights(*device, team, file, DType::f32);
      for (const model::NamedParam& tensor : file.layout().tensors()) {
        const PackedMatrix* const packed = loaded.packed(tensor);
        const bool has_bytes = packed != nullptr && packed->bytes;
        CHECK(static_cast<bool>(loaded.values(tensor)) == (tensor.role != model::Role::matrix && !has_bytes));
      }
      const Outputs expected(*device, config, loaded);
      if (type == Precision::int16) CHECK(expected == of_flat);
      for (size_t i = 0; i < expected.nll.size(); ++i)
        CHECK(expected.nll[i] == doctest::Approx(of_flat.nll[i]).epsilon(0.05));
      std::vector<std::optional<Outputs>> found(3);
      {
        std::vector<std::jthread> threads;
        threads.reserve(found.size());
        for (std::optional<Outputs>& own : found)
          threads.emplace_back([&] { own.emplace(*make_cpu_device(2, type), config, loaded); });
      }
      for (const std::optional<Outputs>& own : found) CHECK(own == expected);
      if (type == Precision::int16)
        CHECK_FAILS_WITH(Outputs(*make_cpu_device(1), config, loaded), "cannot be multiplied as floats");
    }
  }
}

TEST_CASE("weights: after a change, a pass in int16 gives the losses of the new values in fp32" *
          doctest::skip(!cpu::has_int16_gemm())) {
  for (const char* path : model_files) {
    const checkpoint::Checkpoint file(path);
    const model::ModelConfig& config = file.header().config;
    const auto integers = make_cpu_device(2, Precision::int16), floats = make_cpu_device(1);
    model::Weights changing(*integers, file.layout(), DType::f32);
    const Outputs of_zeros(*integers, config, changing);
    fill(changing, file);
    changing.changed();
    const model::Weights plain(*floats, file.layout(), DType::f32);
    fill(plain, file);

    const Outputs found(*integers, config, changing), expected(*floats, config, plain);
    CHECK(found != of_zeros);
    for (size_t i = 0; i < expected.nll.size(); ++i)
      CHECK(found.nll[i] == doctest::Approx(expected.nll[i]).epsilon(2e-3));
  }
}
