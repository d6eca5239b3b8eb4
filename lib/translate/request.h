// How one call of an Engine is to translate. Each call has its own.
#pragma once

#include <optional>
#include <stop_token>

#include "memory/glossary.h"
#include "memory/translation_memory.h"
#include "search/job.h"

namespace nmt::translate {

struct Request {
  int beam = 4;
  std::string language;         // to translate into; empty for the model's default
  std::string source_language;  // to translate from; likewise
  const memory::Glossary* glossary = nullptr;
  // None, or those of each segment alone. They come before the glossary's.
  std::span<const std::vector<memory::Term>> terms;
  const memory::TranslationMemory* memory = nullptr;

  bool prunes = true;
  bool protects = true;  // if not, the model gets each text as it is, and a result has no codes
  bool splits = true;    // into sentences
  bool aligns = false;   // gives each result its alignment
  int n_best = 1;        // a result and its alternatives: up to this many, and no more than `beam` unless it samples

  bool gnmt_norm = false;                // as in search::SearchOptions
  std::optional<double> length_penalty;  // by default the model's own for its usual search, and else 1

  bool samples = false;  // in place of beam search
  int top_k = 0;
  double temperature = 1;
  // A sample follows from the seed, its text, and its segment's number. The segments are numbered from the first.
  uint64_t seed = 1, first_number = 1;

  int64_t batch_tokens = 0;  // source tokens a batch; 0: what suits the device
  std::stop_token stop;      // cancels the call
  search::Progress progress;
};

}  // namespace nmt::translate
