// The step before the search: turns a text into sentences like those that a model was trained on.
#pragma once

#include <map>
#include <optional>

#include "markup/outline.h"
#include "memory/glossary.h"
#include "search/search_team.h"
#include "translate/phrases.h"

namespace nmt::translate {

// A segment as the model sees it, with all that is needed to restore its translation.
struct Source {
  std::string before;    // copied
  std::string shown;     // with no tags, a stand-in for each literal, and the usual letter case
  search::Sentence ids;  // of `shown`
  std::vector<Phrase> phrases;
  std::vector<markup::Mark> marks;
  text::Casing casing = text::Casing::plain;
};

struct PreparedText {
  std::string original;
  std::string language_tag;  // such as "<2de> ": it began the text, and begins each source
  std::vector<Source> sources;
  std::string after;           // copied
  std::string stray_signs;     // that a translation must not add, as they could begin a placeholder or tag
  bool knows_escapes = false;  // as in OutlineRules
  bool was_cut = false;        // inside a sentence that was too long for the model
};

// Cuts a sentence into parts of at most `most` ids: after a full stop if it can, else between words.
// Each part gets the lexicon's prefix, which `ids` begin with.
std::vector<search::Sentence> split_sentence(const search::Sentence& ids, size_t most,
                                             const tokenizer::Lexicon& lexicon);

class Preparer {
 public:
  // `glossary` may be null.
  Preparer(search::SearchTeam& team, tokenizer::Lexicon lexicon, bool split, const memory::Glossary* glossary);
  Preparer(const Preparer&) = delete;
  Preparer& operator=(const Preparer&) = delete;

  // `terms` are for this text alone, and come before the glossary's.
  PreparedText prepare(std::string_view text, std::span<const memory::Term> terms = {});
  // The ids of a source with a part of it hidden, to learn which words of its translation depend on that part.
  search::Sentence encode_without(const PreparedText& text, const Source& source, const text::Range& hidden) const;

 private:
  struct Edit;

  search::Sentence spell(std::string_view text, tokenizer::Side side) const;
  double rarity(std::string_view word) const;
  bool is_common(std::string_view word) const;
  std::string language_tag_of(std::string_view text) const;
  bool has_token_for(std::string_view part, std::string_view text) const;
  bool knows_escapes() const;
  bool knows_formats();

  Source source_of(const markup::Segment& segment, const memory::Glossary& own_terms);
  void add_terms(const markup::Segment& segment, text::Casing casing, const memory::Glossary& own_terms,
                 std::vector<Phrase>& phrases) const;
  void add_stand_ins(const markup::Segment& segment, std::vector<Phrase>& phrases, std::vector<Edit>& edits);
  void add_usual_case(std::string_view words, text::Casing casing, std::vector<Edit>& edits) const;
  void add_terms_not_found(std::span<const memory::Term> terms, std::vector<Source>& sources) const;

  search::SearchTeam& team_;
  tokenizer::Lexicon lexicon_;
  markup::OutlineRules rules_;
  std::map<char32_t, bool> spelt_symbols_;
  const memory::Glossary* glossary_;
  std::optional<bool> knows_formats_;
};

}  // namespace nmt::translate
