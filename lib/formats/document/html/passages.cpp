#include "formats/document/html/passages.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/strings.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

using markup::Role;

constexpr size_t deepest_markup = 512;  // as in Chromium
constexpr std::string_view passage_spaces = " \t\n\r\f";

// With one space for each run of white space and control characters, but for a setting's line breaks, which count.
std::string with_plain_spaces(std::string_view text, Passage::Syntax syntax, bool follows_space) {
  std::string result;
  while (!text.empty()) {
    const char32_t code = text::take_character(text);
    const bool is_gap = code == ' ' || text::is_control(code) || code == 0xFFFE || code == 0xFFFF;
    const bool is_kept = !is_gap || (code == '\n' && syntax == Passage::Syntax::setting);
    if (is_kept || !follows_space) text::append_character(is_kept ? code : ' ', result);
    follows_space = !is_kept;
  }
  return result;
}

// Makes passages of the pieces between two boundaries.
struct RunCutter {
  std::string_view file;
  Passage::Syntax syntax;
  std::vector<Passage>& passages;

  void cut(std::span<Piece> run) const {
    mark_edges(run);
    std::vector<std::span<Piece>> links;
    for (auto piece = run.begin(); piece != run.end(); ++piece) {
      if (has_words(*piece)) return add(run);
      if (piece->role != Role::open || !piece->is_link) continue;
      const auto closer = std::ranges::find(piece + 1, run.end(), piece->pair, &Piece::pair);
      links.emplace_back(std::exchange(piece, closer), closer + 1);
    }
    // Links with no words between them are no sentence.
    for (const std::span<Piece> link : links) add(link);
  }

  // Those ends of pairs that are misnested, or that lack the other end.
  static void mark_edges(std::span<Piece> run) {
    std::vector<Piece*> open;
    for (Piece& piece : run) {
      if (piece.role == Role::open) open.push_back(&piece);
      if (piece.role != Role::close) continue;
      const auto opener = std::ranges::lower_bound(open, piece.pair, {}, &Piece::pair);
      const bool is_found = opener != open.end() && (*opener)->pair == piece.pair;
      if (!is_found || opener + 1 != open.end()) piece.role = Role::edge;
      if (!is_found) continue;
      if (piece.role == Role::edge) std::for_each(opener, open.end(), [](Piece* one) { one->role = Role::edge; });
      open.erase(opener, open.end());
    }
    for (Piece* piece : open) piece->role = Role::edge;
  }

  std::string_view text_of(const Piece& piece) const {
    return piece.characters.empty() ? piece.range.in(file) : piece.characters;
  }
  bool has_words(const Piece& piece) const { return !piece.role && text::has_letter(text_of(piece)); }
  bool is_margin(const Piece& piece) const {
    if (!piece.role) return text::is_blank(text_of(piece));
    return piece.role == Role::edge || piece.role == Role::marker || piece.role == Role::line_break;
  }

  // And without the pairs round all of it, but for a link that must get its label if its text changes.
  std::span<Piece> without_margins(std::span<Piece> run) const {
    while (true) {
      while (is_margin(run.front())) run = run.subspan(1);
      while (is_margin(run.back())) run = run.first(run.size() - 1);
      if (run.front().role != Role::open || run.front().pair != run.back().pair || !run.back().label.empty()) break;
      run = run.subspan(1, run.size() - 2);
    }
    if (Piece& first = run.front(); !first.role && first.characters.empty())
      first.range.begin = file.find_first_not_of(passage_spaces, first.range.begin);
    if (Piece& last = run.back(); !last.role && last.characters.empty())
      last.range.end = file.find_last_not_of(passage_spaces, last.range.end - 1) + 1;
    return run;
  }

  void add(std::span<Piece> run) const {
    if (std::ranges::none_of(run, [&](const Piece& piece) { return has_words(piece); })) return;
    run = without_margins(run);
    Passage passage{{run.front().range.begin, run.back().range.end}, syntax};
    for (const Piece& piece : run) {
      if (piece.role) {
        passage.source.add_code(piece.range.in(file), *piece.role);
        passage.codes.push_back(piece);
      } else {
        passage.source.add_text(
            with_plain_spaces(text_of(piece), syntax, passage.source.segment().text.ends_with(' ')));
      }
    }
    passage.source.scan({.is_prose = true});
    if (text::has_letter(passage.source.segment().prose())) passages.push_back(std::move(passage));
  }
};

// Joins the edits of a file into ones that do not overlap.
class NestedEdits {
 public:
  explicit NestedEdits(const Passages& passages) : file_(passages.file.text()) {
    for (const text::Edit& edit : passages.edits) edits_[edit.begin] = edit;
    // What lies within a passage comes after it.
    for (auto passage = passages.list.rbegin(); passage != passages.list.rend(); ++passage) {
      if (passage->translation.empty()) continue;
      std::string text;
      for (const auto& [escaped, code] : passage->translation) {
        const bool lost_label = code != nullptr && !code->label.empty() && !text.ends_with("[" + code->label);
        text += code == nullptr ? escaped : lost_label ? "][" + code->label + "]" : take(code->range);
      }
      edits_[passage->range.begin] = {passage->range.begin, passage->range.end, std::move(text)};
    }
  }

