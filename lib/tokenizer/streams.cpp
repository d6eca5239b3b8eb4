#include "tokenizer/streams.h"

#include <optional>

#include "base/diagnostics.h"
#include "base/stages.h"
#include "text/block_reader.h"
#include "text/language.h"
#include "tokenizer/segmentation.h"

namespace nmt::tokenizer {
namespace {

using Transform = std::function<void(int worker, const text::TextBlock& block, Buffer& out)>;

uint64_t transform_file(const std::string& path, Output& output, int threads, const Transform& transform) {
  text::BlockReader reader(path, {.eager = true});
  reader.show_progress();
  std::vector<text::TextBlock> blocks(threads);
  std::vector<Buffer> results(threads);
  const auto work = [&](int worker) {
    blocks[worker].prepare(reader.name());
    results[worker].clear();
    transform(worker, blocks[worker], results[worker]);
  };
  output.flush();
  run_stages(threads, [&](int worker) { return reader.next(blocks[worker]); },
             {in_parallel(work), in_order([&](int worker) { output.write(results[worker].view()); })});
  return reader.lines_taken();
}

Marking marking_of(const text::TextBlock& block) {
  SegmentationSigns signs;
  signs.add(block.text.view().substr(0, 32 << 10));
  return signs.marking();
}

void warn_of_cut_tag(const Tokenizer& tokenizer, std::string_view lines, std::string_view pieces) {
  const std::string_view tag = text::language_tag_at(lines);
  if (tag.empty() || pieces.substr(0, pieces.find('\n')).find(tag) != std::string_view::npos) return;
  if (tokenizer.marking() == Marking::continuations) return warn(cut_tag, "the tag {} is cut into subwords", tag);
  warn("the tag {} is cut into subwords, as the tokenizer lacks it; learn one on the tagged text", tag);
}

}  // namespace

uint64_t segment_file(const Tokenizer& tokenizer, const SegmentOptions& options, const std::string& path,
                      Output& output, int threads) {
  std::vector<std::optional<Workspace>> workspaces(threads);
  return transform_file(path, output, threads, [&](int worker, const text::TextBlock& block, Buffer& out) {
    if (block.first_line == 1 && marking_of(block) != Marking::none) {
      warn("the text looks segmented already; if it is, undo that first with nmt-bpe decode");
    }
    if (block.first_line == 1 && tokenizer.imported() != nullptr && options.side == Side::source &&
        block.text.view().find('\t') == std::string_view::npos) {
      note(assumed_source, "segmenting each line as a source");
    }
    if (!workspaces[worker]) workspaces[worker].emplace(options, WordCache::default_sets);
    tokenizer.segment(block.text.view(), block.first_line, *workspaces[worker], out);
    if (block.first_line == 1) warn_of_cut_tag(tokenizer, block.text.view(), out.view());
  });
}

uint64_t join_file(const Tokenizer& tokenizer, const std::string& path, Output& output, int threads) {
  return transform_file(path, output, threads, [&](int, const text::TextBlock& block, Buffer& out) {
    if (block.first_line == 1 && tokenizer.marking() == Marking::word_starts &&
        block.text.view().find(word_start) == std::string_view::npos &&
        block.text.view().find(' ') != std::string_view::npos) {
      warn("the text has no word marks, so its spaces will be lost; give text that this tokenizer segmented");
    }
    text::for_each_field(block.text.view(), [&](std::string_view field, char separator) {
      tokenizer.join(field, out);
      out.push_back(separator);
    });
  });
}

}  // namespace nmt::tokenizer
