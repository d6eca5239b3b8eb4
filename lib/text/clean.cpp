#include "text/clean.h"

#include <numeric>

#include "base/error.h"
#include "base/hash.h"
#include "base/stages.h"
#include "base/units.h"
#include "text/hash_set.h"
#include "text/scan.h"
#include "text/sentence.h"
#include "text/unicode.h"

namespace nmt::text {
namespace {

// As --dropped spells them, by Drop.
constexpr std::array<std::string_view, drop_count> drop_names{
    "",          "header",   "columns",   "language", "fuzzy",    "encoding", "empty",
    "too-short", "too-long", "long-word", "ratio",    "excluded", "duplicate"};

void add_exclusion(std::string_view padded, HashSet& excluded) {
  Buffer tidied;
  append_tidied(padded, tidied);
  if (!tidied.empty()) excluded.insert(hash_bytes(tidied.view()));
}

void add_exclusions(const std::string& path, HashSet& excluded) {
  auto reader = std::make_unique<BlockReader>(path);
  if (!recognise_format(*reader).empty()) {
    const std::unique_ptr<RecordReader> records = open_format(std::move(reader), {});
    for (RecordBlock block; records->read(block); block.clear()) {
      for (const RecordBlock::Record& record : block.records) {
        for (const std::string_view side : block.sides(record)) add_exclusion(side, excluded);
      }
    }
    return;
  }
  for (TextBlock block; reader->next(block);) {
    block.prepare(reader->name());
    for (std::string_view lines = block.text.view(); !lines.empty();) {
      std::string_view line = take_until(lines, '\n');
      // A tab may part a pair, or stray inside one sentence.
      if (line.find('\t') != std::string_view::npos) add_exclusion(line, excluded);
      while (!line.empty()) add_exclusion(take_until(line, '\t'), excluded);
    }
  }
}

struct Verdict {
  size_t end;  // of its line in `lines`
  uint64_t hash;
  Drop drop;
  uint8_t invalid_side;
};

struct Worker {
  RecordBlock block;
  Buffer lines;  // every record, tidied
  std::vector<Verdict> verdicts;
  Buffer kept, dropped;
};

class Cleaner {
 public:
  Cleaner(RecordReader& reader, const CleanOptions& options) : reader_(reader), options_(options) {
    for (const std::string& path : options.exclude) add_exclusions(path, excluded_);
  }

  CleanSummary run(Output& output, Output* dropped) {
    std::vector<Worker> workers(options_.threads);
    const auto read = [&](int worker) {
      RecordBlock& block = workers[worker].block;
      block.clear();
      while (block.records.empty() && reader_.read(block)) {
      }
      return !block.records.empty();
    };
    const auto write = [&](int worker) {
      output.write(workers[worker].kept.view());
      if (dropped != nullptr) dropped->write(workers[worker].dropped.view());
    };
    run_stages(options_.threads, read,
               {in_parallel([&](int worker) { judge(workers[worker]); }),
                in_order([&](int worker) { sort_out(workers[worker], dropped != nullptr); }), in_order(write)});
    check_encoding();
    return summary_;
  }

 private:
  void judge(Worker& worker) const {
    Buffer& lines = worker.lines;
    lines.clear();
    worker.verdicts.clear();
    for (const RecordBlock::Record& record : worker.block.records) {
      const auto [source, target] = worker.block.sides(record);
      const size_t start = lines.size();
      const bool source_valid = append_tidied(source, lines);
      const size_t source_size = lines.size() - start;
      if (!options_.mono) lines.push_back('\t');
      const bool target_valid = append_tidied(target, lines);
      const std::string_view line = lines.view().substr(start);
      Drop drop = record.drop;
      if (drop == Drop::none && !(source_valid && target_valid)) drop = Drop::encoding;
      if (drop == Drop::none)
        drop = test(line.substr(0, source_size), options_.mono ? line : line.substr(source_size + 1));
      const uint64_t hash = options_.dedup ? hash_bytes(line) : 0;
      lines.push_back('\n');
      worker.verdicts.push_back({lines.size(), hash, drop, static_cast<uint8_t>(source_valid)});
    }
  }

