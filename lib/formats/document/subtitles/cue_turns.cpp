#include "formats/document/subtitles/cue_turns.h"

#include <algorithm>

#include "base/error.h"
#include "base/strings.h"
#include "text/scan.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

constexpr size_t most_subtitle_lines = 1000000, longest_cue = 64 << 10;
constexpr std::u32string_view music_signs = U"♪♫♬#";

// Of [hours:]minutes:seconds[,fraction], up to the first space after it.
std::optional<double> cue_time(std::string_view text) {
  text = strip_front(text, " \t");
  std::string time(text.substr(0, text.find_first_of(" \t")));
  std::ranges::replace(time, ',', '.');
  if (!contains(time, ':') || time.find_first_not_of("0123456789:.") != time.npos) return std::nullopt;
  double seconds = 0;
  for (std::string_view rest = time; !rest.empty();) {
    const std::optional<double> part = to_number<double>(text::take_until(rest, ':'));
    if (!part) return std::nullopt;
    seconds = 60 * seconds + *part;
  }
  return seconds;
}

// Where the words begin, after any dash, notes of music and name in capitals; and whether there is one of those.
struct TurnStart {
  size_t at = 0;
  bool is_marked = false;
};

TurnStart start_of_turn(std::string_view plain) {
  constexpr std::u32string_view dashes = U"-‐–—>";
  TurnStart start;
  const auto skip_signs = [&] {
    for (char32_t code = 0; (code = text::character_at(plain, start.at)) != 0;) {
      const size_t next = start.at + text::character_size(plain[start.at]);
      const bool is_sign = (dashes.find(code) != dashes.npos || music_signs.find(code) != music_signs.npos) &&
                           !(code < 0x80 && text::is_ascii_digit(text::character_at(plain, next)));
      if (!is_sign && !text::is_space(code) && !text::is_invisible(code)) break;
      start = {next, start.is_marked || is_sign};
    }
  };
  skip_signs();
  const size_t colon = plain.substr(start.at, 32).find(':');
  if (colon == plain.npos) return start;
  const std::string_view name = plain.substr(start.at, colon), rest = plain.substr(start.at + colon + 1);
  if (!text::is_upper(text::character_at(name, 0)) || !(rest.empty() || rest[0] == ' ') ||
      name.find_first_of(",!?") != name.npos)
    return start;
  const auto spaces = std::ranges::count(name, ' ');
  if (text::to_upper(name) != name || spaces > 2) return {start.at, start.is_marked || spaces == 0};
  start = {start.at + colon + 1, true};
  skip_signs();
  return start;
}

size_t end_of_words(std::string_view plain) {
  for (char32_t code = 0; (code = text::character_before(plain, plain.size())) != 0;) {
    const bool is_music = code == '#' ? plain.ends_with(" #") : music_signs.find(code) != music_signs.npos;
    if (!is_music && !text::is_space(code) && !text::is_invisible(code)) break;
    std::array<char, 4> bytes{};
    plain.remove_suffix(text::write_character(code, bytes.data()));
  }
  return plain.size();
}

bool is_sound(std::string_view words) {
  return (words.starts_with('[') && words.ends_with(']')) || (words.starts_with('(') && words.ends_with(')'));
}

bool is_voice_tag(const CueTag& tag) { return tag.spelling.starts_with("<v ") || tag.spelling.starts_with("<v."); }

// For each tag, the other of its pair, or itself.
std::vector<size_t> pair_cue_tags(const std::vector<CueTag>& tags) {
  const auto name_of = [&](size_t i) {
    const std::string_view tag = strip_front(tags[i].spelling, "</");
    return text::to_lower(tag.substr(0, tag.find_first_of(" .>")));
  };
  std::vector<size_t> partners(tags.size());
  std::vector<std::pair<size_t, std::string>> open;
  for (size_t i = 0; i < tags.size(); ++i) {
    const std::string& tag = tags[i].spelling;
    partners[i] = i;
    if (tag[0] != '<' || text::is_ascii_digit(tag[1])) continue;
    if (tag[1] != '/') {
      open.emplace_back(i, name_of(i));
    } else if (!open.empty() && open.back().second == name_of(i)) {
      std::swap(partners[i], partners[open.back().first]);
      open.pop_back();
    }
  }
  return partners;
}