  // A part of the file with the edits in it made.
  std::string take(const text::Range& part) {
    std::string text;
    size_t done = part.begin;
    for (auto edit = edits_.lower_bound(done); edit != edits_.end() && edit->first < part.end;
         edit = edits_.erase(edit)) {
      text.append(file_.substr(done, edit->first - done)).append(edit->second.text);
      done = edit->second.end;
    }
    return text.append(text::Range{done, part.end}.in(file_));
  }

  std::vector<text::Edit> outermost() {
    std::vector<text::Edit> edits;
    for (auto& [begin, edit] : edits_) edits.push_back(std::move(edit));
    return edits;
  }

 private:
  std::string_view file_;
  std::map<size_t, text::Edit> edits_;
};

}  // namespace

void add_piece(std::vector<Piece>& pieces, Piece piece) {
  const auto is_opener = [&](size_t back) {
    return piece.role == Role::close && pieces.size() >= back && pieces[pieces.size() - back].pair == piece.pair &&
           piece.pair != Piece::unpaired;
  };
  const bool holds_code = is_opener(2) && (pieces.back().role == Role::value || pieces.back().role == Role::single);
  if (is_opener(1) || holds_code) {
    piece = {{piece.pair, piece.range.end}, holds_code ? pieces.back().role : Role::marker};
    pieces.resize(pieces.size() - (holds_code ? 2 : 1));
  }
  pieces.push_back(std::move(piece));
}

void Passages::cut(std::span<Piece> pieces, Passage::Syntax syntax) {
  for (auto first = pieces.begin(); first != pieces.end();) {
    const auto end = std::ranges::find(first, pieces.end(), Role::boundary, &Piece::role);
    RunCutter{file.text(), syntax, list}.cut({first, end});
    first = end != pieces.end() ? end + 1 : end;
  }
}

void Passages::add_obstacle(size_t at, std::string reason) {
  list.push_back({.range = {at, at}, .obstacle = std::move(reason)});
}

void Passages::check_depth(size_t depth, size_t at) const {
  if (depth <= deepest_markup) return;
  fail_at({file.name(), text::line_at(file.text(), at)}, {},
          "is nested deeper than the limit of {}; close what is left open", deepest_markup);
}

void PassageDocument::list_units() {
  std::ranges::sort(passages_.list, {}, [](const Passage& one) { return std::pair(one.range.begin, ~one.range.end); });
  for (const Passage& passage : passages_.list)
    units_.push_back({.sources = {passage.source.segment()}, .obstacle = passage.obstacle});
}

std::string PassageDocument::fill(size_t unit, std::span<const markup::Segment> translations) {
  Passage& passage = passages_.list[unit];
  if (translations[0].text == passage.source.segment().text) return "";
  std::vector<Passage::Chunk> chunks;
  int open_links = 0;
  for (const auto& [text, number] : passage.source.parts_of(translations[0])) {
    const Piece* code = number ? &passage.codes[*number] : nullptr;
    chunks.push_back({number ? "" : with_plain_spaces(text, passage.syntax, chunks.empty()), code});
    if (code != nullptr && code->is_link)
      open_links += code->role == Role::open ? 1 : code->role == Role::close ? -1 : 0;
    if (open_links > 1) return "its translation has a link within a link";
  }
  if (!chunks.empty()) chunks.back().text.resize(strip_back(chunks.back().text, " ").size());
  std::erase_if(chunks, [](const Passage::Chunk& chunk) { return chunk.code == nullptr && chunk.text.empty(); });
  if (chunks.empty()) return "its translation is empty";
  std::string reason = escape(passage, chunks);
  if (reason.empty()) passage.translation = std::move(chunks);
  return reason;
}

std::string PassageDocument::draft(const text::Range& part) const { return NestedEdits(passages_).take(part); }

std::string PassageDocument::finish() {
  std::vector<text::Edit> edits = NestedEdits(passages_).outermost();
  // A passage within another's translation is said to be where that begins.
  std::vector<size_t> places;
  auto edit = edits.begin();
  for (const Passage& passage : passages_.list) {
    while (edit != edits.end() && edit->end <= passage.range.begin) ++edit;
    places.push_back(std::min(passage.range.begin, edit != edits.end() ? edit->begin : SIZE_MAX));
  }
  const std::vector<uint64_t> lines = file_.apply(std::move(edits), places);
  for (size_t unit = 0; unit < units_.size(); ++unit) units_[unit].line = lines[unit];
  return file_.bytes();
}

}  // namespace nmt::formats
