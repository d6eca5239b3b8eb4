#include "corpus/transform.h"

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "base/fields.h"
#include "corpus/augment.h"
#include "text/unicode.h"
#include "tokenizer/imported_file.h"
#include "tokenizer/resegmenter.h"

namespace nmt::corpus {
namespace {

using tokenizer::Side;

// The tag of the first pair in the folder's first block that has one.
std::string first_tag(const ShardFolder& folder, const tokenizer::Lexicon& lexicon) {
  PairBlock block;
  folder.read_block(0, block);
  for (size_t i = 0; i < block.size(); ++i) {
    const std::optional<TextPair> pair = text_of(block[i], lexicon);
    if (pair && !pair->tag.empty()) return std::string(text::trim(pair->tag));
  }
  return "";
}

void check_swapping(const std::vector<WeightedFolder>& folders, const tokenizer::Lexicon& lexicon) {
  if (lexicon.is_imported()) {
    const tokenizer::ImportedFile& file = *lexicon.imported();
    if (!file.prefix.empty() || !file.target_tag.empty() || !file.target_model.empty()) {
      fail_usage(cannot_swap,
                 "the sides of this imported model cannot be swapped, as it has a prefix, language tags or a tokenizer "
                 "for each side");
    }
  }
  for (const WeightedFolder& one : folders) {
    if (const std::string tag = first_tag(one.folder, lexicon); !tag.empty()) {
      fail_usage(
          cannot_swap,
          "the pairs of {} cannot be swapped, as {} would be the wrong tag; add the swapped pairs with their own tag",
          one.folder.path(), text::quote(tag));
    }
  }
}

}  // namespace

std::string TransformOptions::describe() const {
  std::vector<std::string> parts;
  for (size_t kind = 0; kind < augment.rates.size(); ++kind) {
    if (augment.rates[kind] > 0)
      parts.push_back(fmt::format("{} {}", name_of(static_cast<Augmentation>(kind)), augment.rates[kind]));
  }
  if (bpe_dropout > 0) parts.push_back(fmt::format("BPE-dropout {}", bpe_dropout));
  if (both_directions > 0) parts.push_back(fmt::format("both directions until epoch {}", both_directions));
  return join_list(parts, ", ");
}

void check_transforms(const TransformOptions& options, const std::vector<WeightedFolder>& folders,
                      const tokenizer::Lexicon& lexicon) {
  if ((options.bpe_dropout > 0 || options.augment.any()) && !lexicon.has_tokenizer()) {
    fail_usage(needs_tokenizer, "{} must segment text anew, but {} has no tokenizer",
               options.bpe_dropout > 0 ? "BPE-dropout" : "augmentation", folders.front().folder.path());
  }
  if (options.bpe_dropout > 0 && !lexicon.tokenizer()->supports_dropout())
    fail_usage(has_no_merges, "BPE-dropout leaves out merges, but this tokenizer is not a BPE model and has none");
  if (options.both_directions > 0) check_swapping(folders, lexicon);
}

class Transform::Worker {
 public:
  explicit Worker(const Transform& shared)
      : shared_(shared), options_(shared.options_), resegmenter_(shared.lexicon_, options_.bpe_dropout) {}

  void apply(Batch& batch) {
    // No two batches end at one position. The constant sets these numbers apart from the order's and dropout's.
    const uint64_t key = mix(options_.seed ^ 0x7472616E73666F72, std::bit_cast<uint64_t>(batch.epochs));
    const bool swaps = options_.both_directions > 0 && batch.epochs <= options_.both_directions;
    stored_ids_.swap(batch.ids);
    stored_pairs_.swap(batch.pairs);
    batch.clear_pairs();
    for (size_t i = 0; i < stored_pairs_.size(); ++i) {
      Random random(mix(key, i));
      PairView pair = stored_pairs_[i];
      const bool swapped = random.below(2) == 0 && swaps && !has_whole_tag(pair.source);
      pair = augmented(pair, swapped, random);
      batch.add(options_.bpe_dropout > 0 ? resegmented(pair, random) : pair);
    }
    batch.finish();
  }

 private:
  using Sides = std::array<std::vector<int32_t>, 2>;

  // SentencePiece puts its mark of a space before a tag.
  bool has_whole_tag(std::span<const int32_t> ids) const {
    return std::ranges::any_of(ids.first(std::min<size_t>(ids.size(), 2)), [&](int32_t id) {
      return id >= tokenizer::Vocabulary::control_count &&
             tokenizer::is_added_token(shared_.lexicon_.vocabulary().token(id));
    });
  }

  bool fits(const Sides& sides) const {
    return std::ranges::all_of(sides, [&](const auto& ids) { return std::ssize(ids) <= options_.max_length; });
  }

  PairView augmented(const PairView& stored, bool swapped, Random& random) {
    const PairView plain = swapped ? PairView{stored.target, stored.source} : stored;
    kinds_.clear();
    for (size_t kind = 0; kind < options_.augment.rates.size(); ++kind) {
      if (random.uniform() < options_.augment.rates[kind]) kinds_.push_back(static_cast<Augmentation>(kind));
    }
    const std::optional<TextPair> before = kinds_.empty() ? std::nullopt : text_of(plain, shared_.lexicon_);
    if (!before) return plain;

    TextPair text = *before;
    for (const Augmentation kind : kinds_) {
      // The table of words knows the stored direction, and these two kinds treat both sides alike.
      const bool turns = swapped && (kind == Augmentation::words || kind == Augmentation::copy);
      if (turns) std::swap(text.source, text.target);
      augment(text, kind, shared_.words_, random);
      if (turns) std::swap(text.source, text.target);
    }
    if (text == *before) return plain;
    encoded_[0] = shared_.lexicon_.encode(text.tag + text.source, Side::source);
    encoded_[1] = text.target == before->target ? std::vector(plain.target.begin(), plain.target.end())
                                                : shared_.lexicon_.encode(text.target, Side::target);
    const bool is_spelt = std::ranges::none_of(encoded_, [](const auto& ids) {
      return ids.empty() || std::ranges::count(ids, tokenizer::Vocabulary::unk) > 0;
    });
    return is_spelt && fits(encoded_) ? PairView{encoded_[0], encoded_[1]} : plain;
  }

  PairView resegmented(const PairView& pair, Random& random) {
    resegmenter_.cut(pair.source, Side::source, random.next(), cut_[0]);
    resegmenter_.cut(pair.target, Side::target, random.next(), cut_[1]);
    return fits(cut_) ? PairView{cut_[0], cut_[1]} : pair;
  }

  const Transform& shared_;
  const TransformOptions& options_;
  tokenizer::Resegmenter resegmenter_;
  std::vector<int32_t> stored_ids_;
  std::vector<PairView> stored_pairs_;
  std::vector<Augmentation> kinds_;
  Sides encoded_, cut_;
};

Transform::Transform(const TransformOptions& options, const std::vector<WeightedFolder>& folders,
                     const tokenizer::Lexicon& lexicon, int workers)
    : options_(options), lexicon_(lexicon) {
  if (options.augment[Augmentation::words] > 0 || options.augment[Augmentation::copy] > 0)
    words_ = WordTable(folders, lexicon);
  for (int worker = 0; worker < workers; ++worker) workers_.push_back(std::make_unique<Worker>(*this));
}

Transform::~Transform() = default;

void Transform::apply(Batch& batch, int worker) {
  if (options_.any()) workers_[worker]->apply(batch);
}

}  // namespace nmt::corpus
