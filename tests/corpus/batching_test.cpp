#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/random.h"
#include "corpus/batch_plan.h"
#include "corpus/batch_stream.h"
#include "support/helpers.h"
#include "support/word_lexicon.h"
#include "support/write_shards.h"

using namespace nmt;
using namespace nmt::corpus;

namespace {

// Pair N is made of the id `first` + N, with lengths from 1 to 9, in blocks of 7.
ShardFolder numbered_pairs(const std::string& path, int first, int count) {
  std::vector<IdPair> pairs(count);
  for (int i = 0; i < count; ++i) pairs[i] = {std::vector(1 + i % 9, first + i), std::vector(1 + i * 7 % 9, first + i)};
  write_shards(path, test::word_lexicon(600), pairs, 7);
  return ShardFolder(path);
}

std::vector<int32_t> read_epoch(BatchStream& stream) {
  std::vector<int32_t> order;
  Batch batch;
  do {
    stream.next(batch);
    CHECK(batch.target_tokens <= 50);
    for (const PairView& pair : batch.pairs) order.push_back(pair.source[0]);
  } while (batch.epochs != std::floor(batch.epochs));
  return order;
}

constexpr BatchStream::Options small_windows{.batch_tokens = 50, .max_length = 9, .window_blocks = 4};

}  // namespace

TEST_CASE("each epoch has every pair once, in a new order, through windows smaller than the corpus") {
  const test::TempFolder folder;
  const ShardFolder shards = numbered_pairs(folder.path("a"), 4, 200);
  BatchStream::Options unshuffled = small_windows;
  unshuffled.shuffle = false;
  BatchStream stream({{shards}}, small_windows), plain({{shards}}, unshuffled);
  const std::vector<int32_t> first = read_epoch(stream), second = read_epoch(stream), stored = read_epoch(plain);
  CHECK(stored.size() == 200);
  CHECK(std::is_sorted(stored.begin(), stored.end()));
  CHECK(first != second);
  CHECK(std::is_permutation(first.begin(), first.end(), stored.begin(), stored.end()));
  CHECK(std::is_permutation(second.begin(), second.end(), stored.begin(), stored.end()));
}

TEST_CASE("a stream opened at any batch's end goes on as the first one does") {
  const test::TempFolder folder;
  const std::vector<WeightedFolder> data{{numbered_pairs(folder.path("a"), 4, 60), 1.5},
                                         {numbered_pairs(folder.path("b"), 300, 30), 0.3}};
  BatchStream::Options options = small_windows;
  options.max_length = 8;
  for (const bool shuffle : {false, true}) {
    options.shuffle = shuffle;
    BatchStream stream(data, options);
    Batch batch, again;
    for (int update = 0; update < 40; ++update) {
      BatchStream(data, options, batch.epochs).next(again);
      stream.next(batch);
      CHECK(again.ids == batch.ids);
      CHECK(again.epochs == batch.epochs);
      CHECK(again.skipped == batch.skipped);
    }
  }
}

TEST_CASE("with a cursor for each folder, any stretch has each in its share, and a seek finds every position") {
  const test::TempFolder folder;
  std::vector<WeightedFolder> data;
  data.reserve(4);
  for (int i = 0; i < 4; ++i) data.push_back({numbered_pairs(folder.path(std::to_string(i)), 100 + 100 * i, 40)});
  Random random(1);
  for (int round = 0; round < 8; ++round) {
    int64_t total = 0;
    for (WeightedFolder& one : data) {
      const int64_t pairs = round == 0 ? 10 : 1 + static_cast<int64_t>(random.below(1 + random.below(90)));
      one.repeats = static_cast<double>(pairs) / 40;
      total += pairs;
    }
    PairOrder order(data, {.window_blocks = 2});
    std::array<double, 4> counts{};
    for (int64_t read = 1; read <= total + 5; order.advance(), ++read) {
      if (read == total + 1) CHECK(order.peek() == nullptr);
      const int32_t id = order.peek()->source[0];
      CHECK(PairOrder(data, {.window_blocks = 2}, order.epochs_read()).peek()->source[0] == id);
      ++counts[id / 100 - 1];
      for (size_t i = 0; i < 4; ++i)
        CHECK(std::abs(counts[i] - 40 * data[i].repeats * static_cast<double>(read) / static_cast<double>(total)) < 2);
    }
  }
}

