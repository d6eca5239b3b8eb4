// Reads the runs of a paragraph, in Word's markup or in that of drawings, and says what each thing in it is.
#pragma once

#include "formats/document/office/office_properties.h"

namespace nmt::formats::office {

// The fields that are open at a place in a flow of paragraphs, such as the body or a text box.
// A field is a beginning, an instruction, a separator, a result and an end, and may hold others.
class Fields {
 public:
  struct Field {
    size_t id;
    bool is_in_instruction, is_in_computed;  // by the fields round it
    std::string instruction;                 // its start
    bool has_result = false;

    std::string name() const;
  };

  void begin(size_t id) { open_.push_back({id, is_in_instruction(), is_computed()}); }
  void add_instruction(std::string_view text);
  void separate();
  std::optional<Field> end();

  bool is_in_instruction() const {
    return !open_.empty() && (!open_.back().has_result || open_.back().is_in_instruction);
  }
  // Whether text here is an instruction, or a result that Word makes anew.
  bool is_computed() const;

 private:
  std::vector<Field> open_;
};

struct Surroundings {
  const Part& part;
  const HiddenStyles& hidden_styles;
  const Proofing& proofing;
  Fields& fields;
};

struct Runs {
  std::optional<Paragraph> paragraph;    // if it has any letter
  std::vector<const XmlNode*> objects;   // those in which there may be more text, such as drawings
  std::vector<const XmlNode*> wrappers;  // the elements round its runs, such as links
};

// Of a w:p, an a:p, or another element whose children are runs.
Runs read_runs(const XmlNode& paragraph, const Surroundings& surroundings);

// What a content control shows.
enum class Control : uint8_t {
  text,
  property,  // the title, subject or description of the document
  data,      // text that Word takes from elsewhere in the package
  value,     // a date, or a box to tick
};
// From its w:sdtPr, which may be null.
Control control_of(const XmlNode* properties);

}  // namespace nmt::formats::office
