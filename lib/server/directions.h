// The pairs of languages that a server translates, each with its model, memory and glossary.
#pragma once

#include <map>
#include <mutex>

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
  Direction(checkpoint::Languages pair, translate::Engine& its_engine)
      : languages(std::move(pair)), engine(its_engine) {}

  checkpoint::Languages languages;
  translate::Engine& engine;
  memory::TranslationMemory memory;
  std::optional<memory::Glossary> glossary;

  // A correction for a variety that the model does not tell apart, such as de-CH, serves that variety alone.
  memory::TranslationMemory& memory_to_teach(std::string_view target);
  const memory::TranslationMemory& memory_for(std::string_view target) const;
  // Empty unless the code names such a variety.
  std::string variety_of(std::string_view target) const;
  translate::Request request(std::string_view target) const;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, memory::TranslationMemory> varieties_;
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

  // A model's own first.
  const std::vector<checkpoint::Languages>& pairs() const { return pairs_; }
  std::vector<Language> languages() const;
  // Those that can be translated into a language, or if that is empty into any.
  std::vector<std::string> sources_for(std::string_view target) const;
  // Such as "en to de, de to en".
  std::string text() const;
  // A model's own spelling of a language that it writes.
  std::string target_code(std::string_view target);
  // For any spelling of the codes, such as EN-US. The very variety is better than another. Null if there is none.
  Direction* find(std::string_view source, std::string_view target);
  // Refuses, with a list of what there is.
  Direction& choose(std::string_view source, std::string_view target);

  // A short text shows little, so it is taken to be in a language that can be translated into `target`, or into any.
  Detection detect(std::string_view text, std::string_view target = {}) const;

 private:
  void offer(const checkpoint::Languages& languages, translate::Engine& engine);
  std::map<Direction*, std::vector<memory::PairFile>> share_out(std::span<const GivenFile> files);

  std::map<std::string, translate::Engine> engines_;  // by the path of the model
  // A model of 200 languages has 40,000 pairs, so a Direction is made only when it is asked for.
  std::vector<checkpoint::Languages> pairs_;
  std::vector<translate::Engine*> engine_of_pair_;
  size_t own_pairs_ = 0;  // that were given, or are a model's default
  std::map<std::string, std::map<std::string, std::vector<size_t>>> index_;  // by canonical target and source
  std::mutex mutex_;
  std::map<size_t, Direction> made_;
};

// Whether a request leaves its source language to the server.
inline bool is_automatic(std::string_view source) { return source.empty() || source == "auto"; }

}  // namespace nmt::server