// The tags before and after a line, with a line break between them as they are repeated; or empty if it has others.
std::string repeated_tags(const CueText& line) {
  std::string head, tail;
  for (const CueTag& tag : line.tags) {
    const bool closes = tag.spelling.starts_with("</");
    if (tag.at != (closes ? line.plain.size() : 0)) return "";
    if (tag.spelling[0] == '<') (closes ? tail : head) += tag.spelling;
  }
  return head.empty() || tail.empty() ? "" : tail + "\n" + head;
}

// Colours mark speakers. One line in italics may just be a title within a sentence.
bool differ_in_style(const CueText& first, const CueText& second) {
  const std::string one = repeated_tags(first), other = repeated_tags(second);
  return one != other &&
         ((!one.empty() && !other.empty()) || contains(one + other, "color") || contains(one + other, "<c."));
}

class TurnReader {
 public:
  TurnReader(const text::StoredText& stored, bool is_vtt)
      : name_(stored.name()), text_(stored.text()), is_vtt_(is_vtt) {
    for (size_t at = 0; at < text_.size();) {
      if (lines_.size() == most_subtitle_lines) fail("{} is over the limit of a million lines; split it", name_);
      const size_t end = std::min(text_.find_first_of("\r\n", at), text_.size());
      lines_.push_back({at, end});
      at = end + (text_.substr(end).starts_with("\r\n") ? 2 : 1);
    }
  }

  // In SRT, text after a blank line is still the cue's. In WebVTT it is a note, a style or the next cue's name.
  std::vector<CueTurn> run() {
    bool has_cues = false, is_in_cue = false;
    for (size_t i = 0; i < lines_.size(); ++i) {
      if (const auto times = times_at(i)) {
        end_turn();
        has_cues = is_in_cue = true;
        cue_ = {.range = lines_[i], .start = times->first, .end = times->second};
        first_of_cue_ = turns_.size();
      } else if (text::is_blank(line(i)) || is_cue_number(i)) {
        end_turn();
        is_in_cue = is_in_cue && !(is_vtt_ && line(i).empty());
      } else if (is_in_cue) {
        if (lines_[i].end - cue_.range.begin > longest_cue)
          fail_at({name_, i + 1}, {}, "is in a cue that is over the limit of 64 KiB; check the file");
        add_line(lines_[i]);
      }
    }
    end_turn();
    if (!has_cues && !is_vtt_ && !text::is_blank(text_))
      fail("{} has no cues; check that it is SRT or WebVTT, or convert it with ffmpeg", name_);
    return std::move(turns_);
  }

 private:
  std::string_view line(size_t i) const { return lines_[i].in(text_); }

  std::optional<std::pair<double, double>> times_at(size_t i) const {
    const size_t arrow = i < lines_.size() ? line(i).find("-->") : text_.npos;
    const std::optional<double> start = arrow != text_.npos ? cue_time(line(i).substr(0, arrow)) : std::nullopt;
    if (!start) return std::nullopt;
    const std::optional<double> end = cue_time(line(i).substr(arrow + 3));
    if (!end) fail_at({name_, i + 1}, {}, "has no valid time after its arrow; write one such as 00:01:02.500");
    return std::pair(*start, *end);
  }

  bool is_cue_number(size_t i) const {
    return !is_vtt_ && line(i).find_first_not_of("0123456789 \t\xEF\xBB\xBF") == text_.npos && times_at(i + 1);
  }

