// A second run over an app's strings edits the earlier output, so that all which a person put there stays.
#pragma once

#include "formats/app/run_record.h"

namespace nmt::formats {

struct MergeFindings {
  bool has_own_work = false, has_news = false;  // a person's text; a node from the source
  size_t copies = 0;                            // of the source's sentences, which are translated
  size_t gone = 0;                              // texts of a person that the source no longer has
  std::string first_gone;
};

// Makes a tree of the source a translation that nobody has begun.
void mark_as_new(StringNode& source);

// Brings `earlier` up to date with such a tree, from which it moves. What wants a translation has the source's text
// and no author. `name` is that of the earlier file.
MergeFindings merge_strings(StringNode& source, StringNode& earlier, const std::string& name, RunRecord& record,
                            bool replaces_drafts);

}  // namespace nmt::formats
