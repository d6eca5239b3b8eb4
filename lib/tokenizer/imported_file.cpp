#include "tokenizer/imported_file.h"

#include <algorithm>

#include "base/error.h"
#include "base/protobuf.h"
#include "text/scan.h"
#include "text/unicode.h"
#include "tokenizer/pieces.h"
#include "tokenizer/reserved_tokens.h"

namespace nmt::tokenizer {
namespace {

// Those of the control tokens come last in a file, once for each.
enum Field : uint32_t {
  family_field = 1,
  target_model_field,
  tag_field,
  prefix_field,
  target_tag_field,
  control_token_field,
  control_id_field,
  known_prefix_field,
  lacked_marks_field
};

constexpr std::string_view unused_start = "<unused:", escaped_start = "<escaped:";

bool is_sound(const ImportedFile& file) {
  const auto is_tag = [](const std::string& tag) {
    return Vocabulary::is_token(tag) && tag.size() <= ReservedTokens::max_bytes;
  };
  const auto is_prefix = [](const std::string& prefix) {
    return text::is_valid_utf8(prefix) && prefix.find_first_of("\t\n") == std::string::npos;
  };
  return std::ranges::all_of(file.tags, is_tag) && (file.target_tag.empty() || is_tag(file.target_tag)) &&
         is_prefix(file.prefix) &&
         std::ranges::all_of(file.known_prefixes,
                             [&](const auto& known) { return is_prefix(known.first) && is_prefix(known.second); }) &&
         std::ranges::all_of(file.controls, [](const ForeignControl& control) {
           return control.id >= 0 && text::is_valid_utf8(control.token);
         });
}

}  // namespace

std::string ImportedFile::serialize() const {
  proto::Message writer;
  writer.add_bytes(family_field, name_of(family));
  writer.add_bytes(target_model_field, target_model);
  for (const std::string& tag : tags) writer.add_bytes(tag_field, tag);
  writer.add_bytes(prefix_field, prefix);
  writer.add_bytes(target_tag_field, target_tag);
  for (const auto& [languages, known] : known_prefixes)
    writer.add_bytes(known_prefix_field, fmt::format("{}\t{}", languages, known));
  writer.add_bytes(lacked_marks_field, lacked_marks);
  for (const ForeignControl& control : controls) {
    writer.add_bytes(control_token_field, control.token);
    writer.add_integer(control_id_field, control.id);
  }
  return append_imported(source_model, writer.bytes);
}

ImportedFile parse_imported_file(const SentencePieceFile& file, const std::string& name) {
  ImportedFile imported{.source_model = std::string(file.model)};
  std::optional<Family> family;
  size_t controls = 0;
  try {
    for (std::string_view rest = file.imported; controls < imported.controls.size() && !rest.empty();) {
      switch (const proto::Field field = proto::take_field(rest); field.key) {
        case proto::bytes(family_field): family = value_named<Family>(field.bytes); break;
        case proto::bytes(target_model_field): imported.target_model = field.bytes; break;
        case proto::bytes(tag_field): imported.tags.emplace_back(field.bytes); break;
        case proto::bytes(prefix_field): imported.prefix = field.bytes; break;
        case proto::bytes(target_tag_field): imported.target_tag = field.bytes; break;
        case proto::bytes(known_prefix_field): {
          std::string_view known = field.bytes;
          const std::string languages(text::take_until(known, '\t'));
          imported.known_prefixes[languages] = known;
          break;
        }
        case proto::bytes(lacked_marks_field): imported.lacked_marks = field.bytes; break;
        case proto::bytes(control_token_field): imported.controls[controls].token = field.bytes; break;
        case proto::integer(control_id_field):
          imported.controls[controls++].id = static_cast<int32_t>(field.integer);
          break;
        default: break;
      }
    }
  } catch (const proto::Malformed&) {
    controls = 0;
  }
  if (!family || controls != imported.controls.size() || !is_sound(imported))
    fail("{} has a damaged tokenizer; import the model again", name);
  imported.family = *family;
  return imported;
}

std::string unused_token(int32_t row) { return fmt::format("{}{}>", unused_start, row); }

bool is_unused_token(std::string_view token) { return token.starts_with(unused_start); }

std::string escaped_token(std::string_view text) {
  std::string token(escaped_start);
  for (const char byte : text) token.append(byte_piece(byte).data() + 3, 2);
  return token + ">";
}

std::string unescaped_token(std::string_view token) {
  if (!token.starts_with(escaped_start)) return std::string(token);
  std::string text;
  for (size_t at = escaped_start.size(); at + 2 < token.size(); at += 2)
    text += static_cast<char>(hex_digits.find(token[at]) * 16 + hex_digits.find(token[at + 1]));
  return text;
}

}  // namespace nmt::tokenizer
