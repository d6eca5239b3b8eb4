#include "checkpoint/upgrade.h"

#include <algorithm>

#include "checkpoint/config_fields.h"
#include "tokenizer/tokenizer.h"

namespace nmt::checkpoint {
namespace {

// Format 1 has only fairseq's conventions, and up to format 4 a model with just those left most of them out.
void upgrade_model(Fields& metadata) {
  for (const auto& [name, value] : config_fields({})) metadata.emplace("nmt.model." + name, value);
}

// A run that began before a flag existed has gone without what the flag does.
void upgrade_settings(Fields& settings, Fields& state, bool has_fairseqs_conventions) {
  const Fields absent{{"word-dropout", "0"}, {"softmax-share", "1"}, {"bpe-dropout", "0"}, {"both-directions", "0"}};
  std::vector<std::string> chosen = split_list(state["chosen"]);
  for (const auto& [name, value] : absent) {
    if (settings.emplace(name, value).second) chosen.push_back(name);
  }
  // The stored rate of a run with local steps was raised for them already.
  if (settings.contains("local-steps") && settings.at("local-steps") != "0") std::erase(chosen, "lr");
  state["chosen"] = join_list(chosen);
  // The present rule of --dropout auto is too strong for a pretrained model, which now has a rate of its own.
  const bool is_pretrained = !has_fairseqs_conventions && text_field(settings, "arch") != "auto";
  if (is_pretrained && text_field(settings, "dropout") == "auto") settings["dropout"] = "0.05";
}

// The place in the data follows from `epochs`, so the fields that held it for each former order are not needed.
void upgrade_state(Fields& state, const Fields& settings, const std::string& valid_basis) {
  state.emplace("good_checkpoint", text_field(state, "updates"));
  for (const char* name : {"skipped_in_a_row", "valid_loss_tokens", "valid_bleu_tokens", "valid_update", "valid_cost"})
    state.emplace(name, "0");
  for (const char* name : {"devices", "precision", "tuning", "valid_basis"}) state.emplace(name, "");
  if (state["valid_basis"].empty()) state["valid_basis"] = valid_basis;
  if (state["precision"] == "wide") state["precision"] = "";
  // The scale was once that of the mean loss, and is now that of each token's.
  if (text_field(state, "loss_scaled") == "1" && state["scales_sum"] != "1")
    state["loss_scale"] = field_text(number_field(state, "loss_scale") / number_field(settings, "batch-tokens"));
}

bool has_token_for(const tokenizer::Lexicon& lexicon, std::string_view part, std::string_view text) {
  const std::vector<int32_t> ids = lexicon.encode(text);
  const auto has_part = [&](int32_t id) { return lexicon.vocabulary().token(id).find(part) != std::string_view::npos; };
  return std::ranges::count(ids, tokenizer::Vocabulary::unk) == 0 && std::ranges::any_of(ids, has_part);
}

}  // namespace

void upgrade_metadata(Fields& metadata) {
  const bool has_fairseqs_conventions = !metadata.contains("nmt.model.norm_kind");
  if (has_fairseqs_conventions) upgrade_model(metadata);
  Fields settings = fields_under(metadata, "nmt.settings."), state = fields_under(metadata, "nmt.state.");
  // BLEU once had only one kind of tokens, and named none.
  const bool ranks_by_bleu = settings.contains("valid-metric") && settings.at("valid-metric") == "bleu";
  const std::string valid_basis = ranks_by_bleu ? "tok:13a" : "";
  metadata.emplace("nmt.valid.basis", valid_basis);
  if (state.empty()) return;
  upgrade_settings(settings, state, has_fairseqs_conventions);
  upgrade_state(state, settings, valid_basis);
  add_fields(metadata, "nmt.settings.", settings);
  add_fields(metadata, "nmt.state.", state);
}

// A run with local steps once kept the moments of every rank.
std::string prefix_in(const Checkpoint& checkpoint, const std::string& prefix, const std::string& name) {
  if (prefix != "optimizer.m." && prefix != "optimizer.v.") return prefix;
  const std::string former = "optimizer.rank0" + prefix.substr(prefix.find('.'));
  return checkpoint.find(former + name) != nullptr ? former : prefix;
}

// A vocabulary that was learnt from software messages has a quote before a per cent sign.
Traits traits_shown_by(const tokenizer::Lexicon& lexicon) {
  if (lexicon.is_imported()) {
    const Languages languages = languages_named_by(*lexicon.imported());
    return {.source_language = languages.source, .target_language = languages.target};
  }
  return {.knows_formats = has_token_for(lexicon, "\"%", "\"%s\"") || has_token_for(lexicon, "'%", "'%s'"),
          .knows_escapes = has_token_for(lexicon, "apos", "&apos;") && has_token_for(lexicon, "quot", "&quot;")};
}

// Such a file had no other comment.
bool is_unedited_config_without_checksum(std::string_view text) {
  constexpr std::string_view title = "# The settings of this run, which nmt-train --config accepts.\n";
  return text.starts_with(title) && text.find('#', title.size()) == std::string_view::npos;
}

}  // namespace nmt::checkpoint
