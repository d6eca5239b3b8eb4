#include "train/monitor/validation.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/diagnostics.h"
#include "base/units.h"
#include "telemetry/printable.h"

namespace nmt::train {
namespace {

telemetry::Scalars figures_of(const Validation& result) {
  const Losses& losses = result.losses;
  telemetry::Scalars figures{{"loss", losses.loss}, {"nll", losses.nll}, {"perplexity", std::exp(losses.nll)}};
  if (result.bleu) figures.emplace_back("bleu", result.bleu->score);
  if (result.on_training_sample) {
    figures.emplace_back("train_loss", result.on_training_sample->loss);
    figures.emplace_back("train_nll", result.on_training_sample->nll);
  }
  return figures;
}

std::string tag_of(const Validation& result, std::string_view name) {
  return fmt::format("valid{}/{}", result.number == 0 ? "" : std::to_string(result.number + 1), name);
}

std::string part_of_set(int64_t pairs, const Validation& result) {
  return pairs < result.set_pairs ? fmt::format("{} of {} pairs", format_count(pairs), format_count(result.set_pairs))
                                  : format_count(pairs, "pair");
}

std::string bleu_text(const MeasuredBleu& bleu, const Validation& result) {
  return fmt::format("BLEU {:.2f} ({}, {}, tok:{})", bleu.score,
                     bleu.beam == 1 ? "greedy" : fmt::format("beam {}", bleu.beam), part_of_set(bleu.pairs, result),
                     bleu.tokenize);
}

std::vector<std::string> lines_of(const Sample& sample) {
  return {"source:    " + sample.source, "reference: " + sample.reference, "ours:      " + sample.translation};
}

// A scalar has no place for how it was measured, so the text says that.
telemetry::Texts validation_texts(const Validation& result) {
  if (!result.bleu && result.samples.empty()) return {};
  std::vector<std::string> lines{(result.bleu ? bleu_text(*result.bleu, result) + "; the" : "The") + " loss is of " +
                                 part_of_set(result.pairs, result)};
  for (const Sample& sample : result.samples) {
    lines.emplace_back();
    for (const std::string& line : lines_of(sample)) lines.push_back(line);
  }
  return {{tag_of(result, "translations"), lines}};
}

void print_validation(int64_t update, const Validation& result) {
  const Losses& losses = result.losses;
  note("valid {} at update {}: {}loss {:.3f}, {}perplexity {:.4g}{}{}{}", result.set, update,
       losses.loss == losses.nll ? "" : "smoothed ", losses.loss, losses.loss == losses.nll ? "" : "unsmoothed ",
       std::exp(losses.nll), result.pairs < result.set_pairs ? " (" + part_of_set(result.pairs, result) + ")" : "",
       result.bleu ? ", " + bleu_text(*result.bleu, result) : "", result.best ? " (best)" : "");
  for (const Sample& sample : result.samples) {
    for (const std::string& line : lines_of(sample)) report_status("  " + telemetry::printable(line));
  }
  const std::optional<FinalScores>& final = result.final;
  if (!final || !final->bleu || (final->pairs == result.pairs && final->pairs == result.bleu.value().pairs)) return;
  note("valid {} at the end: perplexity {:.4g}, {}", result.set, std::exp(final->losses.nll),
       bleu_text(*final->bleu, result));
}

}  // namespace

void log_validation(int64_t update, const Validation& result, telemetry::RunLog& log, telemetry::EventFile& events) {
  telemetry::Record record{{"update", update}, {"set", result.set}};
  telemetry::Scalars scalars;
  for (const auto& [name, value] : figures_of(result)) {
    record[name] = value;
    scalars.emplace_back(tag_of(result, name), value);
  }
  record.update({{"set_pairs", result.set_pairs}, {"pairs", result.pairs}});
  if (const std::optional<MeasuredBleu>& bleu = result.bleu)
    record.update({{"bleu_pairs", bleu->pairs}, {"bleu_beam", bleu->beam}, {"bleu_tokenize", bleu->tokenize}});
  for (const auto& [source, reference, translation] : result.samples)
    record["samples"].push_back({{"source", source}, {"reference", reference}, {"translation", translation}});
  if (const std::optional<FinalScores>& final = result.final) {
    record["final"] = {{"pairs", final->pairs}, {"loss", final->losses.loss}, {"nll", final->losses.nll}};
    if (final->bleu) record["final"]["bleu"] = final->bleu->score;
  }
  log.write("valid", record);
  events.write(update, scalars, validation_texts(result));
  print_validation(update, result);
}

}  // namespace nmt::train
