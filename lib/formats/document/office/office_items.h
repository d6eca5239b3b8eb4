// Collects the items of a paragraph, so that the translator sees whole words, and as few codes as can be.
#pragma once

#include <optional>

#include "formats/document/office/office_paragraph.h"

namespace nmt::formats::office {

class ItemList {
 public:
  // The format with the most weight becomes the main one.
  void add_words(std::string_view words, size_t format, size_t weight);
  void add_object(std::string_view name, markup::Role role, const Piece& piece);

  // An element round runs, or a field, with a number of its own. With no words in it, it becomes one object.
  // A field may reach into other elements and paragraphs. Then its ends are boundaries, which never move.
  void open(std::string_view name, size_t id, const Piece& piece);
  void close_element(size_t id, const Piece& piece);
  void close_field(size_t id, const Piece& piece, markup::Role role_if_wordless);
  // Makes the last object a part of the field that opens right before it, as its instruction is.
  void join_field();

  // Gives the layout its pieces and its main format.
  std::vector<Item> finish(Layout& layout);

 private:
  struct Level {
    size_t first_item = 0, id = 0;
    std::map<size_t, size_t> weights;    // of the formats of its own words
    std::optional<size_t> inner_format;  // for want of those

    std::optional<size_t> main_format() const;
  };

  text::Range add_piece(const Piece& piece);
  void push_object(Item object);
  void close_level(const Piece& piece, std::optional<markup::Role> role_if_wordless);
  void give_up_level();

  std::vector<Item> items_;
  std::vector<Piece> pieces_;
  std::vector<Level> levels_{1};
};

}  // namespace nmt::formats::office
