// Our models against the logits and gradients that tests/peers/torch_fixtures.py recorded from PyTorch.
// The fixtures are found from the top of the repository, where `make test` runs.
#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <sstream>

#include "checkpoint/checkpoint.h"
#include "support/model_rig.h"

using namespace nmt;
using namespace nmt::test;

namespace {

const std::string fixtures = "tests/fixtures/pytorch/";
constexpr int32_t end_of_sentence = 2;
constexpr std::array recorded_models{"transformer-pre", "transformer-post", "lstm-pre", "lstm-post"};

// A model with a fixture's weights, and the pairs that PyTorch ran it on.
struct RecordedModel {
  explicit RecordedModel(const std::string& name) : file(fixtures + name + ".safetensors"), rig(file.header().config) {
    std::vector<float> values;
    for (const auto& tensor : rig.model->layout().tensors()) {
      file.read_parameter(tensor, values);
      std::ranges::copy(values, rig.values.begin() + tensor.offset);
    }
    std::string text = read_file(fixtures + "pairs.tsv", 1 << 20);
    std::ranges::replace(text, '\t', '\n');
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) {
      std::istringstream ids(line);
      sentences.emplace_back(std::istream_iterator<int32_t>(ids), std::istream_iterator<int32_t>());
    }
    for (size_t i = 0; i < sentences.size(); i += 2) examples.push_back({sentences[i], sentences[i + 1]});
  }

  checkpoint::Checkpoint file;
  ModelRig rig;
  std::vector<std::vector<int32_t>> sentences;
  std::vector<model::Example> examples;
};

// A row of logits for each target token and end of sentence. The decoder is fed the right tokens, step by step, and a
// sentence joins at each step.
std::vector<float> forced_logits(ModelRig& rig, std::span<const model::Example> examples) {
  const model::Pass pass = rig.pass();
  const auto decoding = rig.model->start_decoding();
  std::vector<std::vector<float>> by_sentence(examples.size());
  model::Frontier frontier;
  std::vector<size_t> sentences;  // of its rows
  for (size_t step = 0, rows = 0; step < examples.size() || !sentences.empty(); ++step) {
    if (step < examples.size()) {
      decoding->add(
          pass, model::BatchPacker(rig.model->config()).pack(test_device(), pass.arena, {&examples[step], 1}).source);
      frontier.parents.push_back(static_cast<int32_t>(rows));
      frontier.tokens.push_back(end_of_sentence);
      sentences.push_back(step);
    }
    const device::Arena::Scope scope(pass.arena);
    const Tensor logits = decoding->step(pass, std::exchange(frontier, {}));
    std::vector<float> row(logits.cols);
    rows = 0;
    for (const size_t sentence : std::exchange(sentences, {})) {
      const auto parent = static_cast<int32_t>(rows++);
      test_device().download_now(row.data(), logits.row_range(parent, 1));
      by_sentence[sentence].insert(by_sentence[sentence].end(), row.begin(), row.end());
      if (step - sentence == examples[sentence].target.size()) continue;
      sentences.push_back(sentence);
      frontier.parents.push_back(parent);
      frontier.tokens.push_back(examples[sentence].target[step - sentence]);
    }
  }
  std::vector<float> all;
  for (const std::vector<float>& rows : by_sentence) all.insert(all.end(), rows.begin(), rows.end());
  return all;
}

// Each value must be within 2e-5 of the tensor's largest. The floor of 1 is for a key's bias, whose gradient is zero.
void check_same_values(std::span<const float> found, std::span<const float> expected) {
  REQUIRE(found.size() == expected.size());
  float largest = 1;
  for (const float value : expected) largest = std::max(largest, std::abs(value));
  int wrong_values = 0;
  for (size_t i = 0; i < found.size(); ++i) wrong_values += std::abs(found[i] - expected[i]) <= 2e-5F * largest ? 0 : 1;
  CHECK(wrong_values == 0);
}

}  // namespace

TEST_CASE("pytorch: decoding gives PyTorch's logits at every position") {
  for (const std::string name : recorded_models) {
    INFO(name);
    RecordedModel recorded(name);
    std::vector<float> expected;
    recorded.file.read_floats(*recorded.file.find("logits"), expected);
    check_same_values(forced_logits(recorded.rig, recorded.examples), expected);
  }
}

TEST_CASE("pytorch: every tensor's gradient is PyTorch's") {
  for (const std::string name : recorded_models) {
    RecordedModel recorded(name);
    std::vector<float> gradient, expected;
    recorded.rig.loss(recorded.examples, {}, &gradient);
    const auto& tensors = recorded.rig.model->layout().tensors();
    // The file has each weight and its gradient, the logits and the vocabulary.
    CHECK(2 * tensors.size() + 2 == recorded.file.tensors().size());
    for (const auto& tensor : tensors) {
      INFO(name, ": ", tensor.name);
      recorded.file.read_stored(tensor, expected, "gradient.");
      check_same_values(std::span(gradient).subspan(tensor.offset, tensor.size()), expected);
    }
  }
}
