// A model as a Hugging Face folder, which stock transformers loads. An imported model goes back to its own family, and
// one from Marian's own files to those.
#pragma once

#include "checkpoint/checkpoint.h"

namespace nmt::convert {

// The model could be exported as segmented; or without the options that were given.
constexpr Code export_needs_segmented{"export-needs-segmented"}, export_options_unfit{"export-options-unfit"};

struct ExportOptions {
  bool segmented = false;   // the folder takes tokens between spaces, as it does for a model with no tokenizer
  bool as_marian = false;   // for a post-norm model of ours: not as FSMT, which CTranslate2 does not convert
  std::string test_scores;  // for the model card
};

// Why this model cannot be exported; empty if it can.
std::string export_obstacle(const model::ModelConfig& config, const tokenizer::Lexicon& lexicon,
                            const ExportOptions& options = {});

// The folder appears whole or not at all, and replaces only an earlier export. Returns a description of it.
std::string export_model(const checkpoint::Checkpoint& checkpoint, const std::string& folder, ExportOptions options);

}  // namespace nmt::convert
