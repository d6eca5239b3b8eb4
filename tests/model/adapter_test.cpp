#include <algorithm>

#include "support/model_rig.h"

using namespace nmt;
using namespace nmt::model;
using namespace nmt::test;

namespace {

const NamedParam& named(const ModelRig& rig, const std::string& name) {
  return *std::ranges::find(rig.model->layout().tensors(), name, &NamedParam::name);
}

// Calls visit() with the places of a weight of `plain`, and of the two factors of each of its terms in `adapted`.
template <class Visit>
void for_each_term(const ModelRig& plain, const ModelRig& adapted, const Visit& visit) {
  for (const NamedParam& matrix : plain.model->layout().tensors()) {
    if (matrix.role != Role::matrix) continue;
    const Param up = named(adapted, up_name(matrix.name)), down = named(adapted, down_name(matrix.first_in_stack));
    for (int64_t i = 0; i < matrix.size(); ++i) {
      for (int64_t k = 0; k < down.rows; ++k)
        visit(matrix.offset + i, up.offset + i / matrix.cols * up.cols + k,
              down.offset + k * down.cols + i % matrix.cols);
    }
  }
}

}  // namespace

TEST_CASE("a model with adapters has the loss of the merged one, and its gradient by the chain rule") {
  const RandomExamples batch(23, {{3, 4}, {1, 2}, {5, 0}});
  for (ModelConfig config : small_configs()) {
    if (config.architecture == Architecture::lstm) continue;
    ModelRig plain(config);
    config.adapter_rank = 3;
    ModelRig adapted(config);
    const Weights& weights = *adapted.pass().weights;
    for (const NamedParam& tensor : plain.model->layout().tensors()) {
      if (tensor.role == Role::matrix)
        test_device().upload(weights.values(named(adapted, tensor.name)), &plain.values[tensor.offset]);
    }
    for_each_term(plain, adapted, [&](int64_t weight, int64_t up, int64_t down) {
      plain.values[weight] += adapted.values[up] * adapted.values[down];
    });
    std::vector<float> whole, found;
    CHECK(adapted.loss(batch.examples, {}, &found) ==
          doctest::Approx(plain.loss(batch.examples, {}, &whole)).epsilon(1e-5));
    std::vector<float> expected(found.size());
    for (const NamedParam& tensor : plain.model->layout().tensors()) {
      if (tensor.role != Role::matrix)
        std::copy_n(&whole[tensor.offset], tensor.size(), &expected[named(adapted, tensor.name).offset]);
    }
    for_each_term(plain, adapted, [&](int64_t weight, int64_t up, int64_t down) {
      expected[up] += whole[weight] * adapted.values[down];
      expected[down] += whole[weight] * adapted.values[up];
    });
    double worst = 0;
    for (size_t i = 0; i < found.size(); ++i) worst = std::max<double>(worst, std::abs(found[i] - expected[i]));
    CHECK(worst < 1e-4 * std::ranges::max(expected));
  }
}
