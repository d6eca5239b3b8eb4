#include "base/strings.h"
#include "text/string_table.h"
#include "tokenizer/kinds.h"
#include "tokenizer/plain_marks.h"
#include "tokenizer/reserved_tokens.h"

namespace nmt::tokenizer {
namespace {

std::unique_ptr<const Tokenizer> open_model(const std::string& model, const std::string& name) {
  return model.empty() ? nullptr : make_library_tokenizer(parse_sentencepiece_file(model, name), name);
}

class ImportedTokenizer : public Tokenizer {
 public:
  ImportedTokenizer(ImportedFile file, const std::string& name)
      : file_(std::move(file)),
        source_(open_model(file_.source_model, name)),
        own_target_(open_model(file_.target_model, name)),
        plain_marks_{plain_marks_for(Side::source), plain_marks_for(Side::target)} {
    for (const std::string& tag : file_.tags) tags_.add(tag);
    Workspace workspace({}, 0);
    Buffer pieces;
    append_pieces(file_.prefix, Side::source, 1, workspace, pieces);
    prefixes_ = {std::string(pieces.view()), file_.target_tag.empty() ? "" : file_.target_tag + " "};
  }

  Marking marking() const override { return Marking::word_starts; }
  const ImportedFile* imported() const override { return &file_; }
  bool supports_dropout() const override {
    return source_->supports_dropout() && model_for(Side::target).supports_dropout();
  }

  Vocabulary vocabulary() const override {
    text::StringTable all;
    for (const Side side : {Side::source, Side::target}) {
      const Vocabulary pieces = model_for(side).vocabulary();
      for (int32_t id = Vocabulary::control_count; id < pieces.size(); ++id) all.add(pieces.token(id));
    }
    for (const std::string& tag : file_.tags) all.add(tag);
    return Vocabulary(std::move(all));
  }

  bool has_piece(std::string_view piece) const override {
    return source_->has_piece(piece) || model_for(Side::target).has_piece(piece);
  }

  bool can_make(std::string_view piece) const override {
    return source_->can_make(piece) || model_for(Side::target).can_make(piece) || tags_.match(piece) == piece.size();
  }

  void segment(std::string_view lines, uint64_t line, Workspace& workspace, Buffer& out) const override {
    Side side = workspace.options.side;
    text::for_each_field(lines, [&](std::string_view field, char separator) {
      const size_t start = out.size();
      const std::string& prefix = prefixes_[static_cast<size_t>(side)];
      out.append(prefix);
      append_pieces(field, side, line, workspace, out);
      out.truncate(out.size() == start + prefix.size() ? start : out.size() - 1);  // an empty text stays empty
      out.push_back(separator);
      side = separator == '\t' ? Side::target : workspace.options.side;
      line += separator == '\n' ? 1 : 0;
    });
  }

  void merge_again(std::span<const std::string_view> word, Workspace& workspace, Buffer& out) const override {
    model_for(workspace.options.side).merge_again(word, workspace, out);
  }

  void join(std::string_view pieces, Buffer& out) const override {
    for (const std::string& prefix : prefixes_) {
      if (pieces.starts_with(prefix)) pieces.remove_prefix(prefix.size());
    }
    std::string shown;
    text::for_each_token(pieces, [&](std::string_view piece) {
      if (!is_unused_token(piece)) shown.append(unescaped_token(piece)) += ' ';
    });
    Buffer joined;
    model_for(Side::target).join(shown, joined);
    // The library leaves its mark in a piece that only the other side's model has.
    std::string_view rest = joined.view();
    if (rest.starts_with(word_start)) rest.remove_prefix(word_start.size());
    for (size_t at = 0; (at = rest.find(word_start)) != std::string_view::npos;
         rest.remove_prefix(at + word_start.size())) {
      append_piece(rest.substr(0, at), out);
    }
    out.append(rest);
  }

  // As in transformers, a piece that the vocabulary lacks is unknown as a whole.
  void split(std::string_view piece, const Vocabulary& /*known*/, Buffer& out) const override {
    append_piece(piece, out);
  }

 private:
  const Tokenizer& model_for(Side side) const { return side == Side::target && own_target_ ? *own_target_ : *source_; }

  // A model that knows a mark, or can spell it in bytes, keeps it.
  PlainMarks plain_marks_for(Side side) const {
    const Tokenizer& model = model_for(side);
    const bool has_bytes = model.has_piece("<0xE2>");
    return PlainMarks([&](std::string_view mark) {
      return !has_bytes && (!model.has_piece(mark) || contains(file_.lacked_marks, mark));
    });
  }

  // Each piece gets a space after it. What lies between tags is segmented as a text of its own.
  void append_pieces(std::string_view text, Side side, uint64_t line, Workspace& workspace, Buffer& out) const {
    while (!text.empty()) {
      size_t end = 0, tag = 0;
      while (end < text.size() && (tag = tags_.match(text.substr(end))) == 0) ++end;
      Buffer part(plain_marks_[static_cast<size_t>(side)].apply(text.substr(0, end)));
      part.push_back('\n');
      const size_t start = out.size();
      model_for(side).segment(part.view(), line, workspace, out);
      out.truncate(out.size() - 1);
      if (out.size() > start) out.push_back(' ');
      if (tag == 0) return;
      append_piece(text.substr(end, tag), out);
      text.remove_prefix(end + tag);
      if (text.starts_with(' ')) text.remove_prefix(1);
    }
  }

  ImportedFile file_;
  std::unique_ptr<const Tokenizer> source_, own_target_;
  std::array<PlainMarks, 2> plain_marks_;  // by side
  ReservedTokens tags_;
  std::array<std::string, 2> prefixes_;  // by side; pieces, each with a space after it
};

}  // namespace

std::unique_ptr<const Tokenizer> make_imported_tokenizer(ImportedFile file, const std::string& name) {
  return std::make_unique<ImportedTokenizer>(std::move(file), name);
}

}  // namespace nmt::tokenizer
