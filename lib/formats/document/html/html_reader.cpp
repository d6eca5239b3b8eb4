#include "formats/document/html/html_reader.h"

#include <unicode/uloc.h>

#include <algorithm>
#include <array>

#include "base/strings.h"
#include "text/language.h"
#include "text/scan.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace html_names {
namespace {

// These end a paragraph that is left open.
constexpr std::string_view blocks =
    " address article aside blockquote center dd details dialog dir div dl dt fieldset figcaption figure footer form h1"
    " h2 h3 h4 h5 h6 header hgroup hr li listing main menu nav ol p plaintext pre search section summary table ul xmp ";
constexpr std::string_view other_boundaries =
    " applet area audio base body canvas caption col colgroup datalist frame frameset head html iframe legend link map"
    " marquee meta noembed noframes noscript object optgroup option param script select source style tbody td template"
    " textarea tfoot th thead title tr track video ";
constexpr std::string_view empty =
    " area base basefont bgsound br col embed frame hr image img input keygen link meta param source track wbr ";
constexpr std::string_view raw = " iframe noembed noframes script style textarea title xmp ";
constexpr std::string_view kept =
    " code iframe kbd listing math noembed noframes plaintext pre rp rt samp script style svg tt var xmp ";
// Browsers open these again if the end of another element closes them.
constexpr std::string_view formatting = " a b big code em font i nobr s small strike strong tt u ";
// No tag within these closes an element outside, unless it is a table's.
constexpr std::string_view scopes = " applet caption foreignobject marquee object table td template th ";
constexpr std::string_view table_parts = " caption table tbody td tfoot th thead tr ";
constexpr std::string_view prose_of_meta =
    " abstract description keywords og:description og:image:alt og:title title twitter:description twitter:image:alt"
    " twitter:title ";
constexpr std::string_view headings = " h1 h2 h3 h4 h5 h6 ";

bool is_boundary(const std::string& name) { return lists(blocks, name) || lists(other_boundaries, name); }
bool is_link(const std::string& name) { return name == "a" || name == "button"; }

bool is_prose(const HtmlTag& tag, const std::string& attribute, std::string_view html) {
  if (attribute == "value") return tag.name == "input" && lists(" button reset submit ", tag.keyword("type", html));
  if (attribute == "content") {
    const auto names_prose = [&](std::string_view key) { return lists(prose_of_meta, tag.keyword(key, html)); };
    return tag.name == "meta" &&
           std::ranges::any_of(std::array{"name", "property", "http-equiv", "itemprop"}, names_prose);
  }
  return lists(
             " alt aria-description aria-label aria-placeholder aria-roledescription aria-valuetext placeholder title ",
             attribute) ||
         lists(" optgroup:label option:label table:summary td:abbr th:abbr track:label ", tag.name + ":" + attribute);
}

}  // namespace
}  // namespace html_names

using markup::Role;

HtmlReader::HtmlReader(std::string_view html, Passages& passages, const std::string& language)
    : html_(html),
      passages_(passages),
      language_(language),
      direction_(uloc_isRightToLeft(language.c_str()) != 0 ? "rtl" : "ltr") {}

void HtmlReader::read(const text::Range& part) {
  const std::string_view html = html_.substr(0, part.end);
  size_t done = part.begin;
  const auto add_text_up_to = [&](size_t end) {
    if (!is_keeping()) add_html_text(html_, {done, end}, false, pieces_);
  };
  for (size_t at = done; at < part.end;) {
    const std::optional<markup::InlineCode> code = template_at(html, at);
    const std::optional<HtmlTag> tag = code ? std::nullopt : html_tag_at(html, at);
    if (!tag) {
      at = code ? code->range.end : at + 1;
      continue;
    }
    add_text_up_to(at);
    done = tag->range.end;
    if (tag->kind == HtmlTag::Kind::start) done = read_start(*tag, part.end);
    if (tag->kind == HtmlTag::Kind::end) read_end(*tag);
    // One that has no end must stay the last.
    if (tag->kind == HtmlTag::Kind::other) add({tag->range, done < html_.size() ? Role::marker : Role::boundary});
    has_doctype_ = has_doctype_ || tag->name == "!doctype";
    // In Markdown, a block of HTML may be one only while its first tag has a line to itself.
    if (at == part.begin && strip_front(html.substr(tag->range.end), " \t\r").starts_with('\n'))
      add_boundary({done, done});
    at = done;
  }
  add_text_up_to(part.end);
}

