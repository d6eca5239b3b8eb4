#include "base/error.h"
#include "text/language.h"
#include "text/string_table.h"
#include "text/unicode.h"
#include "tokenizer/dictionary.h"
#include "tokenizer/kinds.h"
#include "tokenizer/lexicon.h"

namespace nmt::tokenizer {
namespace {

std::string_view text_of(std::string_view piece) {
  return piece.substr(0, piece.size() - (is_continued(piece) ? continuation.size() : 0));
}

// How the codes file spells a piece.
std::string symbol_of(std::string_view piece) {
  return std::string(text_of(piece)).append(is_continued(piece) ? "" : codes_word_end);
}

class CodesTokenizer : public Tokenizer {
 public:
  CodesTokenizer(std::string_view bytes, const std::string& name) {
    uint64_t number = 0;
    std::string_view rest = bytes;
    const std::string_view first = take_entry(rest);
    const bool has_header = first.starts_with("#version:");
    const bool has_counts = !has_header && std::count(first.begin(), first.end(), ' ') == 2;
    if (has_header) {
      if (first != codes_header && first != "#version: 0.1") {
        fail("{} begins with {}, but only codes of versions 0.1 and 0.2 can be read", name, text::quote(first));
      }
      bytes = rest;
      ++number;
    }
    glued_end_ = has_counts || first == codes_header;
    for (uint32_t rank = 0; !bytes.empty(); ++rank) {
      ++number;
      const std::string_view line = take_entry(bytes);
      if (!line.empty() && !add_merge(line, has_counts, rank)) {
        fail_at({name, number}, {},
                "is not a merge of two symbols; give a SentencePiece model, or subword-nmt or fastBPE codes");
      }
    }
    if (!has_header && symbols_.size() == 0) fail("{} is empty; make a tokenizer with nmt-bpe learn", name);
  }

  Marking marking() const override { return Marking::continuations; }
  Vocabulary vocabulary() const override { return {}; }

  bool can_make(std::string_view piece) const override {
    const std::string_view text = text_of(piece);
    return text::count_characters(text) == 1 || symbols_.find(symbol_of(piece)) != text::StringTable::absent ||
           (!glued_end_ && symbols_.find(text) != text::StringTable::absent);
  }

  // As in subword-nmt, the spaces at the ends of a field stay, and a run of them inside becomes one.
  void segment(std::string_view lines, uint64_t line, Workspace& workspace, Buffer& out) const override {
    bool after_word = false;
    size_t extra_spaces = 0;
    workspace.start_line(line);
    const auto foresee = [&](std::string_view word) { workspace.cache.prefetch(word); };
    text::for_each_word(lines, foresee, [&](std::string_view word, char separator) {
      if (!word.empty()) {
        workspace.cache.append(word, out, [&] { segment_word(word, workspace, out); });
        after_word = true;
        extra_spaces = 0;
      } else if (after_word && separator == ' ') {
        ++extra_spaces;
        return;
      }
      if (separator != ' ') {
        for (; extra_spaces > 0; --extra_spaces) out.push_back(' ');
        after_word = false;
        if (separator == '\n') workspace.start_line(++line);
      }
      out.push_back(separator);
    });
  }

  void merge_again(std::span<const std::string_view> pieces, Workspace& workspace, Buffer& out) const override {
    std::string word;
    for (const std::string_view piece : pieces.first(pieces.size() - 1)) word += text_of(piece);
    word += pieces.back();
    const bool is_tag = pieces.size() == 1 && (is_added_token(word) || text::language_tag_at(word) == word);
    is_tag ? out.append(word) : segment_word(word, workspace, out);
    out.push_back(' ');
  }

  void join(std::string_view pieces, Buffer& out) const override {
    while (!pieces.empty()) {
      const bool has_space = pieces.find(' ') != std::string_view::npos;
      const std::string_view piece = text::take_until(pieces, ' ');
      out.append(text_of(piece));
      if (has_space && !is_continued(piece)) out.push_back(' ');
    }
  }

