// The step after the search: joins the words of each sentence with all that was taken out. It is a pure function, and
// it makes the guarantee: a result has its source's codes whatever the model said, or else it is no translation.
#pragma once

#include "translate/align.h"
#include "translate/result.h"

namespace nmt::translate {

// The translation of one sentence.
struct Rendering {
  Wording wording;
  std::vector<Probe> probes;  // of choose_probes(), with their losses; or none
};

// Takes one for each sentence. Gives the segment, the issues about its codes, and with `aligns` the alignment.
Result restore(const Masked& masked, std::span<const Rendering> renderings, bool aligns = false);

}  // namespace nmt::translate