  void add_line(const text::Range& range) {
    CueText text = CueText::read(range.in(text_), is_vtt_);
    const TurnStart start = start_of_turn(text.plain);
    const bool is_apart = is_sound(text::trim(std::string_view(text.plain).substr(start.at)));
    const auto voice = std::ranges::find_if(text.tags, is_voice_tag);
    const bool is_restyled = !open_lines_.empty() && differ_in_style(open_lines_.back(), text);
    if (start.is_marked || is_apart || is_restyled || voice != text.tags.end()) end_turn();
    if (open_lines_.empty()) {
      CueTurn& turn = turns_.emplace_back(cue_);
      turn.range = range;
      turn.is_new = start.is_marked || is_apart || is_restyled;
      if (voice != text.tags.end()) turn.voice = voice->spelling;
      if (turns_.size() > first_of_cue_ + 1) turn.shares_cue = turns_[first_of_cue_].shares_cue = true;
    }
    turns_.back().range.end = range.end;
    turns_.back().width = std::max(turns_.back().width, cue_width(text.plain));
    // A name on a line of its own stays there.
    const bool is_whole = is_apart || start.at == text.plain.size();
    open_lines_.push_back(std::move(text));
    if (is_whole) end_turn();
  }

  CueText joined_lines(CueTurn& turn) {
    const std::string repeated = repeated_tags(open_lines_[0]);
    const auto repeats = [&](const CueText& line) { return repeated_tags(line) == repeated; };
    const bool is_repeated = !repeated.empty() && std::ranges::all_of(open_lines_, repeats);
    if (is_repeated && open_lines_.size() > 1) turn.line_break = repeated;
    CueText whole;
    for (CueText& line : open_lines_) {
      std::erase_if(line.tags, [&](const CueTag& tag) {
        const CueText& keeper = tag.spelling.starts_with("</") ? open_lines_.back() : open_lines_.front();
        return is_repeated && tag.spelling[0] == '<' && &line != &keeper;
      });
      whole.append(line);
    }
    turn.lines = std::exchange(open_lines_, {}).size();
    return whole;
  }

  void end_turn() {
    if (open_lines_.empty()) return;
    CueTurn& turn = turns_.back();
    const CueText whole = joined_lines(turn);
    const std::vector<CueTag>& tags = whole.tags;
    const std::vector<size_t> partners = pair_cue_tags(tags);
    const size_t begin = start_of_turn(whole.plain).at, end = std::max(begin, end_of_words(whole.plain));
    size_t first = std::ranges::lower_bound(tags, begin, {}, &CueTag::at) - tags.begin();
    size_t last = std::ranges::upper_bound(tags, end, {}, &CueTag::at) - tags.begin();
    while (first < last && tags[first].at == begin && (partners[first] <= first || tags[partners[first]].at >= end))
      ++first;
    while (last > first && tags[last - 1].at == end && (partners[last - 1] < first || partners[last - 1] >= last - 1))
      --last;
    const auto part = [&](const text::Range& bytes, const text::Range& its_tags) {
      CueText text{std::string(bytes.in(whole.plain))};
      for (size_t i = its_tags.begin; i < its_tags.end; ++i) {
        CueTag& tag = text.tags.emplace_back(tags[i]);
        tag.at -= bytes.begin;
        if (partners[i] == i || partners[i] < its_tags.begin || partners[i] >= its_tags.end) continue;
        tag.role = partners[i] > i ? markup::Role::open : markup::Role::close;
        tag.closer = tags[partners[i]].spelling;
      }
      return text;
    };
    turn.prefix = part({0, begin}, {0, first}).written(is_vtt_);
    turn.prefix_width = cue_width(std::string_view(whole.plain).substr(0, begin));
    turn.body = part({begin, end}, {first, last});
    turn.suffix = part({end, whole.plain.size()}, {last, tags.size()}).written(is_vtt_);
    turn.is_closed = is_sound(turn.body.plain) || !text::shows_nothing(std::string_view(whole.plain).substr(end));
  }

  const std::string& name_;
  std::string_view text_;
  bool is_vtt_;
  std::vector<text::Range> lines_;
  std::vector<CueTurn> turns_;
  CueTurn cue_;  // with its line of times
  size_t first_of_cue_ = 0;
  std::vector<CueText> open_lines_;  // of the last turn, until it ends
};

}  // namespace

std::vector<CueTurn> read_turns(const text::StoredText& stored, bool is_vtt) {
  return TurnReader(stored, is_vtt).run();
}

}  // namespace nmt::formats
