// What every kind of tokenizer file can do: turn text into pieces between spaces, and back.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "tokenizer/merger.h"
#include "tokenizer/pieces.h"
#include "tokenizer/vocabulary.h"
#include "tokenizer/word_cache.h"

namespace nmt::tokenizer {

struct ImportedFile;

constexpr uint64_t max_tokenizer_bytes = 64 << 20;

struct SegmentOptions {
  double dropout = 0;
  uint64_t seed = 1;
  const Vocabulary* allowed = nullptr;     // codes only: other pieces are split by undoing merges
  const Vocabulary* kept_whole = nullptr;  // codes only, as their files cannot list reserved tokens
  Side side = Side::source;                // of a line's first field; any further field is a target
};

// One thread's settings and scratch memory.
struct Workspace {
  Workspace(const SegmentOptions& settings, size_t cache_sets)
      : options(settings), cache(settings.dropout > 0 ? 0 : cache_sets), merger(settings.dropout) {}

  // Dropout depends on the seed and the line alone.
  void start_line(uint64_t number) {
    if (options.dropout > 0) merger.seed(mix(options.seed, number));
  }

  SegmentOptions options;
  WordCache cache;
  Merger merger;
  std::vector<Symbol> symbols;
  Buffer word;
};

// Safe to use from several threads.
class Tokenizer {
 public:
  // Reads a SentencePiece model, or the codes of subword-nmt or fastBPE. `name` is for messages.
  static std::unique_ptr<const Tokenizer> parse(std::string_view bytes, const std::string& name);
  virtual ~Tokenizer() = default;

  virtual Marking marking() const = 0;
  // All its pieces. Codes do not list theirs, and give only the control ids.
  virtual Vocabulary vocabulary() const = 0;
  virtual bool can_make(std::string_view piece) const = 0;
  // Whether it is a SentencePiece model that lists this piece.
  virtual bool has_piece(std::string_view /*piece*/) const { return false; }
  virtual bool supports_dropout() const { return true; }
  // Null, unless it came with a pretrained model.
  virtual const ImportedFile* imported() const { return nullptr; }

  // Appends the pieces of whole lines, which are valid and padded. Each tab-separated field is a text of its own.
  virtual void segment(std::string_view lines, uint64_t first_line, Workspace& workspace, Buffer& out) const = 0;
  // Appends, each with a space after it, the pieces that the workspace's dropout gives for the text of a word's pieces.
  virtual void merge_again(std::span<const std::string_view> word, Workspace& workspace, Buffer& out) const = 0;
  // Appends the text of one field's pieces: valid UTF-8 with no tab or LF.
  virtual void join(std::string_view pieces, Buffer& out) const = 0;
  // Appends, each with a space after it, smaller pieces that `known` has as far as that is possible.
  virtual void split(std::string_view piece, const Vocabulary& known, Buffer& out) const = 0;
};

}  // namespace nmt::tokenizer
