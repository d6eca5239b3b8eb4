// What the readers of TMX, XLIFF, TBX and WMT's XML share: the choice of two languages.
#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "formats/corpus/records.h"
#include "formats/xml/xml_stream.h"

namespace nmt::formats {

class XmlPairReader : public RecordReader {
 public:
  XmlPairReader(std::unique_ptr<text::BlockReader> reader, const RecordOptions& options);

  bool read(RecordBlock& into) final;
  std::string name(size_t) const final { return stream_.name(); }
  std::vector<Diagnostic> assumptions() const final;
  std::array<std::string, 2> languages() const final;

 protected:
  // A unit's text in one language.
  struct Variant {
    std::string_view language;  // "" if it is not given
    const XmlNode* element;     // may be null
  };

  // As in XmlVisitor.
  virtual bool is_unit(std::span<const XmlNode> path) = 0;
  virtual void visit(std::span<XmlNode> path) = 0;

  // Refuses a document with another root.
  void expect_root(std::span<const XmlNode> path, std::string_view root) const;
  // Adds a record. `source_language` is what the file declares for this unit, if anything.
  void add_unit(uint64_t line, std::span<const Variant> variants, std::string_view source_language,
                Drop drop = Drop::none);
  // Of the record that was added last.
  void set_date(uint64_t date) { into_->records.back().date = date; }
  // The one that add_unit() has taken for the source, or null.
  const Variant* source_among(std::span<const Variant> variants) const;

 private:
  void choose_languages(std::span<const Variant> variants, std::string_view source_language);
  const Variant* find_variant(std::span<const Variant> variants, size_t side, const Variant* taken) const;
  bool is_other_variety(std::string_view code);
  void note_variety(uint64_t line, size_t side, std::string_view code);
  [[noreturn]] void fail_languages(uint64_t line, std::string_view fault) const;

  XmlStream stream_;
  RecordBlock* into_ = nullptr;
  Tags tags_;
  bool asked_;
  std::vector<std::string> languages_;  // two, or none yet
  std::string target_variety_;
  std::pair<std::string, bool> last_code_;             // that was asked about, with the answer
  std::vector<std::string> codes_;                     // the first of all in the file
  std::array<std::vector<std::string>, 2> varieties_;  // the codes that each side was read from
  uint64_t codes_masked_ = 0, codes_removed_ = 0;
};

std::unique_ptr<RecordReader> open_tmx(std::unique_ptr<text::BlockReader> reader, const RecordOptions& options);
// Versions 1.2 and 2.
std::unique_ptr<RecordReader> open_xliff(std::unique_ptr<text::BlockReader> reader, const RecordOptions& options);
// A termbase, of 2008 or of version 3.
std::unique_ptr<RecordReader> open_tbx(std::unique_ptr<text::BlockReader> reader, const RecordOptions& options);
// The test sets of WMT since 2021, which hold the source and its references in one file.
std::unique_ptr<RecordReader> open_wmt(std::unique_ptr<text::BlockReader> reader, const RecordOptions& options);

}  // namespace nmt::formats