TEST_CASE("a folder's cursor gives every pair once before any comes again, across epochs") {
  const test::TempFolder folder;
  BatchStream stream({{numbered_pairs(folder.path("a"), 4, 20), 3}, {numbered_pairs(folder.path("b"), 100, 400), 0.25}},
                     small_windows);
  std::array<std::vector<int32_t>, 2> passes;
  for (int epoch = 0; epoch < 8; ++epoch) {
    const std::vector<int32_t> ids = read_epoch(stream);
    CHECK(ids.size() == 160);
    std::ranges::copy_if(ids, std::back_inserter(passes[epoch / 4]), [](int32_t id) { return id >= 100; });
  }
  CHECK(passes[0] != passes[1]);
  for (const std::vector<int32_t>& pass : passes) CHECK(std::set(pass.begin(), pass.end()).size() == 400);
}

TEST_CASE("unshuffled, the folders follow one another") {
  const test::TempFolder folder;
  BatchStream::Options options = small_windows;
  options.shuffle = false;
  BatchStream stream({{numbered_pairs(folder.path("a"), 100, 3), 2}, {numbered_pairs(folder.path("b"), 4, 2)}},
                     options);
  for (int epoch = 0; epoch < 2; ++epoch) CHECK(read_epoch(stream) == std::vector{100, 101, 102, 100, 101, 102, 4, 5});
}

TEST_CASE("a folder is seen as often as its weight says") {
  const test::TempFolder folder;
  BatchStream stream({{numbered_pairs(folder.path("a"), 4, 20), 3}, {numbered_pairs(folder.path("b"), 100, 400), 0.25}},
                     small_windows);
  std::map<int32_t, int> seen;
  int sampled = 0;
  for (int epoch = 0; epoch < 8; ++epoch) {
    for (const int32_t id : read_epoch(stream)) ++(id < 100 ? seen[id] : sampled);
  }
  for (int32_t id = 4; id < 24; ++id) CHECK(seen[id] == 24);
  CHECK(sampled == 800);
}

TEST_CASE("a corpus with no pair short enough is an error that names the limit") {
  const test::TempFolder folder;
  write_shards(folder.path("a"), test::word_lexicon(9), {{{4, 5, 6}, {4}}});
  Batch batch;
  CHECK_FAILS_WITH(BatchStream({{ShardFolder(folder.path("a"))}}, {.batch_tokens = 9, .max_length = 2}).next(batch),
                   "limit of 2 subwords");
}

TEST_CASE("ranks get every pair once, with costs in proportion to their speeds, and passes keep to their cap") {
  const std::vector<int32_t> ids(100);
  const PairCost cost{1, 3, 0.1, 0.1, 0.1};
  Random random(1);
  for (int round = 0; round < 50; ++round) {
    std::vector<PairView> pairs(1 + random.below(round * 8 + 1));
    double total = 0, dearest = 0, total_speed = 0;
    for (PairView& pair : pairs) {
      pair = {std::span(ids).first(random.below(100)), std::span(ids).first(random.below(30))};
      total += cost(pair);
      dearest = std::max(dearest, cost(pair));
    }
    std::vector<double> speeds(1 + random.below(8));
    for (double& speed : speeds) total_speed += speed = random.uniform(0.2, 2);
    size_t end = 0;
    for (int rank = 0; rank < std::ssize(speeds); ++rank) {
      const PairRange range = rank_share(pairs, cost, speeds, rank);
      CHECK(range.begin == end);
      CHECK(std::abs(range.cost - total * speeds[rank] / total_speed) <= dearest);
      end = range.end;
    }
    CHECK(end == pairs.size());

    const auto cap = static_cast<int64_t>(50 + random.below(900));
    for (std::span<const PairView> rest = pairs; !rest.empty();) {
      const size_t count = next_micro_batch_size(rest, cap);
      int64_t sources = 0;
      for (const PairView& pair : rest.first(count)) sources += std::ssize(pair.source) + 1;
      REQUIRE(count > 0);
      CHECK((count == 1 || sources <= cap));
      rest = rest.subspan(count);
    }
  }
}
