#include "formats/corpus/inline_codes.h"

#include <algorithm>
#include <deque>

#include "base/hash.h"
#include "base/strings.h"
#include "formats/xml/xliff_terms.h"
#include "markup/outline.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

// A tab or a line break parts two words, even when its code goes.
bool parts_words(const XmlNode& code, std::string_view content) {
  for (const char* attribute : {"type", "ctype", "subType"}) {
    const std::string type = text::to_lower(code.attribute(attribute));
    if (is_one_of(type.substr(type.find_last_of("-:") + 1), {"lb", "pb", "br", "tab", "nbsp", "space"})) return true;
  }
  const std::string lower = text::to_lower(content.substr(0, 200));
  const std::string_view start = std::string_view(lower).substr(lower.starts_with('{') ? 1 : 0);
  const auto begins = [&](std::string_view mark) { return start.starts_with(mark); };
  constexpr std::array<std::string_view, 10> marks{"<br",   "<w:br", "<w:tab", "<tab/",  "<mq:ch",
                                                   "&nbsp", "\\t",   "\\n",    "\\line", "\\par"};
  return (!content.empty() && text::is_blank(content)) || std::ranges::any_of(marks, begins);
}

// The size of the tag that begins a text, if it is one such as <g0>, </g0>, <x1/> or <br2/>, which OmegaT writes as
// text. HTML's headings look the same.
size_t shortcut_size(std::string_view text) {
  const size_t name = text.starts_with("</") ? 2 : 1;
  const size_t digits = text.substr(name).starts_with("br") ? name + 2 : name + 1;
  const size_t end = text.find_first_not_of("0123456789", digits);
  if (end == std::string_view::npos || end == digits || text[name] < 'a' || text[name] > 'z') return 0;
  if (text[name] == 'h' && text[digits] != '0') return 0;
  return text[end] == '>' ? end + 1 : text.substr(end).starts_with("/>") ? end + 2 : 0;
}

// A code that stands alone, and so may be a placeholder.
struct LoneCode {
  size_t at;                        // in the text without it
  std::array<std::string, 3> keys;  // by which its copy is known: an id, its content, and the same for all
  std::string token;                // what is written for it
  LoneCode* partner = nullptr;
};

class SideText {
 public:
  SideText(const XmlNode* element, Tags tags) : keeps_(tags >= Tags::keep), marks_(tags == Tags::mark) {
    if (element != nullptr) add_content(*element);
  }

  std::string written() const {
    std::string result;
    size_t copied = 0;
    for (const LoneCode& code : lone) {
      result.append(text, copied, code.at - copied) += code.token;
      copied = code.at;
    }
    return result.append(text, copied);
  }

  std::string text;
  std::vector<LoneCode> lone;
  uint64_t codes = 0;  // that are not in the text, the lone ones among them

 private:
  void add_content(const XmlNode& element) {
    for (const XmlNode& node : element.children) {
      const std::string_view name = node.local_name();
      if (node.is_text()) {
        add_without_shortcuts(node.text);
      } else if (is_one_of(name, {"bpt", "ept", "it", "ph", "ut", "x", "bx", "ex", "sc", "ec"})) {
        add_code(node);
      } else if (name == "cp") {
        text += ' ';  // a character that XML forbids
      } else if (node.attribute("mtype") != "x-sdl-deleted" &&
                 node.attribute("mq:tctype") != "del") {  // tracked changes
        const bool is_tag = name == "g" || name == "pc";
        codes += is_tag && !keeps_;
        if (is_tag && keeps_) text += fmt::format("<{} id=\"{}\">", name, node.attribute("id"));
        add_content(node);
        if (is_tag && keeps_) text += fmt::format("</{}>", name);
      }
    }
  }

  void add_code(const XmlNode& code) {
    std::string content;
    code.append_text(content);
    for (const char* attribute : {"equiv-text", "equiv", "disp"}) {
      if (content.empty()) content = code.attribute(attribute);
    }
    const std::string id(code.attribute(code.attribute("id").empty() ? "x" : "id"));
    if (marks_) {
      mark_code(code, content, id);
    } else if (parts_words(code, content) && (content.empty() || !keeps_)) {
      text += ' ';
    } else if (!keeps_) {
      ++codes;
      if (is_one_of(code.local_name(), {"ph", "x"}) && !begins_span(code) && !ends_span(code))
        lone.push_back({text.size(), {id, content, "any"}});
    } else if (content.empty() && !code.attribute("id").empty()) {
      text += fmt::format("<{} id=\"{}\"/>", code.local_name(), id);
    } else {
      text += content;
    }
  }

