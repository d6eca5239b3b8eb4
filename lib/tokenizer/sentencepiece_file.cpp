#include "tokenizer/sentencepiece_file.h"

#include <cmath>
#include <cstring>

#include "base/error.h"
#include "base/protobuf.h"
#include "base/version.h"
#include "text/unicode.h"
#include "tokenizer/pieces.h"
#include "tokenizer/vocabulary.h"

namespace nmt::tokenizer {
namespace {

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
constexpr int learnt_version = 1, imported_version = 3;

ModelPiece read_piece(std::string_view message) {
  ModelPiece piece;
  uint64_t type = 1;
  while (!message.empty()) {
    switch (const proto::Field field = proto::take_field(message); field.key) {
      case proto::bytes(piece_field::text): piece.text = field.bytes; break;
      case proto::real(piece_field::score): piece.score = field.real(); break;
      case proto::integer(piece_field::type): type = field.integer; break;
      default: break;
    }
  }
  // The library's tables end a piece at a NUL.
  const bool is_text =
      !piece.text.empty() && text::is_valid_utf8(piece.text) && piece.text.find('\0') == std::string_view::npos;
  if (type < 1 || type > 6 || !is_text || std::isnan(piece.score)) {
    throw proto::Malformed();
  }
  piece.type = static_cast<PieceType>(type);
  return piece;
}

void read_trainer(std::string_view message, SentencePieceFile& file) {
  while (!message.empty()) {
    switch (const proto::Field field = proto::take_field(message); field.key) {
      case proto::integer(trainer_field::model_type): file.is_bpe = field.integer == bpe_model_type; break;
      case proto::integer(trainer_field::space_ends_word): file.space_ends_word = field.integer != 0; break;
      case proto::integer(trainer_field::byte_fallback): file.byte_fallback = field.integer != 0; break;
      default: break;
    }
  }
}

// A character map is a byte count, a double-array trie of that size, and the texts that its leaves point to.
// The library follows the trie's offsets unchecked. Returns whether there is a map.
bool check_character_map(std::string_view map) {
  if (map.empty()) return false;
  const auto word_at = [&](size_t index) {
    uint32_t word = 0;
    std::memcpy(&word, map.data() + 4 * index, 4);
    return word;
  };
  constexpr uint32_t is_value = 1U << 31, has_value = 1U << 8, is_far = 1U << 9;
  const size_t trie_bytes = map.size() > 4 ? word_at(0) : 0, units = trie_bytes / 4;
  bool sound = units > 0 && trie_bytes % 1024 == 0 && 4 + trie_bytes < map.size() && map.back() == '\0';
  for (size_t i = 0; sound && i < units; ++i) {
    const uint32_t unit = word_at(1 + i);
    if (i > 0 && (unit & is_value) != 0) continue;
    const size_t children = i ^ ((unit >> 10) << ((unit & is_far) != 0 ? 8 : 0));
    sound = children < units &&
            ((unit & has_value) == 0 || (word_at(1 + children) & ~is_value) < map.size() - 4 - trie_bytes);
  }
  if (!sound) throw proto::Malformed();
  return true;
}

void read_normalizer(std::string_view message, SentencePieceFile& file) {
  while (!message.empty()) {
    switch (const proto::Field field = proto::take_field(message); field.key) {
      case proto::bytes(normalizer_field::character_map):
        file.maps_characters |= check_character_map(field.bytes);
        file.character_map = field.bytes;
        break;
      case proto::integer(normalizer_field::adds_first_space): file.adds_first_space = field.integer != 0; break;
      case proto::integer(normalizer_field::removes_extra_spaces):
        file.removes_extra_spaces = field.integer != 0;
        break;
      case proto::integer(normalizer_field::escapes_spaces): file.escapes_spaces = field.integer != 0; break;
      default: break;
    }
  }
}

void write_piece(proto::Message& model, const ModelPiece& piece) {
  proto::Message message;
  message.add_bytes(piece_field::text, piece.text).add_real(piece_field::score, piece.score);
  if (piece.type != PieceType::normal) message.add_integer(piece_field::type, static_cast<int>(piece.type));
  model.add_message(model_field::piece, message);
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
    for (std::string_view rest = bytes; !rest.empty();) {
      switch (const proto::Field field = proto::take_field(rest); field.key) {
        case proto::bytes(model_field::piece): file.pieces.push_back(read_piece(field.bytes)); break;
        case proto::bytes(model_field::trainer): read_trainer(field.bytes, file); break;
        case proto::bytes(model_field::normalizer):
          read_normalizer(field.bytes, file);
          whole = true;
          break;
        case proto::bytes(model_field::denormalizer): {
          SentencePieceFile reverse;
          read_normalizer(field.bytes, reverse);
          file.maps_characters |= reverse.maps_characters;
          break;
        }
        case proto::integer(model_field::version):
          check_format_version(name, "tokenizer", static_cast<int64_t>(field.integer), imported_version);
          break;
        case proto::bytes(model_field::imported):
          file.model = file.model.substr(0, field.whole.data() - bytes.data());
          file.imported = field.bytes;
          break;
        default: break;
      }
      if (file.pieces.size() > Vocabulary::max_size) throw proto::Malformed();
    }
  } catch (const proto::Malformed&) {
    whole = false;
  }
  if (!whole || file.model.empty())
    fail("{} is a truncated or damaged SentencePiece model; copy or learn it again", name);
  return file;
}

std::string replace_pieces(std::string_view model, const std::vector<ModelPiece>& pieces) {
  proto::Message replaced;
  for (const ModelPiece& piece : pieces) write_piece(replaced, piece);
  while (!model.empty()) {
    const proto::Field field = proto::take_field(model);
    // The samples that the library tests itself with would now be segmented otherwise.
    if (field.key != proto::bytes(model_field::piece) && field.key != proto::bytes(model_field::self_test))
      replaced.bytes += field.whole;
  }
  return replaced.bytes;
}

std::string write_normalising_model(const std::vector<ModelPiece>& pieces, bool is_bpe,
                                    std::string_view character_map) {
  proto::Message model;
  for (const ModelPiece& piece : pieces) write_piece(model, piece);
  model.add_message(model_field::trainer, proto::Message().add_integer(trainer_field::model_type,
                                                                       is_bpe ? bpe_model_type : unigram_model_type));
  model.add_message(model_field::normalizer,
                    proto::Message().add_bytes(normalizer_field::character_map, character_map));
  return model.bytes;
}

std::string append_imported(std::string model, std::string_view imported) {
  return proto::Message{std::move(model)}
      .add_bytes(model_field::imported, imported)
      .add_integer(model_field::version, imported_version)
      .bytes;
}

std::string write_sentencepiece_file(const std::vector<std::string>& reserved, const std::vector<std::string>& learnt) {
  proto::Message model;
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
  model.add_integer(model_field::version, learnt_version);
  model.add_message(
      model_field::trainer,
      proto::Message()
          .add_integer(trainer_field::model_type, bpe_model_type)
          .add_integer(trainer_field::size, static_cast<int64_t>(fixed_piece_count + reserved.size() + learnt.size()))
          .add_integer(trainer_field::byte_fallback, 1)
          .add_integer(trainer_field::unk_id, Vocabulary::unk)
          .add_integer(trainer_field::bos_id, Vocabulary::bos)
          .add_integer(trainer_field::eos_id, Vocabulary::eos)
          .add_integer(trainer_field::pad_id, Vocabulary::pad));
  // Last, so that a file cut short anywhere is seen to lack it.
  model.add_message(model_field::normalizer, proto::Message()
                                                 .add_bytes(normalizer_field::name, "identity")
                                                 .add_integer(normalizer_field::adds_first_space, 1)
                                                 .add_integer(normalizer_field::removes_extra_spaces, 0)
                                                 .add_integer(normalizer_field::escapes_spaces, 1));
  return model.bytes;
}

}  // namespace nmt::tokenizer
