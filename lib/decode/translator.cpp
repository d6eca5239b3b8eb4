#include "decode/translator.h"

#include <algorithm>

#include "base/message.h"
#include "base/output.h"
#include "base/units.h"
#include "text/line_reader.h"
#include "text/unicode.h"

namespace nmt {
namespace {

DeviceBuffer load_weights(Device& device, const Checkpoint& checkpoint, DType precision) {
  const ParameterLayout& layout = checkpoint.layout();
  int64_t largest = 0;
  for (const NamedParam& param : layout.tensors()) largest = std::max(largest, param.size());
  DeviceBuffer weights = device.zeros(precision, 1, layout.size());
  const DeviceBuffer wide = device.buffer(DType::f32, 1, largest);
  std::vector<float> values;
  for (const NamedParam& param : layout.tensors()) {
    checkpoint.read_parameter(param, values);
    device.upload(wide.col_range(0, param.size()), values.data());
    device.run(Copy{weights.col_range(param.offset, param.size()), wide.col_range(0, param.size())});
  }
  float last = 0;
  device.download_now(&last, wide.col_range(0, 1));  // `wide` may be freed only once the copies are done
  return weights;
}

bool ends_sentence(std::string_view token) {
  const auto stops = {".", "!", "?", "。", "！", "？", "।", "؟"};
  return std::any_of(stops.begin(), stops.end(), [&](const char* stop) { return token.ends_with(stop); });
}

}  // namespace

std::vector<Sentence> split_sentence(const Sentence& ids, size_t most, const Lexicon& lexicon) {
  if (ids.size() <= most) return {ids};
  std::vector<Sentence> parts;
  for (size_t begin = 0, end = 0; begin < ids.size(); begin = end) {
    const size_t limit = std::min(begin + most, ids.size());
    size_t last_word = 0;
    for (end = begin + 1; end < limit; ++end) {
      const std::string_view before = lexicon.vocabulary().token(ids[end - 1]);
      const bool between_words = lexicon.is_word_boundary(ids[end - 1], ids[end]);
      // A model knows single sentences best. A stop of more than one byte needs no space after it.
      if (ends_sentence(before) && end - begin > 4 && (between_words || before.back() < '!' || before.back() > '?'))
        break;
      if (between_words) last_word = end;
    }
    if (end == limit && end < ids.size() && last_word > 0 && !lexicon.is_word_boundary(ids[end - 1], ids[end]))
      end = last_word;
    parts.emplace_back(ids.begin() + begin, ids.begin() + end);
  }
  return parts;
}

Translator::Translator(Device& device, const Checkpoint& checkpoint, Lexicon lexicon, DType precision,
                       const SearchOptions& options)
    : lexicon_(std::move(lexicon)),
      model_(make_model(checkpoint.header().config)),
      weights_(load_weights(device, checkpoint, precision)),
      search_(device, *model_, weights_, lexicon_, options) {
  model_->place(device);
}

TranslationCounts Translator::translate(LineReader& input, Output& output, int n_best) {
  constexpr size_t most_lines = 8192, most_bytes = 1 << 20;
  counts_ = {};
  for (std::string_view line; input.next(line);) {
    add_line(line, input);
    const bool waiting = input.would_block();
    if (waiting || lines_.size() >= most_lines || pending_bytes_ >= most_bytes) answer_lines(output, n_best);
    if (waiting) output.flush();
  }
  answer_lines(output, n_best);
  return counts_;
}

void Translator::add_line(std::string_view text, const LineReader& input) {
  Line& line = lines_.emplace_back(Line{input.line_number(), sources_.size(), 0});
  ++counts_.lines;
  pending_bytes_ += text.size();
  if (is_blank(text)) return;
  const Sentence ids = lexicon_.encode(text);
  if (ids.empty()) return;
  counts_.source_tokens += ids.size();
  counts_.unknown_tokens += std::count(ids.begin(), ids.end(), Vocabulary::unk);
  for (Sentence& part : split_sentence(ids, model_->config().max_length, lexicon_)) sources_.push_back(std::move(part));
  line.parts = sources_.size() - line.first_part;
  if (line.parts > 1) {
    warn("{} line {} has {} pieces, over the model's {}, and was split into {} parts; give one sentence a line",
         input.name(), line.number, format_count(ids.size()), model_->config().max_length, line.parts);
  }
}

void Translator::answer_lines(Output& output, int n_best) {
  print_held_messages();
  const std::vector<std::vector<Hypothesis>> results = search_.search(sources_);
  for (const Line& line : lines_) {
    const auto parts = std::span(results).subspan(line.first_part, line.parts);
    size_t count = 1;
    for (const auto& hypotheses : parts) count = std::max(count, std::min<size_t>(hypotheses.size(), n_best));
    for (size_t place = 0; place < count; ++place) {
      Hypothesis whole;
      for (const auto& hypotheses : parts) {
        const Hypothesis& part = hypotheses[std::min(place, hypotheses.size() - 1)];
        whole.ids.insert(whole.ids.end(), part.ids.begin(), part.ids.end());
        whole.score += part.score / static_cast<double>(parts.size());
      }
      if (place == 0) counts_.output_tokens += whole.ids.size();
      std::string text = lexicon_.decode(whole.ids);
      if (is_blank(text)) text = parts.empty() ? "" : "?";  // Only a useless model says nothing up to the limit.
      output.write(n_best > 0 ? fmt::format("{}\t{:.4f}\t{}\n", line.number, whole.score, text) : text + "\n");
    }
  }
  lines_.clear();
  sources_.clear();
  pending_bytes_ = 0;
}

}  // namespace nmt
