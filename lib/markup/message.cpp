#include "markup/message.h"

#include <unicode/messagepattern.h>

#include <algorithm>
#include <utility>

#include "base/strings.h"
#include "text/plurals.h"
#include "text/unicode.h"

namespace nmt::markup {
namespace {

using text::Range;

bool is_skeleton(const InlineCode& code) { return code.syntax == SpanKind::skeleton; }
bool is_count(const InlineCode& code) { return is_skeleton(code) && code.role == Role::value; }

// What follows the name in "{n, plural, ", in lower case; or nothing.
std::string type_of(std::string_view argument) {
  constexpr size_t longest_head = 256;
  std::string_view rest = argument.substr(0, longest_head);
  const size_t comma = rest.find_first_of(",{}", 1);
  if (!rest.starts_with('{') || comma == rest.npos || rest[comma] != ',') return "";
  rest.remove_prefix(comma + 1);
  const size_t end = rest.find_first_of(",{}");
  return end != rest.npos && rest[end] == ',' ? text::to_lower(text::trim(rest.substr(0, end))) : "";
}

struct Branch {
  std::string selector;
  Range body;
  std::optional<int> count;
};

// The branches that a plural has in a language. Those for one number, such as =0, stay. So do `zero` and `two`, which
// Flutter takes for those numbers in any language.
std::vector<Branch> in_language(std::vector<Branch> own, const Segment& segment, std::string_view head,
                                std::string_view language) {
  const bool is_ordinal = type_of(head) == "selectordinal";
  const size_t colon = head.rfind(':');
  const int offset =
      colon == std::string_view::npos ? 0 : to_number<int>(text::trim(head.substr(colon + 1))).value_or(0);
  const auto find = [&](std::string_view selector) { return std::ranges::find(own, selector, &Branch::selector); };
  std::vector<Branch> all;
  for (Branch& branch : own) {
    if (const auto number = to_number<int>(branch.selector.substr(1))) branch.count = *number - offset;
    if (branch.selector[0] == '=' || language.empty()) all.push_back(branch);
  }
  if (language.empty()) return all;
  const std::vector<text::PluralForm> forms = text::plural_forms(language, is_ordinal);
  for (const auto& [category, number] : {std::pair("zero", 0), std::pair("two", 2)}) {
    if (!is_ordinal && find(category) != own.end() &&
        std::ranges::count(forms, std::string_view(category), &text::PluralForm::category) == 0)
      all.push_back({category, find(category)->body, number});
  }
  for (const text::PluralForm& form : forms) {
    if (form.sample == 1 && form.is_only_one && offset == 0 && find("=1") != own.end() && find("one") == own.end())
      continue;
    auto source = find(is_ordinal ? form.category : "one");
    if (source != own.end() && !is_ordinal) {
      Segment body;
      body.append(segment, source->body);
      if (!form.takes_singular(show_count(body, std::nullopt))) source = own.end();
    }
    // An ending such as "th" fits only its own numbers.
    const std::optional<int> count = !is_ordinal                                       ? form.sample
                                     : source == own.end() || form.category == "other" ? 5
                                                                                       : form.sample;
    all.push_back({form.category, (source != own.end() ? source : find("other"))->body, count});
  }
  return all;
}

// A copy with the characters of its prose replaced as `change` says. That takes the text and a place in it.
template <class Change>
Segment with_prose(const Segment& segment, const Change& change) {
  Segment result;
  size_t at = 0;
  const auto add_prose = [&](size_t end) {
    for (; at < end; ++at) result.text += change(segment.text, at);
  };
  for (const InlineCode& code : segment.codes) {
    add_prose(code.range.begin);
    result.append(segment, code.range);
    at = code.range.end;
  }
  add_prose(segment.text.size());
  return result;
}

// An apostrophe before a sign of the syntax would quote it, and not all readers undo two of them.
std::string as_message_text(const std::string& text, size_t at, bool doubles_apostrophes) {
  if (text[at] == '\'' && doubles_apostrophes) return "''";
  if (text[at] == '\'' && (at + 1 == text.size() || contains("{}#|'", text[at + 1]) || (at > 0 && text[at - 1] == '#')))
    return "’";
  return text[at] == '{' ? "(" : text[at] == '}' ? ")" : std::string(1, text[at]);
}

// The places where a branch may be cut from its front, or from its back: at a space outside all codes and pairs, and
// with no count of the choice cut off. Each is the number of bytes that are cut off.
std::vector<size_t> cuts_of(const Segment& branch, int choice, bool from_back) {
  const size_t size = branch.text.size();
  std::vector<bool> is_held(size);
  std::vector<size_t> open;
  size_t first_count = size, last_count = 0;
  for (const InlineCode& code : branch.codes) {
    if (code.role == Role::open) open.push_back(code.range.begin);
    const size_t begin = code.role == Role::close ? open.back() : code.range.begin;
    if (code.role == Role::close) open.pop_back();
    if (open.empty()) std::fill(is_held.begin() + begin, is_held.begin() + code.range.end, true);
    if (is_count(code) && code.pair == choice) first_count = std::min(first_count, begin), last_count = code.range.end;
  }
  std::vector<size_t> cuts;
  for (size_t at = 0; at < size; ++at) {
    if (branch.text[at] == ' ' && !is_held[at] && (from_back ? at >= last_count : at < first_count))
      cuts.push_back(from_back ? size - at : at + 1);
  }
  std::ranges::sort(cuts);
  return cuts;
}

// Takes what all the branches have at one end off them.
Segment take_common(std::vector<Segment>& branches, int choice, bool from_back) {
  std::vector<size_t> cuts = cuts_of(branches[0], choice, from_back);
  const std::string& first = branches[0].text;
  for (const Segment& branch : branches) {
    const std::vector<size_t> own = cuts_of(branch, choice, from_back);
    const auto same = static_cast<size_t>(
        from_back ? std::mismatch(first.rbegin(), first.rend(), branch.text.rbegin(), branch.text.rend()).first -
                        first.rbegin()
                  : std::ranges::mismatch(first, branch.text).in1 - first.begin());
    std::erase_if(cuts, [&](size_t cut) { return cut > same || !std::ranges::binary_search(own, cut); });
  }
  const size_t cut = cuts.empty() ? 0 : cuts.back();
  Segment common;
  common.append(branches[0], from_back ? Range{first.size() - cut, first.size()} : Range{0, cut});
  for (Segment& branch : branches) {
    Segment rest;
    rest.append(branch, from_back ? Range{0, branch.text.size() - cut} : Range{cut, branch.text.size()});
    branch = std::move(rest);
  }
  return common;
}

// Takes the apostrophe that opens one such as '{'. Two in a row quote nothing. The name in '{'name'}' goes with its
// braces.
void add_quoted_sign(std::string_view text, size_t begin, std::vector<InlineCode>& codes) {
  const size_t end = text.find('\'', begin + 1), done = codes.empty() ? 0 : codes.back().range.end;
  if (end == text.npos || !contains("{}#|", text[begin + 1]) || done > begin ||
      (begin > done && text[begin - 1] == '\''))
    return;
  if (!codes.empty() && codes.back().role == Role::single && !contains(Range{done, begin}.in(text), ' ')) {
    codes.back().range.end = end + 1;
  } else {
    codes.push_back({{begin, end + 1}, Role::single, SpanKind::skeleton});
  }
}

void add_skeleton(Segment& to, std::string_view spelling, Role role) {
  to.add_code(spelling, role);
  to.codes.back().syntax = SpanKind::skeleton;
}

// A # means the count of the innermost choice, so that of another goes by its name, and a plural quotes the sign
// itself.
void append_branch(Segment& to, const Segment& branch, int choice, std::span<const std::string> count_names) {
  const Segment quoted = with_prose(branch, [&](const std::string& text, size_t at) {
    // A cut may have left an apostrophe before the closing brace.
    if (text.ends_with('\'') && at + 1 == text.size() && !text.ends_with("''") && !text.ends_with("#'"))
      return std::string("’");
    return text[at] == '#' && !count_names[choice].empty() && text::character_before(text, at) != '\''
               ? "'#'"
               : std::string(1, text[at]);
  });
  size_t done = 0;
  for (const InlineCode& code : quoted.codes) {
    if (!is_count(code) || code.pair < 0) continue;
    to.append(quoted, {done, code.range.begin});
    add_skeleton(to, code.pair == choice ? "#" : "{" + count_names[code.pair] + "}", Role::value);
    done = code.range.end;
  }
  to.append(quoted, {done, quoted.text.size()});
}

}  // namespace

std::vector<InlineCode> find_skeleton(std::string_view text) {
  constexpr size_t most_bytes = 1 << 15;  // of which ICU's parser takes little stack
  if (text.size() > most_bytes || !contains(text, "other") || std::ranges::count(text, '{') > 512) return {};
  UErrorCode status = U_ZERO_ERROR;
  const icu::MessagePattern pattern(icu::UnicodeString::fromUTF8(text), nullptr, status);
  if (U_FAILURE(status) != 0) return {};
  std::vector<size_t> bytes;  // by ICU's index, which counts two for a character of four bytes
  for (size_t at = 0; at <= text.size(); at += at < text.size() ? text::character_size(text[at]) : 1)
    bytes.insert(bytes.end(), at < text.size() && text::character_size(text[at]) == 4 ? 2 : 1, at);

  std::vector<InlineCode> codes;
  const auto add = [&](size_t begin, size_t end, Role role) {
    codes.push_back({{begin, end}, role, SpanKind::skeleton});
  };
  std::optional<size_t> head;
  for (int32_t i = 1; i + 1 < pattern.countParts(); ++i) {
    const icu::MessagePattern::Part& part = pattern.getPart(i);
    const size_t begin = bytes[part.getIndex()], end = bytes[part.getLimit()];
    const bool is_choice = part.getArgType() > UMSGPAT_ARG_TYPE_CHOICE;
    if (part.getArgType() == UMSGPAT_ARG_TYPE_CHOICE) return {};
    switch (part.getType()) {
      case UMSGPAT_PART_TYPE_ARG_START: head = is_choice ? std::optional(begin) : head; break;
      case UMSGPAT_PART_TYPE_ARG_SELECTOR:
        if (head) add(*std::exchange(head, std::nullopt), begin, Role::open);
        add(codes.back().range.end, text.find('{', begin) + 1, Role::open);
        break;
      case UMSGPAT_PART_TYPE_MSG_LIMIT: add(begin, end, Role::close); break;
      case UMSGPAT_PART_TYPE_REPLACE_NUMBER: add(begin, end, Role::value); break;
      case UMSGPAT_PART_TYPE_SKIP_SYNTAX: add_quoted_sign(text, begin, codes); break;
      case UMSGPAT_PART_TYPE_ARG_LIMIT:
        if (is_choice) add(codes.back().range.end, end, Role::close);
        break;
      default: break;
    }
  }
  return std::ranges::count(codes, Role::open, &InlineCode::role) > 0 ? codes : std::vector<InlineCode>();
}

bool mentions_choice(std::string_view text) {
  for (size_t at = 0; (at = text.find('{', at)) != text.npos; ++at) {
    if (lists(" plural select selectordinal choice ", type_of(text.substr(at)))) return true;
  }
  return false;
}

bool Message::is_one(const Segment& segment) { return std::ranges::any_of(segment.codes, is_skeleton); }

Message::Message(const Segment& segment, std::string_view language)
    : language_(language), count_names_(segment.codes.size()), doubles_apostrophes_(contains(segment.prose(), "''")) {
  // Each # learns its plural, as it may be moved into another.
  Segment own = with_prose(segment, [](const std::string& text, size_t at) {
    return text[at] == '\'' && text[at + 1] == '\'' ? "" : std::string(1, text[at]);
  });
  std::vector<int> plurals{-1};
  for (InlineCode& code : own.codes) {
    const std::string_view spelling = code.range.in(own.text);
    if (is_count(code)) code.pair = plurals.back();
    if (is_skeleton(code) && code.role == Role::close) plurals.pop_back();
    if (!is_skeleton(code) || code.role != Role::open) continue;
    const bool begins_plural = lists(" plural selectordinal ", type_of(spelling));
    plurals.push_back(begins_plural ? code.id : plurals.back());
    if (begins_plural) count_names_.at(code.id) = text::trim(spelling.substr(1, spelling.find(',') - 1));
  }
  root_ = expand(own);
  if (variants_.size() > most_variants) variants_.clear();
}

Message::Node Message::expand(const Segment& segment) {
  const auto opens = [](const InlineCode& code) { return is_skeleton(code) && code.role == Role::open; };
  const auto head = std::ranges::find_if(segment.codes, opens);
  if (head == segment.codes.end() || variants_.size() > most_variants) {
    variants_.push_back(segment);
    return {};
  }
  const auto closer_of = [&](auto opener) {
    return std::find_if(opener + 1, segment.codes.end(),
                        [&](const InlineCode& code) { return code.role == Role::close && code.pair == opener->pair; });
  };
  const auto tail = closer_of(head);
  Node node{std::string(head->range.in(segment.text)), head->id, head->range.begin > 0,
            tail->range.end < segment.text.size()};
  std::vector<Branch> branches;
  for (auto opener = head + 1; opener != tail; opener = closer_of(opener) + 1) {
    const std::string_view selector = strip_back(opener->range.in(segment.text), "{");
    branches.push_back({std::string(text::trim(selector)), {opener->range.end, closer_of(opener)->range.begin}});
  }
  if (!count_names_[node.id].empty()) branches = in_language(std::move(branches), segment, node.head, language_);
  for (const Branch& branch : branches) {
    Segment body, variant;
    body.append(segment, branch.body);
    if (branch.count >= 0) show_count(body, branch.count, count_names_[node.id]);
    variant.append(segment, {0, head->range.begin});
    variant.append(body, {0, body.text.size()});
    variant.append(segment, {tail->range.end, segment.text.size()});
    node.branches.emplace_back(expand(variant)).selector = branch.selector;
  }
  return node;
}

Segment Message::joined(const Node& node, std::span<const Segment>& translations) const {
  if (node.branches.empty()) {
    return with_prose(std::exchange(translations, translations.subspan(1))[0], [&](const std::string& text, size_t at) {
      return as_message_text(text, at, doubles_apostrophes_);
    });
  }
  std::vector<Segment> branches;
  for (const Node& child : node.branches) branches.push_back(joined(child, translations));
  Segment result = node.has_text_before ? take_common(branches, node.id, false) : Segment();
  const Segment end = node.has_text_after ? take_common(branches, node.id, true) : Segment();
  add_skeleton(result, node.head, Role::open);
  for (size_t i = 0; i < branches.size(); ++i) {
    add_skeleton(result, (i > 0 ? " " : "") + node.branches[i].selector + " {", Role::open);
    append_branch(result, branches[i], node.id, count_names_);
    add_skeleton(result, "}", Role::close);
  }
  add_skeleton(result, "}", Role::close);
  result.append(end, {0, end.text.size()});
  return result;
}

Segment Message::join(std::span<const Segment> translations) const {
  Segment result = joined(root_, translations);
  std::erase_if(result.codes, is_skeleton);
  return result;
}

}  // namespace nmt::markup
