#include "formats/gettext/po_layout.h"

#include <algorithm>

#include "base/error.h"
#include "base/strings.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

// The length of the comment, string, keyword or other byte that begins a text.
size_t token_size(std::string_view text) {
  if (text[0] == '#') return std::min(text.find('\n'), text.size());
  if (text[0] != '"') return std::clamp<size_t>(text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_"), 1, text.size());
  size_t size = 1;
  while (size < text.size() && text[size] != '"' && text[size] != '\n') size += text[size] == '\\' ? 2 : 1;
  return std::min(size + 1, text.size());
}

}  // namespace

std::vector<PoPlace> find_po_places(std::string_view text, const std::string& name) {
  std::vector<PoPlace> places;
  std::optional<size_t> flags, previous, after_comments;  // of the entry to come
  std::vector<text::Range> notes;
  std::string_view keyword;
  uint64_t line = 1;
  for (size_t at = 0; at < text.size();) {
    const std::string_view token = text.substr(at, token_size(text.substr(at)));
    if (token.size() > 1 && token[0] == '#' && contains(".:,|", token[1])) after_comments = after_comments.value_or(at);
    if (token.starts_with("#~")) {
      flags = previous = after_comments = std::nullopt;
      notes.clear();
    } else if (token.starts_with("# ") && token.substr(2).starts_with(po_note_start)) {
      notes.push_back({at, at + token.size() + 1});
    } else if (token.starts_with("#,")) {
      flags = at + 2;
    } else if (token.starts_with("#|")) {
      previous = previous.value_or(at);
    } else if (token == "domain" && (at == 0 || text[at - 1] == '\n')) {
      fail_at({name, line}, {}, "names a domain; give each domain a file of its own, without that line");
    } else if (token == "msgctxt" || token == "msgid") {
      if (keyword != "msgctxt") {
        places.push_back({line, flags, previous.value_or(at), at, at, /*is_header=*/token == "msgid",
                          after_comments.value_or(at), notes});
      }
      flags = previous = after_comments = std::nullopt;
      notes.clear();
      keyword = token;
    } else if (token == "msgstr" && !places.empty()) {
      if (keyword != token) places.back().msgstr_begin = places.back().msgstr_end = at;
      keyword = token;
    } else if (token[0] == '"' && keyword == "msgstr") {
      places.back().msgstr_end = at + token.size();
    } else if (token[0] == '"' && token.size() > 2 && !places.empty()) {
      places.back().is_header = false;
    }
    line += std::ranges::count(token, '\n');
    at += token.size();
  }
  return places;
}

bool is_real_charset(const std::string& name) {
  const std::string lower = text::to_lower(text::repair_utf8(name));
  return !lower.empty() && lower != "charset" && !lower.ends_with("ascii") && lower != "ansi_x3.4-1968";
}

std::optional<text::Edit> find_po_charset(std::string_view text, const std::vector<PoPlace>& places) {
  constexpr std::string_view key = "charset=";
  const auto header = std::ranges::find_if(places, &PoPlace::is_header);
  if (header == places.end()) return std::nullopt;
  const size_t at = header->msgstr(text).find(key);
  if (at == std::string_view::npos) return std::nullopt;
  const size_t begin = header->msgstr_begin + at + key.size();
  const size_t end = std::min(text.find_first_of("\\\"; \n", begin), header->msgstr_end);
  return text::Edit{begin, end, std::string(text.substr(begin, end - begin))};
}

std::string with_charset(std::string text, const std::string& charset, const std::string& name) {
  const std::optional<text::Edit> declared = find_po_charset(text, find_po_places(text, name));
  if (declared) text.replace(declared->begin, declared->end - declared->begin, charset);
  return text;
}

}  // namespace nmt::formats
