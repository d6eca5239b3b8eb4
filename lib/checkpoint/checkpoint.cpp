#include "checkpoint/checkpoint.h"

#include <algorithm>

#include <cmath>

#include "device/half.h"
#include "model/model.h"

namespace nmt::checkpoint {
namespace {

constexpr const char* vocabulary_tensor = "tokenizer.vocabulary";
constexpr const char* tokenizer_tensor = "tokenizer.model";

CheckpointHeader parse_checkpoint_header(const Fields& metadata) {
  CheckpointHeader header{.config = parse_config(fields_under(metadata, "nmt.model.")),
                          .update = integer_field(metadata, "nmt.update", 0, int64_t{1} << 48),
                          .settings = fields_under(metadata, "nmt.settings."),
                          .state = fields_under(metadata, "nmt.state.")};
  if (metadata.contains("nmt.valid.metric")) {
    header.score = {named_field<Metric>(metadata, "nmt.valid.metric"), number_field(metadata, "nmt.valid.value")};
    if (!std::isfinite(header.score->value)) fail("its validation score is not finite");
  }
  return header;
}

// It has the oldest format that can describe it, so that as many releases as possible read it.
Fields metadata_of(const CheckpointHeader& header, const tokenizer::Lexicon& lexicon) {
  const bool is_plain = header.config.conventions == model::Conventions{} && !lexicon.is_imported();
  Fields metadata{{format_version_field, is_plain ? "1" : "2"}, {"nmt.update", field_text(header.update)}};
  add_fields(metadata, "nmt.model.", config_fields(header.config));
  add_fields(metadata, "nmt.settings.", header.settings);
  add_fields(metadata, "nmt.state.", header.state);
  if (header.score)
    add_fields(metadata, "nmt.valid.",
               {{"metric", std::string(name_of(header.score->metric))}, {"value", field_text(header.score->value)}});
  return metadata;
}

std::vector<TensorInfo> list_tensors(const model::ParameterLayout& layout, DType type,
                                     std::vector<std::string> prefixes, const std::string& vocabulary,
                                     const std::string& tokenizer) {
  const char* dtype = type == DType::f32 ? "F32" : type == DType::bf16 ? "BF16" : "F16";
  prefixes.emplace(prefixes.begin());
  std::vector<TensorInfo> tensors;
  for (const std::string& prefix : prefixes) {
    for (const model::NamedParam& param : layout.tensors()) {
      if (prefix.empty() || !param.frozen) tensors.push_back({prefix + param.name, dtype, param.shape()});
    }
  }
  tensors.push_back({vocabulary_tensor, "U8", {std::ssize(vocabulary)}});
  if (!tokenizer.empty()) tensors.push_back({tokenizer_tensor, "U8", {std::ssize(tokenizer)}});
  return tensors;
}

template <class T>
bool all_finite(std::span<const T> values) {
  bool finite = true;
  for (const T value : values) finite &= std::isfinite(device::widen(value));
  return finite;
}

}  // namespace

Checkpoint::Checkpoint(const std::string& path) : SafetensorsReader(path) {
  try {
    header_ = parse_checkpoint_header(metadata());
  } catch (const Error& error) {
    fail_damaged(path, error.what());
  }
  layout_ = model::make_model(header_.config)->layout();
  for (const model::NamedParam& param : layout_.tensors()) tensor_for(param, "");
}

const TensorInfo& Checkpoint::tensor_for(const model::NamedParam& param, const std::string& prefix) const {
  const TensorInfo* tensor = find(prefix + param.name);
  if (tensor == nullptr || tensor->shape != param.shape()) {
    fail_damaged(path(), fmt::format("{}{} is missing or has the wrong shape", prefix, param.name));
  }
  return *tensor;
}

void Checkpoint::read_parameter(const model::NamedParam& param, std::vector<float>& values,
                                const std::string& prefix) const {
  read_floats(tensor_for(param, prefix), values);
}

void Checkpoint::read_parameter(const model::NamedParam& param, const FloatSink& take) const {
  read_floats(tensor_for(param, ""), take);
}

tokenizer::Lexicon Checkpoint::read_lexicon() const {
  const TensorInfo *vocabulary = find(vocabulary_tensor), *tokenizer = find(tokenizer_tensor);
  if (vocabulary == nullptr) fail_damaged(path(), "it has no vocabulary");
  tokenizer::Lexicon lexicon(tokenizer::Vocabulary::parse(read_bytes(*vocabulary), path()),
                             tokenizer != nullptr ? read_bytes(*tokenizer) : "", path());
  if (lexicon.vocabulary().size() != header_.config.vocabulary)
    fail_damaged(path(), "its vocabulary does not fit its model");
  return lexicon;
}

CheckpointWriter::CheckpointWriter(const std::string& path, const CheckpointHeader& header,
                                   const model::ParameterLayout& layout, const tokenizer::Lexicon& lexicon, DType type,
                                   const std::vector<std::string>& prefixes)
    : path_(path),
      type_(type),
      vocabulary_(lexicon.vocabulary().serialize()),
      tokenizer_(lexicon.tokenizer_bytes()),
      output_(path),
      writer_(output_.file(), list_tensors(layout, type, prefixes, vocabulary_, tokenizer_),
              metadata_of(header, lexicon)) {}

void CheckpointWriter::append(std::span<const float> values) {
  const auto write = [this]<class T>(std::span<const T> typed) {
    if (!all_finite(typed)) {
      fail("{} was not written, as some values are not finite in {}; use an earlier checkpoint or a wider type", path_,
           name_of(type_));
    }
    writer_.append(bytes_of(typed));
  };
  const auto narrow = [&]<class T>(T (*convert)(float)) {
    std::vector<T> narrowed(values.size());
    std::transform(values.begin(), values.end(), narrowed.begin(), convert);
    write(std::span<const T>(narrowed));
  };
  type_ == DType::f32 ? write(values) : type_ == DType::bf16 ? narrow(device::to_bf16) : narrow(device::to_f16);
}

void CheckpointWriter::commit() {
  writer_.append(vocabulary_);
  writer_.append(tokenizer_);
  writer_.finish();
  output_.commit();
}

}  // namespace nmt::checkpoint
