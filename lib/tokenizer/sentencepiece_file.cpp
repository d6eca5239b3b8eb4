#include "tokenizer/sentencepiece_file.h"

#include <cmath>
#include <cstring>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "base/error.h"
#include "base/version.h"
#include "text/unicode.h"
#include "tokenizer/pieces.h"
#include "tokenizer/vocabulary.h"

namespace nmt::tokenizer {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;
using protozero::pbf_writer;

// Field numbers. The format leaves those from 200 to others, and we keep our version in one.
namespace model_field {
constexpr uint32_t piece = 1, trainer = 2, normalizer = 3, self_test = 4, denormalizer = 5, version = 7707,
                   imported = 7708;
}
namespace piece_field {
constexpr uint32_t text = 1, score = 2, type = 3;
}
namespace trainer_field {
constexpr uint32_t model_type = 3, size = 4, space_ends_word = 24, byte_fallback = 35;
constexpr uint32_t unk_id = 40, bos_id = 41, eos_id = 42, pad_id = 43;
}  // namespace trainer_field
namespace normalizer_field {
constexpr uint32_t name = 1, character_map = 2, adds_first_space = 3, removes_extra_spaces = 4, escapes_spaces = 5;
}

constexpr int unigram_model_type = 1, bpe_model_type = 2;
constexpr int learnt_version = 1, imported_version = 2;

constexpr uint32_t number(uint32_t field) { return protozero::tag_and_type(field, pbf_wire_type::varint); }
constexpr uint32_t real(uint32_t field) { return protozero::tag_and_type(field, pbf_wire_type::fixed32); }
constexpr uint32_t nested(uint32_t field) { return protozero::tag_and_type(field, pbf_wire_type::length_delimited); }

ModelPiece read_piece(pbf_reader message) {
  ModelPiece piece;
  uint64_t type = 1;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case nested(piece_field::text): {
        const protozero::data_view text = message.get_view();
        piece.text = {text.data(), text.size()};
        break;
      }
      case real(piece_field::score): piece.score = message.get_float(); break;
      case number(piece_field::type): type = message.get_uint64(); break;
      default: message.skip();
    }
  }
  // The library's tables end a piece at a NUL.
  const bool is_text =
      !piece.text.empty() && text::is_valid_utf8(piece.text) && piece.text.find('\0') == std::string_view::npos;
  if (type < 1 || type > 6 || !is_text || std::isnan(piece.score)) {
    throw protozero::exception();
  }
  piece.type = static_cast<PieceType>(type);
  return piece;
}

void read_trainer(pbf_reader message, SentencePieceFile& file) {
  while (message.next()) {
    switch (message.tag_and_type()) {
      case number(trainer_field::model_type): file.is_bpe = message.get_uint64() == bpe_model_type; break;
      case number(trainer_field::space_ends_word): file.space_ends_word = message.get_uint64() != 0; break;
      case number(trainer_field::byte_fallback): file.byte_fallback = message.get_uint64() != 0; break;
      default: message.skip();
    }
  }
}

// A character map is a byte count, a double-array trie of that size, and the texts that its leaves point to.
// The library follows the trie's offsets unchecked. Returns whether there is a map.
bool check_character_map(protozero::data_view map) {
  if (map.empty()) return false;
  const auto word_at = [&](size_t index) {
    uint32_t word = 0;
    std::memcpy(&word, map.data() + 4 * index, 4);
    return word;
  };
  constexpr uint32_t is_value = 1U << 31, has_value = 1U << 8, is_far = 1U << 9;
  const size_t trie_bytes = map.size() > 4 ? word_at(0) : 0, units = trie_bytes / 4;
  bool sound = units > 0 && trie_bytes % 1024 == 0 && 4 + trie_bytes < map.size() && map.data()[map.size() - 1] == '\0';
  for (size_t i = 0; sound && i < units; ++i) {
    const uint32_t unit = word_at(1 + i);
    if (i > 0 && (unit & is_value) != 0) continue;
    const size_t children = i ^ ((unit >> 10) << ((unit & is_far) != 0 ? 8 : 0));
    sound = children < units &&
            ((unit & has_value) == 0 || (word_at(1 + children) & ~is_value) < map.size() - 4 - trie_bytes);
  }
  if (!sound) throw protozero::exception();
  return true;
}

void read_normalizer(pbf_reader message, SentencePieceFile& file) {
  while (message.next()) {
    switch (message.tag_and_type()) {
      case nested(normalizer_field::character_map): {
        const protozero::data_view map = message.get_view();
        file.maps_characters |= check_character_map(map);
        file.character_map = {map.data(), map.size()};
        break;
      }
      case number(normalizer_field::adds_first_space): file.adds_first_space = message.get_uint64() != 0; break;
      case number(normalizer_field::removes_extra_spaces): file.removes_extra_spaces = message.get_uint64() != 0; break;
      case number(normalizer_field::escapes_spaces): file.escapes_spaces = message.get_uint64() != 0; break;
      default: message.skip();
    }
  }
}

void write_piece(pbf_writer& model, const ModelPiece& piece) {
  pbf_writer message(model, model_field::piece);
  message.add_string(piece_field::text, piece.text.data(), piece.text.size());
  message.add_float(piece_field::score, piece.score);
  if (piece.type != PieceType::normal) message.add_enum(piece_field::type, static_cast<int>(piece.type));
}

}  // namespace

