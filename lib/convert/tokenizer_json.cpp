#include "convert/tokenizer_json.h"

#include <algorithm>

#include "convert/base64.h"

namespace nmt::convert {
namespace {

// The steps of a Sequence, or the one step that stands in its place.
std::vector<const Json*> steps_of(const Json& root, const char* key, const char* list) {
  if (!root.contains(key) || root.at(key).is_null()) return {};
  if (root.at(key).at("type") != "Sequence") return {&root.at(key)};
  std::vector<const Json*> steps;
  for (const Json& step : root.at(key).at(list)) steps.push_back(&step);
  return steps;
}

// Ids from 2^31 on come out negative, and no vocabulary has those.
int32_t id_in(const Json& value) {
  return value.is_number_unsigned() ? static_cast<int32_t>(value.get<uint64_t>()) : -1;
}

void read_merges(const Json& model, std::map<int32_t, float>& scores) {
  const Json& ids = model.at("vocab");
  for (const Json& merge : model.at("merges")) {
    std::string joined =
        merge.is_string() ? merge.get<std::string>() : merge.at(0).get<std::string>() + merge.at(1).get<std::string>();
    if (const size_t space = joined.find(' '); merge.is_string() && space != std::string::npos) joined.erase(space, 1);
    scores.emplace(id_in(ids.at(joined)), -static_cast<float>(scores.size()));
  }
}

}  // namespace

TokenMap tokens_by_id(const Json& object) {
  TokenMap tokens;
  for (const auto& [token, id] : object.items()) tokens[id_in(id)] = token;
  return tokens;
}

TokenizerJson::TokenizerJson(const JsonFile& file) : path(file.path()) {
  file.read([this](const Json& root) {
    const Json &model = root.at("model"), &vocabulary = model.at("vocab");
    type = model.value("type", vocabulary.is_array() ? "Unigram" : "BPE");
    if (vocabulary.is_array()) {
      for (const Json& entry : vocabulary) {
        const auto id = static_cast<int32_t>(tokens.size());
        tokens[id] = entry.at(0).get<std::string>();
        scores[id] = static_cast<float>(std::clamp(entry.at(1).get<double>(), -1e30, 1e30));
      }
    } else {
      tokens = tokens_by_id(vocabulary);
      if (type == "BPE") read_merges(model, scores);
    }
    for (const Json& token : root.at("added_tokens")) {
      added[id_in(token.at("id"))] = token.at("content").get<std::string>();
      tokens.erase(id_in(token.at("id")));
    }
    if (type != "Unigram" && type != "BPE") obstacle = "the model " + type;
    if (model.contains("byte_fallback") && model.at("byte_fallback") == true) obstacle = "byte_fallback";
    for (const Json* step : steps_of(root, "normalizer", "normalizers")) {
      const std::string kind = step->at("type").get<std::string>();
      const bool drops_spaces =
          kind == "Strip" || (kind == "Replace" && step->at("pattern").value("Regex", "") == " {2,}");
      if (kind == "Precompiled") character_map = from_base64(step->at("precompiled_charsmap").get<std::string>());
      if (kind != "Precompiled" && !drops_spaces) obstacle = "the normalizer " + kind;
    }
    for (const Json* step : steps_of(root, "pre_tokenizer", "pretokenizers")) {
      const std::string kind = step->at("type").get<std::string>();
      if (kind == "Split" && step->at("behavior") == "Isolated") kept_whole = step->at("pattern").value("Regex", "");
      if (kind != "Metaspace" && kind != "WhitespaceSplit") obstacle = "the pre_tokenizer " + kind;
    }
  });
}

}  // namespace nmt::convert
