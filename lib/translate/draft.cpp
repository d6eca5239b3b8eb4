#include "translate/draft.h"

#include <algorithm>

#include "text/unicode.h"

namespace nmt::translate {
namespace {

using text::Range;

constexpr char deleted = '\x02';                           // takes the place of a byte, so that the others keep theirs
constexpr std::string_view span_signs = "-/\\<>{}%$&@:.";  // every span but a number or emoji has one
constexpr float unlikely = -5;                             // as the log-probability of a word
constexpr size_t most_hidden = 16;                         // each costs a pass of the model

// Whether a character next to a literal could be taken for a part of it.
bool runs_on(char32_t code, Draft::Spacing spacing) {
  if (spacing == Draft::Spacing::nothing || code == 0 || text::is_space(code)) return false;
  return spacing == Draft::Spacing::everything || text::is_in_word(code) ||
         std::u32string_view(U"-_/=+~#@&*%").find(code) != std::u32string_view::npos;
}

}  // namespace

Draft::Draft(const PreparedText& text, const Source& source, const search::Hypothesis& hypothesis,
             const tokenizer::Lexicon& lexicon)
    : source_(source), hypothesis_(hypothesis) {
  std::string said = lexicon.decode(hypothesis.ids);
  const Matches matches = locate(source.phrases, said);
  delete_inventions(said, matches, text);
  split(said, matches);
  for (size_t i = 0; i < source.phrases.size(); ++i) {
    if (source.phrases[i].kind == Phrase::Kind::term) additions_ += "\n" + source.phrases[i].text;
    if (matches.places[i].size() > 0) continue;
    mended_ = true;
    if (!mend_number(i) && source.phrases[i].source.size() > 0) hidden_.push_back(source.phrases[i].source);
  }
  if (std::ranges::count(source.phrases, Phrase::Kind::term, &Phrase::kind) > 0) weigh_words(lexicon);
  for (const Word& word : words_) {
    if (was_forced(word)) hidden_.push_back(source.phrases[word.phrase].source);
  }
  for (const Range& part : parts_for_marks(source)) {
    if (std::ranges::count(hidden_, part) == 0) hidden_.push_back(part);
  }
  hidden_.resize(words_.empty() ? 0 : std::min(hidden_.size(), most_hidden));
}

// Placeholders, tags and addresses that the source does not have, and signs that could begin one.
void Draft::delete_inventions(std::string& said, const Matches& matches, const PreparedText& text) {
  std::string rest = said;
  for (size_t i = 0; i < matches.places.size(); ++i) {
    const Range& place = matches.places[i];
    if (source_.phrases[i].kind != Phrase::Kind::number) rest.replace(place.begin, place.size(), place.size(), 'x');
  }
  const auto erase = [&](const Range& range, char filler) {
    said.replace(range.begin, range.size(), range.size(), filler);
    mended_ = true;
  };
  const auto holds_phrase = [&](const Range& range) {
    return std::ranges::any_of(matches.places, [&](const Range& place) { return place.overlaps(range); });
  };
  for (const Range& copy : matches.surplus) erase(copy, deleted);
  const bool has_names = !source_.phrases.empty() && source_.phrases[0].kind == Phrase::Kind::stand_in;
  for (const markup::Span& span : markup::find_spans(rest)) {
    const Range range{span.begin, span.end};
    if (text.knows_escapes && markup::is_moses_escape(span.in(rest))) continue;
    // The signs round a stand-in may be the source's own, as in --%s.
    if (holds_phrase(range) && source_.shown.find(range.in(said)) != std::string::npos) continue;
    if (span.kind == markup::SpanKind::number) {
      const bool is_name =
          has_names && rest[span.begin] == 'X' && source_.shown.find(span.in(rest)) == std::string::npos;
      if (is_name && !holds_phrase(range)) erase(range, deleted);
    } else if (span.kind == markup::SpanKind::emoji) {
      additions_.append("\n").append(span.in(rest));
    } else if (span.kind == markup::SpanKind::option || span.kind == markup::SpanKind::path || holds_phrase(range)) {
      // Those may be words after all, so they only lose their signs.
      for (size_t at = span.begin; at < span.end; ++at) {
        if (span_signs.find(rest[at]) != std::string_view::npos && !holds_phrase({at, at + 1}))
          erase({at, at + 1}, ' ');
      }
    } else {
      erase(range, deleted);
    }
  }
  for (size_t at = 0; (at = rest.find_first_of(text.stray_signs, at)) != std::string::npos; ++at)
    erase({at, at + 1}, deleted);
}

// Each phrase is one word. A term or number takes in the rest of the word that it ends in, and a number its start too.
void Draft::split(std::string_view said, const Matches& matches) {
  std::vector<int> found;
  for (int i = 0; i < std::ssize(matches.places); ++i) {
    if (matches.places[i].size() > 0) found.push_back(i);
  }
  std::ranges::sort(found, {}, [&](int i) { return matches.places[i].begin; });
  size_t done = 0;
  const auto add = [&](const Range& range, int phrase) {
    std::string gap(Range{done, range.begin}.in(said));
    std::erase(gap, deleted);
    if (words_.empty() || gap.find(' ') != std::string::npos) gap = words_.empty() ? "" : " ";
    words_.push_back({std::move(gap), std::string(range.in(said)), range, phrase});
    done = range.end;
  };
  const auto add_plain = [&](size_t end) {
    const size_t begin = done;
    for (const Range& word : text::split_words(said.substr(begin, end - begin))) {
      if (said[begin + word.begin] != deleted) add({begin + word.begin, begin + word.end}, -1);
    }
  };
  for (size_t k = 0; k < found.size(); ++k) {
    Range place = matches.places[found[k]];
    const size_t limit = k + 1 < found.size() ? matches.places[found[k + 1]].begin : said.size();
    if (source_.phrases[found[k]].kind != Phrase::Kind::stand_in) {
      while (place.begin > done && std::isalpha(static_cast<unsigned char>(said[place.begin - 1])) != 0) --place.begin;
      while (place.end < limit && text::is_in_word(text::character_at(said, place.end)))
        place.end += text::character_size(said[place.end]);
    }
    add_plain(place.begin);
    add(place, found[k]);
  }
  add_plain(said.size());
}

bool Draft::is_missing(size_t phrase) const {
  return std::ranges::count(words_, static_cast<int>(phrase), &Word::phrase) == 0;
}

// A number that the source does not have is taken for a garbled copy. Its ending stays.
bool Draft::mend_number(size_t phrase) {
  const Phrase& number = source_.phrases[phrase];
  if (number.kind != Phrase::Kind::number) return false;
  Word* best = nullptr;
  int64_t longest = -1;
  for (Word& word : words_) {
    const std::string digits = markup::digits_of(word.text), wanted = markup::digits_of(number.text);
    const int64_t shared =
        std::ranges::count_if(digits, [&](char digit) { return wanted.find(digit) != std::string::npos; });
    if (word.phrase < 0 && !digits.empty() && shared > longest) std::tie(best, longest) = std::pair(&word, shared);
  }
  if (best == nullptr) return false;
  best->text.replace(0, best->text.find_last_of("0123456789") + 1, number.text);
  best->phrase = static_cast<int>(phrase);
  return true;
}

void Draft::finish(std::span<const search::Hypotheses> scores, const tokenizer::Lexicon& lexicon) {
  if (!scores.empty()) take_losses(scores, lexicon);
  for (size_t i = 0; i < source_.phrases.size(); ++i) {
    drop_if_said_twice(i);
    if (is_missing(i)) put_in(i);
  }
  if (words_.empty()) words_.push_back({.text = "?"});  // Only a useless model says nothing.
  keep_order();
  marks_ = Alignment(source_, hidden_, words_).place_marks();
}

// A token counts for the word that its last byte is in, or else the next.
void Draft::weigh_words(const tokenizer::Lexicon& lexicon) {
  for (size_t token = token_words_.size(), word = 0, before = 0; token < hypothesis_.ids.size() && !words_.empty();
       ++token) {
    const size_t end = lexicon.decode(std::span(hypothesis_.ids).first(token + 1)).size();
    const size_t last = end > before ? end - 1 : end;
    while (word + 1 < words_.size() && words_[word].bytes.end <= last) ++word;
    token_words_.push_back(word);
    words_[word].log_prob += hypothesis_.log_probs[token];
    before = end;
  }
}

// Whether it is a term that the model would hardly have said unless the search had steered it.
bool Draft::was_forced(const Word& word) const {
  if (word.phrase < 0 || word.log_prob > unlikely) return false;
  const Phrase& phrase = source_.phrases[word.phrase];
  return phrase.kind == Phrase::Kind::term && phrase.source.size() > 0;
}

// The scored targets begin with any prefix.
void Draft::take_losses(std::span<const search::Hypotheses> scores, const tokenizer::Lexicon& lexicon) {
  weigh_words(lexicon);
  const size_t skipped = lexicon.prefix(tokenizer::Side::target).size();
  for (Word& word : words_) word.losses.assign(scores.size(), 0);
  for (size_t part = 0; part < scores.size(); ++part) {
    const std::vector<float>& without = scores[part][0].log_probs;
    for (size_t token = 0; skipped + token < without.size(); ++token)
      words_[token_words_[token]].losses[part] += hypothesis_.log_probs[token] - without[skipped + token];
  }
}

// If the model has also said its own word for a forced term, the term is taken out, to be put in that word's place.
void Draft::drop_if_said_twice(size_t phrase) {
  constexpr double sure = 3;
  const auto term = std::ranges::find(words_, static_cast<int>(phrase), &Word::phrase);
  if (term == words_.end() || !was_forced(*term)) return;
  if (Alignment(source_, hidden_, words_).words_instead_of(source_.phrases[phrase], sure).size() == 0) return;
  if (term + 1 != words_.end() && !term[1].gap.empty()) term[1].gap = term->gap;
  words_.erase(term);
  mended_ = true;
}

void Draft::put_in(size_t phrase) {
  const Phrase& wanted = source_.phrases[phrase];
  const Range place = Alignment(source_, hidden_, words_).words_instead_of(wanted);
  const auto first = words_.begin() + place.begin;
  const auto is_spaced = [](const Word& word) {
    return text::script_of(text::character_at(word.text, 0)) <= text::Script::spaced;
  };
  Word word{.text = wanted.text, .phrase = static_cast<int>(phrase)};
  if (place.begin == 0 && wanted.kind == Phrase::Kind::term && text::is_upper(text::character_at(source_.shown, 0)) &&
      word.text == text::to_lower(word.text) && word.text != wanted.source.in(source_.shown))
    word.text = text::capitalised(word.text);
  if (place.begin > 0) word.gap = place.size() > 0 ? first->gap : is_spaced(first[-1]) ? " " : "";
  // Digits must not run into digits, nor a term into the word before it.
  if (place.begin > 0 && word.gap.empty() && is_spaced(first[-1]) &&
      (text::is_in_word(text::character_before(first[-1].text, first[-1].text.size())) || first[-1].text == "." ||
       first[-1].text == ","))
    word.gap = " ";
  const auto next = words_.insert(words_.erase(first, first + place.size()), std::move(word)) + 1;
  const bool is_closing = next != words_.end() && !text::is_in_word(text::character_at(next->text, 0)) &&
                          next->phrase < 0 &&
                          (next + 1 == words_.end() || !next[1].gap.empty() || !text::is_ascii_digit(next[1].text[0]));
  if (next != words_.end() && next->gap.empty() && is_spaced(*next) && !is_closing) next->gap = " ";
}

// The unnumbered formats take the places of their stand-ins from left to right.
void Draft::keep_order() {
  std::vector<Word*> places;
  std::vector<int> phrases;
  for (Word& word : words_) {
    if (word.phrase < 0 || !source_.phrases[word.phrase].ordered) continue;
    places.push_back(&word);
    phrases.push_back(word.phrase);
  }
  std::ranges::sort(phrases, {}, [&](int phrase) { return source_.phrases[phrase].source.begin; });
  for (size_t i = 0; i < places.size(); ++i)
    mended_ = std::exchange(places[i]->phrase, phrases[i]) != phrases[i] || mended_;
}

std::string Draft::render(Spacing spacing) const {
  std::string out;
  bool after_literal = false;
  const auto append = [&](std::string_view text, bool is_literal) {
    if (text.empty()) return;
    if ((after_literal && runs_on(text::character_at(text, 0), spacing)) ||
        (is_literal && runs_on(text::character_before(out, out.size()), spacing)))
      out += ' ';
    out += text;
    after_literal = is_literal;
  };
  auto placed = marks_.begin();
  for (size_t i = 0; i <= words_.size(); ++i) {
    std::string_view gap = i < words_.size() ? words_[i].gap : std::string_view();
    for (; placed != marks_.end() && placed->word == i; ++placed) {
      if ((i == 0 || i == words_.size()) && text::is_blank(placed->mark->text)) continue;  // an inner line break
      if (placed->mark->lean == markup::Mark::Lean::right) append(gap, false);
      if (placed->mark->lean != markup::Mark::Lean::left) gap = {};
      append(placed->mark->text, false);
    }
    append(gap, false);
    if (i == words_.size()) break;
    const Word& word = words_[i];
    const bool ends_clause =
        (word.text == "." || word.text == ":") && (i + 1 == words_.size() || !words_[i + 1].gap.empty());
    if (spacing == Spacing::everything && word.phrase < 0 && !ends_clause && word.text.find_first_of(span_signs) == 0) {
      if (i > 0 && i + 1 < words_.size() && word.gap.empty() && words_[i + 1].gap.empty()) append(" ", false);
      continue;
    }
    const bool is_literal = word.phrase >= 0 && source_.phrases[word.phrase].kind == Phrase::Kind::stand_in;
    const bool is_upper = source_.casing == text::Casing::capitals;
    append(is_literal ? source_.phrases[word.phrase].literal
           : is_upper ? text::to_upper(word.text)
                      : word.text,
           is_literal);
  }
  return out;
}

std::optional<std::string> assemble(const PreparedText& text, std::span<const Draft* const> drafts) {
  std::string expected = text.original;
  for (const Draft* const draft : drafts) expected += draft->additions();
  const auto has_spans_of = [&](std::string_view source, std::string_view whole) {
    return text.knows_escapes
               ? markup::has_same_spans(markup::without_moses_escapes(source), markup::without_moses_escapes(whole))
               : markup::has_same_spans(source, whole);
  };
  for (const Draft::Spacing spacing : {Draft::Spacing::nothing, Draft::Spacing::words, Draft::Spacing::everything}) {
    std::string whole;
    for (const Draft* const draft : drafts) {
      // Chinese has no space between its sentences, and English needs one.
      const bool needs_space = !whole.empty() && text::character_before(whole, whole.size()) < 0x3000;
      whole += draft->source().before.empty() && needs_space ? " " : draft->source().before;
      whole += draft->render(spacing);
    }
    whole += text.after;
    if (has_spans_of(expected, whole) || has_spans_of(text.original, whole)) return whole;
  }
  return std::nullopt;
}

}  // namespace nmt::translate
