#include "convert/edit_vocabulary.h"

#include <algorithm>

#include "base/units.h"
#include "convert/layouts.h"
#include "convert/new_characters.h"
#include "convert/token_order.h"
#include "convert/write_import.h"
#include "formats/corpus/records.h"
#include "formats/corpus/sentence_reader.h"
#include "model/model.h"
#include "text/unicode.h"
#include "tokenizer/reserved_tokens.h"
#include "tokenizer/tokenizer.h"
#include "tokenizer/trim.h"

namespace nmt::convert {
namespace {

using tokenizer::Lexicon;
using tokenizer::Side;
using tokenizer::Vocabulary;

// A vocabulary in the making.
struct Draft {
  std::vector<int32_t> rows;        // the old id of each; `no_row` for a new token
  std::vector<std::string> tokens;  // from Vocabulary::control_count on
  std::string tokenizer;
  std::map<std::string, Mixture> starts;  // of new tokens; any other starts as the mean of all
  std::set<std::string> new_to_target;    // where each side has its own embedding, these keep only the source's row

  std::vector<int32_t> rows_of(const model::NamedParam& param) const {
    std::vector<int32_t> own = rows;
    for (size_t i = 0; i < tokens.size() && param.name != source_embedding_param; ++i) {
      if (new_to_target.contains(tokens[i])) own[i + Vocabulary::control_count] = no_row;
    }
    return own;
  }

