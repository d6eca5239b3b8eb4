#include <sentencepiece_processor.h>

#include <bitset>

#include "base/error.h"
#include "text/string_table.h"
#include "text/unicode.h"
#include "tokenizer/kinds.h"
#include "tokenizer/reserved_tokens.h"

namespace nmt::tokenizer {
namespace {

// Longer pieces are left to the library, as finding their merges takes the square of their length.
constexpr size_t max_piece_bytes = 256;

bool is_text_piece(const ModelPiece& piece) {
  return piece.type != PieceType::control && piece.type != PieceType::unknown && Vocabulary::is_token(piece.text);
}

void append_byte_pieces(std::string_view text, Buffer& out) {
  for (const char byte : text) append_piece({byte_piece(byte).data(), 6}, out);
}

// Byte pieces can spell anything, so the text from `start` on is made fit to be a field.
void make_field(Buffer& out, size_t start) {
  std::replace_if(
      out.data() + start, out.data() + out.size(), [](char byte) { return byte == '\n' || byte == '\t'; }, ' ');
  if (text::is_valid_utf8(out.view().substr(start))) return;
  const std::string repaired = text::repair_utf8(out.view().substr(start));
  out.truncate(start);
  out.append(repaired);
}

// The pieces and merges of a model, which both tokenizers need.
class PieceTokenizer : public Tokenizer {
 public:
  explicit PieceTokenizer(const SentencePieceFile& file) : pieces_(file.pieces.size()) {
    std::vector<float> scores;
    for (const ModelPiece& piece : file.pieces) {
      if (!is_text_piece(piece) || pieces_.add(piece.text) != static_cast<int32_t>(types_.size())) continue;
      types_.push_back(piece.type);
      scores.push_back(piece.score);
      if (piece.type == PieceType::reserved && piece.text.size() <= ReservedTokens::max_bytes)
        reserved_.add(piece.text);
    }
    for (size_t code = 0; code < ascii_.size(); ++code)
      ascii_[code] = normal_id(std::string(1, static_cast<char>(code)));
    if (file.is_bpe) find_merges(scores);
  }

  Marking marking() const override { return Marking::word_starts; }

  bool has_piece(std::string_view piece) const final { return pieces_.find(piece) != text::StringTable::absent; }

  Vocabulary vocabulary() const override {
    text::StringTable copy(pieces_.size());
    for (int32_t id = 0; id < pieces_.size(); ++id) copy.add_padded(pieces_[id]);
    return Vocabulary(std::move(copy));
  }

  // Takes the longest known start again and again, and the bytes of a character that has none.
  void split(std::string_view piece, const Vocabulary& known, Buffer& out) const override {
    if (byte_of_piece(piece)) return append_piece(piece, out);
    while (!piece.empty()) {
      size_t size = std::min(piece.size(), max_piece_bytes);
      while (size > 0 && !known.find(piece.substr(0, size))) --size;
      if (size > 0) {
        append_piece(piece.substr(0, size), out);
      } else {
        size = text::character_size(piece[0]);
        const std::string_view character = piece.substr(0, size), text = character == word_start ? " " : character;
        const auto has_byte = [&](char byte) { return known.find({byte_piece(byte).data(), 6}).has_value(); };
        std::all_of(text.begin(), text.end(), has_byte) ? append_byte_pieces(text, out) : append_piece(character, out);
      }
      piece.remove_prefix(size);
    }
  }

  // It takes several words too. Bytes and reserved tokens stay as they are.
  void merge_again(std::span<const std::string_view> pieces, Workspace& workspace, Buffer& out) const override {
    const auto finish_word = [&] {
      if (!workspace.word.empty()) merge_word(workspace, SIZE_MAX, out);
      workspace.word.clear();
    };
    workspace.word.clear();
    for (const std::string_view piece : pieces) {
      const bool normal = normal_id(piece) != unknown_symbol;
      if (!normal || piece.starts_with(word_start)) finish_word();
      normal ? workspace.word.append(piece) : append_piece(piece, out);
    }
    finish_word();
  }

 protected:
  static constexpr int32_t unknown_symbol = text::StringTable::absent, reserved_symbol = -2;

  int32_t normal_id(std::string_view text) const { return if_normal(pieces_.find(text)); }

