#include "formats/document/subtitles/cue_text.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/strings.h"
#include "text/breaks.h"
#include "text/damage.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

bool needs_no_space(char32_t code) {
  return text::script_of(code) >= text::Script::ideographic || (code >= 0x3000 && code < 0x3040) || code >> 8 == 0xFF;
}

// Of the tag, override or entity that the text begins with, or 0. In SRT, "I <3 you" has none.
size_t cue_code_size(std::string_view text, bool is_vtt) {
  const auto up_to = [&](std::string_view stops) {
    const size_t end = text.find_first_of(stops, 1);
    return end != text.npos && text[end] == stops[0] && !contains(text.substr(0, end + 1), "-->") ? end + 1 : 0;
  };
  if (text.size() < 3) return 0;
  if (text[0] == '<') {
    const char32_t first = text::character_at(text, text[1] == '/' ? 2 : 1);
    return first < 0x80 && (text::is_any_letter(first) || (is_vtt && text::is_ascii_digit(first))) ? up_to("><") : 0;
  }
  if (text[0] == '{') return text[1] == '\\' || text[2] == ':' ? up_to("}{") : 0;
  return is_vtt && text[0] == '&' ? up_to("; &<{") : 0;
}

// SRT has no escapes, and an arrow would make a line of times.
void append_cue_character(char32_t code, bool is_vtt, std::string& to) {
  constexpr std::u32string_view signs = U"&<>\u00A0\u200E\u200F";
  constexpr std::array entities{"&amp;", "&lt;", "&gt;", "&nbsp;", "&lrm;", "&rlm;"};
  if (is_vtt && signs.find(code) != signs.npos) {
    to += entities[signs.find(code)];
  } else {
    if (code == '>' && to.ends_with("--")) to += ' ';
    text::append_character(text::is_control(code) ? ' ' : code, to);
  }
}

struct CutPoint {
  size_t at;
  double place;  // in characters
  double flaw;   // as a part of a share
};

// A short word, such as an article or a preposition, belongs with the next.
double flaw_of_cut(std::string_view before) {
  constexpr std::u32string_view stops = U".!?…。！？؟।", pauses = U",;:–—)”»，、；：،";
  const char32_t last = text::character_before(before, before.size());
  const std::string_view word = before.substr(before.rfind(' ') + 1);
  const bool is_short = text::count_characters(word) <= 3 && !needs_no_space(last);
  if (stops.find(last) != stops.npos) return is_short && last == '.' ? 0.4 : 0;
  return pauses.find(last) != pauses.npos ? 0.05 : is_short ? 0.55 : 0.4;
}

// Where Unicode lets a line break, but not within a word or an address, nor before what would pass for a speaker's
// dash.
std::vector<CutPoint> find_cut_points(std::string_view text) {
  std::vector<CutPoint> points;
  double place = 0;
  for (size_t last = 0; const size_t at : text::unicode_breaks(text, text::Break::line)) {
    const std::string_view word = text.substr(last, at - last), bare = strip_back(word, " ");
    const char32_t next = text::character_at(text, at);
    place += static_cast<double>(text::count_characters(word));
    const bool is_apart =
        word.ends_with(' ') || needs_no_space(text::character_before(text, at)) || needs_no_space(next);
    if (is_apart && !text::is_blank(bare) && !text::is_space(next) && next != '-' && next != U'–' && next != U'—')
      points.push_back({last + bare.size(), place, flaw_of_cut(bare)});
    last = at;
  }
  return points;
}

}  // namespace

CueText CueText::read(std::string_view line, bool is_vtt) {
  CueText text;
  while (!line.empty()) {
    const size_t size = cue_code_size(line, is_vtt);
    const std::string_view part = line.substr(0, std::max<size_t>(size, 1));
    const std::string plain = size == 0 ? std::string(part) : part[0] == '&' ? text::unescape(part) : "";
    if (size > 0 && (plain.empty() || plain == part)) {
      text.tags.push_back({text.plain.size(), std::string(part)});
    } else {
      text.plain += plain == "\t" ? " " : plain;
    }
    line.remove_prefix(part.size());
  }
  return text;
}