// The first piece is field 1, whose tag is an LF; after its length comes another, and soon the tag of its score.
bool is_sentencepiece_file(std::string_view bytes) {
  return bytes.size() > 2 && bytes[0] == '\n' && bytes[2] == '\n' &&
         bytes.substr(0, 200).find_first_of("\x03\x05\x15\x18") != std::string_view::npos;
}

SentencePieceFile parse_sentencepiece_file(std::string_view bytes, const std::string& name) {
  SentencePieceFile file{.model = bytes};
  bool whole = false;
  try {
    pbf_reader model(bytes.data(), bytes.size());
    for (size_t left = bytes.size(); model.next(); left = model.length()) {
      switch (model.tag_and_type()) {
        case nested(model_field::piece): file.pieces.push_back(read_piece(model.get_message())); break;
        case nested(model_field::trainer): read_trainer(model.get_message(), file); break;
        case nested(model_field::normalizer):
          read_normalizer(model.get_message(), file);
          whole = true;
          break;
        case nested(model_field::denormalizer): {
          SentencePieceFile reverse;
          read_normalizer(model.get_message(), reverse);
          file.maps_characters |= reverse.maps_characters;
          break;
        }
        case number(model_field::version):
          check_format_version(name, "tokenizer", model.get_int64(), imported_version);
          break;
        case nested(model_field::imported): {
          const protozero::data_view imported = model.get_view();
          file.model = file.model.substr(0, bytes.size() - left);
          file.imported = {imported.data(), imported.size()};
          break;
        }
        default: model.skip();
      }
      if (file.pieces.size() > Vocabulary::max_size) throw protozero::exception();
    }
  } catch (const protozero::exception&) {
    whole = false;
  }
  if (!whole || file.model.empty())
    fail("{} is a truncated or damaged SentencePiece model; copy or learn it again", name);
  return file;
}

std::string replace_pieces(std::string_view model, const std::vector<ModelPiece>& pieces) {
  std::string bytes;
  pbf_writer writer(bytes);
  for (const ModelPiece& piece : pieces) write_piece(writer, piece);
  pbf_reader reader(model.data(), model.size());
  for (size_t left = model.size(); reader.next(); left = reader.length()) {
    const uint32_t field = reader.tag();
    reader.skip();
    // The samples that the library tests itself with would now be segmented otherwise.
    if (field != model_field::piece && field != model_field::self_test)
      bytes += model.substr(model.size() - left, left - reader.length());
  }
  return bytes;
}

std::string write_normalising_model(const std::vector<ModelPiece>& pieces, bool is_bpe,
                                    std::string_view character_map) {
  std::string bytes;
  pbf_writer model(bytes);
  for (const ModelPiece& piece : pieces) write_piece(model, piece);
  pbf_writer(model, model_field::trainer)
      .add_enum(trainer_field::model_type, is_bpe ? bpe_model_type : unigram_model_type);
  pbf_writer(model, model_field::normalizer)
      .add_bytes(normalizer_field::character_map, character_map.data(), character_map.size());
  return bytes;
}

std::string append_imported(std::string model, std::string_view imported) {
  pbf_writer writer(model);
  writer.add_bytes(model_field::imported, imported.data(), imported.size());
  writer.add_int64(model_field::version, imported_version);
  return model;
}

std::string write_sentencepiece_file(const std::vector<std::string>& reserved, const std::vector<std::string>& learnt) {
  std::string bytes;
  pbf_writer model(bytes);
  const Vocabulary controls;
  for (int32_t id = 0; id < Vocabulary::control_count; ++id) {
    write_piece(model, {controls.token(id), 0, id == Vocabulary::unk ? PieceType::unknown : PieceType::control});
  }
  for (int byte = 0; byte < 256; ++byte) {
    const auto text = byte_piece(static_cast<char>(byte));
    write_piece(model, {{text.data(), text.size()}, 0, PieceType::byte});
  }
  for (const std::string& text : reserved) write_piece(model, {text, 0, PieceType::reserved});
  for (size_t rank = 0; rank < learnt.size(); ++rank) write_piece(model, {learnt[rank], -static_cast<float>(rank)});
  model.add_int64(model_field::version, learnt_version);
  {
    pbf_writer trainer(model, model_field::trainer);
    trainer.add_enum(trainer_field::model_type, bpe_model_type);
    trainer.add_uint64(trainer_field::size, fixed_piece_count + reserved.size() + learnt.size());
    trainer.add_bool(trainer_field::byte_fallback, true);
    trainer.add_int32(trainer_field::unk_id, Vocabulary::unk);
    trainer.add_int32(trainer_field::bos_id, Vocabulary::bos);
    trainer.add_int32(trainer_field::eos_id, Vocabulary::eos);
    trainer.add_int32(trainer_field::pad_id, Vocabulary::pad);
  }
  {
    // Last, so that a file cut short anywhere is seen to lack it.
    pbf_writer normalizer(model, model_field::normalizer);
    normalizer.add_string(normalizer_field::name, "identity");
    normalizer.add_bool(normalizer_field::adds_first_space, true);
    normalizer.add_bool(normalizer_field::removes_extra_spaces, false);
    normalizer.add_bool(normalizer_field::escapes_spaces, true);
  }
  return bytes;
}

}  // namespace nmt::tokenizer
