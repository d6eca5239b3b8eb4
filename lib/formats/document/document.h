// A structured file that is translated: segments are taken out, and their translations spliced into the original bytes.
#pragma once

#include <memory>
#include <span>

#include "base/error.h"
#include "markup/segment.h"

namespace nmt::formats {

constexpr Code other_target_language{"other-target-language"}, no_target_language{"no-target-language"};

class Document {
 public:
  // What is translated, or not, as a whole.
  struct Unit {
    std::vector<markup::Segment> sources;  // a text, its singular and plural, or its sentences
    uint64_t line = 0;                     // in the output, once that is finished
  };

  virtual ~Document() = default;

  // Those that want a translation.
  const std::vector<Unit>& units() const { return units_; }
  // Those that have one, or must not get one.
  size_t other_units() const { return other_units_; }

  // Gives a unit a translation for each of its sources, with that source's codes, and marks it for review.
  // If that would make the file invalid, the unit stays as it is, and the result is the reason; else it is empty.
  virtual std::string fill(size_t unit, std::span<const markup::Segment> translations) = 0;
  // The bytes of the file with its units filled, and all else as it was.
  virtual std::string finish() = 0;

 protected:
  std::vector<Unit> units_;
  size_t other_units_ = 0;
};

struct DocumentOptions {
  std::string language;        // of the target, which the file must not contradict; or empty
  std::string usual_language;  // for a file that names none, if `language` is empty
  std::string output_path;     // if a translation of the file is there already, what it holds is kept
};

// False for plain text, which standard input always is. Refuses any other kind of file, an output whose name promises
// another format, and one that holds a document of another format.
bool is_document(const std::string& path, const std::string& output_path = "");

// Of a file for which that is true.
std::unique_ptr<Document> open_document(const std::string& path, const DocumentOptions& options = {});

}  // namespace nmt::formats
