#include "prepare/clean.h"

#include <numeric>

#include "base/error.h"
#include "base/hash.h"
#include "base/stages.h"
#include "base/units.h"
#include "text/hash_set.h"
#include "text/sentence.h"
#include "text/words.h"

namespace nmt::prepare {
namespace {

// As the list of dropped pairs spells them, by Drop.
constexpr std::array<std::string_view, formats::drop_count> drop_names{
    "",          "header",    "columns",  "language",  "fuzzy", "locked",  "plural",   "encoding", "empty",
    "invisible", "too-short", "too-long", "long-word", "ratio", "damaged", "excluded", "duplicate"};

// Of a tidied text, which begins with no ASCII space.
bool is_invisible_side(std::string_view side) {
  return !side.empty() && (side[0] & 0x80) != 0 && text::shows_nothing(side);
}

text::Damage damage_of_pair(std::string_view source, std::string_view target) {
  const text::Damage first = text::find_damage(source), second = text::find_damage(target);
  const text::Damage damage =
      first == text::Damage::none || (second != text::Damage::none && second < first) ? second : first;
  const bool is_copy = source == target && text::has_letter(source);
  return is_copy && (damage == text::Damage::none || damage == text::Damage::escaped) ? text::Damage::copied : damage;
}

struct Verdict {
  size_t end;  // of its line in `lines`
  uint64_t hash;
  formats::Drop drop;
  text::Damage damage;
  uint8_t invalid_side;
};

struct Worker {
  formats::RecordBlock block;
  Buffer lines;  // every record, tidied
  std::vector<Verdict> verdicts;
  Buffer kept, dropped;
};

class Cleaner {
 public:
  Cleaner(formats::RecordReader& reader, const CleanOptions& options) : reader_(reader), options_(options) {}

  CleanSummary run(Output& output, Output* dropped) {
    std::vector<Worker> workers(options_.threads);
    const auto read = [&](int worker) {
      formats::RecordBlock& block = workers[worker].block;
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
    for (const formats::RecordBlock::Record& record : worker.block.records) {
      const auto [source, target] = worker.block.sides(record);
      const size_t start = lines.size();
      const bool source_valid = append_side(source, lines);
      const size_t source_size = lines.size() - start;
      if (!options_.mono) lines.push_back('\t');
      const bool target_valid = append_side(target, lines);
      const std::string_view line = lines.view().substr(start);
      formats::Drop drop = record.drop;
      if (drop == formats::Drop::none && !(source_valid && target_valid)) drop = formats::Drop::encoding;
      const std::string_view first = line.substr(0, source_size);
      const std::string_view second = options_.mono ? line : line.substr(source_size + 1);
      if (drop == formats::Drop::none) drop = test_lengths(first, second);
      text::Damage damage = text::Damage::none;
      if (drop == formats::Drop::none)
        damage = options_.mono ? text::find_damage(first) : damage_of_pair(first, second);
      if (options_.drop_damaged && damage != text::Damage::none && damage != text::Damage::escaped)
        drop = formats::Drop::damaged;
      if (drop == formats::Drop::none && options_.excluded != nullptr &&
          (options_.excluded->contains(first) || options_.excluded->contains(second)))
        drop = formats::Drop::excluded;
      const uint64_t hash = options_.dedup ? hash_bytes(line) : 0;
      lines.push_back('\n');
      worker.verdicts.push_back({lines.size(), hash, drop, damage, static_cast<uint8_t>(source_valid)});
    }
  }

  bool append_side(std::string_view padded, Buffer& lines) const {
    if (!options_.unescape || padded.find('&') == std::string_view::npos) return text::append_tidied(padded, lines);
    return text::append_tidied(Buffer(text::unescape(padded)).view(), lines);
  }

  formats::Drop test_lengths(std::string_view source, std::string_view target) const {
    const size_t source_words = text::count_words(source),
                 target_words = options_.mono ? source_words : text::count_words(target);
    const size_t fewest = std::min(source_words, target_words), most = std::max(source_words, target_words);
    if (options_.min_words > 0 && (is_invisible_side(source) || is_invisible_side(target)))
      return formats::Drop::invisible;
    if (fewest < options_.min_words) return fewest == 0 ? formats::Drop::empty : formats::Drop::too_short;
    if (most > options_.max_words) return formats::Drop::too_long;
    if (text::has_long_word(source, options_.max_word_characters) ||
        text::has_long_word(target, options_.max_word_characters)) {
      return formats::Drop::long_word;
    }
    if (fewest > 0 && static_cast<double>(most) > options_.max_ratio * static_cast<double>(fewest))
      return formats::Drop::ratio;
    return formats::Drop::none;
  }

  void sort_out(Worker& worker, bool list_dropped) {
    worker.kept.clear();
    worker.dropped.clear();
    size_t start = 0;
    for (size_t i = 0; i < worker.verdicts.size(); ++i) {
      const Verdict& verdict = worker.verdicts[i];
      if (options_.dedup && i + 8 < worker.verdicts.size()) seen_.prefetch(worker.verdicts[i + 8].hash);
      const bool repeated = verdict.drop == formats::Drop::none && options_.dedup && !seen_.insert(verdict.hash);
      const auto drop = static_cast<size_t>(repeated ? formats::Drop::duplicate : verdict.drop);
      const uint64_t number = worker.block.records[i].line;
      if (summary_.counts[drop]++ == 0) summary_.first_lines[drop] = number;
      if (verdict.damage != text::Damage::none && (drop == 0 || verdict.drop == formats::Drop::damaged)) {
        CleanSummary::Tally& tally = summary_.damage[static_cast<size_t>(verdict.damage)];
        if (tally.count++ == 0) tally.first_line = number;
      }
      if (verdict.drop == formats::Drop::encoding) {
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
    const uint64_t invalid = summary_.count(formats::Drop::encoding), total = summary_.total();
    if (4 * invalid > total || (invalid > 3 && 100 * invalid > total)) {
      fail_at({summary_.invalid_file, summary_.first_line(formats::Drop::encoding)}, text::wrong_encoding,
              "is not valid {}, and {} of the first {} are not", options_.encoding, format_count(invalid),
              format_count(total));
    }
  }

  formats::RecordReader& reader_;
  const CleanOptions& options_;
  text::HashSet seen_;
  CleanSummary summary_;
};

}  // namespace

uint64_t CleanSummary::total() const {
  return std::accumulate(counts.begin(), counts.end(), uint64_t{0}) - count(formats::Drop::header);
}

CleanSummary clean(formats::RecordReader& reader, const CleanOptions& options, Output& output, Output* dropped) {
  return Cleaner(reader, options).run(output, dropped);
}

}  // namespace nmt::prepare
