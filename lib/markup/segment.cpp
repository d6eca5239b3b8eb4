#include "markup/segment.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/strings.h"
#include "markup/message.h"
#include "text/unicode.h"

namespace nmt::markup {
namespace {

// Before tags are paired.
Role role_of(const Span& span, std::string_view text) {
  const std::string_view own = span.in(text);
  if (span.kind == SpanKind::escape) return Role::line_break;
  if (span.kind == SpanKind::colour) return Role::marker;
  if (span.kind == SpanKind::entity)
    return own == "&nbsp;" || text::touches_word(text, span) ? Role::marker : Role::value;
  if (span.kind != SpanKind::tag) return span.role;
  const std::string name = tag_name(own);
  if (name == "br") return Role::line_break;
  if (lists(" p div li ul ol dl dt dd tr td th table hr h1 h2 h3 h4 h5 h6 blockquote ", name)) return Role::boundary;
  return own.starts_with("</") || own.starts_with("<!") || lists(" bx ex sc ec sm em ", name) ? Role::marker
                                                                                              : Role::single;
}

// The tags that are open within one native pair, or outside all. A closing tag takes the innermost open one of its
// name, and any that were opened since stay as they are.
class OpenTags {
 public:
  explicit OpenTags(int opener) : native_opener(opener) {}

  void add(InlineCode& code, Segment& segment) {
    const std::string_view tag = code.range.in(segment.text);
    const bool is_tag = code.syntax == SpanKind::tag,
               closes = is_tag ? tag.starts_with("</") : code.role == Role::close;
    const std::string name = is_tag ? tag_name(tag) : "";
    if (!is_tag) code.role = Role::marker;
    if (!closes) {
      open_.emplace_back(name, code.id);
      ++counts_[name];
      return;
    }
    for (bool is_found = false; counts_[name] > 0 && !is_found; open_.pop_back()) {
      --counts_[open_.back().first];
      is_found = open_.back().first == name;
      if (!is_found || code.role == Role::boundary || code.role == Role::line_break) continue;
      InlineCode& opener = segment.codes[open_.back().second];
      opener.role = Role::open, code.role = Role::close;
      opener.pair = code.pair = opener.id;
    }
  }

  int native_opener;

