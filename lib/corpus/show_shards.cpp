#include "corpus/show_shards.h"

#include "base/hash.h"
#include "base/stages.h"
#include "base/units.h"

namespace nmt::corpus {
namespace {

// `pairs` and `numbers` have a block and its number for each thread, which `stages` then see.
void read_blocks(const ShardFolder& folder, std::vector<PairBlock>& pairs, std::vector<size_t>& numbers,
                 std::vector<Stage> stages) {
  size_t next = 0;
  stages.insert(stages.begin(), in_parallel([&](int worker) { folder.read_block(numbers[worker], pairs[worker]); }));
  const auto read = [&](int worker) {
    numbers[worker] = next++;
    return numbers[worker] < folder.block_count();
  };
  run_stages(static_cast<int>(pairs.size()), read, stages);
}

void append_tokens(std::span<const int32_t> ids, const tokenizer::Vocabulary& vocabulary, char end, Buffer& out) {
  for (const int32_t& id : ids) {
    if (&id != ids.data()) out.push_back(' ');
    out.append(vocabulary.token(id));
  }
  out.push_back(end);
}

std::string side_row(std::string_view name, const SideCounts& side, uint64_t pairs) {
  return fmt::format("{:<8}{:>16}{:>8.1f}{:>9}{:>12}{:>13}{:>11}\n", name, format_count(side.tokens),
                     static_cast<double>(side.tokens) / static_cast<double>(pairs), format_count(side.longest),
                     format_count(side.unknown), side.byte_tokens ? format_count(*side.byte_tokens) : "-",
                     format_bytes(side.text_bytes));
}

double per_token(uint64_t count, const Manifest& manifest) {
  return static_cast<double>(count) /
         std::max(static_cast<double>(manifest.source.tokens + manifest.target.tokens), 1.0);
}

}  // namespace

void dump_shards(const ShardFolder& folder, const TransformOptions& transforms, Output& output, int threads) {
  check_transforms(transforms, {{folder}}, folder.lexicon());
  Transform transform(transforms, {{folder}}, folder.lexicon(), threads);
  std::vector<PairBlock> pairs(threads);
  std::vector<size_t> numbers(threads);
  std::vector<Batch> batches(threads);
  std::vector<Buffer> texts(threads);
  const auto spell = [&](int worker) {
    Batch& batch = batches[worker];
    batch.clear_pairs();
    for (size_t i = 0; i < pairs[worker].size(); ++i) batch.add(pairs[worker][i]);
    batch.finish();
    batch.epochs = static_cast<double>(numbers[worker]);  // which keys the random numbers
    transform.apply(batch, worker);
    texts[worker].clear();
    for (const PairView& pair : batch.pairs) {
      append_tokens(pair.source, folder.lexicon().vocabulary(), '\t', texts[worker]);
      append_tokens(pair.target, folder.lexicon().vocabulary(), '\n', texts[worker]);
    }
  };
  read_blocks(folder, pairs, numbers,
              {in_parallel(spell), in_order([&](int worker) { output.write(texts[worker].view()); })});
}

void verify_shards(const ShardFolder& folder, int threads) {
  std::vector<PairBlock> pairs(threads);
  std::vector<size_t> numbers(threads);
  read_blocks(folder, pairs, numbers, {});
}

double unknown_percent(const Manifest& manifest) {
  return 100 * per_token(manifest.source.unknown + manifest.target.unknown, manifest);
}

double byte_percent(const Manifest& manifest) {
  return 100 * per_token(manifest.source.byte_tokens.value_or(0) + manifest.target.byte_tokens.value_or(0), manifest);
}

std::string tokenizer_misfit(const Manifest& manifest) {
  // A tokenizer that is learnt on the text leaves well under 1%, and a small one for Chinese a few.
  constexpr double most_byte_percent = 20, most_unknown_percent = 5;
  for (const auto& [name, side] : {std::pair("source", manifest.source), {"target", manifest.target}}) {
    const auto tokens = static_cast<double>(std::max<uint64_t>(side.tokens, 1));
    const double bytes = 100 * static_cast<double>(side.byte_tokens.value_or(0)) / tokens,
                 unknown = 100 * static_cast<double>(side.unknown) / tokens;
    if (unknown > most_unknown_percent) return fmt::format("{:.0f}% of the {} tokens are unknown", unknown, name);
    if (bytes > most_byte_percent) {
      return fmt::format("{:.0f}% of the {} tokens are single bytes, at {:.0f} tokens a sentence", bytes, name,
                         tokens / static_cast<double>(manifest.pairs));
    }
  }
  return "";
}

std::string describe_shards(const ShardFolder& folder) {
  const Manifest& manifest = folder.manifest();
  const tokenizer::Lexicon& lexicon = folder.lexicon();
  const char* tokenizer = !lexicon.has_tokenizer()                               ? "none"
                          : lexicon.marking() == tokenizer::Marking::word_starts ? "SentencePiece model"
                                                                                 : "subword-nmt codes";
  return fmt::format("pairs       {}\nlanguages   {}\nvocabulary  {}, hash {}\ntokenizer   {}\n",
                     format_count(manifest.pairs), manifest.languages.text(),
                     format_count(manifest.vocabulary_size, "token"), format_hash(manifest.vocabulary_hash),
                     tokenizer) +
         fmt::format("stored      {} in {} and {}, {:.1f} bits a token\n\n", format_bytes(manifest.shard_bytes()),
                     format_count(manifest.files.size(), "file"), format_count(folder.block_count(), "block"),
                     8 * per_token(manifest.shard_bytes(), manifest)) +
         fmt::format("{:<8}{:>16}{:>8}{:>9}{:>12}{:>13}{:>11}\n", "side", "tokens", "mean", "longest", "unknown",
                     "byte tokens", "text") +
         side_row("source", manifest.source, manifest.pairs) + side_row("target", manifest.target, manifest.pairs);
}

}  // namespace nmt::corpus
