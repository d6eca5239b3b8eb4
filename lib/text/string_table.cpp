#include "text/string_table.h"

namespace nmt::text {

StringTable::StringTable(size_t expected_size) { resize(std::bit_ceil(2 * expected_size + 16)); }

StringTable::Key StringTable::key_of_unpadded(std::string_view text) {
  if (text.size() > key_bytes) return key_of(text);
  Key key{};
  if (!text.empty()) std::memcpy(key.data(), text.data(), text.size());
  return key;
}

int32_t StringTable::find(std::string_view text) const { return slots_[locate(key_of_unpadded(text), text)].id; }

int32_t StringTable::add(std::string_view text) { return add(key_of_unpadded(text), text); }

int32_t StringTable::insert(size_t at, const Key& key, std::string_view text) {
  const int32_t id = size();
  slots_[at] = {key, static_cast<uint32_t>(text.size()), id};
  text_.append(text);
  ends_.push_back(text_.size());
  if (5 * ends_.size() > 3 * slots_.size()) resize(2 * slots_.size());
  return id;
}

void StringTable::resize(size_t slot_count) {
  const HugeVector<Slot> old = std::exchange(slots_, HugeVector<Slot>(slot_count));
  mask_ = slot_count - 1;
  shift_ = std::countl_zero(uint64_t{mask_});
  for (const Slot& slot : old) {
    if (slot.id == absent) continue;
    size_t at = home_of(slot.key);
    while (slots_[at].id != absent) at = (at + 1) & mask_;
    slots_[at] = slot;
  }
}

void StringTable::clear() {
  std::fill(slots_.begin(), slots_.end(), Slot{});
  text_.clear();
  ends_.resize(1);
}

}  // namespace nmt::text
