// Finds which new messages are old ones with a small change.
#pragma once

#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace nmt::formats {

// Pairs of places in `old` and `changed`, for texts that share 70% of their runs of three bytes, whatever their case.
// A changed text comes at most once. So does an old one, unless it has several exact copies. The time is linear.
std::vector<std::pair<size_t, size_t>> pair_similar_texts(std::span<const std::string_view> old,
                                                          std::span<const std::string_view> changed);

}  // namespace nmt::formats
