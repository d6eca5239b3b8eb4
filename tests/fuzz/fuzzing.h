// What the fuzzers share. A reader may refuse its input with an Error; anything else that it does is a finding.
#pragma once

#include <fcntl.h>

#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "base/error.h"
#include "base/file.h"
#include "tokenizer/lexicon.h"

namespace nmt::fuzz {

// Each fuzzer defines it.
void read_input(std::string_view input);

// A path in the working folder, with this content.
inline std::string put_file(const std::string& path, std::string_view content) {
  File::open(path, O_WRONLY | O_CREAT | O_TRUNC).write(content);
  return path;
}

inline void use_lexicon(const tokenizer::Lexicon& lexicon) {
  std::vector<int32_t> ids = lexicon.encode("The fox ▁ lä 語 <2de> </s> a@@ 7.");
  for (const int32_t id : ids) {
    if (id < tokenizer::Vocabulary::unk || id >= lexicon.vocabulary().size()) std::abort();
  }
  for (int32_t id = 0; id < std::min(lexicon.vocabulary().size(), 400); ++id) ids.push_back(id);
  if (lexicon.decode(ids).find('\n') != std::string::npos) std::abort();
}

}  // namespace nmt::fuzz
