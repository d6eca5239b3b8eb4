// Reads and writes SentencePiece's .model file, a protocol buffer.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace nmt::tokenizer {

enum class PieceType : uint8_t { normal = 1, unknown, control, reserved, unused, byte };

struct ModelPiece {
  std::string_view text;
  float score = 0;
  PieceType type = PieceType::normal;
};

// What we need of a model. The defaults are those of the file format.
struct SentencePieceFile {
  std::vector<ModelPiece> pieces;
  bool is_bpe = false;
  bool byte_fallback = false;
  bool space_ends_word = false;
  bool maps_characters = false;  // normalises before segmenting, or after joining
  bool adds_first_space = true;
  bool removes_extra_spaces = true;
  bool escapes_spaces = true;
};

// Whether the bytes begin as a model does, and not as text does.
bool is_sentencepiece_file(std::string_view bytes);

// The pieces are views into `bytes`.
SentencePieceFile parse_sentencepiece_file(std::string_view bytes, const std::string& name);

// The control and byte pieces, which every model of ours has.
constexpr int32_t fixed_piece_count = 4 + 256;

// A lossless BPE model: the fixed pieces, then `reserved`, then `learnt` with the best first.
std::string write_sentencepiece_file(const std::vector<std::string>& reserved, const std::vector<std::string>& learnt);

}  // namespace nmt::tokenizer
