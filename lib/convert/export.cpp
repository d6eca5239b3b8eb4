#include "convert/export.h"

#include <algorithm>
#include <cmath>

#include "convert/direction.h"
#include "convert/export_folder.h"
#include "convert/export_note.h"
#include "convert/export_tokenizer.h"
#include "convert/family_tokenizer.h"
#include "convert/marian/export.h"
#include "convert/marian/layout.h"
#include "convert/model_card.h"
#include "model/layers/positions.h"
#include "model/model.h"
#include "tokenizer/tokenizer.h"

namespace nmt::convert {
namespace {

using tokenizer::Family;
using tokenizer::Vocabulary;

Layout layout_of(const model::ModelConfig& config, const tokenizer::ImportedFile* imported, ExportFormat format) {
  if (imported != nullptr)
    return imported->family == Family::t5       ? Layout::t5
           : imported->family == Family::marian ? Layout::marian
                                                : Layout::m2m100;
  if (config.conventions.positions == model::Positions::relative) return Layout::t5;
  if (config.norm == model::NormPlace::pre) return Layout::m2m100;
  return format == ExportFormat::marian ? Layout::own_marian : Layout::fsmt;
}

// T5 scales neither its embeddings nor its attention scores, so these factors move into the weights. The larger table
// would enlarge the logits too, which T5's own scale on the output undoes.
model::ModelConfig without_scales(model::ModelConfig config, Layout layout) {
  model::Conventions& own = config.conventions;
  if (layout != Layout::t5) return config;
  own.scaled_output = own.scaled_output || own.scaled_embedding;
  own.scaled_embedding = own.scaled_attention = false;
  return config;
}

float scale_to_fold(const model::NamedParam& param, const model::ModelConfig& config, Layout layout) {
  if (layout != Layout::t5) return 1;
  if (config.conventions.scaled_embedding && is_by_token(param)) return std::sqrt(static_cast<float>(config.width));
  const int32_t head_width = config.attention_width() / config.heads;
  const bool is_query = config.conventions.scaled_attention && param.name.ends_with(".q_proj.weight");
  return is_query ? 1 / std::sqrt(static_cast<float>(head_width)) : 1;
}

struct ExportedTensor : checkpoint::TensorInfo {
  std::function<std::vector<float>()> values;  // in our order of tokens
  bool by_token = false;
};

class Exporter {
 public:
  Exporter(const checkpoint::Checkpoint& checkpoint, const tokenizer::Lexicon& lexicon, const ExportOptions& options)
      : checkpoint_(checkpoint),
        lexicon_(lexicon),
        segmented_(options.segmented),
        imported_(lexicon.imported()),
        layout_(layout_of(checkpoint.header().config, imported_, options.format)),
        config_(without_scales(checkpoint.header().config, layout_)),
        order_(imported_ != nullptr ? token_order(imported_->controls, config_.vocabulary)
                                    : own_token_order(config_.vocabulary, layout_ == Layout::own_marian)),
        rows_(inverse_of(order_)),
        longest_output_(model::make_model(config_)->longest_output()),
        // CTranslate2 fails on a position past the table, and by default takes up to 1,024 source tokens.
        positions_(std::max(1024, longest_output_ + 1)) {}

  Layout layout() const { return layout_; }

  void write(const std::string& folder, const std::string& card) const {
    const Direction direction = imported_ != nullptr ? direction_of(*imported_) : Direction{};
    ExportFolder output(folder);
    output.write("README.md",
                 card + usage_note(config_, layout_, segmented_, direction.prefix.value_or(""),
                                   imported_ != nullptr ? imported_->target_tag : "", plain_forms(lexicon_)));
    output.write("generation_config.json", generation_record().dump(2) + "\n");
    if (imported_ != nullptr) {
      for (const auto& [name, content] : family_tokenizer_files(lexicon_, rows_, config_.max_length + 1))
        output.write(name, content);
    } else {
      output.write("tokenizer.json", tokenizer_json(lexicon_, order_, segmented_));
      output.write("tokenizer_config.json", tokenizer_config_json(config_.max_length + 1));
    }
    const uint64_t weights_hash = write_weights(output.create(ExportFolder::weights_name));
    Record record = model_record(config_, layout_, ids(), positions_);
    if (direction.prefix && !direction.prefix->empty()) record["prefix"] = *direction.prefix + " ";
    if (!direction.source.empty())
      record.update({{"source_language", direction.source}, {"target_language", direction.target}});
    for (const auto& [languages, prefix] : imported_ != nullptr ? imported_->known_prefixes : Fields{}) {
      std::string task = "translation_" + languages;
      record["task_specific_params"][task.replace(std::min(task.find(','), task.size()), 1, "_to_")]["prefix"] = prefix;
    }
    record[export_traits_key] = checkpoint::trait_fields(checkpoint_.header());
    output.commit(std::move(record), weights_hash);
  }