void HtmlReader::add(Piece piece) {
  if (!is_keeping()) add_piece(pieces_, std::move(piece));
}

void HtmlReader::close_from(size_t begin) {
  while (!open_.empty() && open_.back().begin >= begin) close_at(open_.size() - 1);
}

void HtmlReader::flush(Passage::Syntax syntax) {
  passages_.cut(pieces_, syntax);
  pieces_.clear();
}

// Returns where reading goes on.
size_t HtmlReader::read_start(const HtmlTag& tag, size_t end) {
  using namespace html_names;
  close_implied(tag.name);
  const bool was_keeping = is_keeping(), is_translated = wants_translation(tag).value_or(!was_keeping);
  const bool is_foreign = tag.name == "svg" || tag.name == "math" ||
                          (!open_.empty() && open_.back().is_foreign && open_.back().name != "foreignobject");
  const bool is_kept = !is_translated || lists(kept, tag.name), is_block = !is_foreign && is_boundary(tag.name);
  const bool is_empty = tag.closes_itself || lists(empty, tag.name);
  if (is_translated) set_language(tag), read_attributes(tag);
  if (const HtmlAttribute* address = tag.attribute("href")) addresses_.push_back(address->value);
  anchors_.insert({tag.keyword("id", html_), tag.name == "a" ? tag.keyword("name", html_) : ""});
  has_elements_ = true;

  if (is_block || (!is_empty && is_kept != was_keeping)) {
    add_boundary(tag.range);
  } else if (is_empty && !is_foreign && !lists(empty, tag.name)) {
    add({tag.range, Role::edge});  // only in XHTML does it close itself
  } else if (is_empty) {
    add({tag.range, tag.name == "br" ? Role::line_break : tag.name == "wbr" ? Role::marker : Role::single});
  } else {
    add({tag.range, Role::open, "", tag.range.begin, is_link(tag.name)});
  }
  if (is_empty) return tag.range.end;
  open({tag.name, tag.range.begin, is_kept, is_foreign});
  passages_.check_depth(open_.size(), tag.range.begin);
  return !is_foreign && lists(raw, tag.name) ? read_raw_text(tag, end) : tag.range.end;
}

size_t HtmlReader::read_raw_text(const HtmlTag& tag, size_t end) {
  const std::string_view html = html_.substr(0, end_of_raw_text(html_.substr(0, end), tag.range.end, tag.name));
  for (size_t at = tag.range.end; at < html.size() && !is_keeping();) {
    const size_t line_end = tag.name == "textarea" ? std::min(html.find('\n', at), html.size()) : html.size();
    add_html_text(html_, {at, line_end}, false, pieces_);
    add_boundary({line_end, line_end});
    at = line_end + 1;
  }
  return html.size();
}

void HtmlReader::read_end(const HtmlTag& tag) {
  using namespace html_names;
  const std::string names = lists(headings, tag.name) ? std::string(headings) : " " + tag.name + " ";
  // What follows the end of the body is still in it.
  const std::optional<size_t> depth =
      lists(" body html ", tag.name) ? std::nullopt
                                     : find_open(names, lists(table_parts, tag.name) ? " table template " : scopes);
  if (!depth) return is_boundary(tag.name) ? add_boundary(tag.range) : add({tag.range, Role::edge});
  const Element element = open_[*depth];
  const bool was_keeping = is_keeping(), is_block = !element.is_foreign && is_boundary(tag.name);
  const auto inside = std::span(open_).subspan(*depth + 1);
  const bool holds_block = !is_block && !element.is_foreign &&
                           std::ranges::any_of(inside, [](const Element& one) { return is_boundary(one.name); });
  if (!holds_block) close_down_to(*depth);
  if (holds_block) close_at(*depth);
  if (!is_block && element.is_kept && !is_keeping() && !pieces_.empty() &&
      pieces_.back().range.begin == element.begin) {
    pieces_.back() = {{element.begin, tag.range.end}, Role::value};
  } else if (is_block || was_keeping != is_keeping()) {
    add_boundary(tag.range);
  } else {
    add({tag.range, Role::close, "", element.begin, is_link(tag.name)});
  }
}

