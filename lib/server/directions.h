// The pairs of languages that a server translates, each with its model, memory and glossary.
#pragma once

#include <deque>

#include "translate/engine.h"

namespace nmt::server {

constexpr Code unknown_direction{"unknown-direction"};

// A file, with the languages that it was given for, if any.
struct GivenFile {
  std::string path;
  checkpoint::Languages languages;

  // From "[SRC,TGT=]PATH".
  static GivenFile parse(const std::string& argument);
};

struct Direction {
  checkpoint::Languages languages;
  translate::Engine& engine;
  memory::TranslationMemory memory;
  std::optional<memory::Glossary> glossary;

  translate::Request request() const;
};

struct Detection {
  std::string language;
  int confidence = 100;  // in percent
};

class Directions {
 public:
  Directions(std::span<const GivenFile> models, const device::DeviceRequest& device);
  // Each file serves the directions that it names. Before any request.
  void read_memories(std::span<const GivenFile> files);
  void read_glossaries(std::span<const GivenFile> files);

  struct Language {
    std::string code;
    std::vector<std::string> targets;  // that it can be translated into
    bool is_target = false;
  };

  const std::deque<Direction>& all() const { return all_; }
  std::vector<Language> languages() const;
  // Such as "en to de, de to en".
  std::string text() const;
  // A model's own spelling of a language that it writes.
  std::string target_code(std::string_view target) const;
  // For any spelling of the codes, such as EN-US. The very variety is better than another. Null if there is none.
  Direction* find(std::string_view source, std::string_view target);
  // Refuses, with a list of what there is.
  Direction& choose(std::string_view source, std::string_view target);

  // A short text shows little, so it is taken to be in a language that can be translated into `target`, or into any.
  Detection detect(std::string_view text, std::string_view target = {}) const;

 private:
  std::vector<std::vector<memory::PairFile>> share_out(std::span<const GivenFile> files) const;

  std::map<std::string, translate::Engine> engines_;  // by the path of the model
  std::deque<Direction> all_;
};

// Whether a request leaves its source language to the server.
inline bool is_automatic(std::string_view source) { return source.empty() || source == "auto"; }

}  // namespace nmt::server
