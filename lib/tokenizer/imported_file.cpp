#include "tokenizer/imported_file.h"

#include <algorithm>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "base/error.h"
#include "text/unicode.h"
#include "tokenizer/pieces.h"
#include "tokenizer/reserved_tokens.h"

namespace nmt::tokenizer {
namespace {

// The last two are repeated, once for each control token.
enum Field : uint32_t {
  family_field = 1,
  target_model_field,
  tag_field,
  prefix_field,
  target_tag_field,
  control_token_field,
  control_id_field
};

constexpr std::string_view unused_start = "<unused:", escaped_start = "<escaped:";

constexpr uint32_t bytes_in(Field field) {
  return protozero::tag_and_type(field, protozero::pbf_wire_type::length_delimited);
}

bool is_sound(const ImportedFile& file) {
  const auto is_tag = [](const std::string& tag) {
    return Vocabulary::is_token(tag) && tag.size() <= ReservedTokens::max_bytes;
  };
  return std::ranges::all_of(file.tags, is_tag) && (file.target_tag.empty() || is_tag(file.target_tag)) &&
         text::is_valid_utf8(file.prefix) && file.prefix.find_first_of("\t\n") == std::string::npos &&
         std::ranges::all_of(file.controls, [](const ForeignControl& control) {
           return control.id >= 0 && text::is_valid_utf8(control.token);
         });
}

}  // namespace

std::string ImportedFile::serialize() const {
  std::string bytes;
  protozero::pbf_writer writer(bytes);
  writer.add_string(family_field, std::string(name_of(family)));
  writer.add_bytes(target_model_field, target_model);
  for (const std::string& tag : tags) writer.add_string(tag_field, tag);
  writer.add_string(prefix_field, prefix);
  writer.add_string(target_tag_field, target_tag);
  for (const ForeignControl& control : controls) {
    writer.add_string(control_token_field, control.token);
    writer.add_int32(control_id_field, control.id);
  }
  return append_imported(source_model, bytes);
}

ImportedFile parse_imported_file(const SentencePieceFile& file, const std::string& name) {
  ImportedFile imported{.source_model = std::string(file.model)};
  std::optional<Family> family;
  size_t controls = 0;
  try {
    for (protozero::pbf_reader reader(file.imported.data(), file.imported.size());
         controls < imported.controls.size() && reader.next();) {
      switch (reader.tag_and_type()) {
        case bytes_in(family_field): family = value_named<Family>(reader.get_string()); break;
        case bytes_in(target_model_field): imported.target_model = reader.get_bytes(); break;
        case bytes_in(tag_field): imported.tags.push_back(reader.get_string()); break;
        case bytes_in(prefix_field): imported.prefix = reader.get_string(); break;
        case bytes_in(target_tag_field): imported.target_tag = reader.get_string(); break;
        case bytes_in(control_token_field): imported.controls[controls].token = reader.get_string(); break;
        case protozero::tag_and_type(control_id_field, protozero::pbf_wire_type::varint):
          imported.controls[controls++].id = reader.get_int32();
          break;
        default: reader.skip();
      }
    }
  } catch (const protozero::exception&) {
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
