// Where each named weight lies in the flat buffers of weights, gradients and moments, and how it starts out.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace nmt::model {

// A matrix in the flat buffers. A vector has one row.
struct Param {
  int64_t offset = 0, rows = 0, cols = 0;
  bool frozen = false;                    // if so, it is not trained
  int64_t gradient_offset = 0;            // see ParameterLayout::gradient_size()
  std::optional<int64_t> compact_offset;  // see ParameterLayout::compact_size()
  int32_t packed_index = -1;              // see ParameterLayout::packed_count()
  bool is_base = false;                   // see ParameterLayout::base_size()
  int64_t size() const { return rows * cols; }
  explicit operator bool() const { return rows > 0; }
};

// Uniform in centre - spread to centre + spread.
struct Init {
  float centre = 0, spread = 0;
  std::function<float(int64_t row, int64_t col)> pattern;  // if present, the values themselves
};

// What an optimizer and the gradient exchange need to know of a parameter.
enum class Role : uint8_t {
  embedding,  // a table with a row for each token or position
  matrix,     // a linear map
  vector,     // a bias or a gain
  down,       // the two factors of an adapter
  up,
};

// Of the factors that adapt the matrix of this name.
inline std::string down_name(const std::string& matrix) { return "adapter.down." + matrix; }
inline std::string up_name(const std::string& matrix) { return "adapter.up." + matrix; }

// How passes multiply by parameters that were added together, and so how a device may pack them.
enum class Multiplied : uint8_t { never, as_one, apart };

struct NamedParam : Param {
  std::string name;
  Role role = Role::matrix;
  int stage = 0;
  Init init;
  std::string first_in_stack;  // the name of the first of those that were added together

  bool is_adapter() const { return role == Role::down || role == Role::up; }
  std::vector<int64_t> shape() const { return role == Role::vector ? std::vector{cols} : std::vector{rows, cols}; }
};

// Says by its name whether a parameter is frozen. If it is empty, none is.
using Freezer = std::function<bool(const std::string& name)>;

// Parameters are laid out in the order in which a forward pass needs them, in numbered stages. A pass says when it
// needs a stage's weights, and when a stage's gradient is final; that is all that overlapped communication needs.
// The embedding is alone in stage 0, where the inputs read it. If it is tied, it serves again as output_stage().
class ParameterLayout {
 public:
  static constexpr int input_stage = 0;
  static constexpr int64_t alignment = 64;  // of the offset of each Param that is returned

  explicit ParameterLayout(Freezer freezer = {}, int32_t adapter_rank = 0)
      : freezer_(std::move(freezer)), adapter_rank_(adapter_rank) {}

  int32_t adapter_rank() const { return adapter_rank_; }
  // Whether the matrix of this name is to be trained through an adapter.
  bool adapts(const std::string& name) const { return adapter_rank_ > 0 && !(freezer_ && freezer_(name)); }
  int begin_stage() { return ++stage_; }
  int output_stage() const { return stage_ + 1; }

  Param add_embedding(const std::string& name, int64_t rows, int64_t cols, const Init& init,
                      Multiplied use = Multiplied::never);
  // Adds one [rows, cols] matrix for each name, and returns them stacked, so that one GEMM can use them all.
  // A forward pass may read them only as the transposed `b` of a Gemm.
  Param add_matrices(const std::vector<std::string>& names, int64_t rows, int64_t cols, const Init& init,
                     Multiplied use = Multiplied::as_one);
  Param add_vectors(const std::vector<std::string>& names, int64_t size, const Init& init);
  Param add_factors(const std::vector<std::string>& names, int64_t rows, int64_t cols, Role role, const Init& init);

  const std::vector<NamedParam>& tensors() const { return tensors_; }
  // The table that the ids of the inputs are looked up in.
  const NamedParam& input_embedding() const;
  // The length of a flat buffer. It has gaps, for alignment, which always hold zeros.
  int64_t size() const { return size_; }
  // The length of one that leaves out the parameters of Role::matrix, for weights that keep those only packed.
  int64_t compact_size() const { return compact_size_; }
  // With adapters, the matrices are the base: no part of the flat buffers, but with offsets in one of this length.
  int64_t base_size() const { return base_size_; }
  // The matrices that passes multiply by are numbered. A stack of those that are multiplied apart has its first's
  // number.
  int32_t packed_count() const { return packed_count_; }
  int64_t parameter_count() const;
  int64_t trained_count() const;

  // The gradient buffer leaves frozen parameters out. It begins with the trained ones, in order and aligned alike.
  // Kernels sum the gradient of a vector in passing, so after those comes room for the frozen vectors, whose offsets
  // count back from the end. Nothing reads it.
  int64_t trained_size() const { return trained_size_; }
  int64_t gradient_size() const { return trained_size_ + discarded_size_; }

 private:
  Param add(const std::vector<std::string>& names, int64_t rows, int64_t cols, Role role, const Init& init,
            Multiplied use);

  Freezer freezer_;
  int32_t adapter_rank_;
  std::vector<NamedParam> tensors_;
  int64_t size_ = 0, compact_size_ = 0, base_size_ = 0, trained_size_ = 0, discarded_size_ = 0;
  int32_t packed_count_ = 0;
  int stage_ = input_stage;
};

// The first values of a tensor. They depend on the seed and its name alone.
void initial_values(const NamedParam& tensor, uint64_t seed, std::span<float> values);

}  // namespace nmt::model
