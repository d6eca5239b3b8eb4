// ICU messages, such as "You have {n, plural, one {# file} other {# files}} here." A model translates each branch
// within its sentence, so a message is taken apart into plain variants, and their translations are joined again.
#pragma once

#include <span>

#include "markup/segment.h"

namespace nmt::markup {

// The codes of the choices in a text: a pair round each plural or select, one round each branch, and each #.
// None unless it is a valid message with a choice, of up to 32 KiB and 512 pairs of braces.
std::vector<InlineCode> find_skeleton(std::string_view text);

// Whether a choice begins anywhere in it, valid or not.
bool mentions_choice(std::string_view text);

class Message {
 public:
  static constexpr size_t most_variants = 64;

  // A plural gets the categories of `language`, or keeps its own if that is empty.
  Message(const Segment& segment, std::string_view language);

  static bool is_one(const Segment& segment);
  // None if there would be too many.
  const std::vector<Segment>& variants() const { return variants_; }
  // Takes a translation of each variant. The skeleton is text in the result, whose other codes may come once for each
  // branch. Where the source has text outside a choice, so has the result, as far as all the branches agree.
  Segment join(std::span<const Segment> translations) const;

 private:
  // A variant, or else a choice.
  struct Node {
    std::string head;  // "{n, plural, "
    int id = -1;       // of its code
    bool has_text_before = false, has_text_after = false;
    std::vector<Node> branches;
    std::string selector;  // of a branch
  };

  Node expand(const Segment& segment);
  Segment joined(const Node& node, std::span<const Segment>& translations) const;

  std::string language_;
  std::vector<Segment> variants_;
  std::vector<std::string> count_names_;  // by the id of a plural
  bool doubles_apostrophes_;              // as its source does
  Node root_;
};

}  // namespace nmt::markup
