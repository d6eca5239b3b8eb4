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
  std::string_view character_map;  // of its normaliser

  std::string_view model;     // the bytes of all that
  std::string_view imported;  // what follows them in the tokenizer of an imported model; see imported_file.h
};

// Whether the bytes begin as a model does, and not as text does.
bool is_sentencepiece_file(std::string_view bytes);

// The pieces are views into `bytes`.
SentencePieceFile parse_sentencepiece_file(std::string_view bytes, const std::string& name);

// `model` with these pieces in place of its own.
std::string replace_pieces(std::string_view model, const std::vector<ModelPiece>& pieces);
// A model without byte fallback that has these pieces, normalises by the map, and drops extra spaces.
std::string write_normalising_model(const std::vector<ModelPiece>& pieces, bool is_bpe, std::string_view character_map);
// The file whose SentencePieceFile has these two parts.
std::string append_imported(std::string model, std::string_view imported);

// The control and byte pieces, which every model of ours has.
constexpr int32_t fixed_piece_count = 4 + 256;

// A lossless BPE model: the fixed pieces, then `reserved`, then `learnt` with the best first.
std::string write_sentencepiece_file(const std::vector<std::string>& reserved, const std::vector<std::string>& learnt);

}  // namespace nmt::tokenizer
