#include "convert/token_order.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "base/error.h"
#include "text/string_table.h"

namespace nmt::convert {

using tokenizer::Vocabulary;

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
  if (padding_last) std::swap(order[Vocabulary::pad], order.back());
  return order;
}

std::vector<int32_t> inverse_of(const TokenOrder& order) {
  std::vector<int32_t> ours(order.size() - std::ranges::count(order, no_row));
  for (int32_t id = 0; id < std::ssize(order); ++id) {
    if (order[id] != no_row) ours[order[id]] = id;
  }
  return ours;
}

Vocabulary vocabulary_in(const TokenOrder& order, const TokenMap& tokens) {
  text::StringTable table(order.size());
  for (size_t id = Vocabulary::control_count; id < order.size(); ++id) {
    const auto found = tokens.find(order[id]);
    const int32_t next = table.size();
    const bool is_new = found != tokens.end() && table.add(Vocabulary::is_token(found->second)
                                                               ? found->second
                                                               : tokenizer::escaped_token(found->second)) == next;
    for (int32_t number = order[id]; !is_new && table.add(tokenizer::unused_token(number)) != next;) ++number;
  }
  return Vocabulary(std::move(table));
}

JoinedTokens join_sides(const SideTokens& source, const SideTokens& target) {
  const auto order_of = [](const SideTokens& side) {
    const auto lacking = std::ranges::count(side.controls, "", &tokenizer::ForeignControl::token);
    return token_order(side.controls, side.size + static_cast<int32_t>(lacking));
  };
  const TokenOrder own = order_of(source);
  JoinedTokens joined{.target = order_of(target)};
  joined.vocabulary = vocabulary_in(joined.target, target.tokens);
  joined.source = own;
  joined.said = joined.target;
  if (source.tokens == target.tokens && own == joined.target) return joined;

  const Vocabulary of_source = vocabulary_in(own, source.tokens);
  text::StringTable table(own.size() + joined.target.size());
  for (const Vocabulary& side : {joined.vocabulary, of_source}) {
    for (int32_t id = Vocabulary::control_count; id < side.size(); ++id) table.add(side.token(id));
  }
  joined.vocabulary = Vocabulary(std::move(table));
  joined.target.resize(joined.vocabulary.size(), joined.said[Vocabulary::unk]);
  joined.said.resize(joined.vocabulary.size(), no_row);
  joined.source.resize(Vocabulary::control_count);
  for (int32_t id = Vocabulary::control_count; id < joined.vocabulary.size(); ++id)
    joined.source.push_back(own[of_source.find(joined.vocabulary.token(id)).value_or(Vocabulary::unk)]);
  return joined;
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