 private:
  std::vector<std::pair<std::string, int>> open_;
  std::map<std::string, size_t> counts_;
};

void number_and_pair(Segment& segment) {
  std::vector<OpenTags> levels{OpenTags(-1)};
  for (int id = 0; id < std::ssize(segment.codes); ++id) {
    InlineCode& code = segment.codes[id];
    code.id = id;
    if (code.syntax == SpanKind::tag) {
      if (!code.range.in(segment.text).ends_with("/>")) levels.back().add(code, segment);
    } else if (code.syntax == SpanKind::notation) {
      if (code.role == Role::open || code.role == Role::close) levels.back().add(code, segment);
    } else if (code.role == Role::open) {
      levels.emplace_back(code.pair = id);
    } else if (code.role == Role::close) {
      code.pair = levels.back().native_opener;
      levels.pop_back();
    }
  }
}

template <class Wanted>
std::string blanked(const Segment& segment, const Wanted& is_wanted) {
  std::string text = segment.text;
  for (const InlineCode& code : segment.codes) {
    if (is_wanted(code)) text.replace(code.range.begin, code.range.size(), code.range.size(), ' ');
  }
  return text;
}

// The skeleton of an ICU message joins the native codes, unless the two would cross.
void add_message_codes(Segment& segment) {
  std::vector<InlineCode> all = find_skeleton(segment.prose());
  if (all.empty()) return;
  all.insert(all.end(), segment.codes.begin(), segment.codes.end());
  std::ranges::sort(all, {}, [](const InlineCode& code) { return code.range.begin; });
  std::vector<SpanKind> open;
  for (size_t i = 0; i < all.size(); ++i) {
    if (i > 0 && all[i].range.overlaps(all[i - 1].range)) return;
    if (all[i].role == Role::open) open.push_back(all[i].syntax);
    if (all[i].role == Role::close && open.back() != all[i].syntax) return;
    if (all[i].role == Role::close) open.pop_back();
  }
  segment.codes = std::move(all);
}

bool has_unnumbered(const Span& span, std::string_view text) {
  const std::string_view own = span.in(text);
  if (span.kind != SpanKind::notation) return is_unnumbered(own);
  return std::ranges::any_of(find_spans(own), [&](const Span& inner) { return is_unnumbered(inner.in(own)); });
}

}  // namespace

void Segment::add_code(std::string_view spelling, Role role) {
  codes.push_back({{text.size(), text.size() + spelling.size()}, role, SpanKind::native, role == Role::edge});
  text += spelling;
}

void Segment::append(const Segment& other, const text::Range& part) {
  const auto begin_of = [](const InlineCode& code) { return code.range.begin; };
  for (auto code = std::ranges::lower_bound(other.codes, part.begin, {}, begin_of);
       code != other.codes.end() && code->range.end <= part.end; ++code) {
    const size_t begin = text.size() + code->range.begin - part.begin;
    codes.emplace_back(*code).range = {begin, begin + code->range.size()};
  }
  text += part.in(other.text);
}

std::string Segment::prose() const {
  return blanked(*this, [](const InlineCode& /*any*/) { return true; });
}

std::string Segment::with_scanned_codes() const {
  return blanked(*this, [](const InlineCode& code) { return code.syntax > SpanKind::emoji; });
}

// A span may have native codes inside it, as a tag has that takes an address from a placeholder. If they all stand
// alone, the whole becomes one native code. Otherwise the span is prose.
void find_codes(Segment& segment, const ScanRules& rules) {
  segment.is_prose = rules.is_prose;
  if (!rules.is_prose) add_message_codes(segment);
  const std::string text = segment.prose();
  const std::vector<InlineCode> natives = std::exchange(segment.codes, {});
  auto native = natives.begin();
  std::vector<size_t> mixed;
  for (const Span& span : find_all_spans(text, rules)) {
    for (; native != natives.end() && native->range.end <= span.begin; ++native) segment.codes.push_back(*native);
    const auto after =
        std::find_if(native, natives.end(), [&](const InlineCode& code) { return !code.range.overlaps(span); });
    const auto fits = [&](const InlineCode& code) { return code.role == Role::single && span.covers(code.range); };
    if (!std::all_of(native, after, fits)) continue;
    segment.codes.push_back({span, role_of(span, segment.text), span.kind, has_unnumbered(span, text)});
    if (native != after) mixed.push_back(segment.codes.size() - 1);
    native = after;
  }
  segment.codes.insert(segment.codes.end(), native, natives.end());
  number_and_pair(segment);
  for (const size_t index : mixed) segment.codes[index].syntax = SpanKind::native;
}

Segment scan(std::string_view text, const ScanRules& rules) {
  Segment segment{std::string(text)};
  find_codes(segment, rules);
  return segment;
}

// A name or a format says which of several placeholders it is.
bool show_count(Segment& segment, std::optional<int> number, std::string_view name) {
  const auto likeness = [&](const InlineCode& code) {
    const std::string own = text::to_lower(code.range.in(segment.text));
    if (code.role != Role::value && code.role != Role::single) return 0;
    const bool has_name = name.size() > 2 ? contains(own, text::to_lower(name)) : own == "{" + std::string(name) + "}";
    if (has_name || own == "#" || own == "%n" || own == "{n}") return 3;
    if (code.syntax == SpanKind::printf && std::string_view("diu").find(own.back()) != std::string_view::npos) return 2;
    return (code.syntax <= SpanKind::variable && own != "%%") || code.syntax == SpanKind::native ? 1 : 0;
  };
  const auto best = std::ranges::max_element(segment.codes, {}, likeness);
  if (best == segment.codes.end() || likeness(*best) == 0) return false;
  const auto is_alike = [&](const InlineCode& code) { return likeness(code) == likeness(*best); };
  // A mere placeholder may be the count, or a name.
  if (number && likeness(*best) > 1 && std::ranges::count_if(segment.codes, is_alike) == 1)
    best->token = std::to_string(*number);
  return true;
}

bool has_same_codes(const Segment& source, const Segment& translation) {
  std::vector<int> ids, open;
  std::array<int, 2> last_ordered{-1, -1};  // among values, and among edges
  for (const InlineCode& code : translation.codes) {
    ids.push_back(code.id);
    if (code.is_ordered && std::exchange(last_ordered[code.role == Role::edge ? 1 : 0], code.id) > code.id)
      return false;
    if (code.role == Role::open) open.push_back(code.pair);
    if (code.role != Role::close) continue;
    if (open.empty() || open.back() != code.pair) return false;
    open.pop_back();
  }
  std::ranges::sort(ids);
  return std::ranges::equal(ids, source.codes, {}, {}, &InlineCode::id);
}

}  // namespace nmt::markup
