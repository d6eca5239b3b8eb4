#include "corpus/make_shards.h"

#include "base/diagnostics.h"
#include "base/stages.h"
#include "base/units.h"
#include "corpus/shard_writer.h"
#include "text/aligned_reader.h"
#include "text/string_table.h"
#include "text/unicode.h"
#include "tokenizer/segmentation.h"
#include "tokenizer/tokenizer.h"

namespace nmt::corpus {
namespace {

// A block has at most 2 + 4 MiB from each file, and a token takes two bytes, so it is within `max_block_tokens`.
constexpr text::BlockLimits block_limits{.lines = max_block_pairs, .bytes = 2 << 20};

struct Worker {
  text::TextBlock first, second;
  Buffer joined;
  BlockBuilder builder;
  uint64_t empty_sides = 0;
  // While the vocabulary grows: the tokens that this worker has met, and the id of each.
  text::StringTable tokens;
  std::vector<int32_t> ids;
};

class ShardMaker {
 public:
  explicit ShardMaker(const ShardJob& job)
      : job_(job),
        tokenizer_(job.lexicon ? job.lexicon->tokenizer() : nullptr),
        growing_(!job.lexicon || job.lexicon->vocabulary().size() == tokenizer::Vocabulary::control_count),
        workers_(job.threads) {
    if (job.inputs.size() == 2) {
      aligned_.emplace(job.inputs[0], job.inputs[1], block_limits);
    } else {
      single_.emplace(job.inputs.empty() ? "" : job.inputs[0], block_limits);
    }
    name_ = reader().name();
    reader().show_progress();
  }

  Manifest run() {
    ShardWriter writer(job_.output);
    std::vector<Stage> stages{in_parallel([&](int worker) { tokenize(workers_[worker]); })};
    if (growing_) stages.push_back(in_order([&](int worker) { admit_new_tokens(workers_[worker]); }));
    stages.push_back(in_parallel([&](int worker) { pack(workers_[worker]); }));
    stages.push_back(in_order([&](int worker) { writer.append(workers_[worker].builder); }));
    run_stages(
        job_.threads, [&](int worker) { return read(workers_[worker]); }, stages);
    if (writer.pairs() == 0) fail("{} has no pairs; check the step that made it", name_);

    std::vector<const BlockBuilder*> builders;
    uint64_t empty_sides = 0;
    for (const Worker& worker : workers_) {
      builders.push_back(&worker.builder);
      empty_sides += worker.empty_sides;
    }
    if (empty_sides > 0) warn("{} kept; nmt-clean drops such pairs", format_count(empty_sides, "empty sentence"));
    writer.set_languages(job_.languages);
    if (!growing_) return writer.commit(*job_.lexicon, builders);
    const std::string tokenizer = job_.lexicon ? job_.lexicon->tokenizer_bytes() : "";
    return writer.commit(tokenizer::Lexicon(tokenizer::Vocabulary(std::move(grown_)), tokenizer, job_.lexicon_name),
                         builders);
  }

 private:
  text::BlockReader& reader() { return aligned_ ? aligned_->source() : *single_; }
  bool read(Worker& worker) {
    return aligned_ ? aligned_->next(worker.first, worker.second) : single_->next(worker.first);
  }

  // The block as a pair stream. There a known token is valid UTF-8, so only the others are checked.
  std::string_view pair_lines(Worker& worker) const {
    if (!aligned_) {
      worker.first.strip_marks();
      return worker.first.text.view();
    }
    worker.first.prepare(name_);
    worker.second.prepare(job_.inputs[1]);
    worker.joined.clear();
    for (std::string_view sources = worker.first.text.view(), targets = worker.second.text.view(); !sources.empty();) {
      for (const char separator : {'\t', '\n'}) {
        const std::string_view line = text::take_until(separator == '\t' ? sources : targets, '\n');
        worker.joined.append(line);
        char* const end = worker.joined.data() + worker.joined.size();
        if (line.find('\t') != std::string_view::npos) std::replace(end - line.size(), end, '\t', ' ');
        worker.joined.push_back(separator);
      }
    }
    return worker.joined.view();
  }

