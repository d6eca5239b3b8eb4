#include "formats/document/markdown/markdown_events.h"

#include <md4c.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/strings.h"
#include "formats/document/html/html_tokens.h"
#include "formats/document/markdown/markdown_masks.h"

namespace nmt::formats {
namespace {

// md4c tells where each text is, but not where markup is. So openers are looked for right before the next text, and
// closers right after the last.
class MarkdownLocator {
 public:
  MarkdownLocator(std::string_view markdown, size_t begin)
      : source_(markdown), masked_(mask_markdown(markdown, begin)), text_(masked_.text) {
    result_.html = markdown;
  }

  ParsedMarkdown run() {
    static constexpr auto self = [](void* data) { return static_cast<MarkdownLocator*>(data); };
    const MD_PARSER parser{
        .flags = MD_FLAG_TABLES | MD_FLAG_STRIKETHROUGH | MD_FLAG_TASKLISTS,
        .enter_block = [](MD_BLOCKTYPE type, void*, void* data) { return self(data)->block(type, '<'), 0; },
        .leave_block = [](MD_BLOCKTYPE type, void*, void* data) { return self(data)->block(type, '>'), 0; },
        .enter_span = [](MD_SPANTYPE type, void*, void* data) { return self(data)->enter(type), 0; },
        .leave_span = [](MD_SPANTYPE type, void* detail, void* data) { return self(data)->leave(type, detail), 0; },
        .text =
            [](MD_TEXTTYPE type, const char* text, MD_SIZE size, void* data) {
              return self(data)->read(type, {text, size}), 0;
            }};
    if (md_parse(text_.data(), static_cast<MD_SIZE>(text_.size()), &parser, this) != 0)
      fail("md4c ran out of memory; split the file");
    return std::move(result_);
  }

 private:
  using Kind = MarkdownEvent::Kind;
  using Type = MarkdownEvent::Type;

  char byte(size_t at) const { return at < text_.size() ? text_[at] : '\0'; }
  size_t skip(size_t at, std::string_view set) const {
    return std::min(text_.find_first_not_of(set, at), text_.size());
  }
  // To the next line's text, if this one has no more.
  size_t skip_space(size_t at) const {
    at = skip(at, " \t");
    return contains("\r\n", byte(at)) ? skip(at, " \t\r\n>") : at;
  }
  // The next of these signs that is not escaped, nor in parentheses if they nest.
  size_t until(size_t at, std::string_view signs, bool nests = false) const {
    for (int depth = 0; at < text_.size() && (depth > 0 || !contains(signs, text_[at])); ++at) {
      if (nests) depth += text_[at] == '(' ? 1 : text_[at] == ')' ? -1 : 0;
      if (text_[at] == '\\' && std::ispunct(static_cast<unsigned char>(byte(at + 1))) != 0) ++at;
    }
    return at;
  }
  // Empty for one of md4c's own strings.
  text::Range place_of(std::string_view part) const {
    const size_t at = reinterpret_cast<uintptr_t>(part.data()) - reinterpret_cast<uintptr_t>(text_.data());
    return at < text_.size() ? text::Range{at, at + part.size()} : text::Range{};
  }

  void add(MarkdownEvent event) {
    is_lost_ = is_lost_ || event.range.begin < done_ || event.range.end > text_.size();
    if (is_lost_) return;
    done_ = event.range.end;
    result_.events.push_back(std::move(event));
  }

  void block(MD_BLOCKTYPE type, char end) {
    if (is_lost_ || !open_.empty() || !pending_.empty()) {
      result_.events.resize(block_start_);
      result_.events.push_back({Kind::lost, Type::other, {done_, done_}});
    }
    const Type own = type == MD_BLOCK_H ? Type::heading : type == MD_BLOCK_HTML ? Type::html_block : Type::other;
    result_.events.push_back({end == '<' ? Kind::block_begin : Kind::block_end,
                              end == '<' ? own : Type::other,
                              {done_, done_},
                              {end, static_cast<char>('a' + type)}});
    block_start_ = result_.events.size();
    is_lost_ = continues_html_ = false;
    is_html_block_ = end == '<' && type == MD_BLOCK_HTML;
    pending_.clear(), open_.clear();
  }

  void enter(MD_SPANTYPE type) {
    if (type != MD_SPAN_CODE) pending_.push_back(type);
    is_code_new_ = type == MD_SPAN_CODE;
  }

  // Those that have been entered end at this place.
  void place_openers(size_t end) {
    std::vector<MarkdownEvent> openers;
    for (; !pending_.empty() && !is_lost_; pending_.pop_back()) {
      const MD_SPANTYPE span = pending_.back();
      const char sign = byte(end - 1);
      const bool is_link = span == MD_SPAN_A || span == MD_SPAN_IMG;
      const bool is_double = span == MD_SPAN_STRONG || span == MD_SPAN_IMG || (sign == '~' && byte(end - 2) == '~');
      const Type type = !is_link              ? Type::emphasis
                        : span == MD_SPAN_IMG ? Type::image
                        : sign == '<'         ? Type::autolink
                                              : Type::link;
      is_lost_ = !contains(is_link ? "[<" : "*_~", sign) || (is_double && end < 2);
      openers.push_back({Kind::open, type, {end - (is_double ? 2 : 1), end}, std::to_string(span)});
      end = openers.back().range.begin;
    }
    for (auto opener = openers.rbegin(); opener != openers.rend(); ++opener) {
      open_.push_back(result_.events.size());
      add(*opener);
    }
  }

