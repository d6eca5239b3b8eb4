#include "score/document.h"

#include "base/diagnostics.h"
#include "base/error.h"
#include "formats/corpus/records.h"
#include "formats/corpus/sentence_reader.h"
#include "score/evaluation.h"
#include "text/aligned_reader.h"
#include "text/unicode.h"

namespace nmt::score {
namespace {

void add_line(std::string_view line, uint64_t number, Document& document, uint64_t& bytes) {
  if (!text::is_valid_utf8(line)) text::fail_invalid_utf8(document.name, number);
  bytes += line.size() + sizeof(ScoreStats);
  if (bytes > 1000000000) fail("{} needs more than the limit of 1 GB to score; score a sample of it", document.name);
  document.lines.emplace_back(line);
}

// Sentences without a reference are left out, as are those of WMT's test suites.
void read_test_set(std::unique_ptr<text::BlockReader> reader, size_t side, Document& document) {
  const std::unique_ptr<formats::RecordReader> records =
      formats::open_format(std::move(reader), {.tags = formats::Tags::keep});
  uint64_t bytes = 0;
  for (formats::RecordBlock block; records->read(block); block.clear()) {
    for (const formats::RecordBlock::Record& record : block.records) {
      if (record.drop == formats::Drop::none) add_line(block.sides(record)[side], record.line, document, bytes);
    }
  }
  if (side == 1) note_later("{} is a WMT test set; each sentence's first reference is taken", document.name);
}

void read_sentences(text::BlockReader& reader, formats::Format markup, Document& document) {
  formats::SentenceReader sentences(reader, markup);
  uint64_t bytes = 0;
  for (formats::Sentence sentence; sentences.next(sentence);) {
    add_line(sentence.text, sentence.place.line, document, bytes);
    if (markup != formats::Format::text) document.places.push_back(sentence.place);
  }
}

}  // namespace

Document read_document(const std::string& path, Content content) {
  auto reader = std::make_unique<text::BlockReader>(path);
  Document document{reader->name()};
  if (content == Content::terms) {
    read_sentences(*reader, formats::Format::text, document);
  } else if (formats::corpus_format_of(*reader) == formats::Format::wmt) {
    read_test_set(std::move(reader), content == Content::source ? 0 : 1, document);
  } else {
    read_sentences(*reader, formats::check_one_language(*reader), document);
  }
  if (document.lines.empty()) fail("{} is empty; check the step that made it", document.name);
  return document;
}

void align_documents(const std::vector<Document*>& documents) {
  const Document* shortest = documents[0];
  for (const Document* document : documents) {
    if (document->lines.size() < shortest->lines.size()) shortest = document;
  }
  const size_t count = shortest->lines.size();
  for (Document* document : documents) {
    for (size_t line = count; line < document->lines.size(); ++line) {
      if (!text::is_blank(document->lines[line]))
        text::fail_unaligned(shortest->name, count, document->name, document->lines.size());
    }
    document->lines.resize(count);
  }
  const Document* marked = nullptr;
  for (const Document* document : documents) {
    if (document->places.empty()) continue;
    if (marked == nullptr) marked = document;
    for (size_t line = 0; line < count; ++line)
      formats::check_match(marked->name, marked->places[line], document->name, document->places[line]);
  }
}

}  // namespace nmt::score
