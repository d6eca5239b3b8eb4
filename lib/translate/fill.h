// Translates the units of a document.
#pragma once

#include <functional>

#include "formats/document/document.h"
#include "translate/request.h"
#include "translate/result.h"

namespace nmt::translate {

// As Engine::translate().
using Translate = std::function<std::vector<Result>(std::span<const markup::Segment>, const Request&)>;

struct Filling {
  std::vector<std::vector<Issue>> issues;  // of each unit. One that is untranslated has stayed empty
  size_t filled = 0;
  TokenCounts tokens;
};

// The file must stay valid, so a unit with codes is protected even if the request does not ask for that.
Filling fill_document(formats::Document& document, const Translate& translate, const Request& request);

}  // namespace nmt::translate
