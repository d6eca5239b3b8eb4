// Integer division that rounds up.
#pragma once

#include <cstdint>

namespace nmt::inline base {

constexpr int64_t divide_up(int64_t value, int64_t step) { return (value + step - 1) / step; }
constexpr int64_t round_up(int64_t value, int64_t step) { return divide_up(value, step) * step; }

}  // namespace nmt::inline base
