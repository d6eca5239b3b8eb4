// What Word documents and presentations share: finding the text of a part, and putting its translation back.
#pragma once

#include <variant>

#include "formats/document/document.h"
#include "formats/document/office/office_package.h"
#include "formats/document/office/office_runs.h"

namespace nmt::formats::office {

class OfficeDocument : public Document {
 public:
  std::string fill(size_t unit, std::span<const markup::Segment> translations) override;
  std::string finish() override;

 protected:
  OfficeDocument(const std::string& path, std::string_view ending, const DocumentOptions& options);

  // Refuses a package whose main part has another root.
  std::pair<Part&, XmlNode> take_main_part(std::string_view root_name);
  // `place` is for Unit::part.
  void add_text_of(const XmlNode& root, Part& part, const std::string& place);
  // With the charts and diagrams in it. Returns its relationships, or none if it has been added before.
  std::vector<Relationship> add_part(const std::string& path, const std::string& place);
  std::vector<Relationship> add_graphics_of(const std::string& path, const std::string& place);
  // For text that cannot be reached.
  void add_obstacle(std::string_view text, const std::string& place, std::string_view reason);

  Package package_;
  HiddenStyles hidden_styles_;
  bool shows_properties_ = false;  // whether a content control has the title or the like

 private:
  // The value of an attribute, or with none the text of an element.
  struct PlainText {
    text::Range range;  // of the start tag, or of the text
    std::string attribute;
  };
  struct Slot {
    Part* part = nullptr;
    std::variant<PlainText, Paragraph> target;
    std::optional<markup::Segment> translation;
  };
  struct Walk {
    Part& part;
    const std::string& place;
    Fields& fields;
    bool is_template;  // a layout or a master
    std::string_view obstacle;
  };

  void walk(const XmlNode& element, Walk state);
  void walk_content(const XmlNode& element, const Walk& state);
  void add_attributes(const XmlNode& element, const Walk& state);
  void add_plain(std::string_view text, PlainText target, const Walk& state);
  void add_unit(markup::Segment source, Slot slot, const Walk& state);

  Proofing proofing_;
  std::vector<Slot> slots_;  // of each unit; one that is nested in another comes after it
};

}  // namespace nmt::formats::office