  Draft(const Lexicon& lexicon, const std::vector<bool>& kept) : tokenizer(lexicon.tokenizer_bytes()) {
    for (int32_t id = 0; id < lexicon.vocabulary().size(); ++id) {
      if (!kept[id]) continue;
      rows.push_back(id);
      if (id >= Vocabulary::control_count) tokens.emplace_back(lexicon.vocabulary().token(id));
    }
  }
};

// For export, each control token stays after the tokens that it followed. The last, Marian's <pad>, stays last.
void move_controls(tokenizer::ImportedFile& file, const std::vector<int32_t>& rows, int32_t old_size) {
  const TokenOrder order = token_order(file.controls, old_size);
  const int32_t last = *std::ranges::max_element(order);
  for (tokenizer::ForeignControl& control : file.controls) {
    const auto precedes = [&](int32_t row) {
      return row == no_row ? control.id == last : order[row] != no_row && order[row] < control.id;
    };
    control.id = static_cast<int32_t>(std::ranges::count_if(rows, precedes));
  }
}

// The ids that came from the source's vocabulary alone, of a model that had two. Training moves their bias but little.
std::set<int32_t> source_only_tokens(const checkpoint::Checkpoint& checkpoint) {
  std::vector<float> bias;
  for (const model::NamedParam& param : checkpoint.layout().tensors()) {
    if (param.name == output_bias_param && !checkpoint.header().config.conventions.tied_source)
      checkpoint.read_parameter(param, bias);
  }
  std::set<int32_t> ids;
  for (int32_t id = Vocabulary::control_count; id < std::ssize(bias); ++id) {
    if (bias[id] < never_said / 2) ids.insert(id);
  }
  return ids;
}

// The rows of `unknown` count as that of <unk>.
std::vector<float> new_row(const std::vector<float>& table, size_t cols, const Draft& draft, size_t id,
                           const std::set<int32_t>& unknown) {
  const auto found = draft.starts.find(draft.tokens[id - Vocabulary::control_count]);
  Mixture start = found != draft.starts.end() ? found->second : Mixture{};
  const auto rows = static_cast<int32_t>(table.size() / cols);
  for (int32_t row = Vocabulary::control_count; found == draft.starts.end() && row < rows; ++row)
    start[row] = 1.0 / (rows - Vocabulary::control_count);
  std::vector<double> mean(cols);
  for (const auto& [row, weight] : start) {
    const size_t first = (unknown.contains(row) ? Vocabulary::unk : row) * cols;
    for (size_t i = 0; i < cols; ++i) mean[i] += weight * table[first + i];
  }
  return {mean.begin(), mean.end()};
}

std::string write_model(const checkpoint::Checkpoint& checkpoint, const Draft& draft, const Direction& direction,
                        const std::string& output) {
  const Lexicon lexicon(Vocabulary(draft.tokens), draft.tokenizer, checkpoint.path());
  const model::ModelConfig& before = checkpoint.header().config;
  checkpoint::CheckpointHeader header = checkpoint.header();
  header.state.clear();
  header.score.reset();
  if (direction.is_given()) state_languages(header, lexicon, direction);
  fit_to_lexicon(header.config, lexicon);
  const model::ParameterLayout layout = model::make_model(header.config)->layout();
  checkpoint::CheckpointWriter writer(output, header, layout, lexicon);
  const std::set<int32_t> source_only = source_only_tokens(checkpoint), none;
  std::vector<float> values;
  for (const model::NamedParam& param : checkpoint.layout().tensors()) {
    checkpoint.read_parameter(param, values);
    if (!is_by_token(param)) {
      writer.append(values);
      continue;
    }
    const size_t cols = values.size() / before.vocabulary;
    for (size_t id = 0; const Run& run : runs_of(draft.rows_of(param))) {
      if (run.first == no_row)
        writer.append(new_row(values, cols, draft, id, param.name == source_embedding_param ? none : source_only));
      if (run.first != no_row) writer.append(std::span(values).subspan(run.first * cols, run.count * cols));
      id += run.count;
    }
  }
  writer.commit();
  return fmt::format("{}: {} (before {}) and {} (before {})", describe_direction(lexicon),
                     format_count(header.config.vocabulary, "token"), format_count(before.vocabulary),
                     format_count(layout.parameter_count(), "parameter"),
                     format_count(checkpoint.layout().parameter_count()));
}

bool has_two_tokenizers(const Lexicon& lexicon) {
  return lexicon.is_imported() && !lexicon.imported()->target_model.empty();
}

// A line that is no pair may be of either side. So may those of a memory, whose direction need not be the model's.
void for_each_text(const std::string& path, bool sides_differ,
                   const std::function<void(std::string_view, Side)>& visit) {
  auto reader = std::make_unique<text::BlockReader>(path);
  const std::string name = reader->name();
  bool has_text = false;
  const auto mark = [&](std::string_view text, uint64_t line, std::optional<Side> side = std::nullopt) {
    if (!text::is_valid_utf8(text)) text::fail_invalid_utf8(name, line);
    has_text = has_text || !text::is_blank(text);
    visit(text, side.value_or(Side::source));
    if (!side && sides_differ) visit(text, Side::target);
  };
  if (const formats::Format format = formats::corpus_format_of(*reader); formats::holds_pairs(format)) {
    const std::unique_ptr<formats::RecordReader> records = formats::open_format(std::move(reader), {});
    for (formats::RecordBlock block; records->read(block); block.clear()) {
      for (const formats::RecordBlock::Record& record : block.records) {
        if (record.drop != formats::Drop::none) continue;
        for (const std::string_view side : block.sides(record)) mark(side, record.line);
      }
    }
  } else {
    formats::SentenceReader sentences(*reader, format);
    for (formats::Sentence sentence; sentences.next(sentence);) {
      const std::string_view line = sentence.text;
      const size_t tab = line.find('\t');
      mark(line.substr(0, tab), sentence.place.line, tab != line.npos ? std::optional(Side::source) : std::nullopt);
      if (tab != line.npos) mark(line.substr(tab + 1), sentence.place.line, Side::target);
    }
  }
  if (!has_text) fail("{} has no text; give the lines or pairs that the model is to translate", name);
}

void check_tag(const std::string& tag, const Lexicon& lexicon, const Draft& draft) {
  if (!Vocabulary::is_token(tag) || tag.size() > tokenizer::ReservedTokens::max_bytes ||
      tag.find(tokenizer::word_start) != std::string::npos || tokenizer::is_unused_token(tag)) {
    fail_usage("{} cannot be a tag; give one word of up to 256 bytes, such as '<2de>'", text::quote(tag));
  }
  if (lexicon.is_imported() && text::count_characters(tag) == 1)
    fail_usage("as a tag, {} would split every word that has it; add characters with nmt-ckpt extend",
               text::quote(tag));
  const Vocabulary controls;
  bool is_known = std::ranges::find(draft.tokens, tag) != draft.tokens.end();
  for (int32_t id = 0; id < Vocabulary::control_count; ++id) is_known = is_known || controls.token(id) == tag;
  if (is_known) fail_usage("the model has the token {} already; leave it out", text::quote(tag));
  if (lexicon.has_tokenizer() && lexicon.marking() == tokenizer::Marking::continuations &&
      !tokenizer::is_added_token(tag))
    fail_usage("with subword-nmt codes a tag must be spelt like <this> or __this__, not like {}", text::quote(tag));
}

// Pretrained models have spare rows at the end, which new tokens take first.
void add_token(Draft& draft, const std::string& tag) {
  size_t place = draft.tokens.size();
  while (place > 0 && tokenizer::is_unused_token(draft.tokens[place - 1])) --place;
  draft.tokens.resize(std::max(draft.tokens.size(), place + 1));
  draft.rows.resize(draft.tokens.size() + Vocabulary::control_count);
  draft.tokens[place] = tag;
  draft.rows[place + Vocabulary::control_count] = no_row;
}

// They go after the last of SentencePiece's own tokens, as its family numbers those before its tags.
void add_characters(Draft& draft, const Lexicon& lexicon, const NewCharacters& characters) {
  const auto is_piece = [&](const std::string& token) {
    return !lexicon.is_imported() || lexicon.tokenizer()->has_piece(token);
  };
  auto place = std::find_if(draft.tokens.rbegin(), draft.tokens.rend(), is_piece).base() - draft.tokens.begin();
  for (const std::string& token : characters.tokens()) {
    draft.tokens.insert(draft.tokens.begin() + place, token);
    draft.rows.insert(draft.rows.begin() + Vocabulary::control_count + place++, no_row);
    draft.starts[token] = start_of_token(lexicon, token);
  }
}

// `changed` is the tokenizer file of an imported model, but for where its control tokens stand.
void set_imported_file(Draft& draft, const Lexicon& lexicon, tokenizer::ImportedFile changed) {
  move_controls(changed, draft.rows, lexicon.vocabulary().size());
  draft.tokenizer = changed.serialize();
}

}  // namespace

std::string extend_model(const checkpoint::Checkpoint& checkpoint, const std::vector<std::string>& texts,
                         const std::string& output) {
  const Lexicon lexicon = checkpoint.read_lexicon();
  NewCharacters characters(lexicon);
  const std::set<int32_t> source_only = source_only_tokens(checkpoint);
  std::set<std::string> new_to_target;
  for (const std::string& path : texts) {
    for_each_text(path, has_two_tokenizers(lexicon) || !source_only.empty(), [&](std::string_view text, Side side) {
      characters.read(text, side);
      if (side == Side::source || source_only.empty()) return;
      for (const int32_t id : lexicon.encode(text, side)) {
        if (source_only.contains(id)) new_to_target.emplace(lexicon.vocabulary().token(id));
      }
    });
  }
  // Spare rows are named by their places, which would change.
  std::vector kept(lexicon.vocabulary().size(), true);
  for (int32_t id = 0; id < std::ssize(kept) && !characters.tokens().empty(); ++id)
    kept[id] = !tokenizer::is_unused_token(lexicon.vocabulary().token(id));
  Draft draft(lexicon, kept);
  add_characters(draft, lexicon, characters);
  if (!checkpoint.header().config.conventions.tied_source) draft.new_to_target = characters.target_pieces();
  draft.new_to_target.merge(new_to_target);
  for (const std::string& piece : draft.new_to_target) draft.starts.emplace(piece, Mixture{{Vocabulary::unk, 1}});
  if (lexicon.is_imported()) set_imported_file(draft, lexicon, characters.added_to(*lexicon.imported()));
  return write_model(checkpoint, draft, {}, output);
}

std::string trim_model(const checkpoint::Checkpoint& checkpoint, const std::vector<std::string>& texts,
                       const std::string& output) {
  const Lexicon lexicon = checkpoint.read_lexicon();
  std::vector<bool> kept(lexicon.vocabulary().size());
  for (const std::string& path : texts) {
    for_each_text(path, has_two_tokenizers(lexicon), [&](std::string_view text, Side side) {
      for (const int32_t id : lexicon.encode(text, side)) kept[id] = true;
    });
  }
  tokenizer::keep_essentials(lexicon, kept);
  Draft draft(lexicon, kept);
  if (lexicon.is_imported()) {
    tokenizer::ImportedFile file = *lexicon.imported();
    for (std::string* model : {&file.source_model, &file.target_model})
      *model = tokenizer::trim_tokenizer(*model, lexicon, kept);
    set_imported_file(draft, lexicon, std::move(file));
  } else {
    draft.tokenizer = tokenizer::trim_tokenizer(draft.tokenizer, lexicon, kept);
  }
  return write_model(checkpoint, draft, {}, output);
}

std::string tag_model(const checkpoint::Checkpoint& checkpoint, const Tagging& tagging, const std::string& output) {
  const Lexicon lexicon = checkpoint.read_lexicon();
  Draft draft(lexicon, std::vector(lexicon.vocabulary().size(), true));
  const std::optional<int32_t> like = lexicon.vocabulary().find(tagging.like);
  if (!tagging.like.empty() && !like)
    fail_usage("the model has no token {} for new ones to start out as; give one of its tags",
               text::quote(tagging.like));
  for (const std::string& tag : tagging.added) {
    check_tag(tag, lexicon, draft);
    add_token(draft, tag);
    if (like) draft.starts[tag] = {{*like, 1}};
  }
  if (lexicon.is_imported()) {
    tokenizer::ImportedFile file = *lexicon.imported();
    file.tags.insert(file.tags.end(), tagging.added.begin(), tagging.added.end());
    if (tagging.direction.is_given()) set_direction(file, Vocabulary(draft.tokens), tagging.direction);
    set_imported_file(draft, lexicon, std::move(file));
  } else if (tagging.direction.prefix) {
    fail_prefix_of_own_model(checkpoint.path());
  } else if (!tagging.added.empty() && tokenizer::is_sentencepiece_file(draft.tokenizer)) {
    std::vector<tokenizer::ModelPiece> pieces =
        tokenizer::parse_sentencepiece_file(lexicon.tokenizer_bytes(), checkpoint.path()).pieces;
    for (const std::string& tag : tagging.added) {
      std::erase_if(pieces, [&](const tokenizer::ModelPiece& piece) { return piece.text == tag; });
      pieces.push_back({tag, 0, tokenizer::PieceType::reserved});
    }
    draft.tokenizer = tokenizer::replace_pieces(lexicon.tokenizer_bytes(), pieces);
  }
  return write_model(checkpoint, draft, tagging.direction, output);
}

}  // namespace nmt::convert