 private:
  ForeignIds ids() const {
    return {static_cast<int32_t>(rows_.size()),
            order_[Vocabulary::bos] != no_row ? std::optional(order_[Vocabulary::bos]) : std::nullopt,
            order_[Vocabulary::pad], order_[Vocabulary::eos], order_[config_.conventions.decoder_start]};
  }

  // The search of nmt-translate, as far as transformers can express it.
  Record generation_record() const {
    const ForeignIds foreign = ids();
    Record record{{"num_beams", 4},
                  {"early_stopping", true},
                  {"max_length", longest_output_},
                  {"begin_suppress_tokens", Record::array({foreign.eos})}};
    for (const int32_t id : {Vocabulary::bos, Vocabulary::pad, Vocabulary::unk}) {
      if (order_[id] != no_row) record["suppress_tokens"].push_back(order_[id]);
    }
    if (config_.conventions.target_tag != 0) record["forced_bos_token_id"] = order_[config_.conventions.target_tag];
    if (const std::optional<double> penalty = checkpoint_.header().length_penalty) record["length_penalty"] = *penalty;
    record.update(control_record(foreign));
    return record;
  }

  std::vector<float> values_of(const model::NamedParam& param) const {
    std::vector<float> values;
    checkpoint_.read_parameter(param, values);
    if (const float scale = scale_to_fold(param, checkpoint_.header().config, layout_); scale != 1) {
      for (float& value : values) value *= scale;
    }
    return values;
  }

  ExportedTensor exported(const model::NamedParam& param, const std::string& name) const {
    std::vector<int64_t> shape = param.shape();
    if (is_by_token(param)) shape[0] = std::ssize(rows_);
    if (is_by_token(param) && shape.size() == 1) shape.insert(shape.begin(), 1);
    return {{name, "F32", shape}, [this, &param] { return values_of(param); }, is_by_token(param)};
  }

  // Row 2 is for the first token, and the row of the padding id is empty.
  std::vector<float> fsmt_positions() const {
    std::vector<float> values = model::sinusoid_table(0, 2 + positions_, config_.width);
    std::fill_n(values.begin() + Vocabulary::pad * config_.width, config_.width, 0.0F);
    return values;
  }

  // A Marian model in CTranslate2 starts from an embedding of zeros, where ours start from that of </s>. So that one
  // is moved out of the decoder's table, into its first position.
  void add_marian_disguise(std::vector<ExportedTensor>& tensors, const model::NamedParam& table) const {
    const int64_t start = Vocabulary::eos * table.cols;
    tensors.emplace_back(exported(table, "model.decoder.embed_tokens.weight")).values = [this, &table, start] {
      std::vector<float> values = values_of(table);
      std::fill_n(values.begin() + start, table.cols, 0.0F);
      return values;
    };
    const auto sinusoids = [this] {
      return model::sinusoid_table(config_.conventions.first_position, positions_, config_.width);
    };
    const auto with_start = [this, &table, start, sinusoids] {
      const float scale = config_.conventions.scaled_embedding ? std::sqrt(static_cast<float>(table.cols)) : 1;
      const std::vector<float> embedding = values_of(table);
      std::vector<float> values = sinusoids();
      for (int64_t i = 0; i < table.cols; ++i) values[i] += scale * embedding[start + i];
      return values;
    };
    tensors.push_back({{"model.encoder.embed_positions.weight", "F32", {positions_, table.cols}}, sinusoids});
    tensors.push_back({{"model.decoder.embed_positions.weight", "F32", {positions_, table.cols}}, with_start});
  }

  std::vector<ExportedTensor> list_tensors() const {
    std::vector<ExportedTensor> tensors;
    for (const model::NamedParam& param : checkpoint_.layout().tensors())
      tensors.push_back(exported(param, foreign_name(param, config_, layout_)));
    const model::NamedParam& table = checkpoint_.layout().input_embedding();
    // In T5's config.json, one key stands for both the tying and the scale.
    const bool ties_itself = layout_ == Layout::t5 ? config_.conventions.scaled_output
                                                   : layout_ != Layout::fsmt && layout_ != Layout::own_marian;
    if (config_.conventions.tied_output && !ties_itself) tensors.push_back(exported(table, output_name(layout_)));
    if (layout_ == Layout::own_marian) add_marian_disguise(tensors, table);
    if (layout_ != Layout::fsmt) return tensors;
    tensors.push_back(exported(table, "model.decoder.embed_tokens.weight"));
    for (const std::string stack : {"model.encoder", "model.decoder"})
      tensors.push_back({{stack + ".embed_positions.weight", "F32", {2 + positions_, table.cols}},
                         [this] { return fsmt_positions(); }});
    return tensors;
  }

