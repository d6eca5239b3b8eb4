// Remembers the pieces of recent words, in a fixed amount of memory.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "base/buffer.h"
#include "base/pages.h"
#include "text/scan.h"

namespace nmt::tokenizer {

// An entry is one cache line, and a word has two places. A word that is met again takes the first of them, so the
// endless stream of rare words only ever evicts from the second.
class WordCache {
 public:
  static constexpr size_t default_sets = 1 << 17;

  // `sets` is a power of two; 0 remembers nothing.
  explicit WordCache(size_t sets) : sets_(sets), shift_(std::countl_zero(uint64_t{sets - 1})) {}

  // Starts to fetch the memory that this padded word will need.
  void prefetch(std::string_view word) const {
    if (word.size() >= sizeof(Key) || sets_.empty()) return;
    for (const Entry& entry : sets_[set_of(key_of(word))]) nmt::prefetch(&entry);
  }

  // Appends the pieces of a padded word to `out`, calling segment() to append them if they are not remembered.
  template <class Segment>
  void append(std::string_view word, Buffer& out, Segment segment) {
    if (word.size() >= sizeof(Key) || sets_.empty()) return segment();
    const Key key = key_of(word);
    auto& [first, second] = sets_[set_of(key)];
    if (!first.holds(key)) {
      if (!second.holds(key)) {
        const size_t start = out.size();
        segment();
        (first.size == 0 ? first : second).store(key, out.view().substr(start));
        return;
      }
      std::swap(first, second);
    }
    std::memcpy(out.room(first.pieces.size()), first.pieces.data(), first.pieces.size());
    out.advance(first.size);
  }

 private:
  using Key = std::array<uint64_t, 3>;  // the word, with its length in the last byte

  static Key key_of(std::string_view word) {
    Key key = text::load_prefix<3>(word.data(), word.size());
    key[2] |= uint64_t{word.size() + 1} << 56;
    return key;
  }
  size_t set_of(const Key& key) const { return text::hash_words(key[0] + key[2], key[1]) >> shift_; }

  struct alignas(64) Entry {
    Key key{};
    std::array<char, 39> pieces{};
    uint8_t size = 0;

    bool holds(const Key& other) const {
      return ((key[0] ^ other[0]) | (key[1] ^ other[1]) | (key[2] ^ other[2])) == 0;
    }
    void store(const Key& word, std::string_view padded_pieces) {
      if (padded_pieces.size() > pieces.size()) return;
      key = word;
      std::memcpy(pieces.data(), padded_pieces.data(), pieces.size());
      size = static_cast<uint8_t>(padded_pieces.size());
    }
  };

  HugeVector<std::array<Entry, 2>> sets_;
  int shift_;
};

}  // namespace nmt::tokenizer
