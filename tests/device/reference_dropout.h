// A Dropout operand for the op tests, with its mask as the scalar rules give it.
#pragma once

#include "support/devices.h"

namespace nmt::test {

class ReferenceDropout {
 public:
  ReferenceDropout(Random& random, int64_t rows, float rate) : rate_(rate), keys_(rows), list_(fill(random)) {}

  device::Dropout operand() const { return {rate_, site, list_}; }

  double factor(int64_t row, int64_t element) const {
    const uint32_t bits = device::dropout_bits(device::dropout_row(keys_[row], site), element);
    return bits >= device::dropout_threshold(rate_) ? 1 / (1 - double{rate_}) : 0;
  }

 private:
  static constexpr uint32_t site = 77;

  Guarded fill(Random& random) {
    for (int32_t& key : keys_) key = static_cast<int32_t>(random.next());
    return guarded_list(keys_);
  }

  float rate_;
  std::vector<int32_t> keys_;
  Guarded list_;
};

}  // namespace nmt::test
