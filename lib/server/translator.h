// Translates what a request of any protocol holds.
#pragma once

#include "server/directions.h"
#include "server/glossaries.h"
#include "server/metrics.h"
#include "server/texts.h"

namespace nmt::server {

struct Order {
  enum class Syntax : uint8_t { lines, whole, xml, html };

  std::string source, target;  // as the client spelt them
  Syntax syntax = Syntax::lines;
  std::set<std::string> ignored_tags;  // of XML
  bool splits = true;                  // into sentences
  int alternatives = 0;
  std::optional<ClientGlossary> glossary;  // in place of the direction's own
  std::stop_token stop;
};

struct Answer {
  std::string text;
  Detection source;
  std::vector<std::string> alternatives;
  std::vector<translate::Issue> issues;
  bool is_from_memory = false;
};

class Translator {
 public:
  Translator(Directions& directions, Metrics& metrics) : directions_(directions), metrics_(metrics) {}

  // Of valid UTF-8. A text that is in the target language already stays as it is.
  std::vector<Answer> translate_texts(std::span<const std::string> texts, const Order& order);
  // A document or plain text, in the format that its name and content show. The answer's text is the new file.
  Answer translate_file(const std::string& name, std::string_view bytes, const Order& order);
  // Refuses what translate_texts() and translate_file() would for any text.
  void check(const Order& order);

 private:
  Detection source_of(std::span<const markup::Segment> segments, const Order& order) const;
  Direction* direction_for(const Detection& source, const Order& order);
  Text take_apart(const std::string& text, const Order& order);
  std::vector<translate::Result> run(const Direction& direction, std::span<const markup::Segment> segments,
                                     const Order& order);

  Directions& directions_;
  Metrics& metrics_;
  std::mutex gettext_mutex_;  // its library keeps its state in globals
};

}  // namespace nmt::server
