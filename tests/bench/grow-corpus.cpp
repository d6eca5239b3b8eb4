// Grows real line-aligned text to any size, with a vocabulary that keeps growing as that of real text does.
//   grow-corpus SRC TGT BYTES OUT_SRC OUT_TGT
// The pairs are repeated, and each time their rare words are replaced by words from an endless made-up lexicon.
#include <array>
#include <cmath>
#include <fstream>
#include <iostream>
#include <sstream>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "base/random.h"

namespace {

class Side {
 public:
  Side(const char* from, const char* to) : out_(to) {
    std::ifstream in(from);
    std::vector<std::vector<std::string>> sentences;
    for (std::string line; std::getline(in, line);) {
      std::istringstream words(line);
      sentences.emplace_back();
      for (std::string word; words >> word; ++counts_[word]) sentences.back().push_back(word);
    }
    for (const std::vector<std::string>& sentence : sentences) {
      std::vector<std::string>& fixed = lines_.emplace_back(1);
      for (const std::string& word : sentence) {
        if (&word != sentence.data()) fixed.back() += ' ';
        if (counts_[word] > 2) {
          fixed.back() += word;
        } else {
          rare_.push_back(word);
          fixed.emplace_back();
        }
      }
    }
  }

  size_t lines() const { return lines_.size(); }
  size_t made_up_words() const { return ranks_.size(); }
  bool flush() { return out_.flush().good(); }

  size_t write_line(size_t number, nmt::Random& random) {
    text_.clear();
    for (const std::string& fixed : lines_[number]) {
      if (&fixed != lines_[number].data()) append_made_up_word(random);
      text_ += fixed;
    }
    out_ << text_ << '\n';
    return text_.size() + 1;
  }

 private:
  static size_t middle_of(const std::string& word) {
    size_t middle = word.size() / 2;
    while ((word[middle] & 0xC0) == 0x80) --middle;
    return middle;
  }

  // With P(rank > r) falling as r^-1/2, the number of different words grows as the 2/3 power of the text (Heaps' law).
  void append_made_up_word(nmt::Random& random) {
    const auto rank = static_cast<uint64_t>(std::fmin(5e4 / std::pow(1 - random.uniform(), 2), 1e18));
    ranks_.insert(rank);
    const std::string &start = rare_[nmt::mix(rank, 0) % rare_.size()], &end = rare_[nmt::mix(rank, 1) % rare_.size()];
    text_.append(start, 0, middle_of(start)).append(end, middle_of(end));
  }

  std::ofstream out_;
  std::unordered_map<std::string, size_t> counts_;
  std::vector<std::vector<std::string>> lines_;  // the text before, between and after the rare words
  std::vector<std::string> rare_;
  std::unordered_set<uint64_t> ranks_;
  std::string text_;
};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 6) return 2;
  std::array<Side, 2> sides{Side(argv[1], argv[4]), Side(argv[2], argv[5])};
  if (sides[0].lines() == 0 || sides[0].lines() != sides[1].lines()) return 1;
  nmt::Random random(1);
  uint64_t pairs = 0;
  for (uint64_t bytes = 0, wanted = std::stoull(argv[3]); bytes < wanted; ++pairs) {
    for (Side& side : sides) bytes += side.write_line(pairs % side.lines(), random);
  }
  std::cout << pairs << " pairs, " << sides[0].made_up_words() + sides[1].made_up_words() << " made-up words\n";
  return sides[0].flush() && sides[1].flush() ? 0 : 1;
}
