#include "formats/document/markdown/markdown_writer.h"

#include <algorithm>

#include "base/strings.h"
#include "formats/document/markdown/markdown_events.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

class MarkdownWriter {
 public:
  using Chunks = std::vector<Passage::Chunk>;

  MarkdownWriter(std::string_view file, const Passage& passage) : file_(file), passage_(passage) {
    const std::string_view before = strip_back(file.substr(0, passage.range.begin), " \t>-+*0123456789.)");
    begins_line_ = before.empty() || contains("\r\n:", before.back());
  }

  // The careful way is harder to read, so it is taken only if the plain one changes the structure.
  bool write(Chunks& translation) const {
    const std::vector<std::string> wanted = structure_of(source());
    move_spaces_out_of_pairs(translation);
    // A break with no words after it would end the paragraph.
    const auto last = std::find_if(translation.rbegin(), translation.rend(), [](const Passage::Chunk& chunk) {
      return chunk.code != nullptr || chunk.text.find_first_not_of(' ') != std::string::npos;
    });
    if (last != translation.rend() && is_hard_break(*last)) return false;
    for (const bool is_careful : {false, true}) {
      Chunks escaped = translation;
      for (size_t i = 0; i < escaped.size(); ++i) {
        if (escaped[i].code == nullptr) escaped[i].text = escape(translation, i, is_careful);
      }
      if (structure_of(escaped) == wanted) return translation = std::move(escaped), true;
    }
    return false;
  }

 private:
  std::string_view spelling(const Passage::Chunk& chunk) const {
    return chunk.code != nullptr ? chunk.code->range.in(file_) : "";
  }
  bool is_hard_break(const Passage::Chunk& chunk) const {
    return chunk.code != nullptr && chunk.code->role == markup::Role::line_break && spelling(chunk)[0] != '<';
  }
  bool is_emphasis(const Passage::Chunk& chunk, markup::Role role) const {
    return chunk.code != nullptr && chunk.code->role == role && contains("*_~", spelling(chunk)[0]);
  }

  Chunks source() const {
    Chunks chunks;
    size_t done = passage_.range.begin;
    for (const Piece& code : passage_.codes) {
      chunks.insert(chunks.end(), {{unwrapped(file_.substr(done, code.range.begin - done))}, {"", &code}});
      done = code.range.end;
    }
    chunks.push_back({unwrapped(file_.substr(done, passage_.range.end - done))});
    return chunks;
  }

  // What a parser finds in it but for its text, in any order.
  std::vector<std::string> structure_of(const Chunks& chunks) const {
    using Kind = MarkdownEvent::Kind;
    // Emphasis round the whole passage could pair with what is in it.
    const std::string_view before = file_.substr(0, passage_.range.begin), after = file_.substr(passage_.range.end);
    std::string markdown = begins_line_ ? "" : "x ";
    markdown += before.substr(strip_back(before, "*_~").size());
    for (const Passage::Chunk& chunk : chunks) {
      const std::string code = unwrapped(spelling(chunk));
      if (chunk.code == nullptr) {
        markdown += chunk.text;
      } else if (is_hard_break(chunk)) {
        markdown += "\\\n";
      } else if (chunk.code->role == markup::Role::close && code[0] == ']' && code.back() == ']') {
        markdown += "](x)";  // its definition is elsewhere
      } else {
        markdown += code;
      }
    }
    markdown += after.substr(0, after.find_first_not_of("*_~"));
    std::vector<std::string> structure;
    for (const MarkdownEvent& event : parse_markdown(markdown).events) {
      if (event.kind == Kind::text || event.kind == Kind::character) continue;
      structure.push_back(
          fmt::format("{} {} {}", static_cast<int>(event.kind), event.text, event.address.in(markdown)));
    }
    std::ranges::sort(structure);
    return structure;
  }

