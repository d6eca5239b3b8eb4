// nmt-bpe: learns a subword tokenizer, applies it, and undoes it.
#include <optional>

#include "base/diagnostics.h"
#include "base/error.h"
#include "base/fields.h"
#include "base/input.h"
#include "base/machine.h"
#include "base/overwrite.h"
#include "checkpoint/run_folder.h"
#include "cli/command_line.h"
#include "corpus/lexicon_source.h"
#include "tokenizer/capitals.h"
#include "tokenizer/dictionary.h"
#include "tokenizer/learn.h"
#include "tokenizer/streams.h"

namespace nmt {
namespace {

struct Learn {
  std::vector<std::string> inputs;
  std::string output_path, format = "sentencepiece";
  tokenizer::PieceOptions pieces;
  size_t merges = 0;
  double capitals = 0;
  uint64_t memory = affordable_bytes(uint64_t{2} << 30);
  int threads = 1;

  void declare(Command& command) {
    const auto set_memory = [this](const std::string& text) {
      memory = parse_bytes(text);
      if (memory < 1 << 20) fail_usage("{} is under 1M; give a size with its unit, such as 2G", text);
    };
    command.texts("FILE", "FILE", inputs, "Text or pairs; standard input by default");
    command.text("-o,--output", "BPE", output_path, "The tokenizer file to write").required();
    command.choice("--format", format, {"sentencepiece", "subword-nmt"}, "The kind of file");
    command.number("--vocab-size", pieces.vocabulary_size, 1, tokenizer::Vocabulary::max_size,
                   "Tokens in all (sentencepiece)");
    command.number("--merges", merges, 1, tokenizer::Vocabulary::max_size, "Merges to learn (subword-nmt)");
    command.texts("--reserve", "TOKEN", pieces.reserved,
                  "A token that always stays whole, as tags such as <2de> do by themselves");
    command.number("--capitals", capitals, 0, 1,
                   "Also learn the words in capitals, at this weight, for nmt-train --augment");
    command.number("--character-coverage", pieces.character_coverage, 0.5, 1, "Rarer characters are written as bytes");
    command.option("--memory", "SIZE", "Forget the rarest words beyond this", set_memory).shows_default("2G");
    command.threads(threads);
  }

  void reserve_tags(const tokenizer::WordCounts& words) {
    std::vector<std::string> tags = tokenizer::find_language_tags(words, pieces.reserved);
    if (tags.empty()) return;
    pieces.reserved.insert(pieces.reserved.end(), tags.begin(), tags.end());
    constexpr size_t most_shown = 8;
    const std::string count = format_count(tags.size(), "language tag");
    if (tags.size() > most_shown) {
      tags.resize(most_shown);
      tags.emplace_back("...");
    }
    note_later("keeping {} whole: {}", count, join_list(tags, " "));
  }

  void run() {
    const bool codes = format == "subword-nmt";
    if (codes && (merges == 0 || pieces.vocabulary_size > 0 || !pieces.reserved.empty())) {
      fail_usage("--format subword-nmt takes --merges N, and neither --vocab-size nor --reserve");
    }
    if (!codes && (merges > 0 || pieces.vocabulary_size == 0)) {
      fail_usage("give --vocab-size N, or --merges N with --format subword-nmt");
    }
    if (!codes) tokenizer::check_piece_options(pieces);
    if (inputs.empty()) inputs = {"-"};
    refuse_overwriting({"-o", output_path}, inputs);
    Output output(output_path);
    tokenizer::CorpusWords corpus = tokenizer::count_words(inputs, memory, threads);
    if (corpus.counted.counts.empty()) {
      fail("{} has no words; check the step that made it", is_standard_input(inputs[0]) ? "standard input" : inputs[0]);
    }
    if (!codes) reserve_tags(corpus.counted);
    if (capitals > 0) tokenizer::add_capitals(corpus.counted, capitals);
    const tokenizer::LearntTokenizer learnt = codes ? tokenizer::learn_codes(std::move(corpus.counted), merges)
                                                    : tokenizer::learn_sentencepiece(std::move(corpus.counted), pieces);
    output.write(learnt.bytes);
    output.commit();
    if (corpus.pruned) warn("the rarest words were left out to stay within --memory");
    note("learnt {} from {}{}", format_count(learnt.merges, "merge"), format_count(corpus.lines, "line"),
         codes ? "" : ", for a vocabulary of " + format_count(learnt.size));
    if (const size_t wanted = codes ? merges : pieces.vocabulary_size; learnt.size < wanted) {
      warn("stopped at {} of the {} asked for, as no other pair occurs twice", format_count(learnt.size),
           format_count(wanted, codes ? "merge" : "token"));
    }
  }
};

struct Apply {
  std::string model, input, output_path, allowed_path;
  std::vector<std::string> reserved;
  uint64_t threshold = 1;
  tokenizer::SegmentOptions options;
  int threads = 1;

