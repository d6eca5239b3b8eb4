// An app's strings, as a tree that holds every byte of their file.
#pragma once

#include <map>
#include <memory>

#include "formats/document/marked_text.h"
#include "text/plurals.h"
#include "text/stored_text.h"

namespace nmt::formats {

constexpr size_t most_string_nodes = 500000, deepest_string_node = 100;

// Who wrote a value of a translation. The letters are stored.
enum class Author : char { person = 'p', machine = 'm', nobody = 'n' };

struct StringNode {
  enum class Kind : uint8_t {
    text,
    fixed,  // a value that is copied
    group,  // whose children are known by their keys
    list,   // or by their places
  };

  Kind kind = Kind::fixed;
  std::string key;
  uint64_t line = 0;
  // In the file these follow each other, with any children after `open`.
  // `before` and `after` are white space and comments, and so is the `value` of a group or a list.
  std::string before, open, value, close, after;
  std::vector<StringNode> children;

  MarkedText content;              // the value, not yet scanned
  std::vector<std::string> codes;  // how each code of that is written
  std::string note;                // ours to the reviewer, which is not among the bytes above
  bool is_metadata = false;        // a translation can do without it

  // Of a plural form. Its siblings with the same stem are the other forms.
  std::string stem, category;
  std::optional<int> count;  // a number that takes it

  // Of a translation.
  Author author = Author::person;
  uint64_t source_hash = 0;  // 0 if it is not known
  bool is_unit = false;
  std::optional<std::string> new_source;  // if that has changed, and the person who wrote this has not followed

  bool is_leaf() const { return kind == Kind::text || kind == Kind::fixed; }
  const std::string& text() const { return content.segment().text; }
  // The key that a person would search for: its own, or else that of its parent.
  std::string_view name_within(std::string_view parent) const {
    return (key.empty() || key == category || key == "message") && !parent.empty() ? parent : key;
  }
  // Of what it says, however that is spelt.
  uint64_t hash() const;
  void set_text(std::string_view text) {
    content = {};
    content.add_text(text);
  }
  // Scans the content, once.
  markup::Segment scanned();
  // The line break and the spaces that put a sibling under it.
  std::string indentation() const;
};

// A number for each child that stands for its whole path, given that of the parent. No two are the same.
std::vector<uint64_t> child_ids(const StringNode& parent, uint64_t id);

class StringFile {
 public:
  explicit StringFile(const std::string& path) : stored(path) {}
  virtual ~StringFile() = default;

  // Makes the file what its translation is before any text is translated. With no language, the plurals keep their
  // forms.
  virtual void adapt(const std::string& target_language, const std::string& output_path);
  // Gives a scanned node its translation, and the content that reading it again gives. False if that would break the
  // app.
  virtual bool put(StringNode& node, const markup::Segment& translation) const = 0;
  // Whether the format has a place for the note of a node in the tree.
  virtual bool has_note_for(const StringNode& node) const = 0;
  // Lets the file hold nodes of another of its format.
  virtual void adopt(const StringFile& /*other*/) {}
  // Where the file names one.
  virtual void set_language(const std::string& /*code*/) {}
  // The bytes, with the notes. It is called once, and sets the lines of the nodes.
  std::string write();

  text::StoredText stored;
  StringNode root;
  std::string language;  // if the file names one

 protected:
  // Those that a translation of this plural has.
  virtual std::vector<text::PluralForm> forms_for(const StringNode& other, const std::string& target_language,
                                                  bool has_zero) const = 0;
  // Gives a node the key of one of them.
  virtual void name_form(StringNode& node, std::span<const text::PluralForm> forms, size_t index) const = 0;
  // Puts the notes among the bytes of the tree.
  virtual void place_notes() = 0;

  std::string_view separator_;  // of siblings

 private:
  void adapt_plurals(StringNode& parent, const std::string& target_language) const;
  std::vector<StringNode> translated_forms(const std::map<std::string, StringNode*>& forms,
                                           const std::string& target_language) const;
};

// Each refuses a file of its syntax that is not an app's strings.
using StringReader = std::unique_ptr<StringFile>(const std::string& path);
StringReader read_json_strings, read_android_strings;

}  // namespace nmt::formats
