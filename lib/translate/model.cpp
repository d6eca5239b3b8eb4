#include "translate/model.h"

#include <algorithm>

#include "checkpoint/run_folder.h"
#include "model/first_use/check.h"
#include "search/load_weights.h"
#include "translate/speller.h"

namespace nmt::translate {
namespace {

tokenizer::Lexicon choose_lexicon(const checkpoint::Checkpoint& checkpoint, const ModelFiles& files) {
  tokenizer::Lexicon own = checkpoint.read_lexicon();
  if (files.tokenizer.empty()) return own;
  if (own.has_tokenizer() && files.tokenizer != own.tokenizer_bytes())
    fail(other_tokenizer, "{} is not the tokenizer that {} was trained with", files.tokenizer_name, checkpoint.path());
  return {own.vocabulary(), files.tokenizer, files.tokenizer_name};
}

void check_member(const checkpoint::Checkpoint& first, const tokenizer::Lexicon& lexicon,
                  const checkpoint::Checkpoint& other) {
  const tokenizer::Lexicon theirs = other.read_lexicon();
  if (theirs.vocabulary().hash() != lexicon.vocabulary().hash()) {
    fail("{} and {} have different vocabularies; an ensemble needs models whose shards had the same one", first.path(),
         other.path());
  }
  for (const tokenizer::Side side : {tokenizer::Side::source, tokenizer::Side::target}) {
    if (!std::ranges::equal(theirs.prefix(side), lexicon.prefix(side)))
      fail("{} and {} have different prefixes or languages; give them the same with nmt-ckpt tag", first.path(),
           other.path());
  }
}

}  // namespace

std::shared_ptr<const Model> Model::load(const ModelFiles& files, const device::DeviceRequest& request) {
  std::vector<checkpoint::Checkpoint> checkpoints;
  checkpoints.reserve(files.paths.size());
  for (const std::string& path : files.paths) checkpoints.push_back(checkpoint::open_checkpoint(path));
  const tokenizer::Lexicon lexicon = choose_lexicon(checkpoints.at(0), files);
  for (const checkpoint::Checkpoint& other : std::span(checkpoints).subspan(1))
    check_member(checkpoints[0], lexicon, other);

  std::vector<model::ModelConfig> configs;
  configs.reserve(checkpoints.size());
  for (const checkpoint::Checkpoint& checkpoint : checkpoints) configs.push_back(checkpoint.header().config);
  device::DeviceRequest fitted = request;
  fitted.overflows_fp16 =
      std::ranges::any_of(configs, &model::Conventions::overflows_fp16, &model::ModelConfig::conventions);
  std::unique_ptr<device::Device> opened = device::open_device(fitted);
  device::Device& device = *opened;
  const std::shared_ptr<Model> model(new Model(device, checkpoints[0].header(), lexicon));
  model->own_device_ = std::move(opened);
  WorkerTeam team(device.traits().kind == device::DeviceKind::cpu ? request.threads : 1);
  const DType type = stored_type(device.traits(), request.precision);
  model::check_first_use(device, configs, type, model::Use::translation);
  for (checkpoint::Checkpoint& checkpoint : checkpoints) {
    model->add_member(checkpoint.header().config,
                      model->own_weights_.emplace_back(search::load_weights(device, team, checkpoint, type)));
    if (checkpoint.storage() == checkpoint::Storage::int8 && model->precision() == device::Precision::int8)
      model->mapped_files_.emplace_back(std::move(checkpoint));
  }
  return model;
}

void Model::check_files() const {
  for (const checkpoint::UnchangedCheck& check : mapped_files_) check();
}

Model::Model(device::Device& device, checkpoint::CheckpointHeader header, tokenizer::Lexicon lexicon)
    : header_(std::move(header)), lexicon_(std::move(lexicon)), directions_(lexicon_, header_) {
  ensemble_.device = &device;
  auto& [first, is_blank] = ensemble_.alphabet;
  first = lexicon_.first_generated_id();
  is_blank.resize(lexicon_.vocabulary().size());
  for (int32_t id = first; id < std::ssize(is_blank); ++id) is_blank[id] = lexicon_.is_blank(id);
}

Model::Model(device::Device& device, const model::Weights& weights, const model::ModelConfig& config,
             tokenizer::Lexicon lexicon)
    : Model(device, {.config = config}, std::move(lexicon)) {
  add_member(config, weights);
}

void Model::add_member(const model::ModelConfig& config, const model::Weights& weights) {
  const auto& network = ensemble_.networks.emplace_back(
      search::Ensemble::Network{[config] { return model::make_model(config); }, &weights});
  longest_source_ = std::min<size_t>(longest_source_, config.max_length);
  longest_target_ = std::min<size_t>(longest_target_, network.make()->longest_output() - 1);
}

std::span<const std::string> Model::id_texts() const {
  std::call_once(has_id_texts_, [this] { id_texts_ = translate::id_texts(lexicon_); });
  return id_texts_;
}

}  // namespace nmt::translate
