// Counts, sizes and durations as people write them. A parser throws UsageError.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace nmt::inline base {

std::string format_count(uint64_t count);                         // 29,000
std::string format_count(uint64_t count, std::string_view noun);  // 1 pair, 29,000 pairs
std::string format_bytes(uint64_t bytes);                         // 1.35 GB, in powers of 1,000
std::string format_duration(double seconds);                      // 4.2s, 3m05s, 2h10m

int64_t parse_integer(std::string_view text);
double parse_number(std::string_view text);    // finite
uint64_t parse_bytes(std::string_view text);   // 128M, 1G, in powers of 1,024 as sort(1) has it
double parse_duration(std::string_view text);  // 40s, 3m, 1h30m, 2d; in seconds

}  // namespace nmt::inline base
