// A checkpoint: one file with a model's weights, configuration and lexicon, and perhaps the state of its training.
#pragma once

#include <optional>

#include "base/atomic_file.h"
#include "checkpoint/config_fields.h"
#include "checkpoint/safetensors.h"
#include "checkpoint/traits.h"
#include "device/byte_rows.h"
#include "device/tensor.h"
#include "model/config.h"
#include "model/parameters.h"
#include "tokenizer/lexicon.h"

namespace nmt::checkpoint {

enum class Metric : uint8_t { loss, bleu };
constexpr std::array<std::string_view, 2> names_of(Metric /*any*/) { return {"loss", "bleu"}; }

struct ValidationScore {
  Metric metric = Metric::loss;
  double value = 0;
  std::string basis;  // BLEU's tokens, or the subset that the loss is of; empty for the loss of a whole set

  // Higher is better.
  double merit() const { return metric == Metric::bleu ? value : -value; }
  bool is_comparable(const ValidationScore& other) const { return metric == other.metric && basis == other.basis; }
};

constexpr double most_length_penalty = 10;

// What every checkpoint says about itself.
struct CheckpointHeader : Traits {
  model::ModelConfig config;
  int64_t update = 0;
  std::optional<ValidationScore> score;  // if exactly these weights were validated
  Fields settings;                       // of the run that made it; with its paths only if there is a state
  Fields state;                          // of training; empty if it cannot be resumed
  std::optional<double> length_penalty;  // the power of the length that suits this model's beam search
};

// How a file holds weights. int8 has a scale for each row of a matrix, and leaves vectors and tables of positions in
// fp32.
enum class Storage : uint8_t { fp32, bf16, fp16, int8 };
constexpr std::array<std::string_view, 4> names_of(Storage /*any*/) { return {"fp32", "bf16", "fp16", "int8"}; }

// Throws DamagedFile.
class Checkpoint : public SafetensorsReader {
 public:
  // Reads the header, and checks that it lists the weights of its model. An earlier format is upgraded.
  explicit Checkpoint(const std::string& path);

  const CheckpointHeader& header() const { return header_; }
  const model::ParameterLayout& layout() const { return layout_; }
  Storage storage() const;
  tokenizer::Lexicon read_lexicon() const;
  // Reads the tensor named `prefix` + the parameter's name, as it is stored.
  void read_stored(const model::NamedParam& param, std::vector<float>& values, const std::string& prefix = "") const;
  // Reads weights, with any adapter merged into them.
  void read_parameter(const model::NamedParam& param, std::vector<float>& values) const;
  // The same, a part at a time, so that a large tensor needs no memory of its size.
  void read_parameter(const model::NamedParam& param, const FloatSink& take) const;
  // A matrix as an int8 file has it. If this is one, the rows lie in its mapping.
  device::ByteRows read_byte_rows(const model::NamedParam& param) const;

 private:
  void read_header();
  const TensorInfo& tensor_for(const model::NamedParam& param, const std::string& prefix) const;

  CheckpointHeader header_;
  model::ParameterLayout layout_;
  std::optional<tokenizer::Lexicon> lexicon_;  // if the upgrade has read it
};

// The weights come first, then for each of `prefixes` another tensor for each parameter that is not frozen, all in the
// layout's order.
class CheckpointWriter {
 public:
  CheckpointWriter(const std::string& path, const CheckpointHeader& header, const model::ParameterLayout& layout,
                   const tokenizer::Lexicon& lexicon, Storage type = Storage::fp32,
                   const std::vector<std::string>& prefixes = {});

  // The next values, in pieces of any size. Refuses any that is not finite, or would not be in the file's type.
  void append(std::span<const float> values);
  void commit();

 private:
  template <class T>
  void check_finite(std::span<const T> values) const;
  void append_in_rows(std::span<const float> values);

  std::string path_;
  Storage type_;
  std::string vocabulary_, tokenizer_;
  std::vector<TensorInfo> tensors_;
  // For int8: the tensor that is being written, its unfinished row, and the scales of the rows before that.
  size_t current_ = 0;
  std::vector<float> row_, scales_;
  AtomicFile output_;
  SafetensorsWriter writer_;
};

}  // namespace nmt::checkpoint