  void declare_files(Command& command) {
    command.text("FILE", "FILE", input, "Text or pairs; standard input by default");
    command.text("-m,--model", "BPE", model, "A tokenizer file, or a shard folder, checkpoint or run with one")
        .required();
    command.text("-o,--output", "FILE", output_path, "Write here, whole or not at all, in place of standard output");
    command.threads(threads);
  }

  void declare_segmenting(Command& command) {
    command.flag(
        "--target", [this] { options.side = tokenizer::Side::target; },
        "For an imported model: the lines are targets, not sources or pairs");
    command.number("--dropout", options.dropout, 0, 1, "BPE-dropout: the chance to leave out a merge at each step");
    command.number("--seed", options.seed, 0, 9e18, "For --dropout");
    command.text("--vocabulary", "FILE", allowed_path,
                 "Codes only: split subwords that this list of `token count` lacks");
    command.number("--vocabulary-threshold", threshold, 1, 9e18, "The least count at which that list has a token");
    command.texts("--reserve", "TOKEN", reserved, "Codes only: a word that stays whole, such as '<2de>'");
  }

  void run(bool decoding) {
    std::vector<std::string> inputs = checkpoint::files_behind(model);
    inputs.push_back(input);
    if (!allowed_path.empty()) inputs.push_back(allowed_path);
    refuse_overwriting({"-o", output_path}, inputs);
    const std::unique_ptr<const tokenizer::Tokenizer> tokenizer =
        tokenizer::Tokenizer::parse(corpus::load_tokenizer(model), model);
    if (options.dropout > 0 && !tokenizer->supports_dropout())
      fail("{} is not a BPE model; leave out --dropout", model);
    if (tokenizer->marking() != tokenizer::Marking::continuations && !(allowed_path.empty() && reserved.empty())) {
      fail_usage("--vocabulary and --reserve apply to codes, but {} is a SentencePiece model and lists its own", model);
    }
    if (threshold > 1 && allowed_path.empty()) fail_usage("--vocabulary-threshold needs --vocabulary FILE");
    const tokenizer::Vocabulary kept_whole(reserved);
    std::optional<tokenizer::Vocabulary> allowed;
    if (!reserved.empty()) options.kept_whole = &kept_whole;
    if (!allowed_path.empty()) {
      allowed =
          tokenizer::parse_dictionary(read_file(allowed_path, tokenizer::max_tokenizer_bytes), allowed_path, threshold);
      if (allowed->size() == tokenizer::Vocabulary::control_count) {
        fail("{} has no token with a count of {}; lower --vocabulary-threshold", allowed_path, threshold);
      }
      options.allowed = &*allowed;
    }
    Output output(output_path);
    const uint64_t lines = decoding ? tokenizer::join_file(*tokenizer, input, output, threads)
                                    : tokenizer::segment_file(*tokenizer, options, input, output, threads);
    output.commit();
    note("{} {}", decoding ? "decoded" : "segmented", format_count(lines, "line"));
  }
};

int run(CommandLine& command) {
  Learn learn;
  Apply apply;
  Command learning =
      command.subcommand("learn", "Learn a tokenizer", "nmt-bpe learn train.tsv --vocab-size 8000 -o bpe");
  learn.declare(learning);
  Command applying = command.subcommand("apply", "Cut text into subwords (the default)", "nmt-bpe -m bpe train.tsv");
  apply.declare_files(applying);
  apply.declare_segmenting(applying);
  Command decoding = command.subcommand("decode", "Join subwords into text", "nmt-bpe decode -m bpe subwords.txt");
  apply.declare_files(decoding);
  command.default_subcommand("apply");
  offer_cure(tokenizer::bad_reserved_token, "check --reserve");
  offer_cure(tokenizer::small_vocabulary, "raise --vocab-size");
  offer_cure(tokenizer::cut_tag, "keep it whole with --reserve");
  offer_cure(tokenizer::assumed_source, "for targets, give --target");
  command.parse();
  learning.chosen() ? learn.run() : apply.run(decoding.chosen());
  return 0;
}

}  // namespace
}  // namespace nmt

int main(int argc, char** argv) {
  return nmt::run_tool({"nmt-bpe",
                        "Learns subwords, cuts text into them, and joins them again:\n"
                        "  nmt-bpe learn [FILE]... --vocab-size N [--reserve TOKEN]... -o BPE\n"
                        "  nmt-bpe [apply] -m BPE [FILE] [--dropout P --seed N] [--threads N]\n"
                        "  nmt-bpe decode -m BPE [FILE]",
                        "nmt-bpe learn train.tsv --vocab-size 8000 -o bpe && nmt-bpe -m bpe train.tsv"},
                       argc, argv, nmt::run);
}
