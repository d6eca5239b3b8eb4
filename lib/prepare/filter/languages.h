// Finds the sides that are in another language or script than the rest of the corpus, or than the user named.
#pragma once

#include <string>

#include "prepare/filter/section.h"

namespace nmt::prepare::filter {

// The identifier's best guess. Languages that it confuses, such as Czech and Slovak, are told apart only later.
LanguageCode identify(std::string_view valid);

struct SideLanguage {
  std::string expected;   // empty if the side was not checked
  std::string commonest;  // empty if no language has most of the sentences
};

// Marks the pairs whose side `which` is foreign. `named` is a language's code, or empty.
SideLanguage mark_foreign(Section& section, int which, const std::string& named, const Checks& checks,
                          WorkerTeam& team);

}  // namespace nmt::prepare::filter
