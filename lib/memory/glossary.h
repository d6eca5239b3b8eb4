// Terms with their required translations, and where they stand in a sentence.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "memory/pair_file.h"
#include "text/string_table.h"
#include "text/words.h"

namespace nmt::memory {

constexpr size_t most_term_bytes = 1000;

struct Term {
  std::string source, target;
};

struct TermUse {
  text::Range range;  // in the sentence; empty if the term is wanted there, but not found
  std::string target;
  bool is_name = false;  // whether the term keeps its spelling
  bool is_plural = false;
};

// Finding terms takes a time that depends on the sentence, and not on the size of the glossary.
class Glossary {
 public:
  static Glossary read(const PairFile& file);

  // Of two terms with one spelling, the first counts.
  void add(std::string_view source, std::string_view target);
  bool empty() const { return terms_.empty(); }
  // Whether a text has the translation of a term, as it would if the columns were swapped.
  bool has_target_in(std::string_view text) const;

  // Whole words, from left to right, and the longest term at each place, or its plural with -s. Letter case is ignored,
  // but for a term with capitals that is an acronym or keeps its spelling: "IT" and "Apple" do not match "it" and
  // "apple". With `any_case`, even that is ignored.
  std::vector<TermUse> find(std::string_view sentence, bool any_case) const;

 private:
  const Term* best_spelling(int32_t key, std::string_view found, bool any_case) const;

  text::StringTable keys_;           // each term's words in lower case, and each start of those
  std::vector<int32_t> last_terms_;  // by key; -1 for none
  std::vector<Term> terms_;
  std::vector<int32_t> earlier_terms_;  // by term: the one before it with the same key, or -1
};

// A line of source, tab, target, repeated. `name` and `number` are for messages.
std::vector<Term> parse_terms(std::string_view line, const std::string& name, uint64_t number);

}  // namespace nmt::memory
