#include "translate/restore.h"

#include <algorithm>

#include "text/casing.h"
#include "text/unicode.h"

namespace nmt::translate {
namespace {

using markup::Mark;
using text::Range;

// What gets a space between it and a literal, which it might else seem to be a part of, as in $HOMEs.
enum class Spacing : uint8_t { nothing, words, everything };

class Writer {
 public:
  Writer(const Masked& masked, Spacing spacing) : masked_(masked), spacing_(spacing) {}

  void write(const MaskedSentence& sentence, std::span<const Word> words, std::span<const PlacedMark> marks,
             std::span<const Link> links) {
    // Chinese has no space between its sentences, and English needs one.
    const char32_t last = text::character_before(out.text, out.text.size());
    const bool is_full_width = (last >= 0x3000 && last < 0xA000) || (last >= 0xFF00 && last < 0xFF66);
    if (sentence.before.size() == 0 && last != 0 && !is_full_width) out.text += ' ';
    const bool is_code = std::ranges::binary_search(masked_.segment.codes, sentence.before.begin, {},
                                                    [](const markup::InlineCode& code) { return code.range.begin; });
    if (!is_full_width || is_code || sentence.before.in(masked_.segment.text) != " ") copy(sentence.before);
    for (size_t i = 0; i <= words.size(); ++i) {
      std::string_view gap = i < words.size() ? words[i].gap : std::string_view();
      for (; !marks.empty() && marks[0].word == i; marks = marks.subspan(1)) {
        const Mark& mark = marks[0].mark;
        const bool is_at_end = i == 0 || i == words.size();
        if (is_at_end && text::is_blank(mark.range.in(masked_.segment.text))) continue;  // an inner line break
        if (mark.lean == Mark::Lean::right) say(gap);
        if (mark.lean != Mark::Lean::left) gap = {};
        copy(mark.range);
      }
      say(gap);
      if (i == words.size()) break;
      if (words[i].mask >= 0) {
        copy(sentence.masks[words[i].mask].literal, /*is_literal=*/true);
      } else {
        say(in_source_case(words[i].text, sentence));
      }
      for (; !links.empty() && links[0].word == i; links = links.subspan(1)) {
        if (words[i].mask < 0) linked_bytes.push_back({links[0].byte, out.text.size() - 1});
      }
    }
  }

  void copy(const Range& part, bool is_literal = false) {
    if (part.size() == 0) return;
    keep_apart(part.in(masked_.segment.text), is_literal);
    for (const Range& word : text::split_at_spaces(part.in(masked_.segment.text)))
      linked_bytes.push_back({part.begin + word.begin, out.text.size() + word.begin});
    out.append(masked_.segment, part);
  }

  markup::Segment out;
  std::vector<std::array<size_t, 2>> linked_bytes;  // of the source, and of `out`

 private:
  // A word that the model has copied, as it does a name, gets its capital back.
  std::string in_source_case(const std::string& word, const MaskedSentence& sentence) const {
    if (sentence.casing == text::Casing::capitals) return text::to_upper_in(masked_.language, word);
    return std::ranges::count(sentence.lowered, word) > 0 ? text::capitalised(word) : word;
  }

  void say(std::string_view prose) {
    if (prose.empty()) return;
    keep_apart(prose, false);
    out.text += prose;
  }

  bool runs_on(char32_t code) const {
    if (spacing_ == Spacing::nothing || code == 0 || text::is_space(code)) return false;
    return spacing_ == Spacing::everything || text::is_in_word(code) ||
           std::u32string_view(U"-_/=+~#@&*%").find(code) != std::u32string_view::npos;
  }

  void keep_apart(std::string_view next, bool is_literal) {
    if ((is_after_literal_ && runs_on(text::character_at(next, 0))) ||
        (is_literal && runs_on(text::character_before(out.text, out.text.size()))))
      out.text += ' ';
    is_after_literal_ = is_literal;
  }

  const Masked& masked_;
  Spacing spacing_;
  bool is_after_literal_ = false;
};

// Whether a program that reads the translation as plain text finds just the codes that it is meant to have.
bool reads_as_meant(const markup::Segment& translation, const Masked& masked) {
  const std::string text = translation.with_scanned_codes();
  auto code = translation.codes.begin();
  const auto next_code = [&] {
    while (code != translation.codes.end() && code->syntax > markup::SpanKind::emoji) ++code;
    return code != translation.codes.end();
  };
  for (const markup::Span& span : markup::find_spans(text)) {
    if (next_code() && code->range == span) {
      ++code;
    } else if (is_invention(span, text, masked) && masked.segment.prose().find(span.in(text)) == std::string::npos) {
      return false;
    }
  }
  return !next_code();
}

std::vector<std::array<size_t, 2>> word_numbers(std::vector<std::array<size_t, 2>> links, std::string_view source,
                                                std::string_view target) {
  const std::array words{text::split_at_spaces(source), text::split_at_spaces(target)};
  for (auto& link : links) {
    for (const int side : {0, 1})
      link[side] = std::ranges::upper_bound(words[side], link[side], {}, &Range::end) - words[side].begin();
  }
  std::ranges::sort(links);
  links.erase(std::unique(links.begin(), links.end()), links.end());
  return links;
}

Result given_up(const Masked& masked, const char* reason) {
  Result result{.issues = {{Issue::Kind::untranslated, reason}}};
  result.segment.append(masked.segment, {masked.own_tag.end, masked.segment.text.size()});
  return result;
}

}  // namespace

Result restore(const Masked& masked, std::span<const Rendering> renderings, bool aligns) {
  Result result;
  std::vector<std::vector<PlacedMark>> marks;
  std::vector<std::vector<Link>> links(renderings.size());
  for (size_t i = 0; i < renderings.size(); ++i) {
    const auto& [wording, probes] = renderings[i];
    if (wording.words.empty()) return given_up(masked, "the model said nothing");
    if (!wording.mending.empty()) result.issues.push_back({Issue::Kind::code, wording.mending});
    marks.push_back(place_marks(masked.sentences[i], wording.words, probes));
    if (aligns) links[i] = link_words(masked.sentences[i], wording.words, probes);
  }
  for (const Spacing spacing : {Spacing::nothing, Spacing::words, Spacing::everything}) {
    Writer writer(masked, spacing);
    for (size_t i = 0; i < renderings.size(); ++i)
      writer.write(masked.sentences[i], renderings[i].wording.words, marks[i], links[i]);
    writer.copy(masked.after);
    if (!markup::has_same_codes(masked.segment, writer.out)) break;
    if (masked.is_protected && !reads_as_meant(writer.out, masked)) continue;
    result.segment = std::move(writer.out);
    if (aligns)
      result.alignment = word_numbers(std::move(writer.linked_bytes), masked.segment.text, result.segment.text);
    return result;
  }
  return given_up(masked, "the model gave no translation that keeps the placeholders and tags intact");
}

}  // namespace nmt::translate
