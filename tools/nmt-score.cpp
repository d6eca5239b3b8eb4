// nmt-score: BLEU and chrF of the hypotheses on standard input.
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/file.h"
#include "base/names.h"
#include "base/units.h"
#include "cli/command_line.h"
#include "score/evaluation.h"
#include "score/fidelity.h"

namespace nmt {
namespace {

struct Comparison {
  std::string name;
  score::ScoreStats other;
  score::Differences differences;
};

struct Share {
  std::string_view field, label;
  score::Tally tally;
};

struct Result {
  score::ScoreStats stats;
  size_t lines;
  std::string bleu_signature, chrf_signature, chrf_name;
  std::vector<Comparison> comparisons;
  std::vector<Share> shares;
};

using Json = nlohmann::ordered_json;

Json as_json(const Comparison& comparison) {
  const auto& [name, other, differences] = comparison;
  return {{"bleu", score::bleu_score(other.bleu)},
          {"chrf", score::chrf_score(other.chrf)},
          {"bleu_p", differences.bleu.p},
          {"chrf_p", differences.chrf.p},
          {"samples", score::bootstrap_samples},
          {"bleu_interval", {differences.bleu.low, differences.bleu.high}},
          {"chrf_interval", {differences.chrf.low, differences.chrf.high}},
          {"name", name}};
}

std::string as_json(const Result& result) {
  const score::BleuStats& bleu = result.stats.bleu;
  Json json{{"bleu", score::bleu_score(bleu)},
            {"chrf", score::chrf_score(result.stats.chrf)},
            {"signature", result.bleu_signature},
            {"chrf_signature", result.chrf_signature},
            {"precisions", score::bleu_precisions(bleu)},
            {"brevity_penalty", score::brevity_penalty(bleu)},
            {"hypothesis_length", bleu.hypothesis_length()},
            {"reference_length", bleu.reference_length()},
            {"lines", result.lines}};
  for (const Share& share : result.shares) json[std::string(share.field)] = share.tally.share();
  if (!result.comparisons.empty()) json["compare"] = as_json(result.comparisons.back());
  for (const Comparison& comparison : result.comparisons) json["comparisons"].push_back(as_json(comparison));
  // A file's name may be any bytes.
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::string comparison_line(std::string_view name, std::string_view metric, double own, double other,
                            const score::Difference& difference) {
  return fmt::format(
      "compared system{}: {} {:.1f}; the input differs by {:+.2f} (95% interval {:+.2f} to {:+.2f}, p = {:.3f})\n",
      name, metric, other, own - other, difference.low, difference.high, difference.p);
}

std::string as_text(const Result& result) {
  const score::BleuStats& bleu = result.stats.bleu;
  const auto precisions = score::bleu_precisions(bleu);
  std::string text =
      fmt::format("BLEU {:.1f}  {:.1f}/{:.1f}/{:.1f}/{:.1f}  BP {:.3f}  length {}/{}  {}\n{} {:.1f}  {}\n",
                  score::bleu_score(bleu), precisions[0], precisions[1], precisions[2], precisions[3],
                  score::brevity_penalty(bleu), bleu.hypothesis_length(), bleu.reference_length(),
                  result.bleu_signature, result.chrf_name, score::chrf_score(result.stats.chrf), result.chrf_signature);
  for (const auto& [field, label, tally] : result.shares) {
    // Rounded down, so that 100.0% means all.
    text += fmt::format("{} {:.1f}%  {} of {}{}\n", label, std::floor(1000 * tally.share() + 1e-9) / 10,
                        format_count(tally.found), format_count(tally.total),
                        tally.first_miss > 0 ? fmt::format("; the first miss is on line {}", tally.first_miss) : "");
  }
  for (const auto& [name, other, differences] : result.comparisons) {
    const std::string label = result.comparisons.size() > 1 ? " " + name : "";
    text += comparison_line(label, "BLEU", score::bleu_score(bleu), score::bleu_score(other.bleu), differences.bleu);
    text += comparison_line(label, result.chrf_name, score::chrf_score(result.stats.chrf),
                            score::chrf_score(other.chrf), differences.chrf);
  }
  return text;
}

std::string sentence_scores(const std::vector<score::ScoreStats>& lines, bool json) {
  std::string text;
  for (const score::ScoreStats& line : lines) {
    const double bleu = score::sentence_bleu(line.bleu), chrf = score::chrf_score(line.chrf);
    text += json ? Json{{"bleu", bleu}, {"chrf", chrf}}.dump() + '\n' : fmt::format("{:.2f}\t{:.2f}\n", bleu, chrf);
  }
  return text;
}

int run(CommandLine& command) {
  std::vector<std::string> reference_paths, other_paths;
  std::string tokenizer = "13a", terms_path, source_path;
  score::TokenOptions options;
  bool json = false, sentences = false;
  int threads = 1;
  command.texts("REF", "FILE", reference_paths, "Reference translations, one file for each set").required();
  command.choice("--tokenize", tokenizer, {"13a", "none", "char", "zh", "auto"},
                 "How BLEU splits text into tokens; auto suits the first REF");
  command.flag("--lowercase", options.lowercase, "Ignore case in BLEU");
  command.flag("--compound-split", options.compound_split, "Split words at hyphens in BLEU, as older papers do");
  command.number("--chrf-word-order", options.chrf_word_orders, 0, score::ChrfStats::most_word_orders,
                 "Count n-grams of words in chrF too; 2 gives chrF++");
  command.flag("--sentences", sentences, "Print BLEU<TAB>chrF for each line, in place of the corpus's scores");
  command.texts("--compare", "FILE", other_paths, "Another system's output, to test the difference; may be repeated");
  command.text("--terms", "FILE", terms_path, "Count the terms that appear; line N holds source<TAB>target, repeated");
  command.text("--source", "FILE", source_path, "Count the placeholders, tags and numbers of this text that are kept");
  command.flag("--json", json, "Print JSON, with unrounded scores");
  command.threads(threads);
  offer_cure(score::tokenised_text, "detokenise it, or say --tokenize none");
  offer_cure(score::unspaced_text, "name them with --tokenize, or say --tokenize auto");
  command.parse();
  if (sentences && !(other_paths.empty() && terms_path.empty() && source_path.empty()))
    fail_usage("--sentences prints only BLEU and chrF; leave out --compare, --terms and --source");

  std::vector<score::Document> references;
  references.reserve(reference_paths.size());
  for (const std::string& path : reference_paths) references.push_back(score::read_document(path));
  std::vector<score::Document> others;
  for (const std::string& path : other_paths) {
    if (!path.empty()) others.push_back(score::read_document(path));
  }
  score::Document hypotheses = score::read_document("-");
  std::vector<score::Document*> all{&hypotheses};
  for (score::Document& reference : references) all.push_back(&reference);
  for (score::Document& other : others) all.push_back(&other);
  const std::vector<score::Document*> scored = all;
  score::Document terms, sources;
  if (!terms_path.empty()) all.push_back(&(terms = score::read_document(terms_path, score::Content::terms)));
  if (!source_path.empty()) all.push_back(&(sources = score::read_document(source_path, score::Content::source)));
  score::align_documents(all);
  options.tokens = tokenizer == "auto" ? score::suitable_tokens(references.front().lines)
                                       : value_named<score::ScoreTokens>(tokenizer).value();
  for (const score::Document* document : scored) score::warn_if_processed(*document, options);

  const std::vector<score::ScoreStats> lines = score::score_lines(hypotheses, references, options, threads);
  if (sentences) {
    print_result(sentence_scores(lines, json));
    return 0;
  }
  Result result{score::sum_of(lines), lines.size(), bleu_signature(references.size(), options),
                score::chrf_signature(references.size(), options),
                "chrF2" + std::string(options.chrf_word_orders, '+')};
  if (!terms_path.empty())
    result.shares.push_back({"term_recall", "terms found", score::count_terms(hypotheses, terms)});
  if (!source_path.empty()) {
    const score::Kept kept = score::count_kept(hypotheses, sources);
    result.shares.push_back({"placeholders_kept", "placeholders kept", kept.placeholders});
    result.shares.push_back({"numbers_kept", "numbers kept", kept.numbers});
    result.shares.push_back({"lines_intact", "lines intact", kept.lines});
  }
  for (const score::Document& other : others) {
    const std::vector<score::ScoreStats> other_lines = score::score_lines(other, references, options, threads);
    result.comparisons.push_back({other.name, score::sum_of(other_lines), score::compare_systems(lines, other_lines)});
  }
  print_result(json ? as_json(result) : as_text(result));
  return 0;
}

}  // namespace
}  // namespace nmt

int main(int argc, char** argv) {
  return nmt::run_tool({"nmt-score", "Scores the translations on standard input with BLEU and chrF, as sacreBLEU does.",
                        "nmt-translate run test.en | nmt-score test.de"},
                       argc, argv, nmt::run);
}