  void tokenize(Worker& worker) const {
    const std::string_view lines = pair_lines(worker);
    const bool is_first = worker.first.first_line == 1;
    tokenizer::SegmentationSigns signs;
    if (is_first) check_marks(lines, signs);
    if (growing_) {
      split(lines, worker.tokens, worker, [&](std::string_view token, uint64_t line) {
        const int32_t next = worker.tokens.size(), number = worker.tokens.add_padded(token);
        if (number == next && !text::is_valid_utf8(token)) text::fail_invalid_utf8(name_, line);
        return number;
      });
    } else {
      const text::StringTable& table = job_.lexicon->vocabulary().table();
      split(lines, table, worker, [&](std::string_view token, uint64_t line) {
        const int32_t number = table.find_padded(token);
        return number != text::StringTable::absent ? number + tokenizer::Vocabulary::control_count
                                                   : unknown_id(token, line);
      });
    }
    if (is_first && job_.lexicon) check_prefixes(worker.builder);
    if (is_first && job_.lexicon && job_.lexicon->marking() == tokenizer::Marking::continuations &&
        signs.marking() == tokenizer::Marking::none) {
      check_words_are_pieces(worker);
    }
  }

  // An imported model's prefix and tag come from nmt-bpe, so the first pair shows whether that was told of the sides.
  void check_prefixes(const BlockBuilder& block) const {
    if (block.lengths.empty() || block.lengths[0] == 0 || block.lengths[1] == 0) return;
    const std::span<const int32_t> ids = block.ids, source = ids.first(block.lengths[0]),
                                   target = ids.subspan(block.lengths[0], block.lengths[1]);
    const auto begins = [&](std::span<const int32_t> sentence, tokenizer::Side side) {
      const std::span<const int32_t> prefix = job_.lexicon->prefix(side);
      return sentence.size() >= prefix.size() && std::equal(prefix.begin(), prefix.end(), sentence.begin());
    };
    using tokenizer::Side;
    const bool is_tagged = !job_.lexicon->prefix(Side::target).empty(),
               has_prefix = !job_.lexicon->prefix(Side::source).empty();
    if (begins(source, Side::source) &&
        (is_tagged ? begins(target, Side::target) : !has_prefix || !begins(target, Side::source)))
      return;
    fail(
        "{} does not have the prefix or tags of {} in their places; segment the pairs with nmt-bpe -m {}, or a file of "
        "targets with its --target",
        name_, job_.lexicon_name, job_.lexicon_name);
  }

  // Text of short common words has no mark even when it is segmented, but then each of its words is a piece.
  void check_words_are_pieces(const Worker& worker) const {
    const std::vector<int32_t>& ids = worker.builder.ids;
    const auto is_no_piece = [&](int32_t id) {
      return growing_ ? !tokenizer_->can_make(worker.tokens[id]) && !tokenizer::is_added_token(worker.tokens[id])
                      : id == tokenizer::Vocabulary::unk;
    };
    if (20 * static_cast<size_t>(std::count_if(ids.begin(), ids.end(), is_no_piece)) > ids.size()) fail_unsegmented();
  }

