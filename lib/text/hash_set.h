// A set of 64-bit hashes, which stand in for texts that are too many to keep.
#pragma once

#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "base/pages.h"

namespace nmt::text {

// Takes 11 to 21 bytes an item. It is made of parts that grow apart, so that growing never doubles the memory.
class HashSet {
 public:
  // Returns whether the hash is new.
  bool insert(uint64_t hash) {
    Part& part = parts_[part_of(hash)];
    uint64_t& slot = part.slots[part.locate(stored(hash))];
    if (slot != 0) return false;
    slot = stored(hash);
    if (4 * ++part.size > 3 * part.slots.size()) part.grow();
    return true;
  }

  bool contains(uint64_t hash) const {
    const Part& part = parts_[part_of(hash)];
    return part.slots[part.locate(stored(hash))] != 0;
  }

  void prefetch(uint64_t hash) const {
    const Part& part = parts_[part_of(hash)];
    nmt::prefetch(&part.slots[hash & (part.slots.size() - 1)]);
  }

 private:
  struct Part {
    std::vector<uint64_t> slots = std::vector<uint64_t>(4);
    size_t size = 0;

    size_t locate(uint64_t value) const {
      size_t at = value & (slots.size() - 1);
      while (slots[at] != 0 && slots[at] != value) at = (at + 1) & (slots.size() - 1);
      return at;
    }

    void grow() {
      for (const uint64_t value : std::exchange(slots, std::vector<uint64_t>(2 * slots.size()))) {
        if (value != 0) slots[locate(value)] = value;
      }
    }
  };

  static size_t part_of(uint64_t hash) { return hash >> 58; }
  // The top bit is known from the part, so it can mark a slot as used.
  static uint64_t stored(uint64_t hash) { return hash | uint64_t{1} << 63; }

  std::array<Part, 64> parts_;
};

}  // namespace nmt::text
