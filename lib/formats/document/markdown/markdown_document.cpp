// CommonMark with GitHub's extensions, front matter, and the HTML within it.
#include <map>

#include "base/strings.h"
#include "formats/document/html/html_reader.h"
#include "formats/document/markdown/markdown_anchors.h"
#include "formats/document/markdown/markdown_front_matter.h"
#include "formats/document/markdown/markdown_writer.h"
#include "formats/document/openers.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

// Makes pieces of the events. They go through the reader of HTML, as its elements may enclose Markdown.
class MarkdownReader {
 public:
  MarkdownReader(const ParsedMarkdown& markdown, Passages& passages, const std::string& language)
      : text_(markdown.html), passages_(passages), html_(text_, passages, language) {
    for (const MarkdownEvent& event : markdown.events) read(event);
  }

  // The addresses that do not lead to an anchor which the author has named.
  std::vector<text::Range> addresses() const {
    std::vector<text::Range> all = addresses_;
    all.insert(all.end(), html_.addresses().begin(), html_.addresses().end());
    std::erase_if(all, [&](const text::Range& address) {
      const std::string anchor = anchor_of(address.in(text_));
      return anchor.empty() || anchors_.contains(anchor) || html_.anchors().contains(anchor);
    });
    return all;
  }

 private:
  using Kind = MarkdownEvent::Kind;
  using Type = MarkdownEvent::Type;
  using Role = markup::Role;

  void read(const MarkdownEvent& event) {
    const text::Range& range = event.range;
    switch (event.kind) {
      case Kind::block_begin:
      case Kind::block_end: return read_block(event);
      case Kind::text: return read_text(range);
      case Kind::character: return add({range, std::nullopt, event.text});
      case Kind::soft_break: return add({range, std::nullopt, " "});
      case Kind::hard_break: return add({range, Role::line_break});
      case Kind::code: return add({range, event.text.starts_with("[^") ? Role::marker : Role::value});
      case Kind::statement:
        if (event.text.starts_with("{#"))
          anchors_.insert(anchor_of(event.text.substr(1, event.text.find_first_of(" }") - 1)));
        return add({range, Role::boundary});
      case Kind::html: return images_.empty() ? html_.read(range) : add({range, Role::single});
      case Kind::open: return read_opener(event);
      case Kind::close: return read_closer(event);
      case Kind::lost: return passages_.add_obstacle(range.begin, "its markup is too tangled to be taken apart");
    }
  }

  void add(Piece piece) { images_.empty() ? html_.add(std::move(piece)) : add_piece(images_.back(), std::move(piece)); }

  // A tag that is left open in a paragraph is mostly a mere word in angle brackets, so it ends there.
  void read_block(const MarkdownEvent& event) {
    html_.flush(is_html_block_ ? Passage::Syntax::html : Passage::Syntax::markdown);
    if (!is_html_block_) html_.close_from(block_begin_);
    is_html_block_ = event.type == Type::html_block;
    block_begin_ = event.range.begin;
    depth_ = event.kind == Kind::block_begin ? depth_ + 1 : depth_ - 1;
    passages_.check_depth(depth_, block_begin_);
  }

  // GitHub makes a link of a bare address, in which it takes a backslash as it stands.
  void read_text(const text::Range& range) {
    size_t done = range.begin;
    for (const markup::Span& span : markup::find_all_spans(range.in(text_), {.is_prose = true})) {
      if (span.kind != markup::SpanKind::url && span.kind != markup::SpanKind::email) continue;
      if (range.begin + span.begin > done) add({{done, range.begin + span.begin}});
      add({{range.begin + span.begin, done = range.begin + span.end}, Role::value});
    }
    if (range.end > done) add({{done, range.end}});
  }

  void read_opener(const MarkdownEvent& event) {
    openers_.push_back(event.range.begin);
    passages_.check_depth(openers_.size(), event.range.begin);
    if (event.type == Type::image) images_.emplace_back();
    add({event.range, Role::open, "", event.range.begin, event.type == Type::link});
  }

