#include "convert/token_order.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "base/error.h"

namespace nmt::convert {

TokenOrder token_order(const ForeignControls& controls, int32_t size) {
  TokenOrder order;
  for (const tokenizer::ForeignControl& control : controls)
    order.push_back(control.token.empty() ? no_row : control.id);
  const auto lacking = static_cast<int32_t>(std::ranges::count(order, no_row));
  const std::set<int32_t> taken(order.begin(), order.end());
  for (int32_t id = 0; id < size - lacking; ++id) {
    if (!taken.contains(id)) order.push_back(id);
  }
  if (std::ssize(order) != size) fail("the model's control ids are not different tokens of its vocabulary");
  return order;
}

TokenOrder own_token_order(int32_t size, bool padding_last) {
  TokenOrder order(size);
  std::iota(order.begin(), order.end(), 0);
  if (padding_last) std::swap(order[tokenizer::Vocabulary::pad], order.back());
  return order;
}

std::vector<int32_t> inverse_of(const TokenOrder& order) {
  std::vector<int32_t> ours(order.size() - std::ranges::count(order, no_row));
  for (int32_t id = 0; id < std::ssize(order); ++id) {
    if (order[id] != no_row) ours[order[id]] = id;
  }
  return ours;
}

std::vector<Run> runs_of(const std::vector<int32_t>& rows) {
  std::vector<Run> runs;
  for (const int32_t row : rows) {
    if (runs.empty() || runs.back().first == no_row || runs.back().first + runs.back().count != row)
      runs.push_back({row, 0});
    ++runs.back().count;
  }
  return runs;
}

}  // namespace nmt::convert
