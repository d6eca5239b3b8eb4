#include "corpus/augment.h"

#include <algorithm>

#include "markup/spans.h"
#include "text/unicode.h"
#include "tokenizer/capitals.h"

namespace nmt::corpus {
namespace {

using text::Range;

// Applies `change` to each stretch between placeholders, markup and addresses, whose letter case has a meaning.
template <class Change>
std::string outside_literals(std::string_view sentence, Change change) {
  std::string result;
  size_t at = 0;
  for (const markup::Span& span : markup::find_spans(sentence)) {
    result += change(Range{at, span.begin}).append(span.in(sentence));
    at = span.end;
  }
  return result + change(Range{at, sentence.size()});
}

std::string sentence_in_capitals(std::string_view sentence) {
  return outside_literals(sentence, [&](Range part) { return tokenizer::in_capitals(part.in(sentence)); });
}

// Only a source that shows its capitals can ask for them in the target.
void write_in_capitals(TextPair& pair) {
  std::string source = sentence_in_capitals(pair.source);
  const bool has_case = std::ranges::any_of(free_words(pair.source), [&](const Range& word) {
    return text::is_lower(text::character_before(pair.source, word.end));
  });
  if (!has_case || source == pair.source) return;
  pair.source = std::move(source);
  pair.target = sentence_in_capitals(pair.target);
}

// The target stays, as most languages have no title case. Half of the titles leave their short words alone.
void write_source_as_title(TextPair& pair, Random& random) {
  const size_t shortest = random.below(2) == 0 ? 1 : 4;
  const std::string_view source = pair.source;
  pair.source = outside_literals(source, [&](Range part) {
    std::string title;
    for (size_t begin = part.begin, end = 0; begin < part.end; begin = end) {
      end = std::min(source.find(' ', begin), part.end - 1) + 1;
      const std::string_view word = source.substr(begin, end - begin);
      const bool is_raised =
          begin == 0 || (source[begin - 1] == ' ' && text::count_characters(text::trim(word)) >= shortest);
      title += is_raised ? text::capitalised(word) : std::string(word);
    }
    return title;
  });
}

// Without its last mark, if that is one of these and stands alone, unlike the dots of an ellipsis.
std::optional<std::string_view> without_mark(std::string_view sentence, std::u32string_view marks) {
  const char32_t last = text::character_before(sentence, sentence.size());
  if (marks.find(last) == std::u32string_view::npos) return std::nullopt;
  std::array<char, 4> bytes{};
  sentence = text::trim(sentence.substr(0, sentence.size() - text::write_character(last, bytes.data())));
  const bool is_doubled = std::u32string_view(U".!?。！？").find(text::character_before(sentence, sentence.size())) !=
                          std::u32string_view::npos;
  const bool was_opened = sentence.find("¿") != std::string_view::npos || sentence.find("¡") != std::string_view::npos;
  if (sentence.empty() || is_doubled || was_opened) return std::nullopt;
  return sentence;
}

void remove_final_marks(TextPair& pair) {
  for (const std::u32string_view marks : {U".。．।۔።։", U"!！", U"?？؟"}) {
    const std::optional<std::string_view> source = without_mark(pair.source, marks),
                                          target = without_mark(pair.target, marks);
    if (!source || !target) continue;
    pair = {pair.tag, std::string(*source), std::string(*target)};
    return;
  }
}

// A key beside this one on a QWERTY keyboard, or 0.
char32_t neighbouring_key(char32_t letter, Random& random) {
  constexpr std::u32string_view rows = U" qwertyuiop asdfghjkl zxcvbnm ";
  const size_t at = rows.find(letter);
  if (at == std::u32string_view::npos) return 0;
  return rows[rows[at - 1] == ' ' || (rows[at + 1] != ' ' && random.below(2) == 0) ? at + 1 : at - 1];
}

// Swaps two letters, or drops, doubles or mistypes one. The first stays, as it mostly does under real fingers.
std::string with_typo(std::string_view word, Random& random) {
  std::u32string letters;
  while (!word.empty()) letters += text::take_character(word);
  const size_t at = 1 + random.below(letters.size() - 2);
  const uint64_t kind = random.below(4);
  const char32_t neighbour = neighbouring_key(letters[at], random);
  if (kind == 0) {
    letters.erase(at + random.below(2), 1);
  } else if (kind == 1) {
    letters.insert(at, 1, letters[at]);
  } else if (kind == 2 && neighbour != 0) {
    letters[at] = neighbour;
  } else {
    std::swap(letters[at], letters[at + 1]);
  }
  std::string result;
  for (const char32_t letter : letters) text::append_character(letter, result);
  return result;
}

// In one word of the source, and one more for each ten.
void add_typos(TextPair& pair, Random& random) {
  std::vector<Range> words = free_words(pair.source);
  const size_t wanted = 1 + words.size() / 10;
  const std::vector<markup::Span> spans = markup::find_spans(pair.source);
  std::erase_if(words, [&](const Range& word) {
    return text::count_characters(word.in(pair.source)) < 3 ||
           std::ranges::any_of(word.in(pair.source), text::is_ascii_digit) ||
           std::ranges::any_of(spans, [&](const markup::Span& span) { return word.overlaps(span); });
  });
  random.shuffle(std::span(words));
  words.resize(std::min(words.size(), wanted));
  std::ranges::sort(words, std::greater(), &Range::begin);
  for (const Range& word : words) pair.source.replace(word.begin, word.size(), with_typo(word.in(pair.source), random));
}

// The rarest, or the few most common words would be all that is ever seen alone. A first word may owe its capital to
// its place, so it goes only with another.
void keep_one_word(TextPair& pair, const WordTable& words) {
  std::vector<WordTable::Link> links = words.links(pair);
  std::erase_if(links,
                [](const WordTable::Link& link) { return (link.source.begin == 0) != (link.target.begin == 0); });
  if (links.empty()) return;
  const WordTable::Link& link = *std::ranges::min_element(links, {}, &WordTable::Link::count);
  pair = {pair.tag, std::string(link.source.in(pair.source)), std::string(link.target.in(pair.target))};
}

// In a pattern, 9 is a digit, N a number, A a capital, W a name, F a format's letter and D a domain's ending.
// The last two are like the mask tokens that nmt-translate shows a model in place of such things.
constexpr std::array<std::string_view, 24> literal_patterns{"N",
                                                            "N",
                                                            "N",
                                                            "N",
                                                            "N-N",
                                                            "+99-999-9999",
                                                            "AAN",
                                                            "v9.9.N",
                                                            "https://W.D",
                                                            "https://www.W.D/W",
                                                            "W@W.D",
                                                            "www.W.D",
                                                            "http://W.D/W?W=N",
                                                            "/W/W",
                                                            "--W",
                                                            "%F",
                                                            "%F",
                                                            "%(W)F",
                                                            "{W}",
                                                            "{9}",
                                                            "{{W}}",
                                                            "${W}",
                                                            "X9",
                                                            "X9"};

char one_of(std::string_view letters, Random& random) { return letters[random.below(letters.size())]; }

// What a translation must copy: a number, an address or a placeholder. It is ASCII with no space, and its numbers have
// no separators that a language would change.
std::string made_up_literal(Random& random) {
  constexpr std::string_view digits = "0123456789";
  constexpr std::array<std::string_view, 4> endings{"com", "org", "net", "io"};
  std::string literal;
  for (const char sign : literal_patterns[random.below(literal_patterns.size())]) {
    if (sign == 'N') {
      literal += one_of(digits.substr(1), random);
      for (uint64_t more = random.below(6); more > 0; --more) literal += one_of(digits, random);
    } else if (sign == 'W') {
      for (uint64_t left = 3 + random.below(5); left > 0; --left)
        literal += one_of(left % 2 == 0 ? "bcdfghjklmnpqrstvwxz" : "aeiouy", random);
    } else if (sign == 'D') {
      literal += endings[random.below(endings.size())];
    } else {
      literal += sign == '9'   ? one_of(digits, random)
                 : sign == 'A' ? static_cast<char>('A' + random.below(26))
                 : sign == 'F' ? one_of("sssddufx", random)
                               : sign;
    }
  }
  return literal;
}

// In place of a word and its translation, if one is known; or else before both sides, after both, or alone.
void add_literal(TextPair& pair, const WordTable& words, Random& random) {
  const std::string literal = made_up_literal(random);
  const std::vector<WordTable::Link> links = words.links(pair);
  const uint64_t place = random.below(links.empty() ? 3 : 8);
  if (place >= 3) {
    const WordTable::Link& link = links[random.below(links.size())];
    pair.source.replace(link.source.begin, link.source.size(), literal);
    pair.target.replace(link.target.begin, link.target.size(), literal);
    return;
  }
  for (std::string* side : {&pair.source, &pair.target})
    *side = place == 0 ? literal : place == 1 ? literal + ' ' + *side : *side + ' ' + literal;
}

}  // namespace

void augment(TextPair& pair, Augmentation kind, const WordTable& words, Random& random) {
  switch (kind) {
    case Augmentation::words: return keep_one_word(pair, words);
    case Augmentation::copy: return add_literal(pair, words, random);
    case Augmentation::punctuation: return remove_final_marks(pair);
    case Augmentation::typos: return add_typos(pair, random);
    case Augmentation::title: return write_source_as_title(pair, random);
    case Augmentation::capitals: return write_in_capitals(pair);
  }
}

}  // namespace nmt::corpus