void HtmlReader::read_attributes(const HtmlTag& tag) {
  for (const auto& [name, value, is_quoted] : tag.attributes) {
    if (!html_names::is_prose(tag, name, html_)) continue;
    std::vector<Piece> pieces;
    add_html_text(html_, value, true, pieces);
    passages_.cut(pieces, is_quoted ? Passage::Syntax::attribute : Passage::Syntax::unquoted_attribute);
  }
}

// Nothing if it is as for the element round it. What is marked as in another language than the page is a quotation.
std::optional<bool> HtmlReader::wants_translation(const HtmlTag& tag) {
  const std::string language = tag.keyword(tag.attribute("lang") != nullptr ? "lang" : "xml:lang", html_);
  const bool is_known = keeps_quotations && text::is_language_code(language);
  if (is_known && lists(" body html ", tag.name)) page_language_ = language;
  std::string classes = " " + tag.keyword("class", html_) + " ";
  std::ranges::replace_if(
      classes, [](char byte) { return contains("\t\n\r", byte); }, ' ');
  const std::string translate = tag.keyword("translate", html_);
  if (translate == "no" || lists(classes, "notranslate")) return false;
  if (translate == "yes") return true;
  if (is_known && !page_language_.empty() && !text::is_same_language(language, page_language_)) return false;
  return std::nullopt;
}

void HtmlReader::set_language(const HtmlTag& tag) {
  if (language_.empty()) return;
  // Returns the attribute if the tag lacks it. A template's choice stays.
  const auto set = [&](const std::string& name, const std::string& value) {
    const HtmlAttribute* old = tag.attribute(name);
    if (old == nullptr) return fmt::format(" {}=\"{}\"", name, value);
    const std::string_view was = old->value.in(html_);
    if (was.empty() && old->is_quoted)
      passages_.edits.push_back({old->value.begin, old->value.end + 1, value + html_[old->value.end]});
    if (!was.empty() && was != "auto" && was.find_first_of("{<$@") == std::string_view::npos)
      passages_.edits.push_back({old->value.begin, old->value.end, value});
    return std::string();
  };
  std::string lacking = set("lang", language_);
  set("xml:lang", language_);
  if (tag.keyword("http-equiv", html_) == "content-language") set("content", language_);
  const bool is_labelled = lacking.empty() || lists(" body html ", tag.name);
  if (const std::string direction = is_labelled ? set("dir", direction_) : ""; direction_ == "rtl")
    lacking += direction;

  const text::Range name{tag.range.begin, tag.range.begin + 1 + tag.name.size()};
  const std::string start(name.in(html_));
  if (tag.name == "html") {
    passages_.edits.push_back({name.begin, name.end, start + lacking});
  } else if (!has_elements_ && (has_doctype_ || lists(" body head ", tag.name))) {
    const std::string_view direction = direction_ == "rtl" ? " dir=\"rtl\"" : "";
    passages_.edits.push_back(
        {name.begin, name.end, fmt::format("<html lang=\"{}\"{}>{}", language_, direction, start)});
  }
}

// The elements whose end tags may be left out before this start tag.
void HtmlReader::close_implied(const std::string& name) {
  using namespace html_names;
  const auto close = [&](std::string_view names, std::string_view barriers) {
    if (const std::optional<size_t> depth = find_open(names, barriers)) close_down_to(*depth);
  };
  if (lists(blocks, name)) {
    while (!open_.empty() && open_.back().is_foreign && open_.back().name != "foreignobject")
      close_at(open_.size() - 1);
    close(" p ", scopes);
  }
  if (name == "li") close(" li ", " menu ol table ul ");
  if (name == "dd" || name == "dt") close(" dd dt ", " dl table ");
  if (name != "table" && lists(table_parts, name)) close(" caption td th ", " table ");
  if (lists(" tbody tfoot thead tr ", name)) close(" tr ", " table ");
  if (lists(" tbody tfoot thead ", name)) close(" tbody tfoot thead ", " table ");
  if (name == "option" || name == "optgroup") close(" option ", " select ");
  if (name == "optgroup") close(" optgroup ", " select ");
  if (name == "body") close(" head ", scopes);
  if (lists(" rb rp rt ", name)) close(" rb rp rt ", " ruby ");
  if (name == "a") close(" a ", std::string(blocks).append(scopes));
  if (lists(headings, name) && !open_.empty() && lists(headings, open_.back().name)) close_at(open_.size() - 1);
}