  // Appends the pieces of `workspace.word`, each with a space after it. U+2581 is a space only before `literal_from`.
  void merge_word(Workspace& workspace, size_t literal_from, Buffer& out) const {
    const std::string_view word = workspace.word.view();
    workspace.symbols.clear();
    for (size_t at = 0; at < word.size();) {
      Symbol symbol{reserved_symbol, 0};
      size_t size = reserved_.match({word.data() + at, word.size() - at});
      if (size == 0) {
        size = text::character_size(word[at]);
        const std::string_view character(word.data() + at, size);
        symbol.id = size == 1                                       ? ascii_[word[at]]
                    : at >= literal_from && character == word_start ? unknown_symbol
                                                                    : if_normal(pieces_.find_padded(character));
      }
      symbol.end = static_cast<uint32_t>(at += size);
      workspace.symbols.push_back(symbol);
    }
    workspace.merger.merge(merges_, MergeOrder::one_by_one, workspace.symbols);
    size_t start = 0;
    for (const Symbol& symbol : workspace.symbols) {
      const std::string_view text(word.data() + start, symbol.end - start);
      symbol.id == unknown_symbol ? append_byte_pieces(text, out) : append_piece(text, out);
      start = symbol.end;
    }
  }

  // Whether merge_word() does as SentencePiece does: every piece is short, and made of characters that are pieces.
  bool can_merge() const {
    for (int32_t id = 0; id < pieces_.size(); ++id) {
      const std::string_view text = pieces_[id];
      if (types_[id] == PieceType::unused || text.size() > max_piece_bytes) return false;
      for (size_t at = 0; types_[id] == PieceType::normal && at < text.size(); at += text::character_size(text[at])) {
        const size_t size = text::character_size(text[at]);
        if ((size == 1 ? ascii_[text[at]] : normal_id(text.substr(at, size))) == unknown_symbol) return false;
      }
    }
    return true;
  }

 private:
  int32_t if_normal(int32_t id) const { return id >= 0 && types_[id] == PieceType::normal ? id : unknown_symbol; }

  // Any two pieces merge if their joined text is a piece, at the rank of its score.
  void find_merges(const std::vector<float>& scores) {
    std::vector<float> sorted = scores;
    std::sort(sorted.begin(), sorted.end());
    for (int32_t id = 0; id < pieces_.size(); ++id) {
      const std::string_view text = pieces_[id];
      if (types_[id] != PieceType::normal || text.size() > max_piece_bytes) continue;
      const auto rank =
          static_cast<uint32_t>(sorted.end() - std::upper_bound(sorted.begin(), sorted.end(), scores[id]));
      for (size_t cut = text::character_size(text[0]); cut < text.size(); cut += text::character_size(text[cut])) {
        const int32_t left = if_normal(pieces_.find_padded(text.substr(0, cut)));
        const int32_t right = left < 0 ? left : if_normal(pieces_.find_padded(text.substr(cut)));
        if (right >= 0) merges_.add(left, right, {rank, id});
      }
    }
  }

  text::StringTable pieces_;
  std::vector<PieceType> types_;
  std::array<int32_t, 128> ascii_{};
  ReservedTokens reserved_;
  MergeTable merges_;
};

// No piece spans a space, so each word is segmented on its own, and can be cached.
class LosslessTokenizer : public PieceTokenizer {
 public:
  explicit LosslessTokenizer(const SentencePieceFile& file) : PieceTokenizer(file) {
    for (const ModelPiece& piece : file.pieces) {
      if (piece.type != PieceType::normal && piece.type != PieceType::reserved) continue;
      for (size_t at = 1; at < piece.text.size(); ++at) inside_piece_.set(byte_pair(&piece.text[at - 1]));
    }
  }

  static bool may_suit(const SentencePieceFile& file) {
    const auto spans_space = [](const ModelPiece& piece) {
      return piece.text.find(word_start, piece.type == PieceType::reserved ? 0 : 1) != std::string_view::npos;
    };
    return file.is_bpe && file.byte_fallback && !file.space_ends_word && !file.maps_characters &&
           file.adds_first_space && !file.removes_extra_spaces && file.escapes_spaces &&
           std::none_of(file.pieces.begin(), file.pieces.end(), spans_space);
  }

  bool is_complete() const {
    for (int byte = 0; byte < 256; ++byte) {
      if (!has_piece({byte_piece(static_cast<char>(byte)).data(), 6})) return false;
    }
    return normal_id(word_start) != unknown_symbol && can_merge();
  }

  bool can_make(std::string_view piece) const override { return has_piece(piece); }

  void segment(std::string_view lines, uint64_t line, Workspace& workspace, Buffer& out) const override {
    char previous = '\n';
    workspace.start_line(line);
    const auto foresee = [&](std::string_view word) { workspace.cache.prefetch(word); };
    text::for_each_word(lines, foresee, [&](std::string_view word, char separator) {
      const bool empty_field = word.empty() && previous != ' ' && separator != ' ';
      if (!empty_field) workspace.cache.append(word, out, [&] { segment_word(word, workspace, out); });
      out.push_back(previous = separator);
      if (workspace.options.dropout > 0 && separator == '\n') workspace.start_line(++line);
    });
  }

