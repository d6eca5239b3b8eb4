// A structured file that is translated: segments are taken out, and their translations spliced into the original bytes.
#pragma once

#include <memory>
#include <span>

#include "base/error.h"
#include "formats/format.h"
#include "markup/segment.h"

namespace nmt::formats {

constexpr Code other_target_language{"other-target-language"}, no_target_language{"no-target-language"};

class Document {
 public:
  // What is translated, or not, as a whole.
  struct Unit {
    std::vector<markup::Segment> sources;  // a text, its plural forms, or its sentences
    uint64_t line = 0;                     // in the output, once that is finished; 0 if the format has no lines
    std::string part;                      // for such a format, where the unit is: "slide 3", or "a footnote"
    std::string obstacle;                  // why no model can translate it, as with a pattern for dates; or empty
    std::string key;                       // by which a catalogue knows it, beside its source; or empty
  };

  // A person's text that stays, although its source has changed.
  struct Outdated {
    std::string key, source, text, reason;
    uint64_t line;
  };

  // The reviewed translations of an earlier output whose messages have gone or changed in this run.
  struct Displaced {
    size_t obsolete = 0;  // kept aside, until their messages return
    size_t fuzzy = 0;     // given to a changed message, and marked for review
  };

  virtual ~Document() = default;

  // Those that want a translation.
  const std::vector<Unit>& units() const { return units_; }
  // Those that have one, or must not get one.
  size_t other_units() const { return other_units_; }
  // The target language, if the file or an earlier translation of it names one.
  const std::string& language() const { return language_; }
  const Displaced& displaced() const { return displaced_; }
  // Once the file is finished.
  const std::vector<Outdated>& outdated() const { return outdated_; }
  // Whether the format can tell a draft from a finished translation.
  bool marks_drafts() const { return marks_drafts_; }

  // Gives a unit a translation for each of its sources, with that source's codes, and marks it for review if the format
  // can. If that would make the file invalid, the unit stays as it is, and the result is the reason; else it is empty.
  // A unit that is never filled stays empty in a catalogue, and keeps its source elsewhere.
  virtual std::string fill(size_t unit, std::span<const markup::Segment> translations) = 0;
  // After any fill(), leaves one line of any text there for the reviewer. False if the format has no place for notes.
  virtual bool annotate(size_t /*unit*/, std::string_view /*note*/) { return false; }
  // The bytes of the file with its units filled, and all else as it was.
  virtual std::string finish() = 0;

 protected:
  std::vector<Unit> units_;
  size_t other_units_ = 0;
  std::string language_;
  Displaced displaced_;
  std::vector<Outdated> outdated_;
  bool marks_drafts_ = false;
};

struct DocumentOptions {
  std::string language;        // of the target, which the file must not contradict; or empty
  std::string usual_language;  // for a file that names none, if `language` is empty
  std::string output_path;     // if a catalogue's translation is there already, what it holds is kept

  // Empty if it is not known.
  const std::string& target_language() const { return language.empty() ? usual_language : language; }
};

// The names of the formats that can be translated, with "text" for lines.
std::vector<std::string> document_format_names();
// A file of messages, of which a second run translates only the new ones.
bool is_catalogue(Format format);

// Format::text for lines, which standard input is unless `name` gives its format. Refuses the structured files that
// cannot be translated, an output whose name promises another format, and one that holds a catalogue of another.
Format choose_document_format(const std::string& path, std::string_view name, const std::string& output_path);

// In a format that it gave, other than Format::text.
std::unique_ptr<Document> open_document(const std::string& path, Format format, const DocumentOptions& options = {});

}  // namespace nmt::formats