std::optional<size_t> HtmlReader::find_open(std::string_view names, std::string_view barriers) const {
  const auto innermost = [&](std::string_view list) {
    std::optional<size_t> begin;
    while (!list.empty()) {
      const auto found = begins_.find(text::take_until(list, ' '));
      if (found != begins_.end()) begin = std::max(begin.value_or(0), found->second.back());
    }
    return begin;
  };
  const std::optional<size_t> begin = innermost(names);
  if (!begin || (*begin != open_.back().begin && innermost(barriers) > begin)) return std::nullopt;
  return std::ranges::lower_bound(open_, *begin, {}, &Element::begin) - open_.begin();
}

void HtmlReader::open(const Element& element) {
  open_.push_back(element);
  begins_[element.name].push_back(element.begin);
}

// It must be the innermost of its name.
void HtmlReader::close_at(size_t depth) {
  const auto named = begins_.find(open_[depth].name);
  named->second.pop_back();
  if (named->second.empty()) begins_.erase(named);
  open_.erase(open_.begin() + static_cast<ptrdiff_t>(depth));
}

// Of those that browsers open again, only one that keeps its text matters here.
void HtmlReader::close_down_to(size_t depth) {
  std::optional<Element> reopened;
  for (size_t i = depth; i < open_.size() && !lists(html_names::scopes, open_[i].name); ++i) {
    if (i > depth && open_[i].is_kept && !open_[i - 1].is_kept && lists(html_names::formatting, open_[i].name))
      reopened = open_[i];
  }
  while (open_.size() > depth) close_at(open_.size() - 1);
  if (reopened) open(*reopened);
}

std::string html_language(const std::string& code) {
  if (code.empty()) return "";
  std::string tag =
      text::canonical_language(code) + code.substr(0, code.find('@')).substr(text::main_language(code).size());
  std::ranges::replace(tag, '_', '-');
  return tag;
}

void add_html_text(std::string_view html, const text::Range& part, bool is_attribute, std::vector<Piece>& pieces) {
  html = html.substr(0, part.end);
  for (size_t at = part.begin; at < part.end; at = pieces.back().range.end) {
    std::string_view rest = html.substr(at);
    if (const std::optional<markup::InlineCode> code = template_at(html, at)) {
      pieces.push_back({code->range, code->role});
    } else if (rest[0] == '&') {
      std::string characters = take_reference(rest, is_attribute);
      // XHTML may define entities of its own.
      const bool is_unknown = characters.size() > 2 && characters.starts_with('&') && characters.ends_with(';');
      pieces.push_back(
          {{at, part.end - rest.size()}, is_unknown ? std::optional(Role::value) : std::nullopt, characters});
    } else if (rest[0] == '\n') {
      // What follows may be the blanked marks of a Markdown quote.
      const size_t end = part.end - strip_front(rest, " \t\r\n").size();
      const bool follows_break = !pieces.empty() && pieces.back().role == Role::line_break;
      if (follows_break) pieces.back().range.end = end;
      if (!follows_break) pieces.push_back({{at, end}, std::nullopt, " "});
    } else {
      pieces.push_back({{at, std::min(html.find_first_of("&\n{$<", at + 1), part.end)}});
    }
  }
}

std::string escape_html(std::string_view text, Passage::Syntax syntax) {
  const std::string_view signs = syntax == Passage::Syntax::html        ? ""
                                 : syntax == Passage::Syntax::attribute ? "\"'|"  // a bar would end a Markdown cell
                                                                        : "\"'| =`";
  std::string html;
  for (char32_t before = 0; !text.empty();) {
    const char32_t code = text::take_character(text);
    const bool opens_template = code == '{' && (before == '$' || text.empty() || contains("{%#", text[0]));
    if (code == '&' || code == '<' || code == '>') {
      html += code == '&' ? "&amp;" : code == '<' ? "&lt;" : "&gt;";
    } else if (opens_template || code == 0xA0 || (code < 0x80 && contains(signs, static_cast<char>(code)))) {
      html += fmt::format("&#{};", static_cast<uint32_t>(code));
    } else {
      text::append_character(code, html);
    }
    before = code;
  }
  return html;
}

}  // namespace nmt::formats
