#include "checkpoint/checkpoint.h"

#include <algorithm>
#include <cmath>

#include "base/pages.h"
#include "checkpoint/private_paths.h"
#include "checkpoint/upgrade.h"
#include "device/half.h"
#include "model/model.h"

namespace nmt::checkpoint {
namespace {

constexpr const char* vocabulary_tensor = "tokenizer.vocabulary";
constexpr const char* tokenizer_tensor = "tokenizer.model";
constexpr const char* length_penalty_field = "nmt.search.length_penalty";

CheckpointHeader parse_checkpoint_header(const Fields& metadata) {
  CheckpointHeader header{.config = parse_config(fields_under(metadata, "nmt.model.")),
                          .update = integer_field(metadata, "nmt.update", 0, int64_t{1} << 48),
                          .settings = fields_under(metadata, "nmt.settings."),
                          .state = fields_under(metadata, "nmt.state.")};
  if (metadata.contains("nmt.valid.metric")) {
    header.score = {named_field<Metric>(metadata, "nmt.valid.metric"), number_field(metadata, "nmt.valid.value")};
    if (!std::isfinite(header.score->value)) fail("its validation score is not finite");
    header.score->basis = text_field(metadata, "nmt.valid.basis");
    if (std::ranges::any_of(header.score->basis, [](char byte) { return byte < ' ' || byte > '~'; }))
      fail("its field nmt.valid.basis is not plain text");
  }
  if (metadata.contains(length_penalty_field)) {
    const double penalty = number_field(metadata, length_penalty_field);
    if (!(penalty >= 0 && penalty <= most_length_penalty))
      fail("its length penalty is not from 0 to {}", most_length_penalty);
    header.length_penalty = penalty;
  }
  return header;
}

Fields metadata_of(const CheckpointHeader& header) {
  Fields metadata{{format_version_field, std::to_string(checkpoint_format_version)},
                  {"nmt.update", field_text(header.update)}};
  add_fields(metadata, "nmt.traits.", trait_fields(header));
  add_fields(metadata, "nmt.model.", config_fields(header.config));
  add_fields(metadata, "nmt.settings.",
             header.state.empty() ? settings_without_paths(header.settings) : header.settings);
  add_fields(metadata, "nmt.state.", header.state);
  if (const std::optional<ValidationScore>& score = header.score) {
    add_fields(metadata, "nmt.valid.",
               {{"metric", std::string(name_of(score->metric))},
                {"value", field_text(score->value)},
                {"basis", score->basis}});
  }
  if (header.length_penalty) metadata[length_penalty_field] = field_text(*header.length_penalty);
  return metadata;
}

std::vector<TensorInfo> list_tensors(const model::ParameterLayout& layout, Storage type,
                                     std::vector<std::string> prefixes, const std::string& vocabulary,
                                     const std::string& tokenizer) {
  const char* dtype = type == Storage::bf16 ? "BF16" : type == Storage::fp16 ? "F16" : "F32";
  prefixes.emplace(prefixes.begin());
  std::vector<TensorInfo> tensors;
  for (const std::string& prefix : prefixes) {
    for (const model::NamedParam& param : layout.tensors()) {
      if (!prefix.empty() && param.frozen) continue;
      const bool is_multiplied = param.role == model::Role::matrix || param.shape() == layout.input_embedding().shape();
      const bool in_bytes = type == Storage::int8 && is_multiplied;
      tensors.push_back({prefix + param.name, in_bytes ? "I8" : dtype, param.shape()});
      if (in_bytes) tensors.push_back({scales_name(prefix + param.name), "F32", {param.rows}});
    }
  }
  tensors.push_back({vocabulary_tensor, "U8", {std::ssize(vocabulary)}});
  if (!tokenizer.empty()) tensors.push_back({tokenizer_tensor, "U8", {std::ssize(tokenizer)}});
  return tensors;
}

// Rounds the values to whole multiples of a scale, from -127 to 127, and returns the scale.
float round_row(std::span<const float> values, int8_t* bytes) {
  float most = 0;
  for (const float value : values) most = std::max(most, std::abs(value));
  const double factor = most > 0 ? 127.0 / most : 0;
  for (size_t i = 0; i < values.size(); ++i) bytes[i] = static_cast<int8_t>(std::lrint(values[i] * factor));
  return most / 127;
}

void add_multiple(std::span<float> sums, float factor, const float* values) {
  std::transform(sums.begin(), sums.end(), values, sums.begin(),
                 [factor](float sum, float value) { return sum + factor * value; });
}

}  // namespace

Checkpoint::Checkpoint(const std::string& path) : SafetensorsReader(path) {
  try {
    read_header();
  } catch (const DamagedFile&) {
    throw;
  } catch (const Error& error) {
    fail_damaged(path, error.what());
  }
  layout_ = model::make_model(header_.config)->layout();
  for (const model::NamedParam& param : layout_.tensors()) tensor_for(param, "");
}

void Checkpoint::read_header() {
  Fields fields = metadata();
  const bool is_earlier = integer_field(fields, format_version_field, 1, INT32_MAX) < checkpoint_format_version;
  if (is_earlier) upgrade_metadata(fields);
  header_ = parse_checkpoint_header(fields);
  Traits& traits = header_;
  traits = is_earlier ? traits_shown_by(lexicon_.emplace(read_lexicon()))
                      : parse_traits(fields_under(fields, "nmt.traits."));
}

const TensorInfo& Checkpoint::tensor_for(const model::NamedParam& param, const std::string& prefix) const {
  const TensorInfo* tensor = find(prefix + param.name);
  if (tensor == nullptr || tensor->shape != param.shape()) {
    fail_damaged(path(), fmt::format("{}{} is missing or has the wrong shape", prefix, param.name));
  }
  return *tensor;
}

void Checkpoint::read_stored(const model::NamedParam& param, std::vector<float>& values,
                             const std::string& prefix) const {
  read_floats(tensor_for(param, prefix), values);
}

void Checkpoint::read_parameter(const model::NamedParam& param, std::vector<float>& values) const {
  read_stored(param, values);
  const TensorInfo *up = find(model::up_name(param.name)), *down = find(model::down_name(param.first_in_stack));
  if (up == nullptr) return;
  const int64_t rank = up->elements() / param.rows;
  if (down == nullptr || up->shape != std::vector{param.rows, rank} || down->shape != std::vector{rank, param.cols})
    fail_damaged(path(), fmt::format("the adapter of {} does not fit it", param.name));
  std::vector<float> left, right;
  read_floats(*up, left);
  read_floats(*down, right);
  for (int64_t row = 0; row < param.rows; ++row) {
    for (int64_t k = 0; k < rank; ++k)
      add_multiple(std::span(values).subspan(row * param.cols, param.cols), left[row * rank + k],
                   &right[k * param.cols]);
  }
}

void Checkpoint::read_parameter(const model::NamedParam& param, const FloatSink& take) const {
  if (find(model::up_name(param.name)) == nullptr) return read_floats(tensor_for(param, ""), take);
  std::vector<float> values;
  read_parameter(param, values);
  take(values);
}

device::ByteRows Checkpoint::read_byte_rows(const model::NamedParam& param) const {
  const TensorInfo& tensor = tensor_for(param, "");
  const int64_t pitch = round_up(param.cols, device::ByteRows::unit);
  device::ByteRows matrix{.cols = param.cols};
  if (tensor.dtype == "I8" && pitch == param.cols) {
    matrix.memory = {map(tensor)};
    matrix.scales = read_scales(tensor);
  } else {
    const std::shared_ptr<void> room = allocate_pages(param.rows * pitch);
    matrix.memory = {room};
    std::vector<float> rest;
    read_parameter(param, [&](std::span<const float> part) {
      rest.insert(rest.end(), part.begin(), part.end());
      std::span<const float> left = rest;
      for (; std::ssize(left) >= param.cols; left = left.subspan(param.cols)) {
        int8_t* const row = static_cast<int8_t*>(room.get()) + std::ssize(matrix.scales) * pitch;
        matrix.scales.push_back(round_row(left.first(param.cols), row));
      }
      rest.erase(rest.begin(), rest.end() - std::ssize(left));
    });
  }
  for (int64_t row = 0; row < param.rows; ++row)
    matrix.rows.push_back(static_cast<const int8_t*>(matrix.memory.front().get()) + row * pitch);
  return matrix;
}

Storage Checkpoint::storage() const {
  const std::string& dtype = tensor_for(layout_.input_embedding(), "").dtype;
  return dtype == "I8"     ? Storage::int8
         : dtype == "BF16" ? Storage::bf16
         : dtype == "F16"  ? Storage::fp16
                           : Storage::fp32;
}

tokenizer::Lexicon Checkpoint::read_lexicon() const {
  if (lexicon_) return *lexicon_;
  const TensorInfo *vocabulary = find(vocabulary_tensor), *tokenizer = find(tokenizer_tensor);
  if (vocabulary == nullptr) fail_damaged(path(), "it has no vocabulary");
  tokenizer::Lexicon lexicon(tokenizer::Vocabulary::parse(read_bytes(*vocabulary), path()),
                             tokenizer != nullptr ? tokenizer_without_paths(read_bytes(*tokenizer), path()) : "",
                             path());
  if (lexicon.vocabulary().size() != header_.config.vocabulary)
    fail_damaged(path(), "its vocabulary does not fit its model");
  return lexicon;
}

CheckpointWriter::CheckpointWriter(const std::string& path, const CheckpointHeader& header,
                                   const model::ParameterLayout& layout, const tokenizer::Lexicon& lexicon,
                                   Storage type, const std::vector<std::string>& prefixes)
    : path_(path),
      type_(type),
      vocabulary_(lexicon.vocabulary().serialize()),
      tokenizer_(lexicon.tokenizer_bytes()),
      tensors_(list_tensors(layout, type, prefixes, vocabulary_, tokenizer_)),
      output_(path),
      writer_(output_.file(), tensors_, metadata_of(header)) {}

template <class T>
void CheckpointWriter::check_finite(std::span<const T> values) const {
  bool finite = true;
  for (const T value : values) finite &= std::isfinite(device::widen(value));
  if (finite) return;
  fail("{} was not written, as some values are not finite in {}; use an earlier checkpoint or a wider type", path_,
       name_of(type_));
}

void CheckpointWriter::append_in_rows(std::span<const float> values) {
  check_finite(values);
  std::vector<int8_t> bytes;
  while (!values.empty()) {
    const TensorInfo& tensor = tensors_.at(current_);
    const bool in_bytes = tensor.dtype == "I8";
    const size_t width = in_bytes ? tensor.shape[1] : tensor.elements();
    const std::span<const float> part = values.first(std::min(values.size(), width - row_.size()));
    row_.insert(row_.end(), part.begin(), part.end());
    values = values.subspan(part.size());
    if (row_.size() < width) return;
    bytes.resize(row_.size());
    if (in_bytes) scales_.push_back(round_row(row_, bytes.data()));
    writer_.append(in_bytes ? bytes_of(std::span(bytes)) : bytes_of(std::span(row_)));
    row_.clear();
    if (in_bytes && std::ssize(scales_) < tensor.shape[0]) continue;
    writer_.append(bytes_of(std::span(scales_)));
    scales_.clear();
    current_ += in_bytes ? 2 : 1;
  }
}

void CheckpointWriter::append(std::span<const float> values) {
  if (type_ == Storage::int8) return append_in_rows(values);
  const auto write = [this]<class T>(std::span<const T> typed) {
    check_finite(typed);
    writer_.append(bytes_of(typed));
  };
  const auto narrow = [&]<class T>(T (*convert)(float)) {
    std::vector<T> narrowed(values.size());
    std::transform(values.begin(), values.end(), narrowed.begin(), convert);
    write(std::span<const T>(narrowed));
  };
  type_ == Storage::fp32 ? write(values) : type_ == Storage::bf16 ? narrow(device::to_bf16) : narrow(device::to_f16);
}

void CheckpointWriter::commit() {
  writer_.append(vocabulary_);
  writer_.append(tokenizer_);
  writer_.finish();
  output_.commit();
}

}  // namespace nmt::checkpoint
