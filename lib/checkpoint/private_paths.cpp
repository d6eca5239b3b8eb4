#include "checkpoint/private_paths.h"

#include <algorithm>

#include "base/protobuf.h"
#include "tokenizer/sentencepiece_file.h"

namespace nmt::checkpoint {
namespace {

// The numbers of SentencePiece's messages, and of their fields that name files.
constexpr uint32_t trainer_spec = 2, normalizer_spec = 3, denormalizer_spec = 5;
const std::map<uint32_t, std::vector<uint32_t>> path_fields{
    {trainer_spec, {1 /* input */, 2 /* model_prefix */, 54 /* seed_sentencepieces_file */}},
    {normalizer_spec, {6 /* normalization_rule_tsv */}},
    {denormalizer_spec, {6}}};

std::string without_fields(std::string_view message, const std::vector<uint32_t>& numbers) {
  std::string kept;
  while (!message.empty()) {
    const proto::Field field = proto::take_field(message);
    if (std::ranges::count(numbers, field.key, proto::bytes) == 0) kept += field.whole;
  }
  return kept;
}

}  // namespace

Fields settings_without_paths(Fields settings) {
  for (const char* name : {"data", "valid"}) settings.erase(name);
  return settings;
}

std::string tokenizer_without_paths(std::string tokenizer, const std::string& name) {
  if (!tokenizer::is_sentencepiece_file(tokenizer)) return tokenizer;
  if (!tokenizer::parse_sentencepiece_file(tokenizer, name).imported.empty()) return tokenizer;
  proto::Message model;
  for (std::string_view rest = tokenizer; !rest.empty();) {
    const proto::Field field = proto::take_field(rest);
    const auto spec =
        std::ranges::find(path_fields, field.key, [](const auto& one) { return proto::bytes(one.first); });
    if (spec == path_fields.end()) {
      model.bytes += field.whole;
    } else {
      model.add_bytes(spec->first, without_fields(field.bytes, spec->second));
    }
  }
  return model.bytes;
}

}  // namespace nmt::checkpoint