std::string CueText::written(bool is_vtt, std::span<const size_t> cuts, std::string_view line_break) const {
  std::string bytes;
  auto tag = tags.begin();
  bool skips_spaces = false;
  for (std::string_view rest = plain;;) {
    const size_t at = plain.size() - rest.size();
    const bool is_cut = !cuts.empty() && cuts[0] == at;
    for (; tag != tags.end() && tag->at == at && !(is_cut && tag->role == markup::Role::open); ++tag)
      bytes += tag->spelling;
    if (is_cut) {
      bytes += line_break;
      cuts = cuts.subspan(1);
      skips_spaces = true;
      continue;
    }
    if (rest.empty()) return bytes;
    const char32_t code = text::take_character(rest);
    skips_spaces = skips_spaces && code == ' ';
    if (!skips_spaces) append_cue_character(code, is_vtt, bytes);
  }
}

void CueText::append(const CueText& other) {
  const char32_t last = text::character_before(plain, plain.size()), first = text::character_at(other.plain, 0);
  if (!plain.empty() && !other.plain.empty() && last != ' ' && first != ' ' &&
      !(needs_no_space(last) && needs_no_space(first)))
    plain += ' ';
  for (const CueTag& tag : other.tags) tags.emplace_back(tag).at += plain.size();
  plain += other.plain;
}

std::vector<CueText> CueText::cut_at(std::span<const size_t> cuts) const {
  std::vector<CueText> parts;
  std::vector<const CueTag*> open;
  auto tag = tags.begin();
  for (size_t i = 0, begin = 0; i <= cuts.size(); ++i) {
    const bool is_last = i == cuts.size();
    const size_t end = is_last ? plain.size() : cuts[i],
                 next = std::min(plain.find_first_not_of(' ', end), plain.size());
    CueText& part = parts.emplace_back();
    part.plain = strip_back(std::string_view(plain).substr(begin, std::max(begin, end) - begin), " ");
    for (const CueTag* opener : open) part.tags.emplace_back(*opener).at = 0;
    for (; tag != tags.end() && (is_last || tag->at < end || (tag->at <= next && tag->role == markup::Role::close));
         ++tag) {
      part.tags.emplace_back(*tag).at = std::min(std::max(tag->at, begin) - begin, part.plain.size());
      if (tag->role == markup::Role::open) open.push_back(&*tag);
      if (tag->role == markup::Role::close) open.pop_back();
    }
    for (auto opener = open.rbegin(); opener != open.rend(); ++opener)
      part.tags.push_back({part.plain.size(), (*opener)->closer, markup::Role::close});
    begin = next;
  }
  return parts;
}

size_t cue_width(std::string_view text) {
  size_t width = 0;
  while (!text.empty()) {
    const char32_t code = text::take_character(text);
    const text::Script script = text::script_of(code);
    width += script == text::Script::inherited                                          ? 0
             : script == text::Script::ideographic || (code >= 0xAC00 && code < 0xD7A4) ? 2
                                                                                        : 1;
  }
  return width;
}

std::vector<size_t> find_cuts(std::string_view text, std::span<const size_t> shares) {
  if (shares.size() < 2) return {};
  const std::vector<CutPoint> points = find_cut_points(text);
  const size_t count = std::min(shares.size() - 1, points.size());
  const auto length = static_cast<double>(text::count_characters(text));
  const double all = std::accumulate(shares.begin(), shares.end(), 0.0),
               usual = length / static_cast<double>(count + 1);
  std::vector<size_t> cuts;
  double goal = 0;
  for (size_t first = 0; cuts.size() < count;) {
    goal += length * static_cast<double>(shares[cuts.size()]) / all;
    const auto cost = [&](size_t i) { return std::abs(points[i].place - goal) / usual + points[i].flaw; };
    size_t best = first;
    // Each later cut needs a point too.
    for (size_t i = first + 1; i + count - cuts.size() <= points.size() && points[i - 1].place < goal + usual; ++i) {
      if (cost(i) < cost(best)) best = i;
    }
    cuts.push_back(points[best].at);
    first = best + 1;
  }
  return cuts;
}

}  // namespace nmt::formats