  template <class Number>
  void split(std::string_view lines, const text::StringTable& table, Worker& worker, Number number_of) const {
    std::vector<int32_t>&ids = worker.builder.ids, &lengths = worker.builder.lengths;
    uint64_t line = worker.first.first_line;
    size_t pair_start = 0, sentence_start = 0, tabs = 0;
    const auto foresee = [&](std::string_view token) { table.prefetch_padded(token); };
    text::for_each_word(lines, foresee, [&](std::string_view token, char separator) {
      if (!token.empty()) ids.push_back(number_of(token, line));
      if (separator == ' ') return;
      lengths.push_back(static_cast<int32_t>(ids.size() - std::exchange(sentence_start, ids.size())));
      if (separator == '\t') {
        ++tabs;
        return;
      }
      if (ids.size() == pair_start) {
        lengths.resize(lengths.size() - tabs - 1);  // A blank line is no pair, and shifts nothing.
      } else if (tabs != 1) {
        fail("{} line {} has {}, but a pair is source, tab, target; make pairs with nmt-clean, or name two files",
             name_, line, format_count(tabs, "tab"));
      } else if (lengths.back() == 0 || lengths[lengths.size() - 2] == 0) {
        ++worker.empty_sides;
      }
      pair_start = ids.size();
      tabs = 0;
      ++line;
    });
  }

  [[noreturn]] void fail_unsegmented() const {
    fail("{} is not segmented as the vocabulary of {} is; pass the raw text through nmt-bpe -m TOKENIZER first", name_,
         job_.lexicon_name);
  }

  void check_marks(std::string_view lines, tokenizer::SegmentationSigns& signs) const {
    signs.add(lines);
    if (signs.segmented_twice()) fail("{} was segmented twice; run nmt-bpe only once, on the raw text", name_);
    if (!job_.lexicon) {
      if (signs.unmarked()) warn("{} has no subword marks, so each whole word is a token; see nmt-bpe", name_);
    } else if ((job_.lexicon->marking() == tokenizer::Marking::word_starts) !=
                   (signs.marking() == tokenizer::Marking::word_starts) &&
               (signs.marking() != tokenizer::Marking::none || marks_first_word())) {
      fail_unsegmented();
    }
  }

  bool marks_first_word() const {
    if (tokenizer_ == nullptr) return true;
    tokenizer::Workspace workspace({}, 0);
    Buffer pieces;
    tokenizer_->segment(Buffer("a\n").view(), 1, workspace, pieces);
    return pieces.view().find(tokenizer::word_start) != std::string_view::npos;
  }

  [[gnu::noinline]] int32_t unknown_id(std::string_view token, uint64_t line) const {
    if (!text::is_valid_utf8(token)) text::fail_invalid_utf8(name_, line);
    if (tokenizer_ != nullptr && tokenizer_->marking() == tokenizer::Marking::word_starts &&
        !tokenizer_->can_make(token)) {
      fail(
          "{} line {} has the token {}, which the tokenizer of {} cannot make; segment the raw text with nmt-bpe -m {}",
          name_, line, text::quote(token), job_.lexicon_name, job_.lexicon_name);
    }

    return tokenizer::Vocabulary::unk;
  }

  // A token that is new to all is new to this worker too, so ids follow the order of the text.
  void admit_new_tokens(Worker& worker) {
    for (auto number = static_cast<int32_t>(worker.ids.size()); number < worker.tokens.size(); ++number) {
      worker.ids.push_back(grown_.add_padded(worker.tokens[number]) + tokenizer::Vocabulary::control_count);
    }
    if (grown_.size() + tokenizer::Vocabulary::control_count > tokenizer::Vocabulary::max_size ||
        grown_.text_bytes() > max_vocabulary_bytes / 2) {
      fail("{} is over the limit of {} different tokens, or 128 MiB of them; segment it with nmt-bpe first", name_,
           format_count(tokenizer::Vocabulary::max_size));
    }
  }

  void pack(Worker& worker) const {
    if (growing_) {
      for (int32_t& id : worker.builder.ids) id = worker.ids[id];
    }
    worker.builder.pack();
  }

  const ShardJob& job_;
  const tokenizer::Tokenizer* tokenizer_;
  bool growing_;
  std::optional<text::BlockReader> single_;
  std::optional<text::AlignedReader> aligned_;
  std::string name_;
  std::vector<Worker> workers_;
  text::StringTable grown_;
};

}  // namespace

Manifest make_shards(const ShardJob& job) { return ShardMaker(job).run(); }

}  // namespace nmt::corpus
