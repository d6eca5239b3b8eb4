#include "translate/preparer.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "text/unicode.h"

namespace nmt::translate {
namespace {

using text::Casing;
using text::Range;
using tokenizer::Side;
using tokenizer::Vocabulary;

bool ends_sentence(std::string_view token) {
  const auto stops = {".", "!", "?", "。", "！", "？", "।", "؟"};
  return std::any_of(stops.begin(), stops.end(), [&](const char* stop) { return token.ends_with(stop); });
}

// Formats for a model that knows them, as long as they last; else X1 to X9, Y1 and so on.
std::string stand_in_name(size_t index, bool as_format) {
  constexpr std::string_view conversions = "sducixfg";
  if (as_format && index < conversions.size()) return {'%', conversions[index]};
  return index < 27 ? "XYZ"[index / 9] + std::to_string(index % 9 + 1) : "Q" + std::to_string(index);
}

bool overlaps_any(const Range& range, std::span<const Phrase> phrases) {
  return std::ranges::any_of(phrases, [&](const Phrase& phrase) { return phrase.source.overlaps(range); });
}

std::string stray_signs_of(std::string_view original, const markup::Outline& outline) {
  std::string signs = "{}<>\\";
  for (const auto& [first, sign] : {std::pair('%', '%'), {'$', '$'}, {'&', '&'}, {'<', '&'}}) {
    if (original.find(first) != std::string_view::npos) signs += sign;
  }
  for (const markup::Segment& segment : outline.segments)
    std::erase_if(signs, [&](char sign) { return segment.words.find(sign) != std::string::npos; });
  return signs;
}

}  // namespace

std::vector<search::Sentence> split_sentence(const search::Sentence& ids, size_t most,
                                             const tokenizer::Lexicon& lexicon) {
  if (ids.size() <= most) return {ids};
  std::vector<search::Sentence> parts;
  const std::span<const int32_t> prefix = lexicon.prefix(tokenizer::Side::source);
  for (size_t begin = prefix.size(), end = 0; begin < ids.size(); begin = end) {
    const size_t limit = std::min(begin + most - prefix.size(), ids.size());
    size_t last_word = 0;
    for (end = begin + 1; end < limit; ++end) {
      const std::string_view before = lexicon.vocabulary().token(ids[end - 1]);
      const bool between_words = lexicon.is_word_boundary(ids[end - 1], ids[end]);
      // A model knows single sentences best. A stop of more than one byte needs no space after it.
      if (ends_sentence(before) && end - begin > 4 && (between_words || before.back() < '!' || before.back() > '?'))
        break;
      if (between_words) last_word = end;
    }
    if (end == limit && end < ids.size() && last_word > 0 && !lexicon.is_word_boundary(ids[end - 1], ids[end]))
      end = last_word;
    search::Sentence& part = parts.emplace_back(prefix.begin(), prefix.end());
    part.insert(part.end(), ids.begin() + begin, ids.begin() + end);
  }
  return parts;
}

// A change to the words of a segment.
struct Preparer::Edit {
  Range range;
  std::string text;
};

Preparer::Preparer(search::SearchTeam& team, tokenizer::Lexicon lexicon, bool split, const memory::Glossary* glossary)
    : team_(team), lexicon_(std::move(lexicon)), glossary_(glossary) {
  if (split) rules_.is_common = [this](std::string_view word) { return is_common(word); };
  rules_.can_spell = [this](char32_t code) {
    const auto [entry, is_new] = spelt_symbols_.try_emplace(code);
    std::string symbol;
    text::append_character(code, symbol);
    if (is_new) entry->second = !spell(symbol, Side::source).empty();
    return entry->second;
  };
  rules_.knows_escapes = knows_escapes();
}

PreparedText Preparer::prepare(std::string_view text, std::span<const memory::Term> terms) {
  PreparedText prepared{.language_tag = language_tag_of(text), .knows_escapes = rules_.knows_escapes};
  prepared.original = text.substr(prepared.language_tag.size());
  markup::Outline outline = markup::outline_of(prepared.original, rules_);
  prepared.stray_signs = stray_signs_of(prepared.original, outline);
  if (rules_.knows_escapes) std::erase(prepared.stray_signs, '&');
  prepared.after = std::move(outline.after);
  memory::Glossary own_terms;
  for (const memory::Term& term : terms) own_terms.add(term.source, term.target);

  constexpr size_t most_bytes_a_token = 16;  // spares a huge segment the work of being prepared at every size
  std::vector<markup::Segment>& waiting = outline.segments;
  for (std::ranges::reverse(waiting); !waiting.empty();) {
    const size_t most = team_.longest_source();
    if (waiting.back().words.size() <= most_bytes_a_token * most) {
      Source source = source_of(waiting.back(), own_terms);
      source.ids = lexicon_.encode(prepared.language_tag + source.shown);
      if (source.ids.size() <= most || text::count_characters(waiting.back().words) < 2) {
        source.ids.resize(std::min(source.ids.size(), most));
        prepared.sources.push_back(std::move(source));
        waiting.pop_back();
        continue;
      }
    }
    prepared.was_cut = true;
    markup::Segment second = markup::cut_in_two(waiting.back());
    waiting.insert(waiting.end() - 1, std::move(second));
  }
  add_terms_not_found(terms, prepared.sources);
  return prepared;
}

search::Sentence Preparer::encode_without(const PreparedText& text, const Source& source, const Range& hidden) const {
  // A name in its place keeps the sentence whole, so that the words next to it lose little.
  search::Sentence ids =
      lexicon_.encode(text.language_tag + source.shown.substr(0, hidden.begin) + "X" + source.shown.substr(hidden.end));
  ids.resize(std::min(ids.size(), team_.longest_source()));
  return ids;
}

// Without the model's prefix. Empty if the vocabulary lacks a character.
search::Sentence Preparer::spell(std::string_view text, Side side) const {
  search::Sentence ids = lexicon_.encode(text, side);
  if (ids.empty() || std::ranges::count(ids, Vocabulary::unk) > 0) return {};
  ids.erase(ids.begin(), ids.begin() + std::ssize(lexicon_.prefix(side)));
  return ids;
}

// About minus the log of a word's frequency in the training text, by Zipf's law: vocabularies list common tokens first.
double Preparer::rarity(std::string_view word) const {
  const search::Sentence ids = spell(word, Side::source);
  double sum = 0;
  for (const int32_t id : ids) {
    const std::string_view token = lexicon_.vocabulary().token(id);
    const bool is_byte = tokenizer::byte_of_piece(token).has_value();
    if (token != tokenizer::word_start) sum += 2 + std::log(is_byte ? lexicon_.vocabulary().size() : id);
  }
  return ids.empty() ? HUGE_VAL : sum;
}

bool Preparer::is_common(std::string_view word) const {
  const std::string lower = text::to_lower(word);
  return word == "I" || (spell(lower, Side::source).size() == 1 && rarity(lower) <= rarity(text::capitalised(lower)));
}

// A first word that the vocabulary keeps whole, unless it is an opening tag with a closing one.
std::string Preparer::language_tag_of(std::string_view text) const {
  const std::string_view word = text.substr(0, text.starts_with('<') ? text.find('>') + 1 : text.find(' '));
  const bool is_tag = word.size() < text.size() && (tokenizer::is_added_token(word) || word.starts_with(">>")) &&
                      lexicon_.vocabulary().find(word) &&
                      text.find("</" + std::string(word.substr(1))) == std::string_view::npos;
  return is_tag ? std::string(text.substr(0, word.size() + (text[word.size()] == ' ' ? 1 : 0))) : "";
}

// Whether a part of the text is so common in the training text that one token holds it.
bool Preparer::has_token_for(std::string_view part, std::string_view text) const {
  return !lexicon_.is_imported() && std::ranges::any_of(spell(text, Side::source), [&](int32_t id) {
    return lexicon_.vocabulary().token(id).find(part) != std::string_view::npos;
  });
}

// Whether it was trained on text that Moses had escaped, where "it &apos;s" has no entity to keep, but an apostrophe.
bool Preparer::knows_escapes() const { return has_token_for("apos", "&apos;") && has_token_for("quot", "&quot;"); }

// Whether the model has learnt from software messages. Only those have a quote before a per cent sign. If its
// vocabulary is from other text, it shows in that the model would rather copy formats than names.
bool Preparer::knows_formats() {
  if (knows_formats_) return *knows_formats_;
  if (has_token_for("\"%", "\"%s\"") || has_token_for("'%", "'%s'")) return *(knows_formats_ = true);
  std::vector<search::Sentence> sides;
  for (const char* line : {"%s: %s (%d)", "X1: X2 (X3)"}) {
    for (const Side side : {Side::source, Side::target}) {
      sides.push_back(lexicon_.encode(line, side));
      if (spell(line, side).empty() || sides.back().size() > team_.longest_source()) return *(knows_formats_ = false);
    }
  }
  const std::vector<search::Hypotheses> scored =
      team_.score(std::vector<model::Example>{{sides[0], sides[1]}, {sides[2], sides[3]}});
  const auto total = [&](size_t i) {
    return std::reduce(scored[i][0].log_probs.begin(), scored[i][0].log_probs.end());
  };
  return *(knows_formats_ = total(0) > total(1));
}

Source Preparer::source_of(const markup::Segment& segment, const memory::Glossary& own_terms) {
  const std::string& words = segment.words;
  Source source{.before = segment.before, .marks = segment.marks, .casing = text::casing_of(words)};
  std::vector<Edit> edits;
  add_terms(segment, source.casing, own_terms, source.phrases);
  for (const markup::Span& span : markup::find_spans(words)) {
    const Range range{span.begin, span.end};
    if (span.kind == markup::SpanKind::number && !overlaps_any(range, source.phrases))
      source.phrases.push_back({Phrase::Kind::number, std::string(range.in(words)), range});
  }
  add_stand_ins(segment, source.phrases, edits);
  if (source.casing != Casing::plain) add_usual_case(words, source.casing, edits);

  std::ranges::stable_sort(edits, {}, [](const Edit& edit) { return edit.range.begin; });
  std::vector<size_t> moved(words.size() + 1);  // the place in `shown` of each place in `words`
  auto edit = edits.begin();
  for (size_t at = 0; at < words.size();) {
    while (edit != edits.end() && edit->range.begin < at) ++edit;
    const bool is_edited = edit != edits.end() && edit->range.begin == at;
    const size_t end = is_edited ? edit->range.end : at + 1;
    std::fill(moved.begin() + at, moved.begin() + end, source.shown.size());
    source.shown += is_edited ? std::string_view(edit->text) : std::string_view(words).substr(at, 1);
    at = end;
  }
  moved.back() = source.shown.size();
  for (markup::Mark& mark : source.marks) mark.at = moved[mark.at];
  for (Phrase& phrase : source.phrases) {
    phrase.source = {moved[phrase.source.begin], moved[phrase.source.end]};
    phrase.spelling = spell(phrase.text, Side::target);
  }
  sort_phrases(source.phrases);
  return source;
}

void Preparer::add_terms(const markup::Segment& segment, Casing casing, const memory::Glossary& own_terms,
                         std::vector<Phrase>& phrases) const {
  for (const memory::Glossary* glossary : {&own_terms, glossary_}) {
    if (glossary == nullptr) continue;
    for (memory::TermUse& use : glossary->find(segment.words, casing == Casing::capitals)) {
      if (!overlaps_any(use.range, phrases)) phrases.push_back({Phrase::Kind::term, std::move(use.target), use.range});
    }
  }
}

void Preparer::add_stand_ins(const markup::Segment& segment, std::vector<Phrase>& phrases, std::vector<Edit>& edits) {
  if (segment.literals.empty()) return;
  constexpr size_t longest_known = 24;
  const bool as_formats = knows_formats();
  const auto is_known = [&](const markup::Literal& literal) {
    return as_formats && (literal.kind == markup::SpanKind::printf || literal.kind == markup::SpanKind::option) &&
           literal.text.size() <= longest_known && literal.text.find(' ') == std::string::npos &&
           !spell(literal.text, Side::source).empty();
  };
  std::string in_use = segment.words + text::to_upper(segment.words);
  for (const Phrase& phrase : phrases) in_use += phrase.text;
  for (const markup::Literal& literal : segment.literals) in_use += is_known(literal) ? literal.text : "";
  size_t next = 0;
  for (const markup::Literal& literal : segment.literals) {
    std::string name = literal.text;
    if (!is_known(literal)) {
      do name = stand_in_name(next++, as_formats);
      while (in_use.find(name) != std::string::npos);
    }
    edits.push_back({{literal.at, literal.at + 1}, name});
    phrases.push_back({Phrase::Kind::stand_in, name, edits.back().range, literal.text, literal.ordered});
  }
}

// Gives each word the letter case in which the vocabulary spells it best.
void Preparer::add_usual_case(std::string_view words, Casing casing, std::vector<Edit>& edits) const {
  bool is_first = true;
  for (const Range& range : text::split_words(words)) {
    const std::string word(range.in(words)), lower = text::to_lower(word), capital = text::capitalised(lower);
    const bool opens = is_first;
    is_first =
        is_first && !text::has_letter(word) && word[0] != markup::Literal::sign && !text::is_ascii_digit(word[0]);
    const char32_t before = text::character_before(words, range.begin);
    const bool is_initial =
        text::count_characters(word) == 1 && (before == '.' || words.substr(range.end).starts_with('.'));
    const bool has_digit = std::ranges::any_of(word, text::is_ascii_digit) && !text::is_ascii_digit(word[0]);
    if (word == lower || word == "I" || is_initial || has_digit || (casing == Casing::title && word != capital))
      continue;
    // In a title, a word that the vocabulary hardly knows is most likely a name.
    if (casing == Casing::title && spell(lower, Side::source).size() > 2) continue;
    const bool is_ending = (before == '\'' || before == U'’') && word.size() <= 2 && !opens;
    const double of_lower = rarity(lower) - 0.5, of_capital = rarity(capital);
    std::string best = is_ending || (!opens && of_lower <= of_capital) ? lower : capital;
    if (!is_ending && rarity(word) + 1 < std::min(of_lower, of_capital)) best = word;
    if (best != word) edits.push_back({range, std::move(best)});
  }
}

// A line's own term may be given in another form than the line has. It goes with a word that begins as it does.
void Preparer::add_terms_not_found(std::span<const memory::Term> terms, std::vector<Source>& sources) const {
  for (const memory::Term& term : terms) {
    const auto has_it = [&](const Source& source) {
      return std::ranges::any_of(source.phrases, [&](const Phrase& phrase) {
        return phrase.kind == Phrase::Kind::term && phrase.text.find(term.target) != std::string::npos;
      });
    };
    if (sources.empty() || std::ranges::any_of(sources, has_it)) continue;
    const std::string wanted = text::to_lower(term.source);
    Phrase phrase{.kind = Phrase::Kind::term, .text = term.target, .spelling = spell(term.target, Side::target)};
    Source* owner = sources.data();
    int64_t longest = 2;
    for (Source& source : sources) {
      for (const Range& range : text::split_words(source.shown)) {
        const int64_t shared =
            std::ranges::mismatch(wanted, text::to_lower(range.in(source.shown))).in1 - wanted.begin();
        if (shared > longest && !overlaps_any(range, source.phrases))
          std::tie(owner, phrase.source, longest) = std::tuple(&source, range, shared);
      }
    }
    owner->phrases.push_back(std::move(phrase));
    sort_phrases(owner->phrases);
  }
}

}  // namespace nmt::translate
