// The placeholders and tags of a line of plain text, to compare with those of its translation.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace nmt::markup {

class Placeholders {
 public:
  // The line must outlive this.
  explicit Placeholders(std::string_view line);

  // %2$s counts as %s, since a translator may number formats to move them.
  const std::multiset<std::string>& spellings() const { return spellings_; }
  // Whether the translation has these and no others, for the same arguments, with tags nested.
  bool are_kept_in(const Placeholders& translation) const;

 private:
  size_t misnested_tags() const;

  std::multiset<std::string> spellings_;
  std::multiset<std::pair<std::string, std::string>> arguments_;  // each printf format's position, with its spelling
  std::vector<std::string_view> tags_;
};

}  // namespace nmt::markup