  void split(std::string_view piece, const Vocabulary& known, Buffer& out) const override {
    std::vector<std::string> pending{std::string(piece)};
    while (!pending.empty()) {
      const std::string next = std::move(pending.back());
      pending.pop_back();
      const size_t cut = known.find(next) ? 0 : left_size(next);
      if (cut == 0) {
        append_piece(next, out);
      } else {
        pending.push_back(next.substr(cut));
        pending.push_back(next.substr(0, cut).append(continuation));
      }
    }
  }

 private:
  bool add_merge(std::string_view line, bool has_count, uint32_t rank) {
    const std::string_view left = text::take_until(line, ' '), right = text::take_until(line, ' ');
    const bool is_count = !line.empty() && line.find_first_not_of("0123456789") == std::string_view::npos;
    if (!Vocabulary::is_token(left) || !Vocabulary::is_token(right) || (has_count ? !is_count : !line.empty())) {
      return false;
    }
    const int32_t result = symbols_.add(std::string(left).append(right));
    const int32_t left_id = symbols_.add(left), right_id = symbols_.add(right);
    merges_.add(left_id, right_id, {rank, result});
    left_sizes_.resize(symbols_.size());
    if (left_sizes_[result] == 0) left_sizes_[result] = static_cast<uint32_t>(left.size());
    return true;
  }

  // Where the merge that made this piece joined it, or 0.
  size_t left_size(std::string_view piece) const {
    const size_t text_size = text_of(piece).size();
    int32_t id = symbols_.find(symbol_of(piece));
    // Where </w> is a symbol of its own, it may have been joined last, or not at all.
    if (!glued_end_ && (id == text::StringTable::absent || left_sizes_[id] >= text_size)) {
      id = symbols_.find(piece.substr(0, text_size));
    }
    return id != text::StringTable::absent && left_sizes_[id] < text_size ? left_sizes_[id] : 0;
  }

  [[gnu::noinline]] void segment_word(std::string_view word, Workspace& workspace, Buffer& out) const {
    const SegmentOptions& options = workspace.options;
    if (options.kept_whole != nullptr && options.kept_whole->find(word)) return out.append(word);
    find_characters(word, workspace);
    workspace.merger.merge(merges_, MergeOrder::in_rounds, workspace.symbols);
    size_t start = 0;
    for (const Symbol& symbol : workspace.symbols) {
      if (start == word.size()) break;  // </w> is left on its own
      Buffer& piece = workspace.word;
      piece.clear();
      piece.append(word.substr(start, symbol.end - start));
      start = symbol.end;
      if (start < word.size()) piece.append(continuation);
      options.allowed != nullptr ? split(piece.view(), *options.allowed, out) : append_piece(piece.view(), out);
    }
    out.truncate(out.size() - 1);
  }

  void find_characters(std::string_view word, Workspace& workspace) const {
    workspace.word.clear();
    workspace.word.append(word);
    workspace.word.append(codes_word_end);
    const std::string_view marked = workspace.word.view();
    workspace.symbols.clear();
    for (size_t at = 0; at < word.size();) {
      const size_t end = at + text::character_size(word[at]);
      const size_t size = glued_end_ && end == word.size() ? marked.size() - at : end - at;
      workspace.symbols.push_back({symbols_.find_padded(marked.substr(at, size)), static_cast<uint32_t>(end)});
      at = end;
    }
    if (!glued_end_) workspace.symbols.push_back({symbols_.find(codes_word_end), static_cast<uint32_t>(word.size())});
  }

  bool glued_end_ = true;  // whether </w> starts as part of the last character
  text::StringTable symbols_;
  MergeTable merges_;
  std::vector<uint32_t> left_sizes_;  // of the first merge that makes each symbol, or 0
};

}  // namespace

std::unique_ptr<const Tokenizer> parse_codes_tokenizer(std::string_view bytes, const std::string& name) {
  return std::make_unique<CodesTokenizer>(bytes, name);
}

}  // namespace nmt::tokenizer
