// A model as a Hugging Face folder, which stock transformers loads. An imported model goes back to its own family, and
// one from Marian's own files to those.
#pragma once

#include "base/names.h"
#include "checkpoint/checkpoint.h"

namespace nmt::convert {

// The model could be exported as segmented; or without the options that were given.
constexpr Code export_needs_segmented{"export-needs-segmented"}, export_options_unfit{"export-options-unfit"};

// A post-norm model of ours is FSMT in `hf`, which CTranslate2 does not convert.
enum class ExportFormat : uint8_t { automatic, hf, marian };
constexpr std::array<std::string_view, 3> names_of(ExportFormat /*any*/) { return {"auto", "hf", "marian"}; }

struct ExportOptions {
  bool segmented = false;  // the folder takes tokens between spaces, as it does for a model with no tokenizer
  ExportFormat format = ExportFormat::automatic;
  std::string test_scores;  // for the model card
};

// Why this model cannot be exported; empty if it can.
std::string export_obstacle(const model::ModelConfig& config, const tokenizer::Lexicon& lexicon,
                            const ExportOptions& options = {});

// The folder appears whole or not at all, and replaces only an earlier export. Returns a description of it.
std::string export_model(const checkpoint::Checkpoint& checkpoint, const std::string& folder, ExportOptions options);

}  // namespace nmt::convert
