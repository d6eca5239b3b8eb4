// The values of a model's parameters on a device, with the packed forms of those that it multiplies as integers.
#pragma once

#include <vector>

#include "device/device.h"
#include "model/parameters.h"

namespace nmt::model {

// A pass packs each matrix that it finds unpacked, so then it must be the only one. Where all that passes need is
// packed, as after search::load_weights(), they only read: any threads may share the object, each with its own device.
class Weights {
 public:
  enum class Storage : uint8_t {
    flat,     // every parameter, at its offset
    compact,  // leaves out those of Role::matrix, which must be packed first, and any that has bytes. Only if packs()
  };

  // Whether a device multiplies weights of this type in a packed form.
  static bool packs(const device::DeviceTraits& traits, DType type);

  // Flat ones are all zeros. If packs(), the base of adapters is left out, and must be packed first.
  Weights(device::Device& device, const ParameterLayout& layout, DType type, Storage storage = Storage::flat);

  DType type() const { return values_.type; }
  // One row, for Storage::flat. Whoever writes it calls changed() before the next pass.
  const Tensor& flat() const { return values_; }
  // Outdates the packed forms of what is not frozen. Each is made again when it is next used, in the memory that it
  // has.
  void changed();

  // An absent Param gives an absent Tensor. So does one that is left out, but with its shape.
  Tensor values(const Param& param) const;
  // For Gemm::packed_b. Null unless the parameter is packed on this device.
  device::PackedMatrix* packed(const Param& param) const {
    return packed_.empty() || param.packed_index < 0 ? nullptr : &packed_[param.packed_index];
  }

 private:
  Storage storage_;
  device::DeviceBuffer values_, base_;
  mutable std::vector<device::PackedMatrix> packed_;
  std::vector<int32_t> changing_;  // of `packed_`
};

}  // namespace nmt::model
