// Gathers the issues of nmt-translate's results, and ends its run with a warning for each kind that names the lines.
#pragma once

#include <map>

#include "translate/result.h"

namespace nmt::inline cli {

class Doubts {
 public:
  static constexpr size_t most_named = 100;  // lines of each kind

  void add(uint64_t line, std::span<const translate::Issue> issues);
  // `file` is the one whose lines they are. `fate` says what became of those that are untranslated.
  void report(const std::string& file, std::string_view fate) const;

 private:
  struct Tally {
    uint64_t count = 0, last = 0;
    std::vector<uint64_t> lines;
  };

  // By kind, and for the untranslated ones by reason.
  std::map<std::pair<translate::Issue::Kind, std::string>, Tally> tallies_;
};

// "line 4", "lines 4, 7", or "lines 4, 7 and 10 more".
std::string name_lines(std::span<const uint64_t> lines, uint64_t count);

}  // namespace nmt::inline cli