  // Emphasis must touch its words.
  void move_spaces_out_of_pairs(Chunks& chunks) const {
    Chunks moved;
    const auto add_text = [&](std::string_view text) {
      if (moved.empty() || moved.back().code != nullptr) moved.emplace_back();
      moved.back().text += moved.back().text.ends_with(' ') ? strip_front(text, " ") : text;
    };
    for (size_t i = 0, end = 0; i < chunks.size(); i = std::max(i + 1, end)) {
      const auto run_end = [&](size_t from, markup::Role role) {
        while (from < chunks.size() && is_emphasis(chunks[from], role)) ++from;
        return from;
      };
      const size_t openers = run_end(i, markup::Role::open);
      end = std::max(openers, run_end(i, markup::Role::close));
      if (end == i && chunks[i].code == nullptr) add_text(chunks[i].text);
      if (end == i && chunks[i].code != nullptr) moved.push_back(chunks[i]);
      if (end == i) continue;
      const bool leads = openers > i && end < chunks.size() && chunks[end].text.starts_with(' ');
      const bool trails = openers == i && !moved.empty() && moved.back().text.ends_with(' ');
      if (leads) chunks[end].text.erase(0, 1);
      if (leads && i > 0) add_text(" ");
      if (trails) moved.back().text.pop_back();
      moved.insert(moved.end(), chunks.begin() + static_cast<ptrdiff_t>(i),
                   chunks.begin() + static_cast<ptrdiff_t>(end));
      if (trails && end < chunks.size()) add_text(" ");
    }
    std::erase_if(moved, [](const Passage::Chunk& chunk) { return chunk.code == nullptr && chunk.text.empty(); });
    chunks = std::move(moved);
  }

  static bool is_alphanumeric(char32_t code) { return text::is_any_letter(code) || text::is_in_word(code); }

  // Whether the sign at this place could be markup, wherever the text stands.
  static bool is_active(std::string_view text, size_t at) {
    const std::string_view before = text.substr(0, at), after = text.substr(at + 1);
    const char32_t next = text::character_at(after, 0);
    switch (text[at]) {
      case '_': return !text::is_in_word(text::character_before(text, at)) || !text::is_in_word(next);
      case '<': return next != ' ';
      case '&': return contains(after.substr(0, 40).substr(0, after.substr(0, 40).find(' ')), ';');
      case '{': return next == '{' || next == '%' || next == '#' || next == ':' || next == 0 || before.ends_with('$');
      case '#': return (at == 0 || before.ends_with(' ')) && (next == '#' || next == 0);
      case ':': return after.starts_with("//");
      case '.': return before.ends_with("www");
      default: return contains("\\`*[]~|", text[at]);
    }
  }

  std::string escape(const Chunks& chunks, size_t i, bool is_careful) const {
    const Passage::Chunk none, &last = i > 0 ? chunks[i - 1] : none,
                               &next = i + 1 < chunks.size() ? chunks[i + 1] : none;
    const bool begins_line = i > 0 ? is_hard_break(last) : begins_line_;
    const std::string_view text = begins_line ? strip_front(chunks[i].text, " ") : chunks[i].text;
    const size_t digits = text.find_first_not_of("0123456789");
    std::string markdown;
    for (size_t at = 0, end = 0; at < text.size(); at = end) {
      end = at + text::character_size(text[at]);
      const char sign = text[at];
      const bool is_first = at == 0, is_last = end == text.size();
      const bool ends_number = at > 0 && at == digits && contains(".)", sign) && (is_last || text[end] == ' ');
      const bool begins_block = begins_line && (ends_number || (is_first && contains("#>-+=:!?", sign)));
      const bool extends_link = (is_first && contains("(:", sign) && spelling(last).ends_with(']') &&
                                 (sign == '(' || (begins_line_ && chunks[0].code != nullptr))) ||
                                (is_last && sign == '!' && spelling(next).starts_with('['));
      // Emphasis fails between a word outside and punctuation inside. A reference begins and ends with punctuation.
      const char32_t code = text::character_at(text, at);
      const auto hinders = [&](char32_t inside) {
        return is_careful ? code != ' ' : is_alphanumeric(code) && !is_alphanumeric(inside);
      };
      const bool follows_emphasis = is_first && i > 1 && is_emphasis(last, markup::Role::close);
      const bool leads_emphasis = is_last && i + 2 < chunks.size() && is_emphasis(next, markup::Role::open);
      if (code == 0xA0 ||
          (follows_emphasis && hinders(text::character_before(chunks[i - 2].text, chunks[i - 2].text.size()))) ||
          (leads_emphasis && hinders(text::character_at(chunks[i + 2].text, 0)))) {
        markdown += fmt::format("&#{};", static_cast<uint32_t>(code));
        continue;
      }
      if (is_active(text, at) || begins_block || extends_link || (is_careful && contains("$:_#", sign)))
        markdown += '\\';
      markdown += text.substr(at, end - at);
    }
    return markdown;
  }

  std::string_view file_;
  const Passage& passage_;
  bool begins_line_;
};

}  // namespace

bool escape_markdown(std::string_view file, const Passage& passage, std::vector<Passage::Chunk>& translation) {
  return MarkdownWriter(file, passage).write(translation);
}

std::string escape_link_title(std::string_view text) {
  std::string title;
  for (const char byte : text) title.append(contains("\\\"'()&|`<{*_~[]", byte) ? "\\" : "") += byte;
  return title;
}

}  // namespace nmt::formats
