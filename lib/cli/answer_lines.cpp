#include "cli/answer_lines.h"

#include <algorithm>

#include "base/rounding.h"
#include "base/units.h"
#include "cli/console.h"
#include "cli/result_json.h"
#include "formats/format.h"
#include "text/unicode.h"

namespace nmt::inline cli {
namespace {

using Form = LineOptions::Form;
using translate::Issue;
using translate::Result;

// Warns once of each way in which the lines so far seem to be no raw text.
class InputCheck {
 public:
  InputCheck(std::string name, bool has_tokenizer) : name_(std::move(name)), has_tokenizer_(has_tokenizer) {}

  void add(std::span<const std::string> lines) {
    std::string sample;
    for (const std::string& line : lines) {
      const size_t tab = line.find('\t');
      if (lines_ < 100) sample += line + '\n';
      lines_ += line.empty() ? 0 : 1;
      if (tab != std::string::npos && text::has_letter(line.substr(0, tab)) && text::has_letter(line.substr(tab)))
        ++pairs_;
      if (line.find("@@ ") != std::string::npos || line.starts_with(tokenizer::word_start)) ++segmented_;
    }
    if (2 * pairs_ > lines_ && !std::exchange(said_pairs_, true))
      warn(
          "{} seems to hold pairs, and both sides are being translated; take the sources with cut -f 1, or give "
          "--score-pairs",
          name_);
    if (const auto format = formats::sniff(sample); format && !std::exchange(said_format_, true))
      warn("{} seems to be {}, and is being translated as prose; give --format, if it is one of those", name_,
           describe(*format));
    // Many short lines have no rare word, and so no @@.
    if (has_tokenizer_ && 5 * segmented_ > lines_ && !std::exchange(said_segmented_, true))
      warn("{} seems to be segmented already, and this model takes raw text; pass it through nmt-bpe decode", name_);
  }

 private:
  std::string name_;
  bool has_tokenizer_, said_pairs_ = false, said_format_ = false, said_segmented_ = false;
  uint64_t lines_ = 0, pairs_ = 0, segmented_ = 0;
};

nlohmann::ordered_json json_of(const Result& result, const translate::Request& request) {
  nlohmann::ordered_json object = cli::json_of(result.segment.text, result.score, result.issues, result.is_from_memory);
  if (request.aligns) object["alignment"] = result.alignment;
  return object;
}

class Answerer {
 public:
  Answerer(translate::Engine& engine, translate::Request request, const LineOptions& options, text::LineReader& input,
           Output& output)
      : engine_(engine),
        request_(std::move(request)),
        options_(options),
        input_(input),
        output_(output),
        check_(input.name(), engine.model().lexicon().has_tokenizer()),
        meter_(options.total_bytes) {
    request_.progress = [this](double share) {
      meter_.update(done_bytes_ + static_cast<uint64_t>(share * static_cast<double>(bytes_ + lines_.size())));
    };
  }

  LineCounts run() {
    // Long lists of answers take the room of further lines.
    const size_t share = divide_up(request_.n_best, 8);
    for (std::string_view line; input_.next_unchecked(line);) {
      add(line);
      const bool is_waiting = input_.would_block();
      if (is_waiting || lines_.size() >= 8192 / share || bytes_ >= (1 << 20) / share) answer();
      if (is_waiting) output_.flush();
    }
    for (std::string_view line; options_.terms != nullptr && options_.terms->next(line);) {
      if (!text::is_blank(line))
        fail("{} has terms on line {}, but {} has only {}; line N must hold the terms of line N",
             options_.terms->name(), options_.terms->line_number(), input_.name(),
             format_count(input_.line_number(), "line"));
    }
    answer();
    if (too_long_count_ > 0) {
      warn("{} {}: the pair is too long for the model, and scores -inf; nmt-clean --max-words drops such pairs",
           input_.name(), name_lines(too_long_, too_long_count_));
    }
    return std::move(counts_);
  }

 private:
  void add(std::string_view line) {
    const Location place{input_.name(), input_.line_number()};
    const bool is_valid = text::is_valid_utf8(line);
    if (!is_valid && !options_.replaces_invalid)
      fail_at(place, {}, "is not valid UTF-8; convert it with iconv -f NAME -t UTF-8, or give --replace-invalid");
    if (!is_valid && !std::exchange(said_invalid_, true))
      warn("{} is not valid UTF-8; each bad byte is read as U+FFFD", place.text());
    is_valid_.push_back(is_valid);
    std::string& text = lines_.emplace_back(is_valid ? std::string(line) : text::repair_utf8(line));
    bytes_ += text.size();
    if (request_.protects && options_.form != Form::scores ? text::shows_nothing(text) : text::is_blank(text))
      text.clear();
    if (const auto tabs = std::ranges::count(text, '\t'); options_.form == Form::scores && !text.empty() && tabs != 1) {
      fail_at(place, {}, "has {}; --score-pairs needs source<TAB>target, as nmt-clean writes it",
              tabs == 0 ? "no tab" : format_count(tabs, "tab"));
    }
    if (options_.terms == nullptr) return;
    if (!options_.terms->next(line))
      fail("{} has no line for line {} of {}; it needs one for each, which may be empty", options_.terms->name(),
           place.line, place.file);
    terms_.push_back(memory::parse_terms(line, options_.terms->name(), place.line));
  }