  // Plain safetensors in fp32, with none of a checkpoint's metadata. Returns the hash of the file.
  uint64_t write_weights(File file) const {
    const std::vector<ExportedTensor> tensors = list_tensors();
    checkpoint::SafetensorsWriter writer(file, {tensors.begin(), tensors.end()}, {{"format", "pt"}});
    StreamHash hash;
    hash.add(writer.header());
    const auto append = [&](std::span<const float> values) {
      writer.append(bytes_of(values));
      hash.add(bytes_of(values));
    };
    for (const ExportedTensor& tensor : tensors) {
      const std::vector<float> values = tensor.values();
      if (!tensor.by_token) append(values);
      const size_t cols = values.size() / order_.size();
      for (const Run& run : tensor.by_token ? runs_of(rows_) : std::vector<Run>{})
        append(std::span(values).subspan(run.first * cols, run.count * cols));
    }
    writer.finish();
    file.sync();
    file.close();
    return hash.value();
  }

  const checkpoint::Checkpoint& checkpoint_;
  const tokenizer::Lexicon& lexicon_;
  bool segmented_;
  const tokenizer::ImportedFile* imported_;  // null for a model that nmt-train started
  Layout layout_;
  model::ModelConfig config_;  // as it is exported
  TokenOrder order_;
  std::vector<int32_t> rows_;  // our id for each of theirs
  int32_t longest_output_, positions_;
};

}  // namespace

std::string export_obstacle(const model::ModelConfig& config, const tokenizer::Lexicon& lexicon,
                            const ExportOptions& options) {
  if (config.architecture == model::Architecture::lstm)
    return "transformers has no recurrent translation model; use nmt-translate, or train a Transformer";
  if (suits_marian(config) && options.format == ExportFormat::hf)
    return "it comes from Marian's own files, and goes back only to those, as transformers computes such a model "
           "otherwise";
  if (suits_marian(config)) return options.segmented ? "an imported model always takes its tokenizer along" : "";
  if (!config.conventions.tied_source || (config.conventions.output_bias && !lexicon.is_imported()))
    return "its source has an embedding of its own, which our layouts for transformers lack";
  const Layout layout = layout_of(config, lexicon.imported(), options.format);
  if (options.format == ExportFormat::marian && layout != Layout::marian && layout != Layout::own_marian)
    return "only a post-norm model has Marian's layout";
  if (!lexicon.is_imported()) return tokenizer_obstacle(lexicon, options.segmented || !lexicon.has_tokenizer());
  if (options.segmented) return "an imported model always takes its tokenizer along";
  // Shards made with --vocab of an imported model can start a new model too.
  const model::Positions positions = layout == Layout::t5       ? model::Positions::relative
                                     : layout == Layout::marian ? model::Positions::marian
                                                                : model::Positions::fairseq;
  if (config.conventions.positions != positions || (layout == Layout::t5 && config.conventions.scaled_embedding) ||
      (layout == Layout::m2m100 && config.norm != model::NormPlace::pre))
    return "it has the tokenizer of a pretrained model, but not its architecture; train with nmt-train --init-from, or "
           "with a tokenizer of nmt-bpe learn";
  return family_tokenizer_obstacle(*lexicon.imported());
}

std::string export_model(const checkpoint::Checkpoint& checkpoint, const std::string& folder, ExportOptions options) {
  const tokenizer::Lexicon lexicon = checkpoint.read_lexicon();
  const model::ModelConfig& config = checkpoint.header().config;
  if (const std::string obstacle = export_obstacle(config, lexicon, options); !obstacle.empty()) {
    const Code cure = export_obstacle(config, lexicon, {true, options.format}).empty() ? export_needs_segmented
                      : export_obstacle(config, lexicon).empty()                       ? export_options_unfit
                                                                                       : Code{};
    fail(cure, "{} cannot be exported: {}", checkpoint.path(), obstacle);
  }
  if (suits_marian(config))
    return export_for_marian(checkpoint, folder,
                             model_card(checkpoint.header(), lexicon, "marian", options.test_scores));
  options.segmented = options.segmented || !lexicon.has_tokenizer();
  const Exporter exporter(checkpoint, lexicon, options);
  exporter.write(folder, model_card(checkpoint.header(), lexicon, "transformers", options.test_scores));
  constexpr std::array<const char*, 5> kinds{"an M2M100", "a Marian", "a T5", "an FSMT", "a Marian"};
  return fmt::format(
      "{} model, for transformers{} that takes {}", kinds[static_cast<size_t>(exporter.layout())],
      exporter.layout() == Layout::fsmt ? " (CTranslate2 takes only the format marian)," : " and CTranslate2,",
      options.segmented ? "tokens between spaces" : "raw text");
}

}  // namespace nmt::convert
