// SRT and WebVTT. A sentence that runs on from cue to cue is one unit, and its translation is shared out among them.
#include <algorithm>

#include "base/strings.h"
#include "formats/document/marked_text.h"
#include "formats/document/openers.h"
#include "formats/document/subtitles/cue_turns.h"
#include "text/sentence_breaks.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

constexpr size_t usual_line_width = 42, most_cues_of_sentence = 8;
constexpr double longest_pause = 3, longest_pause_before_capital = 1;  // in seconds

size_t ellipsis_size(std::string_view text, bool at_end) {
  for (const std::string_view dots : {"...", "…"}) {
    if (at_end ? text.ends_with(dots) : text.starts_with(dots)) return dots.size();
  }
  return 0;
}

bool ends_sentence(std::string_view words) {
  constexpr std::u32string_view stops = U".!?…。！？؟।—]", quotes = U"\"')”“’»«」 ";
  if (lists(" Mr. Mrs. Ms. Dr. Prof. ", words.substr(words.rfind(' ') + 1))) return false;
  bool is_end = false;
  for (std::string_view rest = words; !rest.empty();) {
    const char32_t code = text::take_character(rest);
    if (quotes.find(code) == quotes.npos) is_end = stops.find(code) != stops.npos;
  }
  return is_end || words.ends_with("--");
}

// A tag with no partner, such as a time within a cue, must not leave its cue.
bool can_share(const CueTurn& turn) {
  return text::has_letter(turn.body.plain) &&
         std::ranges::count(turn.body.tags, markup::Role::edge, &CueTag::role) == 0;
}

// In a file without full stops, a capital is the only sign of a new sentence. In one with them, it may be a name's.
bool runs_on(const CueTurn& turn, const CueTurn& next, bool has_stops) {
  const double pause = next.start - turn.end;
  const bool is_next_cue = next.start > turn.start && pause <= longest_pause;
  if (!is_next_cue || turn.is_closed || next.is_new || !can_share(turn) || !can_share(next)) return false;
  if (!next.voice.empty() && next.voice != turn.voice) return false;
  const std::string &words = turn.body.plain, &more = next.body.plain;
  const char32_t first = text::character_at(more, ellipsis_size(more, false));
  if (ellipsis_size(words, true) > 0) return text::is_lower(first) || ellipsis_size(more, false) > 0;
  if (ends_sentence(words)) return false;
  if (text::is_lower(first) || words.ends_with(',')) return true;
  const bool is_caption = text::to_upper(words) == words && text::to_upper(more) != more;
  return has_stops && !is_caption && !words.ends_with(':') && pause <= longest_pause_before_capital;
}

// Dots that only say that the sentence goes on stay at the ends of their cues.
void set_dots_aside(CueTurn& turn, CueTurn& next) {
  if (!turn.body.tags.empty() || !next.body.tags.empty()) return;
  std::string &words = turn.body.plain, &more = next.body.plain;
  const size_t end = strip_back(words.substr(0, words.size() - ellipsis_size(words, true)), " ").size();
  const size_t begin = more.find_first_not_of(' ', ellipsis_size(more, false));
  turn.suffix.insert(0, words, end);
  words.resize(end);
  next.prefix.append(more, 0, begin);
  more.erase(0, begin);
}

// Thumbnails and JSON, which WebVTT can also carry.
bool is_cue_data(std::string_view words) {
  return contains(words, "#xywh=") || (words.starts_with('{') && words.ends_with('}') && contains(words, "\":"));
}

class SubtitleDocument : public Document {
 public:
  explicit SubtitleDocument(const std::string& path) : stored_(path) {
    stored_.decode("");
    is_vtt_ = strip_front(stored_.text(), " \t\r\n").starts_with("WEBVTT") || format_by_ending(path) == Format::vtt;
    turns_ = read_turns(stored_, is_vtt_);
    const auto is_whole = [](const CueTurn& turn) { return ends_sentence(turn.body.plain); };
    const bool has_stops = 5 * std::ranges::count_if(turns_, is_whole) >= std::ssize(turns_);
    bool continues = false;
    for (size_t i = 0; i < turns_.size(); ++i) {
      if (!text::has_letter(turns_[i].body.plain) || is_cue_data(turns_[i].body.plain)) continue;
      const bool has_room = !continues || sentences_.back().pieces.size() + 2 <= most_cues_of_sentence;
      const bool goes_on = has_room && i + 1 < turns_.size() && !is_cue_data(turns_[i + 1].body.plain) &&
                           runs_on(turns_[i], turns_[i + 1], has_stops);
      if (goes_on) set_dots_aside(turns_[i], turns_[i + 1]);
      add_pieces(i, continues, goes_on);
      continues = goes_on;
    }
    for (CueSentence& sentence : sentences_) add_unit(sentence);
  }

