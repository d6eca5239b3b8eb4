// WMT's SGML, and often IWSLT's XML too, has bare & and < in its text, so no XML parser can read it.
#include "formats/corpus/sentence_reader.h"

#include <strings.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/strings.h"
#include "formats/corpus/records.h"
#include "formats/xml/xml_stream.h"
#include "text/damage.h"
#include "text/scan.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

// Whether the text begins with a tag of this name, in any case. The name of an end tag begins with a slash.
bool begins_tag(std::string_view text, std::string_view name) {
  return text.size() > name.size() + 1 && text[0] == '<' && strncasecmp(&text[1], name.data(), name.size()) == 0 &&
         std::string_view(" \t>/").find(text[name.size() + 1]) != std::string_view::npos;
}

size_t find_tag(std::string_view text, std::initializer_list<std::string_view> names) {
  size_t at = text.find('<');
  const auto is_here = [&](std::string_view name) { return begins_tag(text.substr(at), name); };
  while (at != std::string_view::npos && std::ranges::none_of(names, is_here)) at = text.find('<', at + 1);
  return at;
}

// SGML allows a value without quotes.
std::string value_in(std::string_view tag, std::string_view key) {
  const size_t at = tag.find(key);
  if (at == std::string_view::npos) return "";
  tag.remove_prefix(at + key.size());
  const bool is_quoted = tag.starts_with('"') || tag.starts_with('\'');
  return std::string(is_quoted ? tag.substr(1, tag.find(tag[0], 1) - 1) : tag.substr(0, tag.find_first_of(" /")));
}

std::string_view without_spaces(std::string_view text) { return strip_front(strip_back(text, " \t"), " \t"); }

// The share of the lines that have the delimiter between two texts.
double share_with(std::string_view lines, std::string_view delimiter) {
  double all = 0, split = 0;
  while (!lines.empty()) {
    const std::string_view line = without_spaces(strip_back(text::take_until(lines, '\n'), "\r"));
    all += line.empty() ? 0 : 1;
    split += contains(line, delimiter) ? 1 : 0;
  }
  return split / std::max(all, 1.0);
}

}  // namespace

Format check_one_language(text::BlockReader& reader) {
  const Format format = corpus_format_of(reader);
  if (format == Format::segments || format == Format::talks) return format;
  const Location file{reader.name()};
  const std::string_view sample = format == Format::xlsx ? "" : sample_of(reader);
  const bool is_one_column = format == Format::csv && std::max(share_with(sample, ","), share_with(sample, ";")) < 0.9;
  if (holds_pairs(format) && !is_one_column)
    fail_at(file, two_languages, "is {}, not one language's text", describe(format));
  if (share_with(sample, "|||") > 0.5) fail_at(file, two_languages, "has ||| in most lines, so it holds pairs");
  if (share_with(sample, "\t") > 0.5) {
    fail_at(file, {},
            "has a tab in most lines, so it holds pairs or ids; take one column with cut -f 2, or join files of pairs "
            "with cat");
  }
  return Format::text;
}

SentenceReader::SentenceReader(text::BlockReader& reader, Format markup)
    : reader_(reader), markup_(markup), charset_(markup == Format::segments ? xml_charset_of(reader) : nullptr) {}

bool SentenceReader::next_line() {
  if (!lines_.next(line_)) return false;
  if (charset_) line_ = converted_ = charset_->to_utf8(line_);
  return true;
}

bool SentenceReader::next(Sentence& sentence) {
  if (markup_ == Format::segments) return next_segment(sentence);
  if (markup_ == Format::talks) return next_of_talk(sentence);
  if (!next_line()) return false;
  sentence.text = line_;
  sentence.place.line = lines_.number();
  return true;
}

bool SentenceReader::next_segment(Sentence& sentence) {
  std::string_view tag;
  while (!begins_tag(tag, "seg")) {
    const size_t at = find_tag(line_, {"seg", "doc", "/seg"});
    if (at == std::string_view::npos) {
      tag = {};
      if (!next_line()) return false;
      continue;
    }
    line_.remove_prefix(at);
    if (!contains(line_, '>')) fail_at({name(), lines_.number()}, {}, "ends inside a tag; the file may be truncated");
    tag = line_.substr(0, line_.find('>') + 1);
    line_.remove_prefix(tag.size());
    if (begins_tag(tag, "/seg")) fail_at({name(), lines_.number()}, {}, "has a </seg> without its <seg>; mend the tag");
    if (begins_tag(tag, "doc")) document_ = value_in(tag.substr(0, tag.size() - 1), "docid=").substr(0, 200);
  }
  sentence = {"", {lines_.number(), document_, value_in(tag.substr(0, tag.size() - 1), " id=")}};
  if (tag.ends_with("/>")) return true;
  std::string text;
  size_t end = 0;
  while ((end = find_tag(line_, {"/seg", "seg"})) == std::string_view::npos) {
    text.append(line_) += ' ';
    if (text.size() > text::max_line_bytes)
      fail_at({name(), sentence.place.line}, {}, "has a segment over the limit of 4 MiB; close it");
    if (!next_line()) break;
  }
  if (end == std::string_view::npos || !begins_tag(line_.substr(end), "/seg"))
    fail_at({name(), sentence.place.line}, {}, "has a <seg> without its </seg>; the file may be truncated");
  sentence.text = text::unescape(without_spaces(text.append(line_.substr(0, end))));
  line_.remove_prefix(end + 1);
  return true;
}

bool SentenceReader::next_of_talk(Sentence& sentence) {
  constexpr std::array<std::string_view, 10> notes{"url",         "keywords", "speaker",    "talkid", "title",
                                                   "description", "reviewer", "translator", "doc",    "/doc"};
  constexpr std::string_view open = "<transcript>", close = "</transcript>";
  while (next_line()) {
    std::string_view text = without_spaces(line_);
    if (text.starts_with("<talkid>")) document_ = without_spaces(text.substr(8, text.find('<', 8) - 8).substr(0, 200));
    if (text == open || text == close || std::ranges::any_of(notes, [&](auto name) { return begins_tag(text, name); }))
      continue;
    if (text.starts_with(open)) text.remove_prefix(open.size());
    if (text.ends_with(close)) text.remove_suffix(close.size());
    sentence = {std::string(text), {lines_.number(), document_}};
    return true;
  }
  return false;
}

}  // namespace nmt::formats
