// What HTML and Markdown have in common: a reader cuts the file into pieces, each run of words becomes a passage, and
// the translations are spliced in. A passage may lie within a code of another, as an image's description does.
#pragma once

#include "formats/document/document.h"
#include "formats/document/marked_text.h"
#include "text/stored_text.h"

namespace nmt::formats {

// A part of the file. A code is copied from there, and a boundary ends the passage.
struct Piece {
  static constexpr size_t unpaired = SIZE_MAX;

  text::Range range;
  std::optional<markup::Role> role;  // none for text
  std::string characters;            // of text, unless it stands for itself
  size_t pair = unpaired;            // of `open` and `close`: where the opener begins
  bool is_link = false;              // or a button: it may be a text of its own, as in a menu
  std::string label;                 // of the closer of a Markdown link whose text is also its label
};

// Adds a piece, and makes one code of a pair that has no text inside.
void add_piece(std::vector<Piece>& pieces, Piece piece);

struct Passage {
  enum class Syntax : uint8_t { html, attribute, unquoted_attribute, markdown, link_title, setting };
  // Of a translation: text, or else one of the codes.
  struct Chunk {
    std::string text;
    const Piece* code = nullptr;
  };

  text::Range range;
  Syntax syntax;
  MarkedText source;
  std::vector<Piece> codes;
  std::vector<Chunk> translation;  // escaped; empty if it stays as it is
  std::string obstacle;
};

// All that a reader finds in a file.
struct Passages {
  const text::StoredText& file;
  std::vector<Passage> list;
  std::vector<text::Edit> edits;  // within codes, or outside all passages. Each replaces something

  // Adds those of some pieces, which are in the order of the file.
  void cut(std::span<Piece> pieces, Passage::Syntax syntax);
  void add_obstacle(size_t at, std::string reason);
  // Throws an error if that is over the limit.
  void check_depth(size_t depth, size_t at) const;
};

class PassageDocument : public Document {
 public:
  std::string fill(size_t unit, std::span<const markup::Segment> translations) override;
  std::string finish() override;

 protected:
  explicit PassageDocument(const std::string& path) : file_(path) {}

  // Once the passages have been found.
  void list_units();
  // Escapes the texts of a translation. Returns why that cannot be done, or nothing.
  virtual std::string escape(const Passage& passage, std::vector<Passage::Chunk>& translation) const = 0;
  // A part of the text as it would be if it were finished now.
  std::string draft(const text::Range& part) const;

  text::StoredText file_;
  Passages passages_{file_};
};

}  // namespace nmt::formats