  std::string fill(size_t unit, std::span<const markup::Segment> translations) override {
    const CueSentence& sentence = sentences_[unit];
    if (translations[0].text == sentence.source.segment().text) return "";
    CueText whole;
    for (const auto& [part, code] : sentence.source.parts_of(translations[0])) {
      if (code) whole.tags.emplace_back(sentence.tags[*code]).at = whole.plain.size();
      for (std::string_view rest = code ? "" : part; !rest.empty();) {
        const char32_t character = text::take_character(rest);
        const bool is_gap = character == ' ' || text::is_control(character);
        if (!is_gap || !(whole.plain.empty() || whole.plain.ends_with(' ')))
          text::append_character(is_gap ? ' ' : character, whole.plain);
      }
    }
    if (text::is_blank(whole.plain)) return "the translation is empty";
    if (!is_vtt_ && !CueText::read(whole.plain, false).tags.empty())
      return "the translation has what SRT takes for a tag";
    std::vector<size_t> shares;
    for (size_t i = sentence.pieces.begin; i < sentence.pieces.end; ++i)
      shares.push_back(text::count_characters(pieces_[i].text.plain) + 1);
    const std::vector<CueText> parts = whole.cut_at(find_cuts(whole.plain, shares));
    // With fewer words than cues, a word stays on the screen for longer.
    for (size_t i = 0; i < shares.size(); ++i) {
      Piece& piece = pieces_[sentence.pieces.begin + i];
      piece.text = parts[i * parts.size() / shares.size()];
      piece.is_translated = true;
    }
    return "";
  }

  std::string finish() override {
    std::vector<text::Edit> edits;
    for (size_t i = 0; i < pieces_.size();) {
      const size_t turn = pieces_[i].turn;
      CueText body;
      bool is_translated = false;
      for (; i < pieces_.size() && pieces_[i].turn == turn; ++i) {
        body.append(pieces_[i].text);
        is_translated = is_translated || pieces_[i].is_translated;
      }
      if (is_translated)
        edits.push_back({turns_[turn].range.begin, turns_[turn].range.end, wrapped(turns_[turn], body)});
    }
    std::vector<size_t> places;
    places.reserve(sentences_.size());
    for (const CueSentence& sentence : sentences_)
      places.push_back(turns_[pieces_[sentence.pieces.begin].turn].range.begin);
    const std::vector<uint64_t> lines = stored_.apply(std::move(edits), places);
    for (size_t i = 0; i < units_.size(); ++i) units_[i].line = lines[i];
    return stored_.bytes();
  }

 private:
  // The part of a turn that belongs to one unit.
  struct Piece {
    size_t turn;
    CueText text;
    bool is_translated = false;
  };

  struct CueSentence {
    text::Range pieces;
    MarkedText source;
    std::vector<CueTag> tags;  // of its codes
  };

  // Whole sentences stay in their own cue, so that the translation keeps in step with the speech.
  void add_pieces(size_t turn, bool continues, bool goes_on) {
    const CueText& body = turns_[turn].body;
    std::vector<size_t> breaks, cuts;
    if (continues || goes_on) {
      breaks = text::find_sentence_breaks(body.plain, [](std::string_view word) {
        return lists(" i a the it he she we you they this that but and so what no yes ", text::to_lower(word));
      });
    }
    if (continues && !breaks.empty()) cuts.push_back(breaks.front());
    if (goes_on && breaks.size() > cuts.size()) cuts.push_back(breaks.back());
    for (CueText& text : body.cut_at(cuts)) {
      if (!std::exchange(continues, false)) sentences_.push_back({{pieces_.size(), pieces_.size()}});
      pieces_.push_back({turn, std::move(text)});
      ++sentences_.back().pieces.end;
    }
  }

  void add_unit(CueSentence& sentence) {
    CueText whole;
    for (size_t i = sentence.pieces.begin; i < sentence.pieces.end; ++i) whole.append(pieces_[i].text);
    size_t done = 0;
    for (const CueTag& tag : whole.tags) {
      sentence.source.add_text(text::Range{done, tag.at}.in(whole.plain));
      sentence.source.add_code(tag.spelling, tag.role);
      done = tag.at;
    }
    sentence.source.add_text(std::string_view(whole.plain).substr(done));
    sentence.source.scan({.is_prose = true});
    sentence.tags = std::move(whole.tags);
    units_.push_back({{sentence.source.segment()}});
  }

  // Two lines at most, unless the source has more. Where speakers share a cue, each keeps the lines that it had.
  std::string wrapped(const CueTurn& turn, const CueText& body) const {
    const size_t width = std::max(usual_line_width, turn.width), all = turn.prefix_width + cue_width(body.plain);
    const size_t most = std::max<size_t>(turn.lines, turn.shares_cue ? 1 : 2);
    const size_t lines = turn.line_break != "\n" ? turn.lines : std::clamp<size_t>((all + width - 1) / width, 1, most);
    std::vector<size_t> shares(lines, all + 1);
    shares[0] -= std::min(all, lines * turn.prefix_width);
    return turn.prefix + body.written(is_vtt_, find_cuts(body.plain, shares), turn.line_break) + turn.suffix;
  }

  text::StoredText stored_;
  bool is_vtt_ = false;
  std::vector<CueTurn> turns_;
  std::vector<Piece> pieces_;
  std::vector<CueSentence> sentences_;  // one for each unit
};

}  // namespace

std::unique_ptr<Document> open_subtitle_document(const std::string& path, const std::string& /*earlier*/,
                                                 const DocumentOptions& /*options*/) {
  return std::make_unique<SubtitleDocument>(path);
}

}  // namespace nmt::formats
