// The held-out sentences that a corpus must not hold.
#pragma once

#include <string>
#include <string_view>

#include "formats/corpus/records.h"
#include "text/hash_set.h"

namespace nmt::prepare {

// A sentence is found on either side of a pair, and whatever tags, such as <2de>, stand before it here or there.
class Exclusions {
 public:
  // The files are to be read as the corpus is.
  Exclusions(bool unescape, formats::Tags tags) : unescape_(unescape), tags_(tags) {}

  // Plain text, pairs, or any other format that nmt-clean reads without flags.
  void add_file(const std::string& path);
  // Of a tidied text.
  bool contains(std::string_view sentence) const;

 private:
  void add(std::string_view sentence);

  bool unescape_;
  formats::Tags tags_;
  text::HashSet hashes_;
};

}  // namespace nmt::prepare