  void read_closer(const MarkdownEvent& event) {
    const size_t begin = openers_.back();
    openers_.pop_back();
    const bool is_own_label = event.label.size() > 0 && event.label.begin < event.range.begin;
    add({event.range, Role::close, "", begin, event.type == Type::link,
         is_own_label ? unwrapped(event.label.in(text_)) : ""});
    addresses_.push_back(event.address);
    if (!html_.is_keeping() && titles_.insert(event.title.begin).second) read_title(event.title);
    if (event.type != Type::image) return;
    if (!html_.is_keeping()) passages_.cut(images_.back(), Passage::Syntax::markdown);
    images_.pop_back();
    add({{begin, event.range.end}, Role::single});
  }

  void read_title(const text::Range& title) {
    const std::string_view text = text_.substr(0, title.end);
    std::vector<Piece> pieces;
    size_t done = title.begin;
    for (size_t at = done; (at = text.find('\\', at)) < text.size() - 1; ++at) {
      if (std::ispunct(static_cast<unsigned char>(text[at + 1])) == 0) continue;
      add_html_text(text_, {done, at}, true, pieces);
      pieces.push_back({{at, at + 2}, std::nullopt, {text[at + 1]}});
      done = ++at + 1;
    }
    add_html_text(text_, {done, title.end}, true, pieces);
    passages_.cut(pieces, Passage::Syntax::link_title);
  }

  std::string_view text_;
  Passages& passages_;
  HtmlReader html_;
  size_t depth_ = 0, block_begin_ = 0;
  bool is_html_block_ = false;
  std::vector<size_t> openers_;
  std::vector<std::vector<Piece>> images_;  // the descriptions of those that are open
  std::set<size_t> titles_;                 // links may share one, in their definition
  std::vector<text::Range> addresses_;
  std::set<std::string> anchors_;
};

class MarkdownDocument : public PassageDocument {
 public:
  MarkdownDocument(const std::string& path, const DocumentOptions& options) : PassageDocument(path) {
    file_.decode("");
    const std::string language = html_language(options.target_language());
    body_ = read_front_matter(passages_, language);
    const ParsedMarkdown markdown = parse_markdown(file_.text(), body_);
    addresses_ = MarkdownReader(markdown, passages_, language).addresses();
    anchors_ = heading_anchors(markdown);
    list_units();
  }

  std::string finish() override {
    if (!addresses_.empty()) follow_headings();
    return PassageDocument::finish();
  }

 private:
  std::string escape(const Passage& passage, std::vector<Passage::Chunk>& translation) const override {
    using enum Passage::Syntax;
    if (passage.syntax == markdown)
      return escape_markdown(file_.text(), passage, translation) ? "" : "its translation would change the markup";
    for (Passage::Chunk& chunk : translation) {
      chunk.text = passage.syntax == setting      ? quote_setting(chunk.text)
                   : passage.syntax == link_title ? escape_link_title(chunk.text)
                                                  : escape_html(chunk.text, passage.syntax);
    }
    return "";
  }

  void follow_headings() {
    const std::vector<std::string> anchors = heading_anchors(parse_markdown(draft({body_, file_.text().size()})));
    std::map<std::string, std::string> changed;
    for (size_t i = 0; i < std::min(anchors.size(), anchors_.size()); ++i) {
      if (anchors[i] != anchors_[i]) changed[anchors_[i]] = anchors[i];
    }
    for (const text::Range& address : addresses_) {
      if (const auto found = changed.find(anchor_of(address.in(file_.text()))); found != changed.end())
        passages_.edits.push_back({address.begin, address.end, "#" + found->second});
    }
  }

  size_t body_ = 0;                     // where the front matter ends
  std::vector<text::Range> addresses_;  // that may lead to a heading
  std::vector<std::string> anchors_;
};

}  // namespace

std::unique_ptr<Document> open_markdown_document(const std::string& path, const std::string& /*earlier*/,
                                                 const DocumentOptions& options) {
  return std::make_unique<MarkdownDocument>(path, options);
}

}  // namespace nmt::formats
