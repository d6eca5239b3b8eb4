// nmt-shard: stores segmented pairs as the shards that nmt-train reads.
#include "base/diagnostics.h"
#include "base/error.h"
#include "cli/command_line.h"
#include "corpus/lexicon_source.h"
#include "corpus/make_shards.h"
#include "corpus/show_shards.h"

namespace nmt {
namespace {

constexpr const char* example = "nmt-bpe -m bpe train.tsv | nmt-shard --vocab bpe -o shards";

void write(corpus::ShardJob& job) {
  if (job.inputs.size() > 2) fail_usage("give one file of pairs, or a source and a target file; join more with cat");
  if (!job.lexicon_name.empty()) job.lexicon = corpus::load_lexicon(job.lexicon_name);
  const corpus::Manifest manifest = corpus::make_shards(job);
  note("wrote {} to {}: {} + {} tokens, {:.3f}% unknown, {:.3f}% single bytes, a vocabulary of {}, {}",
       format_count(manifest.pairs, "pair"), job.output, format_count(manifest.source.tokens),
       format_count(manifest.target.tokens), corpus::unknown_percent(manifest), corpus::byte_percent(manifest),
       format_count(manifest.vocabulary_size), format_bytes(manifest.shard_bytes()));
  const std::string lexicon = job.lexicon ? job.lexicon_name : "the tokenizer";
  if (corpus::unknown_percent(manifest) > 5) {
    warn("many tokens are unknown; check that {} belongs to this text", lexicon);
  } else if (const std::string misfit = corpus::tokenizer_misfit(manifest); !misfit.empty()) {
    warn("{}; check that {} was made for these languages", misfit, lexicon);
  }
}

int run(CommandLine& command) {
  corpus::ShardJob job;
  std::string path;
  bool json = false;
  corpus::TransformOptions transforms;
  std::vector<std::string> augment;
  Command writing = command.subcommand("write", "Write a shard folder (the default)", example);
  writing.texts("FILE", "FILE", job.inputs,
                "Segmented pairs, or a source and a target file; standard input by default");
  writing.text("-o,--output", "DIR", job.output, "The folder to write; an earlier shard folder is replaced").required();
  writing.text("--vocab", "FROM", job.lexicon_name,
               "A tokenizer, shard folder, checkpoint or dictionary; by default the tokens that arrive");
  writing.option("--langs", "SRC,TGT",
                 "The languages, such as en,de, which a model that is trained on them then states",
                 [&](const std::string& text) { job.languages = checkpoint::parse_languages(text); });
  writing.threads(job.threads);
  Command inspect =
      command.subcommand("inspect", "Check every block, and print the counts", "nmt-shard inspect shards");
  inspect.text("DIR", "DIR", path, "A shard folder").required();
  inspect.flag("--json", json, "Print the manifest");
  inspect.threads(job.threads);
  Command dump =
      command.subcommand("dump", "Print the pairs as tokens", "nmt-shard dump shards | nmt-bpe decode -m shards");
  dump.text("DIR", "DIR", path, "A shard folder").required();
  const auto add_augmentation = [&](const std::string& item) {
    augment.push_back(item);
    transforms.augment = corpus::AugmentRates::parse(augment);
  };
  dump.option("--augment", "NAME[:RATE]", "Show what this flag of nmt-train makes of the pairs", add_augmentation)
      .repeatable();
  dump.number("--bpe-dropout", transforms.bpe_dropout, 0, 1, "The same for this one");
  dump.threads(job.threads);
  command.default_subcommand("write");
  command.parse();
  offer_cure(corpus::needs_tokenizer, "make the shards again with --vocab BPE");
  offer_cure(corpus::has_no_merges, "leave out --bpe-dropout");

  if (inspect.chosen()) {
    const corpus::ShardFolder folder(path);
    corpus::verify_shards(folder, job.threads);
    print_result(json ? corpus::manifest_json(folder.manifest()) : corpus::describe_shards(folder));
  } else if (dump.chosen()) {
    Output output("-");
    corpus::dump_shards(corpus::ShardFolder(path), transforms, output, job.threads);
    output.commit();
  } else {
    write(job);
  }
  return 0;
}

}  // namespace
}  // namespace nmt

int main(int argc, char** argv) {
  return nmt::run_tool({"nmt-shard",
                        "Stores segmented pairs as shards for nmt-train:\n"
                        "  nmt-shard [FILE | SRC TGT] [--vocab FROM] [--langs SRC,TGT] [--threads N] -o DIR",
                        nmt::example},
                       argc, argv, nmt::run);
}
