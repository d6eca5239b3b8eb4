#include "model/first_use/trial.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/random.h"

namespace nmt::model {
namespace {

// Of each pair's sides. The first takes several tiles of a GPU's attention.
constexpr std::array<std::array<int32_t, 2>, 4> trial_lengths{{{66, 65}, {4, 7}, {9, 2}, {5, 10}}};
// Of the loss. It keeps small gradients clear of fp16's lower end.
constexpr float trial_weight = 16;

int32_t any_token(Random& random, const ModelConfig& config) {
  constexpr int32_t first = end_of_sentence + 1;
  return first + static_cast<int32_t>(random.below(config.vocabulary - first));
}

}  // namespace

ModelConfig cut_down(ModelConfig config) {
  constexpr int64_t most_parameters = 32'000'000;  // `big` keeps its width
  config.encoder_layers = config.decoder_layers = 1;
  config.max_length = trial_lengths[0][0];
  // A GPU multiplies the last few tokens of an uneven vocabulary apart.
  config.vocabulary = std::min(config.vocabulary, 320 + config.vocabulary % 64);
  config.conventions.target_tag = std::min(config.conventions.target_tag, config.vocabulary - 1);
  // In a narrower model, so few terms make up a gradient that rounding can change it by a third.
  constexpr int32_t least_width = 16;
  while (config.width < least_width) config.width *= 2, config.ffn *= 2;
  while (make_model(config)->layout().size() > most_parameters) {
    ModelConfig half = config;
    half.width /= 2, half.ffn /= 2, half.heads = (half.heads + 1) / 2;
    if (!config_problem(half).empty()) break;
    config = half;
  }
  return config;
}

double relative_error(const Reading& found, const Reading& expected) {
  double error = 0, size = 0;
  for (size_t i = 0; i < expected.values.size(); ++i) {
    const double wanted = expected.values[i], difference = found.values[i] - wanted;
    error += difference * difference, size += wanted * wanted;
  }
  return error == 0 ? 0 : std::sqrt(error / size);
}

// At least twice the most that a CPU's 16-bit types show. Rounding flips a few of ReLU's signs, and each of those
// changes a gradient by a whole term, whatever the type.
double tolerance_of(const Reading& reading, DType type) {
  if (reading.kind == Reading::Kind::gradient) return type == DType::f32 ? 0.03 : 0.25;
  if (reading.kind == Reading::Kind::loss) return type == DType::bf16 ? 0.005 : 0.001;
  return type == DType::f32 ? 0.001 : type == DType::f16 ? 0.005 : 0.035;
}

Trial::Trial(Device& device, const ModelConfig& config, DType type, Use use)
    : device_(device),
      model_(make_model(config)),
      weights_(device, model_->layout(), type),
      totals_(device.buffer(DType::f32, 1, 4)) {
  model_->place(device);
  make_weights();
  Random random(1);
  std::vector<int32_t> targets;
  for (const auto& [source, target] : trial_lengths) {
    for (const int32_t length : {source, target}) {
      for (int32_t& id : sentences_.emplace_back(length)) id = any_token(random, config);
    }
    targets.insert(targets.end(), sentences_.back().begin(), sentences_.back().end());
  }
  for (size_t i = 0; i < sentences_.size(); i += 2) examples_.push_back({sentences_[i], sentences_[i + 1], i});
  if (use == Use::translation) {
    token_nll_ = device.buffer(DType::f32, std::ssize(targets) + std::ssize(examples_), 1);
    return;
  }
  const StepState first_state;
  state_ = device.buffer(DType::i32, 1, sizeof first_state / sizeof(int32_t));
  device.upload(state_, &first_state);
  gradients_ = device.buffer(DType::f32, 1, model_->layout().gradient_size());
  squares_ = device.buffer(DType::f32, 1, 1);
  if (use == Use::sampled_training) sample_ = draw_softmax_sample(config, targets, 0.5, 1);
}

// So that a fault in any sublayer shows in the results, each matrix keeps the size of its input, attention's scores
// spread by about 1, and biases and gains are neither 0 nor 1.
void Trial::make_weights() {
  const ModelConfig& config = model_->config();
  std::vector<float> values;
  for (NamedParam tensor : model_->layout().tensors()) {
    const Arena::Scope scope(arena_);
    if (tensor.role == Role::vector) tensor.init.spread = 0.3F;
    if (tensor.role == Role::matrix) tensor.init.spread = std::sqrt(3 / static_cast<float>(tensor.cols));
    if (tensor.name.ends_with("q_proj.weight") && !config.conventions.scaled_attention)
      tensor.init.spread *= std::sqrt(static_cast<float>(config.heads) / static_cast<float>(config.attention_width()));
    values.resize(tensor.size());
    initial_values(tensor, 1, values);
    const Tensor wide = arena_.take(DType::f32, 1, tensor.size());
    device_.upload(wide, values.data());
    device_.run(Copy{weights_.flat().col_range(tensor.offset, tensor.size()), wide});
  }
}

void Trial::make_pass(bool is_rehearsal) {
  const Arena::Scope scope(arena_);
  const PackedBatch batch = BatchPacker(model_->config()).pack(device_, arena_, examples_, 0, &sample_);
  Pass pass = begin_pass();
  pass.run(Zero{totals_});
  if (gradients_) {
    pass.gradients = gradients_;
    pass.dropout = {.residual = 0.1F, .attention = 0.1F};
    pass.run(Zero{gradients_});
  }
  model_->compute_loss(pass, batch,
                       {.totals = totals_.col_range(is_rehearsal ? 2 : 0, 2),
                        .smoothing = 0.1F,
                        .state = state_,
                        .weight = is_rehearsal ? trial_weight / 4 : trial_weight,
                        .token_nll = token_nll_});
  // These leave nothing for the next pass to finish, so that all passes have the same launches.
  if (gradients_) pass.run(SumSquares{squares_, gradients_});
  download(totals_);
}

// A GPU plans its GEMMs in the first pass, notes the second, and captures the third.
void Trial::replayed_pass(const Reader& reader) {
  for (int i = 0; i < 2; ++i) make_pass(/*is_rehearsal=*/true);
  pass(reader);
}

void Trial::pass(const Reader& reader) {
  using enum Reading::Kind;
  make_pass(/*is_rehearsal=*/false);
  reader({loss, "the loss", download(totals_)});
  if (!gradients_) return reader({loss, "the scores of tokens", download(token_nll_)});
  for (const NamedParam& tensor : model_->layout().tensors()) {
    if (tensor.name.ends_with("k_proj.bias")) continue;  // The softmax ignores it, so its gradient is all rounding.
    reader({gradient, "the gradient of " + tensor.name,
            download(gradients_.view(tensor.gradient_offset, 1, tensor.size()))});
  }
  reader({gradient, "the gradient's squared norm", download(squares_)});
}

// Each sentence has two hypotheses, which swap their places at each step. The first leaves before the last step.
void Trial::decode(const Reader& reader) {
  constexpr int steps = 5, best = 4;
  const ModelConfig& config = model_->config();
  const std::unique_ptr<Decoding> decoding = model_->start_decoding();
  {
    const Arena::Scope scope(arena_);
    decoding->add(begin_pass(), BatchPacker(config).pack(device_, arena_, examples_).source);
  }
  Random random(2);
  for (int step = 1; step <= steps; ++step) {
    const Arena::Scope scope(arena_);
    const int32_t first = step < steps ? 0 : 2, rows = static_cast<int32_t>(2 * trial_lengths.size()) - first;
    Frontier frontier;
    for (int32_t row = 0; row < rows; ++row) {
      frontier.parents.push_back(step == 1 ? row / 2 : first + (row ^ 1));
      frontier.tokens.push_back(any_token(random, config));
    }
    const Tensor logits = decoding->step(begin_pass(), frontier), ranked = arena_.take(DType::f32, rows, 1 + best);
    const Tensor predicted = arena_.take(DType::f32, rows, logits.cols - config.first_output());
    device_.run(Copy{predicted, logits.col_range(config.first_output(), predicted.cols)});
    const Tensor ids = arena_.take(DType::i32, rows, best);
    device_.run(TopK{.log_probs = ranked.col_range(1, best),
                     .ids = ids,
                     .pinned = ranked.col_range(0, 1),
                     .values = logits,
                     .pinned_id = end_of_sentence,
                     .first_id = config.first_output(),
                     .room = arena_.take(DType::i32, rows, top_k_room_words(logits.cols))});
    const std::vector<float> all = download(predicted);
    // Rounding may turn two ids round, but then their logits are all but equal.
    std::vector<int32_t> chosen(ids.size());
    device_.download_now(chosen.data(), ids);
    std::vector<float> of_chosen;
    for (const int32_t id : chosen) {
      const int64_t row = std::ssize(of_chosen) / best, col = id - config.first_output();
      of_chosen.push_back(col >= 0 && col < predicted.cols ? all[row * predicted.cols + col] : NAN);
    }
    reader({Reading::Kind::prediction, fmt::format("the logits of decoding step {}", step), all});
    reader({Reading::Kind::prediction, fmt::format("the choices of decoding step {}", step), of_chosen});
    reader({Reading::Kind::prediction, fmt::format("the best tokens of decoding step {}", step), download(ranked)});
  }
}

std::vector<float> Trial::download(const Tensor& tensor) {
  std::vector<float> values(tensor.size());
  device_.download_now(values.data(), tensor);
  return values;
}

}  // namespace nmt::model
