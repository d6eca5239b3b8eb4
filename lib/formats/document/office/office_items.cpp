#include "formats/document/office/office_items.h"

#include <algorithm>
#include <array>

#include "text/unicode.h"

namespace nmt::formats::office {
namespace {

using markup::Role;

// The role of two objects together.
Role stronger(Role first, Role second) {
  constexpr std::array order{Role::marker, Role::edge, Role::single, Role::value, Role::line_break, Role::boundary};
  return std::ranges::find(order, first) > std::ranges::find(order, second) ? first : second;
}

bool takes_no_room(const Item& item) {
  return item.kind == Item::object && (item.role == Role::marker || item.role == Role::edge);
}

}  // namespace

std::optional<size_t> ItemList::Level::main_format() const {
  if (weights.empty()) return inner_format;
  return std::ranges::max_element(weights, {}, [](const auto& entry) { return entry.second; })->first;
}

void ItemList::add_words(std::string_view words, size_t format, size_t weight) {
  if (words.empty()) return;
  levels_.back().weights[format] += weight;
  // A bookmark or a deleted letter within a word moves to its end.
  if (items_.size() >= 2 && takes_no_room(items_.back())) {
    const Item& before = items_[items_.size() - 2];
    size_t size = 0;
    if (before.kind == Item::words && text::is_in_word(text::character_before(before.text, before.text.size()))) {
      while (text::is_in_word(text::character_at(words, size))) size += text::character_size(words[size]);
    }
    if (size > 0)
      items_.insert(items_.end() - 1, {.kind = Item::words, .text = std::string(words, 0, size), .format = format});
    words.remove_prefix(size);
  }
  if (!words.empty()) items_.push_back({.kind = Item::words, .text = std::string(words), .format = format});
}

text::Range ItemList::add_piece(const Piece& piece) {
  pieces_.push_back(piece);
  return {pieces_.size() - 1, pieces_.size()};
}

void ItemList::add_object(std::string_view name, Role role, const Piece& piece) {
  push_object({Item::object, std::string(name), role, 0, add_piece(piece)});
}

void ItemList::push_object(Item object) {
  if (items_.empty() || !takes_no_room(items_.back()) || !takes_no_room(object)) {
    items_.push_back(std::move(object));
    return;
  }
  items_.back().role = stronger(items_.back().role, object.role);
  items_.back().pieces.end = object.pieces.end;
}

void ItemList::open(std::string_view name, size_t id, const Piece& piece) {
  levels_.push_back({items_.size(), id});
  items_.push_back({Item::open, std::string(name), Role::marker, 0, add_piece(piece)});
}

void ItemList::close_element(size_t id, const Piece& piece) {
  while (levels_.back().id != id) give_up_level();
  close_level(piece, std::nullopt);
}

void ItemList::close_field(size_t id, const Piece& piece, Role role_if_wordless) {
  if (levels_.back().id == id) {
    close_level(piece, role_if_wordless);
  } else {
    add_object("field", Role::boundary, piece);
  }
}

void ItemList::join_field() {
  if (items_.size() < 2 || items_.back().kind != Item::object) return;
  Item& before = items_[items_.size() - 2];
  if (before.kind != Item::open || before.text != "field") return;
  before.pieces.end = items_.back().pieces.end;
  items_.pop_back();
}

void ItemList::close_level(const Piece& piece, std::optional<Role> role_if_wordless) {
  const size_t first = levels_.back().first_item;
  const std::optional<size_t> format = levels_.back().main_format();
  levels_.pop_back();
  const text::Range own = add_piece(piece);
  if (format) {
    items_[first].format = *format;
    if (!levels_.back().inner_format) levels_.back().inner_format = format;
    items_.push_back({Item::close, items_[first].text, Role::marker, 0, own});
    return;
  }
  Item whole{Item::object, items_[first].text, Role::marker, 0, {items_[first].pieces.begin, own.end}};
  for (size_t i = first + 1; i < items_.size(); ++i) whole.role = stronger(whole.role, items_[i].role);
  whole.role = role_if_wordless.value_or(whole.role);
  items_.resize(first);
  push_object(std::move(whole));
}

void ItemList::give_up_level() {
  Level inner = std::move(levels_.back());
  levels_.pop_back();
  items_[inner.first_item].kind = Item::object;
  items_[inner.first_item].role = Role::boundary;
  Level& outer = levels_.back();
  // The smaller is added to the larger, which keeps the cost low however many fields are open.
  if (outer.weights.size() < inner.weights.size()) outer.weights.swap(inner.weights);
  for (const auto& [format, weight] : inner.weights) outer.weights[format] += weight;
  if (!outer.inner_format) outer.inner_format = inner.inner_format;
}

std::vector<Item> ItemList::finish(Layout& layout) {
  while (levels_.size() > 1) give_up_level();
  layout.main_format = levels_.back().main_format().value_or(0);
  layout.pieces = std::move(pieces_);
  return std::move(items_);
}

}  // namespace nmt::formats::office
