// Translates the units of a document.
#pragma once

#include <functional>

#include "formats/document/document.h"
#include "translate/request.h"
#include "translate/result.h"

namespace nmt::translate {

// As Engine::translate().
using Translate = std::function<std::vector<Result>(std::span<const markup::Segment>, const Request&)>;

// What has become of a unit.
struct Filling {
  std::vector<std::string> texts;  // of each of its sources; none if it is not filled
  double score = 0;                // the least of theirs
  std::vector<Issue> issues;       // if it is not filled, just the reason
  bool is_annotated = false;       // whether the file has a note of them
  TokenCounts tokens;
  bool is_from_memory = false;

  bool is_filled() const { return !texts.empty(); }
};

// The file must stay valid, so a unit with codes is protected even if the request does not ask for that.
std::vector<Filling> fill_document(formats::Document& document, const Translate& translate, const Request& request);

}  // namespace nmt::translate
