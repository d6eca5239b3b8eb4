// Finds the passages in HTML, be it a page or the tags and blocks of it in Markdown.
#pragma once

#include <map>
#include <set>

#include "formats/document/html/html_tokens.h"
#include "formats/document/html/passages.h"

namespace nmt::formats {

class HtmlReader {
 public:
  // `html` is the file's text, in which all that is not HTML may be blanked. `language` is the target's tag, or empty.
  HtmlReader(std::string_view html, Passages& passages, const std::string& language);

  // The elements that are open at the end of one part are so in the next.
  void read(const text::Range& part);
  // For another syntax round the HTML. The piece is left out if it is within an element that is not translated.
  void add(Piece piece);
  bool is_keeping() const { return !open_.empty() && open_.back().is_kept; }
  // Closes the elements that were opened from this place on.
  void close_from(size_t begin);
  // Makes passages of all the pieces so far.
  void flush(Passage::Syntax syntax);

  // Whether an element is left as it is if its `lang` is not that of the page.
  bool keeps_quotations = true;

  const std::vector<text::Range>& addresses() const { return addresses_; }
  const std::set<std::string>& anchors() const { return anchors_; }

 private:
  struct Element {
    std::string name;
    size_t begin;
    bool is_kept, is_foreign;  // it is not translated; it is SVG or MathML
  };

  size_t read_start(const HtmlTag& tag, size_t end);
  size_t read_raw_text(const HtmlTag& tag, size_t end);
  void read_end(const HtmlTag& tag);
  void read_attributes(const HtmlTag& tag);
  std::optional<bool> wants_translation(const HtmlTag& tag);
  void set_language(const HtmlTag& tag);
  void close_implied(const std::string& name);
  std::optional<size_t> find_open(std::string_view names, std::string_view barriers) const;
  void close_down_to(size_t depth);
  void open(const Element& element);
  void close_at(size_t depth);
  void add_boundary(const text::Range& range) { pieces_.push_back({range, markup::Role::boundary}); }

  std::string_view html_;
  Passages& passages_;
  std::string language_, direction_, page_language_;
  bool has_doctype_ = false, has_elements_ = false;
  std::vector<Element> open_;
  std::map<std::string, std::vector<size_t>, std::less<>> begins_;  // of the open elements of each name
  std::vector<Piece> pieces_;
  std::vector<text::Range> addresses_;
  std::set<std::string> anchors_;
};

// A language's code as `lang` has it: pt-BR for pt_BR.
std::string html_language(const std::string& code);

// Adds the pieces of a part that has no tags.
void add_html_text(std::string_view html, const text::Range& part, bool is_attribute, std::vector<Piece>& pieces);

// For a passage of HTML, or of one of its attributes.
std::string escape_html(std::string_view text, Passage::Syntax syntax);

}  // namespace nmt::formats
