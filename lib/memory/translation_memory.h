// Sources with the translations that people have given them.
#pragma once

#include <shared_mutex>
#include <span>

#include "markup/segment.h"
#include "memory/pair_file.h"
#include "memory/word_index.h"
#include "text/string_table.h"

namespace nmt::memory {

constexpr size_t most_memory_bytes = 16 << 10;  // of a source or a translation

// Any threads may add and find at once. Finding takes a time that depends on the text, and not on the memory's size.
class TranslationMemory {
 public:
  // Its own pairs come before those of a `general` memory, which must outlive it.
  explicit TranslationMemory(const TranslationMemory* general = nullptr) : general_(general) {}

  // A pair is as new as its date in TMX says, and one without a date is newer than all before it. One for another
  // variety of the target language is older than all.
  void read(std::span<const PairFile> files);
  // The newest pair, in valid UTF-8. No side may be blank, or too long.
  void add(std::string_view source, std::string_view target);
  // The target language that its files were read for, if any.
  const std::string& language() const { return language_; }
  // The number of different sources.
  size_t size() const;
  // Whether it has this very text, in any spacing.
  bool holds(std::string_view source) const;

  // The newest translation of this text, in any spacing; or else of one that differs only in its placeholders, tags or
  // numbers, with those of `source`. It has no line break unless `source` has one.
  std::optional<markup::Segment> find(const markup::Segment& source, std::string_view language) const;

  struct Example {
    std::string source, target;
    double similarity;  // from 0 to 1
  };
  // The pairs whose sources are most like this one, best first. They have no tags, and its values in place of theirs.
  std::vector<Example> find_near(const markup::Segment& source, std::string_view language) const;

 private:
  struct Pair {
    int32_t source;  // in sources_
    int32_t before;  // the pair before it with the same pattern, or -1
    size_t target;   // where it ends in targets_
  };

  bool holds_own(std::string_view source) const;
  std::optional<markup::Segment> find_own(const markup::Segment& source, std::string_view language) const;
  std::string_view target_of(int32_t pair) const;
  int32_t pair_for(std::string_view source) const;

  const TranslationMemory* general_;
  std::string language_;
  mutable std::shared_mutex mutex_;
  std::vector<Pair> pairs_;  // oldest first
  std::string targets_;
  WordIndex words_;  // of each source
  text::StringTable sources_;
  text::StringTable wordings_, patterns_;  // hashes: of the sources with even spaces, and of their patterns' keys
  std::vector<int32_t> by_source_, by_wording_, by_pattern_;  // the newest pair of each
};

}  // namespace nmt::memory
