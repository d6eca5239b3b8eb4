// The interface between the models and the hardware: memory, and one in-order queue of ops.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "device/link.h"
#include "device/ops.h"

namespace nmt::device {

// Device memory, aligned to 256 bytes. It must not outlive its device.
using Memory = std::unique_ptr<void, std::function<void(void*)>>;

// A tensor that owns its memory.
struct DeviceBuffer : Tensor {
  Memory memory;
};

enum class DeviceKind : uint8_t { cpu, cuda };
constexpr std::array<std::string_view, 2> names_of(DeviceKind /*any*/) { return {"cpu", "cuda"}; }

// How weights and activations are stored and multiplied. int16 and int8 store fp32, and multiply integers.
enum class Precision : uint8_t { fp32, bf16, fp16, int16, int8 };
constexpr std::array<std::string_view, 5> names_of(Precision /*any*/) {
  return {"fp32", "bf16", "fp16", "int16", "int8"};
}

// A matrix as a CPU multiplies it in integers. The bytes hold no address, and follow from the values, the type and the
// processor's instruction set alone, so they serve every CPU device of that precision.
struct PackedForm {
  Memory memory;                  // its deleter may as well release a file's mapping, as a current form is only read
  std::optional<Precision> type;  // empty unless the form is current
};

struct ByteMatrix;  // see cpu/bytes/byte_matrix.h

// The forms of one matrix, as the `b` of a Gemm without and with `transpose_b`. Each keeps its first shape.
struct PackedMatrix {
  PackedForm plain, transposed;
  std::shared_ptr<const ByteMatrix> bytes;  // optional, for weights that never change: serves in place of `transposed`
};

struct DeviceTraits {
  DeviceKind kind = DeviceKind::cpu;
  std::string description;
  DType precision = DType::f32;  // the fastest type to store weights and activations in
  int64_t micro_tokens = 0;      // tokens a micro-batch that keep the device busy, memory allowing
  int64_t logit_rows = 0;        // rows of logits to compute at a time
  int64_t row_alignment = 1;     // a stride should be a multiple of this, for speed
  int devices_on_host = 1;       // of this kind, that this process can see
  int lag = 0;                   // how many updates the host should run ahead of the results that it reads
  int lanes = 1;                 // how many jobs run_apart() does at once

  Precision multiplies = Precision::fp32;  // what a Gemm of fp32 tensors computes in: fp32, int16 or int8

  int64_t row_step = 1;        // training fills its batches up to a multiple of this, so that their shapes repeat
  int64_t batch_elements = 0;  // small matrices of one shape should share an op, up to this many elements in all
  int64_t decoding_rows = 0;   // the most hypotheses in a decoding step, which should have nearly as many; 0: any

  // The card, its driver, the libraries and the build. Empty for a device that is taken on trust, as the CPU is.
  std::string identity;
  // The names of the ways to go faster that it can do without.
  std::vector<std::string> optional_paths;
};

// What a training run multiplies most.
struct TypicalLayer {
  DType type;
  int64_t tokens, width, ffn;
  bool biased;      // whether its projections have biases
  bool masks_relu;  // whether its feed-forward Gemm has a `relu_mask`
};

class OpQueue {
 public:
  virtual ~OpQueue() = default;
  virtual void run(const Op& op) = 0;
};

// Calls may return before their work is done. Only finish() waits for it.
class Device : public OpQueue {
 public:
  virtual const DeviceTraits& traits() const = 0;
  virtual int64_t free_bytes() const = 0;
  // The content is undefined. Throws Error when memory runs out.
  virtual Memory allocate(int64_t bytes) = 0;

  // Does `count` jobs that write to no common memory. Each gives its ops to the queue that it is passed, and jobs
  // that run at the same time have different lanes. That suits many small ops, which are not worth dividing.
  using Task = std::function<void(OpQueue& queue, int job, int lane)>;
  virtual void run_apart(int count, const Task& job) {
    for (int index = 0; index < count; ++index) job(*this, index, 0);
  }
  // A CPU device of one thread, with the precision of this one. Null if this is no CPU.
  virtual std::unique_ptr<Device> make_lane() { return nullptr; }
  // Makes a form of the fp32 `b` current, as the first Gemm to need it would. After that, threads may share it.
  // A device that multiplies no integers does nothing.
  virtual void pack(PackedMatrix& /*packed*/, const Tensor& /*b*/, bool /*transposed*/) {}

  // Fills the dense tensor `to`. The host's bytes may be reused as soon as this returns.
  virtual void upload(const Tensor& to, const void* from) = 0;
  // Reads the dense tensor `from`. The host's bytes must stay in place, and are valid after finish(ticket).
  virtual Ticket download(void* to, const Tensor& from) = 0;
  // Waits for this download and all earlier work.
  virtual void finish(Ticket ticket) = 0;

  // Every rank calls this together. `peers` outlives the link, and so does the device.
  virtual std::unique_ptr<Link> connect(Peers& peers) = 0;

  // Settles what only timing can choose, and returns the choices as text. They may change the rounding, so a run passes
  // what it was given `earlier`, and the device keeps to that if it is of the same kind.
  virtual std::string tune(const TypicalLayer& /*layer*/, const std::string& /*earlier*/) { return ""; }
  // From now on it goes without these of its optional paths, and may take all the others.
  virtual void turn_off(std::span<const std::string> /*paths*/) {}
  // What the device has done so far, by name.
  virtual std::map<std::string, int64_t> counts() const { return {}; }

  // Names a stretch of work for a profiler. Ranges nest; `name` is a literal.
  virtual void begin_range(const char* /*name*/) {}
  virtual void end_range() {}

  DeviceBuffer buffer(DType type, int64_t rows, int64_t cols) {
    Memory memory = allocate(rows * cols * size_of(type));
    return {Tensor::dense(memory.get(), type, rows, cols), std::move(memory)};
  }

  DeviceBuffer zeros(DType type, int64_t rows, int64_t cols) {
    DeviceBuffer made = buffer(type, rows, cols);
    if (made.size() > 0) run(Zero{made});
    return made;
  }

  void download_now(void* to, const Tensor& from) { finish(download(to, from)); }
};

// What it means for this device to compute on tensors of this type.
inline Precision precision_of(const DeviceTraits& traits, DType type) {
  if (type != DType::f32) return type == DType::bf16 ? Precision::bf16 : Precision::fp16;
  return traits.multiplies;
}

// The type of weights and activations on a device that was opened with this precision. For int8, a GPU takes its own.
inline DType stored_type(const DeviceTraits& traits, std::optional<Precision> precision) {
  if (!precision || precision == Precision::int8) return traits.precision;
  return precision == Precision::bf16 ? DType::bf16 : precision == Precision::fp16 ? DType::f16 : DType::f32;
}

class ProfileRange {
 public:
  ProfileRange(Device& device, const char* name) : device_(device) { device.begin_range(name); }
  ProfileRange(const ProfileRange&) = delete;
  ProfileRange& operator=(const ProfileRange&) = delete;
  ~ProfileRange() { device_.end_range(); }

 private:
  Device& device_;
};

}  // namespace nmt::device
