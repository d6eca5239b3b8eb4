#include "convert/import_tokenizer.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/file.h"
#include "checkpoint/upgrade.h"
#include "convert/export_tokenizer.h"
#include "convert/foreign_tokens.h"
#include "text/unicode.h"
#include "tokenizer/plain_marks.h"
#include "tokenizer/reserved_tokens.h"
#include "tokenizer/tokenizer.h"

namespace nmt::convert {
namespace {

using tokenizer::Family;
using tokenizer::Vocabulary;

// Empty for the tokenizer of a model that nmt-train started.
std::optional<Family> family_of(const std::string& folder, const JsonFile& config, const JsonFile& settings,
                                Layout layout) {
  const JsonFile& naming = settings.has("tokenizer_class") ? settings : config;
  const std::string name = naming.text("tokenizer_class");
  const bool is_generic = name.empty() || name == "PreTrainedTokenizerFast" || name == "TokenizersBackend";
  // No T5 of transformers starts its decoder from </s>.
  const bool has_own_layout = layout == Layout::t5
                                  ? config.count("decoder_start_token_id", 0) == config.count("eos_token_id", 1)
                                  : layout != Layout::marian;
  if (config.has(export_version_key) && is_generic && has_own_layout) return std::nullopt;
  const bool is_nllb = is_generic ? !path_exists(join_path(folder, "vocab.json")) : name.starts_with("Nllb");
  const Family family = layout == Layout::t5       ? Family::t5
                        : layout == Layout::marian ? Family::marian
                        : is_nllb                  ? Family::nllb
                                                   : Family::m2m100;
  const std::string usual = tokenizer_class(family);
  if (!is_generic && !name.starts_with(usual)) naming.refuse("tokenizer_class", usual);
  return family;
}

// An export of ours has all that the tokenizer file had: the reserved tokens, and the others by rank.
ImportedLexicon import_own(const std::string& folder, int32_t size, Layout layout) {
  const JsonFile file(folder, "tokenizer.json");
  if (!file.exists()) fail("{} is missing; export the model again", file.path());
  const TokenizerJson json(file);
  TokenOrder order = own_token_order(size, layout == Layout::own_marian);
  std::vector<std::string> tokens, reserved, learnt;
  for (int32_t id = Vocabulary::control_count; id < size; ++id) {
    if (!json.tokens.contains(order[id])) fail("{} has no token {}; export the model again", json.path, order[id]);
    tokens.push_back(json.tokens.at(order[id]));
  }
  Vocabulary vocabulary(tokens);
  std::set<std::string_view> whole;
  for (std::string_view rest = json.kept_whole; !rest.empty();) whole.insert(text::take_until(rest, '|'));
  const auto score_of = [&](const std::string& token) {
    return json.score_of(order[vocabulary.find(token).value_or(0)]);
  };
  for (const std::string& token : tokens) {
    if (!tokenizer::byte_of_piece(token)) (whole.contains(regex_for(token)) ? reserved : learnt).push_back(token);
  }
  std::ranges::stable_sort(learnt, std::greater(), score_of);
  std::string model = json.type == "BPE" ? tokenizer::write_sentencepiece_file(reserved, learnt) : "";
  return {{std::move(vocabulary), std::move(model), json.path}, std::move(order), Vocabulary::eos};
}

// If the decoder starts from none of the other three, that token becomes our <s>.
ForeignControls find_controls(const JsonFile& config, const JsonFile& settings, const TokenMap& tokens, Family family,
                              int32_t start) {
  const std::string unknown = settings.read([](const Json& root) {
    const Json token = root.value("unk_token", Json("<unk>"));
    return token.is_object() ? token.at("content").get<std::string>() : token.get<std::string>();
  });
  const auto unk = std::ranges::find(tokens, unknown, &TokenMap::value_type::second);
  if (unk == tokens.end()) fail("the tokenizer beside {} has no token {}", config.path(), text::quote(unknown));
  const auto control = [&](int32_t id) {
    if (!tokens.contains(id) || tokens.at(id).empty())
      fail("{} names the control id {}, which its tokenizer lacks", config.path(), id);
    return tokenizer::ForeignControl{tokens.at(id), id};
  };
  const bool is_t5 = family == Family::t5, is_marian = family == Family::marian;
  ForeignControls controls{{{},
                            control(config.count("pad_token_id", is_t5 ? 0 : 1)),
                            control(config.count("eos_token_id", is_t5       ? 1
                                                                 : is_marian ? 0
                                                                             : 2)),
                            control(unk->first)}};
  if (std::none_of(controls.begin() + 1, controls.end(), [&](const auto& other) { return other.id == start; })) {
    controls[Vocabulary::bos] = control(start);
  } else if (!is_t5 && !is_marian) {
    controls[Vocabulary::bos] = control(config.count("bos_token_id", 0));
  }
  return controls;
}

Fields known_prefixes(const JsonFile& config) {
  Fields known;
  if (!config.has("task_specific_params")) return known;
  config.read([&](const Json& root) {
    for (const auto& [task, settings] : root.at("task_specific_params").items()) {
      const size_t to = task.find("_to_", 12);
      if (task.starts_with("translation_") && to != std::string::npos && settings.contains("prefix"))
        known[task.substr(12, to - 12) + "," + task.substr(to + 4)] = settings.at("prefix").get<std::string>();
    }
  });
  return known;
}

ImportedLexicon import_foreign(const std::string& folder, const JsonFile& config, const JsonFile& settings,
                               Family family, int32_t size, Direction direction) {
  ForeignTokens foreign = read_foreign_tokens(folder, settings, family, size);
  const int32_t usual_start = family == Family::t5 || family == Family::marian ? config.count("pad_token_id", 0) : 2;
  const int32_t start =
      config.count("decoder_start_token_id",
                   JsonFile(folder, "generation_config.json").count("decoder_start_token_id", usual_start));
  tokenizer::ImportedFile file{.family = family,
                               .source_model = std::move(foreign.source_model),
                               .target_model = std::move(foreign.target_model),
                               .controls = find_controls(config, settings, foreign.tokens, family, start)};
  TokenOrder order = token_order(file.controls, size + (file.controls[Vocabulary::bos].token.empty() ? 1 : 0));
  Vocabulary vocabulary = vocabulary_in(order, foreign.tokens);
  for (const auto& [id, tag] : foreign.tags) {
    if (vocabulary.find(tag) && tag.size() <= tokenizer::ReservedTokens::max_bytes) file.tags.push_back(tag);
  }
  // An export of ours remembers its direction.
  if (config.has(export_version_key) && !direction.is_given()) {
    direction = {config.text("prefix"), config.text("source_language"), config.text("target_language")};
  } else if (direction.source.empty() && settings.has("src_lang") && settings.has("tgt_lang")) {
    direction.set_languages(settings.text("src_lang") + "," + settings.text("tgt_lang"));
  }
  file.known_prefixes = known_prefixes(config);
  file.lacked_marks = tokenizer::PlainMarks([&](std::string_view mark) { return !vocabulary.find(mark); }).lacked();
  set_direction(file, vocabulary, direction);
  const auto decoder_start = static_cast<int32_t>(std::ranges::find(order, start) - order.begin());
  return {{std::move(vocabulary), file.serialize(), folder}, std::move(order), decoder_start};
}

// fetch-model.sh keeps OWNER/NAME in a folder OWNER--NAME, with any revision after an @.
std::string hub_name_of(const std::string& folder) {
  std::string name = std::filesystem::weakly_canonical(folder).filename();
  name.resize(std::min(name.find('@'), name.size()));
  if (const size_t middle = name.find("--"); middle != std::string::npos) name.replace(middle, 2, "/");
  return checkpoint::is_hub_name(name) && path_exists(join_path(folder, ".complete")) ? name : "";
}

// Marian's tokenizer names its languages, or groups of them.
checkpoint::Traits traits_of_pretrained(const std::string& folder, const JsonFile& settings, Family family) {
  const auto language = [&](const char* key) {
    return family == Family::marian ? checkpoint::language_if_one(settings.text(key)) : "";
  };
  return {.source_language = language("source_lang"),
          .target_language = language("target_lang"),
          .base_model = hub_name_of(folder)};
}

}  // namespace

checkpoint::Traits traits_of_export(const JsonFile& config, const tokenizer::Lexicon& lexicon) {
  if (!config.has(export_traits_key)) return checkpoint::traits_shown_by(lexicon);
  const Fields fields = config.read([](const Json& root) { return root.at(export_traits_key).get<Fields>(); });
  try {
    return checkpoint::parse_traits(fields);
  } catch (const Error&) {
    config.refuse(export_traits_key, "as it was exported");
  }
}

ImportedLexicon import_lexicon(const std::string& folder, const JsonFile& config, Layout layout,
                               const Direction& direction) {
  const char* const size_key = layout == Layout::fsmt ? "tgt_vocab_size" : "vocab_size";
  const int32_t size = config.count(size_key);
  if (size < 5 || size >= Vocabulary::max_size)
    config.refuse(size_key, fmt::format("5 to {}", Vocabulary::max_size - 1));
  const JsonFile settings(folder, "tokenizer_config.json");
  const std::optional<Family> family = family_of(folder, config, settings, layout);
  if (!family && direction.prefix) fail_prefix_of_own_model(folder);
  ImportedLexicon imported =
      family ? import_foreign(folder, config, settings, *family, size, direction) : import_own(folder, size, layout);
  const bool is_export = config.has(export_version_key);
  imported.traits = family && !is_export ? traits_of_pretrained(folder, settings, *family)
                                         : traits_of_export(config, imported.lexicon);
  if (!is_export || direction.is_given()) state_languages(imported.traits, imported.lexicon, direction);
  // Without a limit transformers writes 1e30. Both limits count the end of sentence.
  const double stated = settings.number("model_max_length", 512);
  const double most =
      std::min(stated > 1e6 ? 512 : stated, config.number("max_position_embeddings", model::most_length + 1));
  imported.max_length = static_cast<int32_t>(std::clamp<double>(most - 1, 1, model::most_length));
  return imported;
}

}  // namespace nmt::convert
