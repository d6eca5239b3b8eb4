// A catalogue is a file of messages and their translations: PO, POT or XLIFF. This fills its empty entries.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace nmt::formats {

class Catalogue {
 public:
  struct Entry {
    uint64_t line;
    std::vector<std::string> sources;  // a text, its singular and plural, or its segments; inline codes are XML tags
  };

  virtual ~Catalogue() = default;

  const std::vector<Entry>& empty_entries() const { return empty_entries_; }
  // Those that have a translation, or must not get one.
  size_t other_entries() const { return other_entries_; }

  // Gives an empty entry a translation for each of its sources, and marks it for review. False if that would make the
  // entry invalid, which then stays empty.
  virtual bool fill(size_t entry, std::span<const std::string> translations) = 0;
  // The bytes of the file with its entries filled, and all else as it was.
  virtual std::string finish() = 0;

 protected:
  std::vector<Entry> empty_entries_;
  size_t other_entries_ = 0;
};

// Answers text N with translation N. `lines` are where the texts stand in their file.
using TranslateTexts =
    std::function<std::vector<std::string>(std::span<const std::string> texts, std::span<const uint64_t> lines)>;

struct FillReport {
  size_t filled = 0, unchanged = 0;
  std::vector<uint64_t> in_fragments;  // the lines of entries that were filled at the second attempt
  std::vector<uint64_t> left_empty;
};

// If an entry refuses its translation, the stretches of text between its placeholders and tags are translated one by
// one. If it refuses that too, it stays empty.
FillReport fill_catalogue(Catalogue& catalogue, const TranslateTexts& translate);
// As a closing summary, on standard error.
void print_report(const FillReport& report);

}  // namespace nmt::formats
