#include "convert/export.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/atomic_folder.h"
#include "base/message.h"
#include "convert/export_note.h"
#include "convert/export_tokenizer.h"
#include "model/layers/positions.h"
#include "model/model.h"
#include "text/unicode.h"

namespace nmt::convert {
namespace {

using Record = nlohmann::ordered_json;

constexpr const char* export_version_key = "nmt_export_version";
constexpr int export_version = 1;
constexpr std::array<std::string_view, 6> exported_files{
    "README.md",         "config.json",    "generation_config.json",
    "model.safetensors", "tokenizer.json", "tokenizer_config.json"};

// config.json has the checksum of each text file as it was exported, its own being taken without this key.
constexpr const char* checksums_key = "nmt_export_checksums";
constexpr uint64_t most_text_bytes = 1 << 30;

std::string checksum_of(std::string_view text) { return format_hash(hash_bytes(text)); }

// For each text file of an earlier export that has checksums, whether it has changed since.
std::map<std::string, bool> find_edits(const std::string& folder) {
  Record config = Record::parse(read_file(join_path(folder, "config.json"), most_text_bytes), nullptr, false);
  if (!config.is_object()) return {{"config.json", true}};
  const Record checksums = config.value(checksums_key, Record::object());
  config.erase(checksums_key);
  std::map<std::string, bool> edited;
  for (const std::string& name : folder_entries(folder)) {
    if (!checksums.contains(name)) continue;
    const std::string text =
        name == "config.json" ? config.dump() : read_file(join_path(folder, name), most_text_bytes);
    edited[name] = checksums.at(name) != checksum_of(text);
  }
  return edited;
}

void check_is_export(const std::string& path) {
  const std::string config = join_path(path, "config.json");
  const bool is_ours = path_exists(config) && read_file(config, 16 << 20).find(export_version_key) != std::string::npos;
  for (const std::string& name : folder_entries(path)) {
    if (!is_ours || std::find(exported_files.begin(), exported_files.end(), name) == exported_files.end())
      fail("{} holds {}, which is no part of an earlier export; name a new or empty folder", path, text::quote(name));
  }
  if (!is_ours) return;
  for (const auto& [name, edited] : find_edits(path)) {
    if (edited && name != "README.md")
      fail("{} was edited after its export; name a new or empty folder", join_path(path, name));
  }
}

// A README that the user may have made into a model card is carried over to the new export.
std::string choose_readme(const std::string& folder, const std::string& fresh) {
  const std::string path = join_path(folder, "README.md");
  if (!path_exists(path)) return fresh;
  const std::map<std::string, bool> edited = find_edits(folder);
  const std::string earlier = read_file(path, most_text_bytes);
  if (earlier == fresh || (edited.contains("README.md") && !edited.at("README.md"))) return fresh;
  note_later("warning: kept {}, which looks edited; for one that describes this model, delete it and export again",
             path);
  return earlier;
}

// CTranslate2 fails on a position past the table, and by default takes up to 1,024 source tokens.
int32_t position_count(const model::Model& model) { return std::max(1024, model.longest_output() + 1); }

Record control_ids() {
  return {{"bos_token_id", tokenizer::Vocabulary::bos},
          {"pad_token_id", tokenizer::Vocabulary::pad},
          {"eos_token_id", tokenizer::Vocabulary::eos},
          {"decoder_start_token_id", tokenizer::Vocabulary::eos}};
}

Record model_record(const model::Model& model) {
  const model::ModelConfig& config = model.config();
  Record record{
      {export_version_key, export_version},
      {"model_type", config.norm == model::NormPlace::pre ? "m2m_100" : "fsmt"},
      {"architectures",
       {config.norm == model::NormPlace::pre ? "M2M100ForConditionalGeneration" : "FSMTForConditionalGeneration"}},
      {"is_encoder_decoder", true},
      {"d_model", config.width},
      {"encoder_layers", config.encoder_layers},
      {"decoder_layers", config.decoder_layers},
      {"max_position_embeddings", position_count(model)},
      {"activation_function", "relu"},
      {"scale_embedding", true},
      {"tie_word_embeddings", true},
      {"dropout", 0.1},
      {"attention_dropout", 0.0},
      {"activation_dropout", 0.0}};
  for (const std::string stack : {"encoder", "decoder"}) {
    record[stack + "_attention_heads"] = config.heads;
    record[stack + "_ffn_dim"] = config.ffn;
    record[stack + "_layerdrop"] = 0.0;
  }
  if (config.norm == model::NormPlace::pre) {
    record["vocab_size"] = config.vocabulary;
  } else {
    record.update({{"src_vocab_size", config.vocabulary},
                   {"tgt_vocab_size", config.vocabulary},
                   {"langs", Record::array({"source", "target"})}});
  }
  record.update(control_ids());
  return record;
}

// The search of nmt-translate, as far as transformers can express it.
Record generation_record(const model::Model& model) {
  Record record{
      {"num_beams", 4},
      {"early_stopping", true},
      {"max_length", model.longest_output()},
      {"suppress_tokens", {tokenizer::Vocabulary::bos, tokenizer::Vocabulary::pad, tokenizer::Vocabulary::unk}},
      {"begin_suppress_tokens", Record::array({tokenizer::Vocabulary::eos})}};
  record.update(control_ids());
  return record;
}

struct ExportedTensor {
  std::string name;
  std::vector<int64_t> shape;
  const model::NamedParam* param;  // null for the table of positions
};

// FSMT has a name for each use of the embedding, and stores its positions.
std::vector<ExportedTensor> list_exported(const model::Model& model) {
  std::vector<ExportedTensor> tensors;
  for (const model::NamedParam& param : model.layout().tensors())
    tensors.push_back({param.name, param.shape(), &param});
  if (model.config().norm == model::NormPlace::pre) return tensors;
  const model::NamedParam& embedding = model.layout().input_embedding();
  tensors.front().name = "model.decoder.output_projection.weight";
  for (const std::string stack : {"model.encoder", "model.decoder"}) {
    tensors.push_back({stack + ".embed_tokens.weight", embedding.shape(), &embedding});
    tensors.push_back({stack + ".embed_positions.weight", {2 + position_count(model), embedding.cols}, nullptr});
  }
  return tensors;
}

// Row 2 is for the first token, and the row of the padding id is empty.
std::vector<float> fsmt_positions(int64_t rows, int64_t width) {
  std::vector<float> values = model::sinusoid_table(0, rows, width);
  std::fill_n(values.begin() + tokenizer::Vocabulary::pad * width, width, 0.0F);
  return values;
}

// Plain safetensors in fp32, with none of a checkpoint's metadata.
void write_weights(File file, const checkpoint::Checkpoint& checkpoint, const model::Model& model) {
  const std::vector<ExportedTensor> tensors = list_exported(model);
  std::vector<checkpoint::TensorInfo> listed;
  listed.reserve(tensors.size());
  for (const ExportedTensor& tensor : tensors) listed.push_back({tensor.name, "F32", tensor.shape});
  checkpoint::SafetensorsWriter writer(file, listed, {{"format", "pt"}});
  std::vector<float> values;
  for (const ExportedTensor& tensor : tensors) {
    if (tensor.param != nullptr) {
      checkpoint.read_parameter(*tensor.param, values);
    } else {
      values = fsmt_positions(tensor.shape[0], tensor.shape[1]);
    }
    writer.append(bytes_of(std::span(values)));
  }
  writer.finish();
  file.sync();
  file.close();
}

}  // namespace

std::string export_obstacle(const model::ModelConfig& config, const tokenizer::Lexicon& lexicon, bool segmented) {
  if (config.architecture == model::Architecture::lstm)
    return "transformers has no recurrent translation model; use nmt-translate, or train a Transformer";
  return tokenizer_obstacle(lexicon, segmented || !lexicon.has_tokenizer());
}

std::string export_model(const checkpoint::Checkpoint& checkpoint, const std::string& folder, bool segmented) {
  const model::ModelConfig& config = checkpoint.header().config;
  const tokenizer::Lexicon lexicon = checkpoint.read_lexicon();
  if (const std::string obstacle = export_obstacle(config, lexicon, segmented); !obstacle.empty())
    fail("{} cannot be exported: {}", checkpoint.path(), obstacle);
  segmented = segmented || !lexicon.has_tokenizer();
  const std::unique_ptr<model::Model> model = model::make_model(config);
  AtomicFolder output(folder, check_is_export);
  Record description = model_record(*model);
  Record checksums{{"config.json", checksum_of(description.dump())}};
  const auto write = [&](const std::string& name, const std::string& text) {
    checksums[name] = checksum_of(text);
    output.write(name, name == "README.md" ? choose_readme(folder, text) : text);
  };
  write("README.md", usage_note(config, segmented));
  write("generation_config.json", generation_record(*model).dump(2) + "\n");
  write("tokenizer.json", tokenizer_json(lexicon, segmented));
  write("tokenizer_config.json", tokenizer_config_json(config.max_length + 1));
  description[checksums_key] = checksums;
  output.write("config.json", description.dump(2) + "\n");
  write_weights(output.create("model.safetensors"), checkpoint, *model);
  output.commit();
  return fmt::format("{} that takes {}",
                     config.norm == model::NormPlace::pre ? "an M2M100 model, for transformers and CTranslate2,"
                                                          : "an FSMT model, for transformers but not CTranslate2,",
                     segmented ? "tokens between spaces" : "raw text");
}

}  // namespace nmt::convert
