#include "prepare/exclusions.h"

#include "base/hash.h"
#include "formats/corpus/records.h"
#include "formats/corpus/sentence_reader.h"
#include "text/damage.h"
#include "text/language.h"
#include "text/sentence.h"
#include "text/unicode.h"

namespace nmt::prepare {
namespace {

// Without the words such as <2de>, <bt>, >>de<< or __de__ at its start. An element that is closed later is no such tag.
std::string_view without_leading_tags(std::string_view text) {
  constexpr size_t longest_tag = 24;
  while (text.starts_with('<') || text.starts_with('>') || text.starts_with('_')) {
    std::string_view tag = text::language_tag_at(text);
    if (tag.empty()) {
      tag = text.substr(0, text.find(' '));
      if (!text::is_tag_token(tag) || tag.size() > longest_tag || tag.find('/') != std::string_view::npos) break;
    }
    const std::string_view rest = text::trim(text.substr(tag.size()));
    if (rest.empty() || rest.find("</" + std::string(tag.substr(1))) != std::string_view::npos) break;
    text = rest;
  }
  return text;
}

}  // namespace

void Exclusions::add(std::string_view sentence) {
  Buffer tidied;
  text::append_tidied(Buffer(unescape_ ? text::unescape(sentence) : sentence).view(), tidied);
  if (!tidied.empty()) hashes_.insert(hash_bytes(without_leading_tags(tidied.view())));
}

bool Exclusions::contains(std::string_view sentence) const {
  return hashes_.contains(hash_bytes(without_leading_tags(sentence)));
}

void Exclusions::add_file(const std::string& path) {
  auto reader = std::make_unique<text::BlockReader>(path);
  const formats::Format format = formats::corpus_format_of(*reader);
  if (formats::holds_pairs(format)) {
    const auto records = formats::open_format(std::move(reader), {.tags = tags_, .any_cells = true});
    for (formats::RecordBlock block; records->read(block); block.clear()) {
      for (const formats::RecordBlock::Record& record : block.records) {
        if (record.drop == formats::Drop::encoding) text::fail_invalid_utf8(records->name(0), record.line);
        for (const std::string_view side : block.sides(record)) add(side);
      }
    }
    return;
  }
  formats::SentenceReader sentences(*reader, format);
  for (formats::Sentence sentence; sentences.next(sentence);) {
    if (!text::is_valid_utf8(sentence.text)) text::fail_invalid_utf8(reader->name(), sentence.place.line);
    // A delimiter may part a pair, or stray inside one sentence.
    add(sentence.text);
    for (const std::string_view delimiter : {"\t", "|||"}) {
      std::string_view rest = sentence.text;
      for (size_t at = rest.find(delimiter); at != std::string_view::npos; at = rest.find(delimiter)) {
        add(rest.substr(0, at));
        rest.remove_prefix(at + delimiter.size());
      }
      if (rest.size() < sentence.text.size()) add(rest);
    }
  }
}

}  // namespace nmt::prepare