  void mark_code(const XmlNode& code, const std::string& content, std::string id) {
    const std::vector<markup::Span> spans =
        text::is_valid_utf8(content) ? markup::find_spans(content) : std::vector<markup::Span>();
    const bool is_scanned = spans.size() == 1 && spans[0].size() == content.size();
    if (is_scanned || parts_words(code, content)) {
      text += is_scanned ? content : " ";
      return;
    }
    const std::string_view name = code.local_name();
    const std::string link(code.attribute(code.attribute("i").empty() ? "id" : "i"));
    if (id.empty()) id = link.empty() ? "n" + std::to_string(lone.size()) : link;
    id = std::to_string(hash_bytes(id) % 1000000);
    if (name == "bpt") pair_ids_[link] = id;
    const std::string tag = name == "ept"   ? "</g>"
                            : name == "bpt" ? fmt::format("<g id=\"{}\">", id)
                                            : fmt::format("<x id=\"{}\"/>", id);
    lone.push_back({text.size(), {name == "ept" ? pair_ids_[link] + tag : tag}, tag});
  }

  void add_without_shortcuts(std::string_view part) {
    for (size_t at = part.find('<'); at != std::string_view::npos && !keeps_; at = part.find('<')) {
      const std::string_view tag = part.substr(at, shortcut_size(part.substr(at)));
      text += part.substr(0, tag.empty() ? at + 1 : at);
      if (tag.starts_with("<br")) {
        text += ' ';
      } else if (tag.ends_with("/>")) {
        lone.push_back({text.size(), {std::string(tag), "", "any"}});
      }
      codes += !tag.empty();
      part.remove_prefix(at + std::max<size_t>(tag.size(), 1));
    }
    text += part;
  }

  bool keeps_, marks_;
  std::map<std::string, std::string> pair_ids_;  // by what joins the two ends of a pair
};

// By the first key that matches, and in their order among those that share it.
void find_partners(SideText& source, SideText& target) {
  for (size_t key = 0; key < 3; ++key) {
    std::map<std::string_view, std::deque<LoneCode*>> free;
    for (LoneCode& code : target.lone) {
      if (code.partner == nullptr && !code.keys[key].empty()) free[code.keys[key]].push_back(&code);
    }
    for (LoneCode& code : source.lone) {
      std::deque<LoneCode*>& alike = free[code.keys[key]];
      if (code.partner != nullptr || alike.empty()) continue;
      (code.partner = alike.front())->partner = &code;
      alike.pop_front();
    }
  }
}

// The translator's own outline says which codes have the place of a word. It numbers them from the left, and passes
// over a token that the text has already.
uint64_t mask_values(SideText& source, SideText& target) {
  constexpr size_t most_tokens = 27;
  find_partners(source, target);
  markup::Segment segment;
  size_t copied = 0;
  for (const LoneCode& code : source.lone) {
    segment.text.append(source.text, copied, code.at - copied);
    segment.add_code("<x/>", markup::Role::single);
    copied = code.at;
  }
  segment.text.append(source.text, copied);
  size_t index = 0, next = 0, masked = 0;
  for (const markup::Sentence& sentence : markup::outline_of(segment, {}).sentences) {
    for (const markup::Literal& literal : sentence.literals) {
      for (; index < source.lone.size() && segment.codes[index].range.end <= literal.range.end; ++index) {
        LoneCode& code = source.lone[index];
        if (code.partner == nullptr || !literal.range.covers(segment.codes[index].range)) continue;
        for (; code.token.empty() && next < most_tokens; ++next) {
          const std::string token = markup::stand_in(next);
          if (!contains(source.text, token) && !contains(target.text, token)) code.token = code.partner->token = token;
        }
        masked += code.token.empty() ? 0 : 2;
      }
    }
  }
  return masked;
}

}  // namespace

PairText text_of_pair(const std::array<const XmlNode*, 2>& elements, Tags tags) {
  SideText source(elements[0], tags), target(elements[1], tags);
  // A code that only the target has would be a stray tag in any other format.
  if (tags == Tags::mark && !target.lone.empty()) {
    find_partners(source, target);
    std::erase_if(target.lone, [](const LoneCode& code) { return code.partner == nullptr; });
  }
  const uint64_t masked = tags == Tags::mask && !source.lone.empty() ? mask_values(source, target) : 0;
  return {{source.written(), target.written()}, masked, source.codes + target.codes - masked};
}

}  // namespace nmt::formats