  Drop test(std::string_view source, std::string_view target) const {
    const size_t source_words = count_words(source), target_words = options_.mono ? source_words : count_words(target);
    const size_t fewest = std::min(source_words, target_words), most = std::max(source_words, target_words);
    if (fewest < options_.min_words) return fewest == 0 ? Drop::empty : Drop::too_short;
    if (most > options_.max_words) return Drop::too_long;
    if (has_long_word(source, options_.max_word_characters) || has_long_word(target, options_.max_word_characters)) {
      return Drop::long_word;
    }
    if (fewest > 0 && static_cast<double>(most) > options_.max_ratio * static_cast<double>(fewest)) return Drop::ratio;
    if (options_.exclude.empty()) return Drop::none;
    return excluded_.contains(hash_bytes(source)) || excluded_.contains(hash_bytes(target)) ? Drop::excluded
                                                                                            : Drop::none;
  }

  void sort_out(Worker& worker, bool list_dropped) {
    worker.kept.clear();
    worker.dropped.clear();
    size_t start = 0;
    for (size_t i = 0; i < worker.verdicts.size(); ++i) {
      const Verdict& verdict = worker.verdicts[i];
      if (options_.dedup && i + 8 < worker.verdicts.size()) seen_.prefetch(worker.verdicts[i + 8].hash);
      const bool repeated = verdict.drop == Drop::none && options_.dedup && !seen_.insert(verdict.hash);
      const auto drop = static_cast<size_t>(repeated ? Drop::duplicate : verdict.drop);
      const uint64_t number = worker.block.records[i].line;
      if (summary_.counts[drop]++ == 0) summary_.first_lines[drop] = number;
      if (verdict.drop == Drop::encoding) {
        if (summary_.invalid_file.empty()) summary_.invalid_file = reader_.name(verdict.invalid_side);
        if (summary_.total() >= 10000) check_encoding();
      }
      if (drop != 0 && list_dropped) worker.dropped.append(fmt::format("{}\t{}\t", drop_names[drop], number));
      const std::string_view line = worker.lines.view().substr(start, verdict.end - start);
      if (drop == 0 || list_dropped) (drop == 0 ? worker.kept : worker.dropped).append(line);
      start = verdict.end;
    }
  }

  // A few invalid lines are damage. Many are another encoding, and dropping them would drop every accented word.
  void check_encoding() const {
    const uint64_t invalid = summary_.count(Drop::encoding), total = summary_.total();
    if (4 * invalid > total || (invalid > 3 && 100 * invalid > total)) {
      fail("{} line {} is not valid UTF-8, and {} of the first {} are not; {}", summary_.invalid_file,
           summary_.first_line(Drop::encoding), format_count(invalid), format_count(total), iconv_advice());
    }
  }

  RecordReader& reader_;
  const CleanOptions& options_;
  HashSet excluded_, seen_;
  CleanSummary summary_;
};

std::string describe(Drop drop, const CleanOptions& options) {
  switch (drop) {
    case Drop::columns: return "with too many or too few columns";
    case Drop::language: return "without both languages";
    case Drop::fuzzy: return "marked fuzzy";
    case Drop::encoding: return "with invalid UTF-8";
    case Drop::empty: return options.mono ? "empty" : "with an empty side";
    case Drop::too_short: return fmt::format("under --min-words {}", options.min_words);
    case Drop::too_long: return fmt::format("over --max-words {}", options.max_words);
    case Drop::long_word: return fmt::format("over --max-word-chars {}", options.max_word_characters);
    case Drop::ratio: return fmt::format("over --max-ratio {:g}", options.max_ratio);
    case Drop::excluded: return "found by --exclude";
    default: return "duplicate";
  }
}

}  // namespace

uint64_t CleanSummary::total() const {
  return std::accumulate(counts.begin(), counts.end(), uint64_t{0}) - count(Drop::header);
}

CleanSummary clean(RecordReader& reader, const CleanOptions& options, Output& output, Output* dropped) {
  return Cleaner(reader, options).run(output, dropped);
}

std::string describe_drops(const CleanSummary& summary, const CleanOptions& options) {
  std::string text;
  for (auto drop = static_cast<size_t>(Drop::columns); drop < drop_count; ++drop) {
    if (summary.counts[drop] == 0) continue;
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", format_count(summary.counts[drop]),
                        describe(static_cast<Drop>(drop), options));
  }
  return text;
}

}  // namespace nmt::text
