// A page of HTML or XHTML, or a fragment of one, in the charset that a browser would take it to have.
#include <algorithm>
#include <array>

#include "base/strings.h"
#include "formats/document/catalogue/xliff_inline.h"
#include "formats/document/html/html_reader.h"
#include "formats/document/openers.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

// What a meta tag or XML's declaration says, or nothing.
std::string declared_html_charset(std::string_view html) {
  for (size_t at = html.find('<'); at != std::string_view::npos; at = html.find('<', at + 1)) {
    const std::optional<HtmlTag> tag = html_tag_at(html, at);
    if (!tag) continue;
    at = tag->range.end - 1;
    if (tag->kind == HtmlTag::Kind::start && tag->name == "script" && !tag->closes_itself)
      at = end_of_raw_text(html, at, tag->name);
    if (tag->name != "meta") continue;
    if (tag->attribute("charset") != nullptr) return tag->keyword("charset", html);
    const std::string type = tag->keyword("content", html);
    if (tag->keyword("http-equiv", html) != "content-type" || !contains(type, "charset")) continue;
    const std::string_view name = strip_front(std::string_view(type).substr(type.find("charset") + 7), " =\"'");
    return std::string(name.substr(0, name.find_first_of(" ;\"'")));
  }
  return html.starts_with("<?xml") ? declared_xml_encoding(html) : "";
}

// Browsers read several charsets as their larger Windows forms, and ignore a name that they do not know.
std::string html_charset(std::string_view html) {
  static constexpr auto supersets = std::to_array<std::pair<std::string_view, std::string_view>>({
      {" ascii iso-8859-1 iso8859-1 iso_8859-1 latin1 us-ascii ", "windows-1252"},
      {" iso-8859-9 ", "windows-1254"},
      {" iso-8859-8-i ", "iso-8859-8"},
      {" gb2312 gbk ", "gb18030"},
      {" euc-kr ks_c_5601-1987 ", "cp949"},
      {" x-sjis ", "cp932"},
      {" unicode ", "utf-8"},
  });
  std::string declared = text::to_lower(text::repair_utf8(declared_html_charset(html)));
  for (const auto& [names, superset] : supersets) {
    if (lists(names, declared)) return std::string(superset);
  }
  if (text::Charset::is_known(declared)) return declared;
  // Then a page of ASCII stays one, so that it reads the same whatever a browser guesses.
  const auto is_high = [](char byte) { return static_cast<unsigned char>(byte) >= 0x80; };
  const size_t first = std::ranges::find_if(html, is_high) - html.begin();
  if (first == html.size()) return "us-ascii";
  // Windows-1252 is their default, but whole words that are not ASCII are in some other charset.
  const bool is_western = text::valid_utf8_prefix(html) == first &&
                          std::search_n(html.begin(), html.end(), 4, 0,
                                        [&](char byte, int /*any*/) { return is_high(byte); }) == html.end();
  return is_western ? "windows-1252" : "";
}

class HtmlDocument : public PassageDocument {
 public:
  HtmlDocument(const std::string& path, const DocumentOptions& options) : PassageDocument(path) {
    file_.decode(html_charset(file_.text()));
    const std::string language = html_language(options.target_language());
    // If most is in another language than the page, it is the page that is mislabelled, as word processors save it.
    const size_t all = read(language, false);
    if (read(language, true) < all / 2) read(language, false);
    list_units();
  }

 private:
  // Finds the passages anew, and returns the size of their text.
  size_t read(const std::string& language, bool keeps_quotations) {
    passages_.list.clear(), passages_.edits.clear();
    HtmlReader reader(file_.text(), passages_, language);
    reader.keeps_quotations = keeps_quotations;
    reader.read({0, file_.text().size()});
    reader.flush(Passage::Syntax::html);
    size_t size = 0;
    for (const Passage& passage : passages_.list) {
      size += passage.source.segment().text.size();
      for (const Piece& code : passage.codes) size -= code.range.size();
    }
    return size;
  }
  std::string escape(const Passage& passage, std::vector<Passage::Chunk>& translation) const override {
    for (Passage::Chunk& chunk : translation) chunk.text = storable(escape_html(chunk.text, passage.syntax), file_);
    return "";
  }
};

}  // namespace

std::unique_ptr<Document> open_html_document(const std::string& path, const std::string& /*earlier*/,
                                             const DocumentOptions& options) {
  return std::make_unique<HtmlDocument>(path, options);
}

}  // namespace nmt::formats