  void join(std::string_view pieces, Buffer& out) const override {
    const size_t start = out.size();
    bool first = true;
    text::for_each_token(pieces, [&](std::string_view piece) {
      if (piece.starts_with(word_start)) {
        if (!first) out.push_back(' ');
        out.append(piece.substr(word_start.size()));
      } else if (const std::optional<char> byte = byte_of_piece(piece)) {
        out.push_back(*byte);
      } else {
        out.append(piece);
      }
      first = false;
    });
    make_field(out, start);
  }

 private:
  static size_t byte_pair(const char* bytes) {
    return static_cast<unsigned char>(bytes[0]) << 8 | static_cast<unsigned char>(bytes[1]);
  }

  void merge_part(std::string_view mark, std::string_view text, Workspace& workspace, Buffer& out) const {
    workspace.word.clear();
    workspace.word.append(mark);
    workspace.word.append(text);
    merge_word(workspace, mark.size(), out);
    out.truncate(out.size() - 1);
  }

  // Many new words are an old one with punctuation after it. No piece spans that place, so the old one is looked up.
  [[gnu::noinline]] void segment_word(std::string_view word, Workspace& workspace, Buffer& out) const {
    size_t cut = workspace.options.dropout > 0 ? word.size() : 1;
    while (cut < word.size() && (inside_piece_[byte_pair(&word[cut - 1])] || (word[cut] & 0xC0) == 0x80)) ++cut;
    if (cut >= word.size()) return merge_part(word_start, word, workspace, out);
    const std::string_view head = word.substr(0, cut);
    workspace.cache.append(head, out, [&] { merge_part(word_start, head, workspace, out); });
    out.push_back(' ');
    merge_part("", word.substr(cut), workspace, out);
  }

  std::bitset<1 << 16> inside_piece_;  // by byte_pair()
};

class LibraryTokenizer : public PieceTokenizer {
 public:
  LibraryTokenizer(const SentencePieceFile& file, const std::string& name)
      : PieceTokenizer(file),
        name_(name),
        byte_fallback_(file.byte_fallback),
        supports_dropout_(file.is_bpe && can_merge()) {
    sentencepiece::util::Status status;
    try {
      status = processor_.LoadFromSerializedProto(file.model);
    } catch (const std::exception& error) {  // from the builder of its tables
      status = {sentencepiece::util::StatusCode::kInvalidArgument, error.what()};
    }
    check(status);
  }

  // With no byte fallback, a run of characters that the model lacks comes out as it is.
  bool can_make(std::string_view piece) const override {
    if (has_piece(piece) || byte_fallback_) return has_piece(piece);
    for (; !piece.empty(); piece.remove_prefix(text::character_size(piece[0]))) {
      if (has_piece(piece.substr(0, text::character_size(piece[0])))) return false;
    }
    return true;
  }

  bool supports_dropout() const override { return supports_dropout_; }

  void segment(std::string_view lines, uint64_t line, Workspace& workspace, Buffer& out) const override {
    std::vector<std::string> pieces;
    workspace.start_line(line);
    text::for_each_field(lines, [&](std::string_view field, char separator) {
      check(processor_.Encode(field, &pieces));
      const size_t start = out.size();
      if (workspace.options.dropout > 0) {
        // The library's own dropout cannot be seeded for each line, so its pieces serve only as the normalised text.
        merge_again(std::vector<std::string_view>(pieces.begin(), pieces.end()), workspace, out);
      } else {
        for (const std::string& piece : pieces) append_piece(piece, out);
      }
      if (out.size() > start) out.truncate(out.size() - 1);
      make_field(out, start);
      out.push_back(separator);
      if (separator == '\n') workspace.start_line(++line);
    });
  }

  void join(std::string_view pieces, Buffer& out) const override {
    std::vector<std::string> list;
    text::for_each_token(pieces, [&](std::string_view piece) { list.emplace_back(piece); });
    std::string text;
    check(processor_.Decode(list, &text));
    const size_t start = out.size();
    out.append(text);
    make_field(out, start);
  }

 private:
  void check(const sentencepiece::util::Status& status) const {
    if (!status.ok()) fail("SentencePiece cannot use {} ({}); copy or learn it again", name_, status.ToString());
  }

  std::string name_;
  bool byte_fallback_, supports_dropout_;
  sentencepiece::SentencePieceProcessor processor_;
};

}  // namespace

std::unique_ptr<const Tokenizer> make_sentencepiece_tokenizer(const SentencePieceFile& file, const std::string& name) {
  if (LosslessTokenizer::may_suit(file)) {
    auto tokenizer = std::make_unique<LosslessTokenizer>(file);
    if (tokenizer->is_complete()) return tokenizer;
  }
  return make_library_tokenizer(file, name);
}

std::unique_ptr<const Tokenizer> make_library_tokenizer(const SentencePieceFile& file, const std::string& name) {
  return std::make_unique<LibraryTokenizer>(file, name);
}

}  // namespace nmt::tokenizer
