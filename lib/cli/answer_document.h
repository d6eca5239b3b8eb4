// nmt-translate on a document, an app's strings or a catalogue: fills it, and tells what needs a look.
#pragma once

#include "base/output.h"
#include "formats/format.h"
#include "translate/engine.h"
#include "translate/fill.h"

namespace nmt::inline cli {

struct DocumentAnswer {
  std::unique_ptr<formats::Document> document;
  std::vector<translate::Filling> fillings;  // of each unit

  translate::TokenCounts tokens() const;
  // What was filled, and each doubt that the file itself has no note of.
  void report(const std::string& output_path) const;
  // An object for each unit and each outdated text, on a line.
  void write_json(Output& output) const;
};

// "1 entry", or "2 entries".
std::string entries(size_t count);

// Commits the output, unless another program has saved it meanwhile.
DocumentAnswer answer_document(translate::Engine& engine, translate::Request request, const std::string& path,
                               formats::Format format, const std::string& output_path, Output& output);

}  // namespace nmt::inline cli