  void answer() {
    print_held_messages();
    options_.form == Form::scores ? score() : translate();
    counts_.lines += lines_.size();
    done_bytes_ += bytes_ + lines_.size();
    lines_.clear(), is_valid_.clear(), terms_.clear();
    bytes_ = 0;
  }

  void score() {
    std::vector<std::array<std::string_view, 2>> pairs;
    for (const std::string_view line : lines_) {
      if (!line.empty()) pairs.push_back({line.substr(0, line.find('\t')), line.substr(line.find('\t') + 1)});
    }
    const std::vector<translate::PairScore> scores = engine_.score(pairs, request_);
    for (size_t i = 0, next = 0; i < lines_.size(); ++i) {
      if (!lines_[i].empty()) {
        const auto& [source, target, log_probs, score] = scores[next++];
        const auto unknown = std::ranges::count(source, tokenizer::Vocabulary::unk) +
                             std::ranges::count(target, tokenizer::Vocabulary::unk);
        counts_.tokens += {source.size() + target.size(), static_cast<uint64_t>(unknown), log_probs.size()};
        if (std::isinf(score) && too_long_count_++ < Doubts::most_named) too_long_.push_back(counts_.lines + i + 1);
        output_.write(fmt::format("{:.4f}", score));
      }
      output_.write("\n");
    }
  }

  void translate() {
    check_.add(lines_);
    for (const std::string& line : lines_) {
      if (counts_.sample.size() < LineCounts::sample_size) counts_.sample += line + '\n';
    }
    std::vector<markup::Segment> segments;
    segments.reserve(lines_.size());
    for (const std::string& line : lines_) segments.push_back(markup::scan(line));
    request_.terms = terms_;
    request_.first_number = counts_.lines + 1;
    std::vector<Result> results = engine_.translate(segments, request_);
    for (size_t i = 0; i < results.size(); ++i) {
      Result& result = results[i];
      static const Issue repaired{Issue::Kind::invalid, "each byte that is not UTF-8 was read as U+FFFD"};
      if (!is_valid_[i]) result.issues.push_back(repaired);
      counts_.tokens += result.tokens;
      counts_.doubts.add(request_.first_number + i, result.issues);
      counts_.skipped += skip_if_failed(result) ? 1 : 0;
      for (Result& other : result.alternatives) skip_if_failed(other);
      write(request_.first_number + i, result);
    }
  }

  bool skip_if_failed(Result& result) const {
    const bool skips = options_.skips_failed && result.has_failed();
    if (skips) result.segment = {}, result.alignment.clear();
    return skips;
  }

  void write(uint64_t number, const Result& result) {
    if (options_.form == Form::json) {
      nlohmann::ordered_json object = json_of(result, request_);
      if (request_.n_best > 1) object["alternatives"] = nlohmann::ordered_json::array();
      for (const Result& other : result.alternatives) object["alternatives"].push_back(json_of(other, request_));
      return output_.write(object.dump() + '\n');
    }
    if (options_.form == Form::n_best) output_.write(fmt::format("{}\t{:.4f}\t", number, result.score));
    output_.write(result.segment.text + '\n');
    for (const Result& other : result.alternatives) write(number, other);
  }

  translate::Engine& engine_;
  translate::Request request_;
  const LineOptions& options_;
  text::LineReader& input_;
  Output& output_;
  InputCheck check_;
  ProgressMeter meter_;
  uint64_t done_bytes_ = 0;
  // Of the lines that are held.
  std::vector<std::string> lines_;
  std::vector<bool> is_valid_;
  std::vector<std::vector<memory::Term>> terms_;
  size_t bytes_ = 0;

  LineCounts counts_;
  std::vector<uint64_t> too_long_;
  uint64_t too_long_count_ = 0;
  bool said_invalid_ = false;
};

}  // namespace

LineCounts answer_lines(translate::Engine& engine, const translate::Request& request, const LineOptions& options,
                        text::LineReader& input, Output& output) {
  return Answerer(engine, request, options, input, output).run();
}

}  // namespace nmt::inline cli
