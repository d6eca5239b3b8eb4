#include "markup/placeholders.h"

#include "markup/spans.h"

namespace nmt::markup {

Placeholders::Placeholders(std::string_view line) {
  int unnumbered = 0;
  for (const Span& span : find_spans(line)) {
    std::string spelling(span.in(line));
    const size_t dollar = spelling.find_first_not_of("0123456789", 1);
    if (span.kind == SpanKind::printf && dollar != std::string::npos && spelling[dollar] == '$') {
      const std::string position = spelling.substr(1, dollar - 1);
      arguments_.emplace(position, spelling.erase(1, dollar));
    } else if (is_unnumbered(spelling)) {
      arguments_.emplace(std::to_string(++unnumbered), spelling);
    }
    if (span.kind == SpanKind::tag) tags_.push_back(span.in(line));
    spellings_.insert(std::move(spelling));
  }
}

// Closing tags that do not close the innermost open one. A tag that is never closed, such as <br>, opens nothing.
size_t Placeholders::misnested_tags() const {
  const auto name_of = [](std::string_view tag) {
    tag.remove_prefix(tag.starts_with("</") ? 2 : 1);
    return tag.substr(0, tag.find_first_of(" \t>"));
  };
  std::set<std::string_view> closed;
  for (const std::string_view tag : tags_) {
    if (tag.starts_with("</")) closed.insert(name_of(tag));
  }
  std::vector<std::string_view> open;
  size_t misnested = 0;
  for (const std::string_view tag : tags_) {
    if (!tag.starts_with("</")) {
      if (!tag.ends_with("/>") && closed.contains(name_of(tag))) open.push_back(name_of(tag));
    } else if (!open.empty() && open.back() == name_of(tag)) {
      open.pop_back();
    } else {
      ++misnested;
    }
  }
  return misnested;
}

bool Placeholders::are_kept_in(const Placeholders& translation) const {
  return translation.spellings_ == spellings_ && translation.arguments_ == arguments_ &&
         translation.misnested_tags() <= misnested_tags();
}

}  // namespace nmt::markup