  void leave(MD_SPANTYPE span, const void* detail) {
    if (span == MD_SPAN_CODE) is_lost_ = is_lost_ || is_code_new_;
    if (span == MD_SPAN_CODE) return;
    if (!pending_.empty()) place_openers(text_.find("[]", done_) + 1);
    // md4c sometimes pairs a sign with one in a link's address, and then reports only one end.
    is_lost_ = is_lost_ || open_.empty() || result_.events[open_.back()].text != std::to_string(span);
    if (is_lost_) return;
    const size_t first = open_.back();
    const MarkdownEvent opener = result_.events[first];
    open_.pop_back();
    MarkdownEvent closer{Kind::close, opener.type, {done_, done_ + opener.range.size()}};
    if (opener.type == Type::autolink) {
      result_.events.resize(first);
      const text::Range inside{opener.range.end, done_};
      result_.events.push_back(
          {Kind::code, opener.type, {opener.range.begin, ++done_}, std::string(inside.in(source_))});
      return;
    }
    if (opener.type == Type::emphasis) is_lost_ = byte(done_) != text_[opener.range.begin];
    if (span == MD_SPAN_A) {
      const auto* link = static_cast<const MD_SPAN_A_DETAIL*>(detail);
      close_link(closer, opener.range.end, link->href, link->title);
    } else if (span == MD_SPAN_IMG) {
      const auto* image = static_cast<const MD_SPAN_IMG_DETAIL*>(detail);
      close_link(closer, opener.range.end, image->src, image->title);
    }
    add(std::move(closer));
  }

  // Finds the address and any title that begin here. Returns what follows them.
  size_t read_target(size_t at, MarkdownEvent& closer) const {
    const bool has_brackets = byte(at) == '<';
    closer.address =
        has_brackets ? text::Range{at + 1, until(at + 1, ">")} : text::Range{at, until(at, " \t\r\n)", true)};
    at = skip_space(closer.address.end + (has_brackets ? 1 : 0));
    if (!contains("\"'(", byte(at))) return at;
    closer.title = {at + 1, until(at + 1, byte(at) == '(' ? ")" : text_.substr(at, 1))};
    return skip_space(closer.title.end + 1);
  }

  void close_link(MarkdownEvent& closer, size_t inside, const MD_ATTRIBUTE& address, const MD_ATTRIBUTE& title) {
    const size_t next = done_ + 1;
    is_lost_ = byte(done_) != ']';
    if (is_lost_) return;
    if (title.size > 0) closer.text.assign(title.text, title.size);
    if (byte(next) == '(') {
      closer.range.end = read_target(skip_space(next + 1), closer) + 1;
      if (byte(closer.range.end - 1) == ')') return;
    }
    // An address or title that has no escapes is where its definition has it.
    closer.address = place_of({address.text, address.size}), closer.title = place_of({title.text, title.size});
    if (const size_t at = closer.address.begin; at > 0 && title.size > 0)
      read_target(at - (text_[at - 1] == '<' ? 1 : 0), closer);
    const size_t end = byte(next) == '[' ? until(next + 1, "[]") : done_;
    const bool has_label = byte(end) == ']' && end > next + 1;
    closer.range.end = byte(end) == ']' ? end + 1 : next;
    closer.label = has_label ? text::Range{next + 1, end} : text::Range{inside, done_};
  }

  void read(MD_TEXTTYPE type, std::string_view content) {
    const text::Range range = place_of(content);
    if (is_lost_) return;
    if (type == MD_TEXT_HTML) return read_html(range);
    continues_html_ = false;
    if (type == MD_TEXT_CODE) return read_code(range, content);
    if (type == MD_TEXT_BR || type == MD_TEXT_SOFTBR) {
      if (!pending_.empty()) place_openers(text_.find('[', done_) + 1);
      const size_t end = text_.find_first_of("\r\n", done_);
      return add(
          {type == MD_TEXT_BR ? Kind::hard_break : Kind::soft_break, Type::other, {done_, skip(end, " \t\r\n>")}});
    }
    is_lost_ = range.size() == 0;
    // A quote mark that was skipped has turned out to be text.
    if (range.begin < done_ && !result_.events.empty() && result_.events.back().range.begin < range.begin)
      done_ = result_.events.back().range.end = range.begin;
    const bool is_escaped = range.begin > done_ && text_[range.begin - 1] == '\\';
    place_openers(range.begin - (is_escaped ? 1 : 0));
    if (is_escaped) add({Kind::character, Type::other, {range.begin - 1, range.begin + 1}, {content[0]}});
    if (type == MD_TEXT_ENTITY) return add({Kind::character, Type::other, range, take_reference(content)});
    read_text({range.begin + (is_escaped ? 1 : 0), range.end});
  }

