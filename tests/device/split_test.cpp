#include "device/cpu/gemm/split.h"

#include <algorithm>

#include "base/random.h"
#include "base/rounding.h"
#include "support/helpers.h"

using namespace nmt;
using namespace nmt::device::cpu;

namespace {

struct PresetSize {
  int64_t width, ffn, vocabulary, tokens;
};

// Every multiplication of an update. A sum over tokens is cut at multiples of 32 for floats, and of runs for integers.
std::vector<GemmShape> shapes_of(const PresetSize& preset, int threads) {
  const auto [width, ffn, vocabulary, batch] = preset;
  std::vector<GemmShape> shapes;
  for (const auto& [outputs, inputs] : {std::pair(width, width),
                                        {2 * width, width},
                                        {3 * width, width},
                                        {ffn, width},
                                        {width, ffn},
                                        {vocabulary, width}}) {
    const int64_t most = outputs == vocabulary ? std::max(512, 64 * threads) : std::max(2560, 256 * threads);
    const int64_t tokens = std::min(batch, most);
    shapes.insert(shapes.end(), {{tokens, outputs, inputs}, {tokens, inputs, outputs}});
    for (const int64_t run : {32, 256, 512})
      shapes.push_back({outputs, inputs, tokens, round_up(divide_up(tokens, divide_up(tokens, run)), 16)});
  }
  return shapes;
}

// The work of the busiest thread, over the mean of so many.
double imbalance(const Split& split, int threads) {
  int64_t most = 0;
  for (int index = 0; index < split.tiles(); ++index) most = std::max(most, split.tile(index).work());
  return static_cast<double>(most * threads) /
         static_cast<double>(split.shape.rows * split.shape.cols * split.shape.depth);
}

bool overlap(Stretch a, Stretch b) { return a.first < b.first + b.count && b.first < a.first + a.count; }

bool fits(Stretch part, int64_t total, int64_t step) {
  return part.count > 0 && part.first >= 0 && part.first + part.count <= total && part.first % step == 0;
}

}  // namespace

TEST_CASE("the split keeps 1 to 128 threads busy on the presets' shapes") {
  for (const PresetSize& preset : {PresetSize{128, 256, 8000, 1900},
                                   {256, 1024, 16000, 2900},
                                   {512, 2048, 32000, 4000},
                                   {512, 2048, 32768, 16300},
                                   {1024, 4096, 32768, 16300}}) {
    double worst = 0, worst_on_64 = 0, worst_update = 0;
    for (int threads = 1; threads <= 128; ++threads) {
      double time = 0, work = 0;
      for (const GemmShape& shape : shapes_of(preset, threads)) {
        const Split split = split_gemm(shape, threads);
        const auto own = static_cast<double>(shape.rows * shape.cols * shape.depth);
        time += own * imbalance(split, threads), work += own;
        worst = std::max(worst, imbalance(split, useful_threads(shape, threads)));
        if (threads == 64) worst_on_64 = std::max(worst_on_64, imbalance(split, 64));
      }
      worst_update = std::max(worst_update, time / work);
    }
    INFO("width ", preset.width, ", ", preset.tokens, " tokens");
    CHECK(worst_on_64 <= 1.1);
    CHECK(worst_update <= 1.3);
    // The smallest have about as many indivisible tiles as threads, and then some thread gets two.
    CHECK(worst <= (preset.width >= 512 ? 1.3 : 2.05));
  }
}

TEST_CASE("the tiles of any split cover the multiplication once") {
  Random random(1);
  for (int trial = 0; trial < 600; ++trial) {
    const auto side = [&] { return 1 + static_cast<int64_t>(random.below(2 << random.below(15))); };
    const GemmShape shape{side(), side(), side(), trial % 2 * 16 * (1 + static_cast<int64_t>(random.below(32)))};
    const int threads = 1 + static_cast<int>(random.below(128));
    const Split split = split_gemm(shape, threads);
    int64_t work = 0;
    bool right = split.tiles() <= threads && (shape.depth_step > 0 || split.layers == 1);
    for (int i = 0; i < split.tiles(); ++i) {
      const Tile tile = split.tile(i);
      work += tile.work();
      right &= fits(tile.rows, shape.rows, tile_row_step) && fits(tile.cols, shape.cols, tile_col_step) &&
               fits(tile.terms, shape.depth, std::max<int64_t>(shape.depth_step, 1));
      for (int j = 0; j < i; ++j) {
        const Tile other = split.tile(j);
        right &= !(overlap(tile.rows, other.rows) && overlap(tile.cols, other.cols) && tile.layer == other.layer);
        right &= overlap(tile.terms, other.terms) == (tile.layer == other.layer);
      }
    }
    INFO(shape.rows, " x ", shape.cols, " x ", shape.depth, " on ", threads, " threads");
    CHECK((right && work == shape.rows * shape.cols * shape.depth));
  }
}
