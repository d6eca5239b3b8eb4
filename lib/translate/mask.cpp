#include "translate/mask.h"

#include <algorithm>

#include "base/strings.h"
#include "text/language.h"
#include "text/terms.h"
#include "text/unicode.h"

namespace nmt::translate {
namespace {

using markup::SpanKind;
using search::Phrase;
using text::Range;

// A first word such as <2de> or <formal> that the vocabulary keeps whole, with the space after it. One that opens a
// pair of tags is no such word.
Range own_tag_of(const markup::Segment& segment, const tokenizer::Lexicon& lexicon) {
  const std::string_view text = segment.text;
  std::string_view tag = text::language_tag_at(text);
  if (!segment.codes.empty() && segment.codes[0].range.begin == 0) {
    const markup::InlineCode& first = segment.codes[0];
    if (first.syntax == SpanKind::tag && first.pair < 0) tag = first.range.in(text);
  } else if (tag.empty() && tokenizer::is_added_token(text.substr(0, text.find(' ')))) {
    tag = text.substr(0, text.find(' '));
  }
  if (tag.empty() || tag.size() == text.size() || !lexicon.vocabulary().find(tag)) return {};
  return {0, tag.size() + (text[tag.size()] == ' ' ? 1 : 0)};
}

// Formats for a model that knows them, as long as they last.
std::string mask_token(size_t index, bool as_format) {
  constexpr std::string_view conversions = "sducixfg";
  if (as_format && index < conversions.size()) return {'%', conversions[index]};
  return markup::stand_in(index);
}

// The model may lack the capital of a term, and then says <unk> for it.
Phrase phrase_of(Phrase::Kind kind, const std::string& text, const MaskRules& rules, bool is_ordered = false) {
  constexpr tokenizer::Side side = tokenizer::Side::target;
  const size_t first = text::character_size(text[0]);
  const bool has_small_form =
      !spell(rules.lexicon, text::to_lower(text.substr(0, first)) + text.substr(first), side).empty();
  return {kind, text, is_ordered,
          has_small_form && first > 1 ? encode_bare(rules.lexicon, text, side) : spell(rules.lexicon, text, side)};
}

// As "file" is in desktop-file-utils, but not in "file-based".
bool is_in_identifier(std::string_view words, const Range& term) {
  constexpr std::string_view name_bytes = "abcdefghijklmnopqrstuvwxyz0123456789-";
  const Range name{strip_back(words.substr(0, term.begin), name_bytes).size(),
                   std::min(words.find_first_not_of(name_bytes, term.begin), words.size())};
  return name.covers(term) && name != term && !text::touches_word(words, name) &&
         std::ranges::count(name.in(words), '-') >= (name.size() == words.size() ? 1 : 2);
}

// A model may take one for a decimal, and write it with a comma.
std::vector<Range> find_versions(std::string_view words) {
  const std::vector<Range> ranges = text::split_words(words);
  const auto is_among = [&](size_t i, std::string_view list) {
    return i < ranges.size() && lists(list, text::to_lower(ranges[i].in(words)));
  };
  std::vector<Range> versions;
  for (size_t i = 0; i < ranges.size(); ++i) {
    const std::string_view word = ranges[i].in(words);
    if (word.size() < 3 || !contains(word, '.') || word.find_first_not_of("0123456789.") != word.npos) continue;
    if (is_among(i - 1, " version versions release ") ||
        (is_among(i + 1, " or and ") && is_among(i + 2, " newer later older earlier ")))
      versions.push_back(ranges[i]);
  }
  return versions;
}

std::vector<WantedTerm> find_terms(const std::string& words, text::Casing casing, const memory::Glossary& own,
                                   const MaskRules& rules) {
  std::vector<WantedTerm> terms;
  const auto is_taken = [&](const Range& range) {
    return std::ranges::any_of(terms, [&](const WantedTerm& other) { return other.shown.overlaps(range); });
  };
  for (const memory::Glossary* glossary : {&own, rules.glossary}) {
    if (glossary == nullptr) continue;
    for (const memory::TermUse& use : glossary->find(words, casing == text::Casing::capitals)) {
      if (is_taken(use.range) || (glossary != &own && is_in_identifier(words, use.range))) continue;
      terms.push_back({phrase_of(Phrase::Kind::term, use.target, rules), use.range, glossary != &own && !use.is_name,
                       use.is_name, use.is_plural});
    }
  }
  for (const Range& version : rules.protects ? find_versions(words) : std::vector<Range>()) {
    if (!is_taken(version))
      terms.push_back({phrase_of(Phrase::Kind::term, std::string(version.in(words)), rules), version, false, true});
  }
  std::ranges::sort(terms, {}, [](const WantedTerm& term) { return term.shown.begin; });
  return terms;
}

// A model that knows formats sees them as they are. No other token may stand in the sentence, or in a term.
std::vector<Mask> choose_masks(const markup::Sentence& sentence, std::string_view text,
                               std::span<const WantedTerm> terms, const MaskRules& rules) {
  constexpr size_t longest_known = 24;
  std::vector<Mask> masks;
  if (sentence.literals.empty()) return masks;
  const auto is_known = [&](const markup::Literal& literal) {
    const std::string_view own = literal.range.in(text);
    return rules.knows_formats && (literal.syntax == SpanKind::printf || literal.syntax == SpanKind::option) &&
           own.size() <= longest_known && own.find(' ') == std::string::npos && !spell(rules.lexicon, own).empty();
  };
  std::string in_use = sentence.words + text::to_upper(sentence.words);
  for (const WantedTerm& term : terms) in_use += term.phrase.text;
  for (const markup::Literal& literal : sentence.literals) in_use += is_known(literal) ? literal.range.in(text) : "";
  size_t next = 0, number = 11;
  for (const markup::Literal& literal : sentence.literals) {
    std::string token(literal.range.in(text));
    if (!literal.token.empty() && in_use.find(literal.token) == std::string::npos &&
        !spell(rules.lexicon, literal.token).empty()) {
      in_use += token = literal.token;
    } else if (!is_known(literal)) {
      // A count is shown as a number, or the model would take it for a name, and write "X1-Dateien".
      do token = literal.is_count ? std::to_string(number += 6) : mask_token(next++, rules.knows_formats);
      while (in_use.find(token) != std::string::npos);
    }
    masks.push_back(
        {phrase_of(Phrase::Kind::mask, token, rules, literal.is_ordered), {literal.at, literal.at + 1}, literal.range});
  }
  return masks;
}

// Sets `shown` to the words with the changes made, and moves every place in them along.
void respell(std::string_view words, std::vector<Respelling> changes, MaskedSentence& sentence) {
  std::ranges::stable_sort(changes, {}, [](const Respelling& change) { return change.range.begin; });
  std::vector<size_t> moved(words.size() + 1);
  auto change = changes.begin();
  for (size_t at = 0; at < words.size();) {
    const bool is_changed = change != changes.end() && change->range.begin == at;
    const size_t end = is_changed ? change->range.end : at + 1;
    std::fill(moved.begin() + at, moved.begin() + end, sentence.shown.size());
    sentence.shown += is_changed ? std::string_view((change++)->text) : words.substr(at, 1);
    at = end;
  }
  moved.back() = sentence.shown.size();
  for (markup::Mark& mark : sentence.marks) mark.at = moved[mark.at];
  for (markup::Origin& origin : sentence.origins) origin.at = moved[origin.at];
  for (Mask& mask : sentence.masks) mask.shown = {moved[mask.shown.begin], moved[mask.shown.end]};
  for (WantedTerm& term : sentence.terms) term.shown = {moved[term.shown.begin], moved[term.shown.end]};
}

MaskedSentence mask_sentence(const markup::Sentence& sentence, const Masked& masked, const memory::Glossary& own_terms,
                             const MaskRules& rules) {
  MaskedSentence result{.before = sentence.before, .marks = sentence.marks, .origins = sentence.origins};
  if (rules.protects) result.casing = text::casing_of(sentence.words);
  result.terms = find_terms(sentence.words, result.casing, own_terms, rules);
  result.masks = choose_masks(sentence, masked.segment.text, result.terms, rules);
  std::vector<Respelling> changes;
  if (result.casing != text::Casing::plain)
    changes = in_usual_case(rules.lexicon, sentence.words, result.casing, rules.source_language);
  for (const Respelling& change : changes) {
    if (result.casing == text::Casing::title && change.text.size() > 3) result.lowered.push_back(change.text);
  }
  for (const Mask& mask : result.masks) changes.push_back({mask.shown, mask.phrase.text});
  respell(sentence.words, std::move(changes), result);
  result.ids = rules.lexicon.encode(masked.language_tag + result.shown);
  return result;
}

// A segment's own term may be given in another form than the text has. It goes to the sentence with the word that
// begins most like it.
void add_terms_not_found(std::span<const memory::Term> terms, const MaskRules& rules, Masked& masked) {
  for (const memory::Term& term : terms) {
    const auto is_it = [&](const WantedTerm& wanted) {
      return wanted.phrase.text.find(term.target) != std::string::npos;
    };
    const auto has_it = [&](const MaskedSentence& sentence) { return std::ranges::any_of(sentence.terms, is_it); };
    if (masked.sentences.empty() || std::ranges::any_of(masked.sentences, has_it)) continue;
    const std::string wanted = text::to_lower(term.source);
    const auto likeness = [&](const MaskedSentence& sentence) {
      int64_t most = 0;
      for (const Range& word : text::split_words(sentence.shown))
        most =
            std::max(most, std::ranges::mismatch(wanted, text::to_lower(word.in(sentence.shown))).in1 - wanted.begin());
      return most;
    };
    std::ranges::max_element(masked.sentences, {}, likeness)
        ->terms.push_back({phrase_of(Phrase::Kind::term, term.target, rules), {}, false});
  }
}

// The whole text as one sentence, as the bare model gets it. False if that is too long.
bool take_whole(Masked& masked, const MaskRules& rules) {
  const std::string_view text = masked.segment.text;
  MaskedSentence whole{.shown = std::string(text.substr(masked.own_tag.end))};
  if (text::is_blank(text)) return true;
  whole.ids = rules.lexicon.encode(masked.own_tag.size() > 0 ? text : masked.language_tag + whole.shown);
  for (const Range& word : text::split_at_spaces(whole.shown))
    whole.origins.push_back({word.begin, masked.own_tag.end + word.begin});
  if (whole.ids.size() > rules.most_ids) return false;
  if (!whole.ids.empty()) masked.sentences.push_back(std::move(whole));
  return true;
}

}  // namespace

bool WantedTerm::is_in(std::string_view said) const {
  return inflects ? text::has_inflected_term(said, phrase.text) : text::has_term(said, phrase.text);
}

Masked mask(const markup::Segment& segment, const MaskRules& rules, std::span<const memory::Term> terms) {
  Masked masked{segment, own_tag_of(segment, rules.lexicon), rules.language_tag, rules.language};
  masked.is_protected = rules.protects, masked.knows_escapes = rules.knows_escapes;
  if (masked.own_tag.size() > 0) masked.language_tag = masked.own_tag.in(segment.text);
  if (const std::string_view tag = text::language_tag_at(masked.language_tag); !tag.empty())
    masked.language = text::language_of_tag(tag);
  std::erase_if(masked.segment.codes, [&](const markup::InlineCode& code) {
    return !rules.protects || code.range.overlaps(masked.own_tag) ||
           (rules.knows_escapes && markup::is_moses_escape(code.range.in(segment.text)));
  });
  if (!rules.protects && take_whole(masked, rules)) return masked;
  masked.was_cut = !rules.protects;

  markup::OutlineRules outline_rules;
  if (rules.splits || !rules.protects)
    outline_rules.is_common = [&](std::string_view word) { return is_common_word(rules.lexicon, word); };
  if (rules.protects)
    outline_rules.can_pass = [&](std::string_view word) {
      return can_pass(rules.lexicon, word, rules.source_language);
    };
  markup::Outline outline = markup::outline_of(masked.segment, outline_rules, masked.own_tag.end);
  masked.after = outline.after, masked.foreign_words = std::move(outline.foreign_words);
  memory::Glossary own_terms;
  for (const memory::Term& term : terms) own_terms.add(term.source, term.target);

  constexpr size_t most_bytes_an_id = 16;  // spares a huge sentence the work of being masked at every size
  std::vector<markup::Sentence>& waiting = outline.sentences;
  for (std::ranges::reverse(waiting); !waiting.empty();) {
    if (waiting.back().words.size() <= most_bytes_an_id * rules.most_ids) {
      MaskedSentence sentence = mask_sentence(waiting.back(), masked, own_terms, rules);
      if (sentence.ids.size() <= rules.most_ids || text::count_characters(waiting.back().words) < 2) {
        sentence.ids.resize(std::min(sentence.ids.size(), rules.most_ids));
        masked.sentences.push_back(std::move(sentence));
        waiting.pop_back();
        continue;
      }
    }
    masked.was_cut = true;
    markup::Sentence second = markup::cut_in_two(waiting.back());
    waiting.insert(waiting.end() - 1, std::move(second));
  }
  add_terms_not_found(terms, rules, masked);
  return masked;
}

search::Ids ids_with(const Masked& masked, const MaskedSentence& sentence, std::span<const Respelling> changes,
                     const MaskRules& rules) {
  std::string shown = sentence.shown;
  for (auto change = changes.rbegin(); change != changes.rend(); ++change)
    shown.replace(change->range.begin, change->range.size(), change->text);
  search::Ids ids = rules.lexicon.encode(masked.language_tag + shown);
  ids.resize(std::min(ids.size(), rules.most_ids));
  return ids;
}

}  // namespace nmt::translate
