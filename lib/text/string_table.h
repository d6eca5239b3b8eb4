// Numbers distinct strings in the order of their arrival. Built for words: a short one is found with one memory access.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "base/hash.h"
#include "base/pages.h"
#include "text/scan.h"

namespace nmt::text {

class StringTable {
 public:
  static constexpr int32_t absent = -1;

  StringTable() : StringTable(0) {}
  explicit StringTable(size_t expected_size);

  int32_t size() const { return static_cast<int32_t>(ends_.size() - 1); }
  // Of all the strings together.
  size_t text_bytes() const { return text_.size(); }
  // Padded, and good until the next add.
  std::string_view operator[](int32_t id) const { return {text_.data() + ends_[id], ends_[id + 1] - ends_[id]}; }

  int32_t find(std::string_view text) const;
  // The string's number, old or new.
  int32_t add(std::string_view text);

  // The same, but quicker, for a view into a Buffer.
  int32_t find_padded(std::string_view text) const { return slots_[locate(key_of(text), text)].id; }
  int32_t add_padded(std::string_view text) { return add(key_of(text), text); }
  // Starts to fetch the memory that finding this string will need.
  void prefetch_padded(std::string_view text) const { prefetch(&slots_[home_of(key_of(text))]); }

  // Keeps the memory.
  void clear();

 private:
  // A string of up to 16 bytes itself, or the hash of a longer one.
  using Key = std::array<uint64_t, 2>;
  static constexpr size_t key_bytes = sizeof(Key);

  struct Slot {
    Key key{};
    uint32_t size = 0;
    int32_t id = absent;
  };

  static Key key_of(std::string_view padded) {
    return padded.size() <= key_bytes ? load_prefix<2>(padded.data(), padded.size()) : Key{hash_bytes(padded), 0};
  }
  static Key key_of_unpadded(std::string_view text);
  size_t home_of(const Key& key) const { return hash_words(key[0], key[1]) >> shift_; }

  size_t locate(const Key& key, std::string_view text) const {
    for (size_t at = home_of(key);; at = (at + 1) & mask_) {
      const Slot& slot = slots_[at];
      const bool same = ((slot.key[0] ^ key[0]) | (slot.key[1] ^ key[1]) | (slot.size ^ text.size())) == 0;
      if (slot.id == absent || (same && (text.size() <= key_bytes || (*this)[slot.id] == text))) return at;
    }
  }

  int32_t add(const Key& key, std::string_view text) {
    const size_t at = locate(key, text);
    return slots_[at].id != absent ? slots_[at].id : insert(at, key, text);
  }
  int32_t insert(size_t at, const Key& key, std::string_view text);
  void resize(size_t slot_count);

  HugeVector<Slot> slots_;
  size_t mask_ = 0;
  int shift_ = 0;
  Buffer text_;
  HugeVector<size_t> ends_{0};
};

}  // namespace nmt::text