  void read_text(text::Range range) {
    const auto begin_of = [](const markup::InlineCode& code) { return code.range.begin; };
    for (auto code = std::ranges::lower_bound(masked_.codes, range.begin, {}, begin_of);
         code != masked_.codes.end() && code->range.end <= range.end; ++code) {
      if (code->range.begin > range.begin) add({Kind::text, Type::other, {range.begin, code->range.begin}});
      add({code->role == markup::Role::boundary ? Kind::statement : Kind::code, Type::masked, code->range,
           std::string(code->range.in(source_))});
      range.begin = code->range.end;
    }
    if (range.size() > 0) add({Kind::text, Type::other, range});
  }

  void read_code(const text::Range& range, std::string_view content) {
    if (is_code_new_ && range.size() > 0) {
      const size_t inside = text_.rfind('`', range.begin - 1) + 1;
      const size_t begin = text_.substr(0, inside).find_last_not_of('`') + 1;
      const size_t size = inside - std::clamp(done_, begin, inside);
      size_t end = text_.find('`', inside);
      while (end < text_.size() && skip(end, "`") - end != size) end = text_.find('`', skip(end, "`"));
      place_openers(inside - size);
      add({Kind::code, Type::other, {inside - size, std::min(end, text_.size()) + size}});
      is_code_new_ = false;
    }
    if (MarkdownEvent& last = result_.events.back(); last.kind == Kind::code && !is_code_new_)
      last.text += range.size() > 0 ? range.in(source_) : content;
  }

  // Its lines come one by one, with line ends and indentation of md4c's own.
  void read_html(const text::Range& range) {
    const bool continues = continues_html_ || is_html_block_ || byte(range.begin) != '<';
    if (range.size() > 0 && continues && result_.events.back().kind == Kind::html) {
      std::replace(result_.html.data() + done_, result_.html.data() + std::max(done_, range.begin), '>', ' ');
      done_ = result_.events.back().range.end = range.end;
    } else if (range.size() > 0) {
      place_openers(range.begin);
      add({Kind::html, Type::other, range});
    }
    continues_html_ = range.size() == 0;
  }

  std::string_view source_;
  MaskedMarkdown masked_;
  std::string_view text_;
  ParsedMarkdown result_;
  size_t done_ = 0, block_start_ = 0;  // a place in the text, and the number of an event
  std::vector<MD_SPANTYPE> pending_;
  std::vector<size_t> open_;
  bool is_lost_ = false, is_code_new_ = false, is_html_block_ = false, continues_html_ = false;
};

bool is_table_rule(std::string_view line) {
  line = strip_front(line, " \t>");
  return strip_front(line, " \t\r\n|:-").empty() && contains(line, '|') && contains(line, '-') &&
         !line.starts_with("- ");
}

// md4c wants a blank line before a table, and three hyphens for each column. GitHub needs neither, so they are added.
struct PaddedTables {
  std::string text;
  std::map<size_t, size_t> added{{0, 0}};  // how many bytes, up to each place in `text`

  PaddedTables(std::string_view markdown, size_t begin) : text(markdown.substr(0, begin)) {
    const auto line_from = [&](size_t at) {
      return markdown.substr(at, std::min(markdown.find('\n', at), markdown.size()) + 1 - at);
    };
    bool is_in_table = false;
    for (size_t at = begin; at < markdown.size();) {
      const std::string_view line = line_from(at), next = line_from(at += line.size());
      const bool is_head = !is_in_table && is_table_rule(next);
      is_in_table = is_head || (is_in_table && contains(line, '|'));
      if (is_head) insert(std::string(line.substr(0, line.find_first_not_of(" \t>"))) + '\n');
      text += line;
      if (!is_head) continue;
      for (const char byte : next) {
        if (byte == '-' && !text.ends_with('-')) insert("--");
        text += byte;
      }
      at += next.size();
    }
  }

  void insert(std::string_view bytes) { added.emplace((text += bytes).size(), added.rbegin()->second + bytes.size()); }
  size_t source_of(size_t at) const { return at - std::prev(added.upper_bound(at))->second; }
};

}  // namespace

ParsedMarkdown parse_markdown(std::string_view markdown, size_t begin) {
  const PaddedTables padded(markdown, begin);
  ParsedMarkdown parsed = MarkdownLocator(padded.text, begin).run();
  for (MarkdownEvent& event : parsed.events) {
    for (text::Range* range : {&event.range, &event.address, &event.title, &event.label})
      *range = {padded.source_of(range->begin), padded.source_of(range->end)};
  }
  for (size_t at = 0; at < parsed.html.size(); ++at) parsed.html[padded.source_of(at)] = parsed.html[at];
  parsed.html.resize(markdown.size());
  return parsed;
}

std::string unwrapped(std::string_view markdown) {
  std::string line;
  for (size_t end = 0; (end = markdown.find_first_of("\r\n")) != std::string_view::npos;) {
    line.append(markdown.substr(0, end)) += ' ';
    markdown = strip_front(markdown.substr(end), " \t\r\n>");
  }
  return line.append(markdown);
}

}  // namespace nmt::formats
