#include "prepare/shuffle.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/pages.h"
#include "base/scratch_file.h"
#include "base/stages.h"
#include "text/block_reader.h"
#include "text/scan.h"

namespace nmt::prepare {
namespace {

// Lines that do not fit in memory are dealt into piles by the next bits of their keys, and each pile is sorted alone.
constexpr int bits_a_level = 6;
constexpr size_t pile_count = 1 << bits_a_level;

// Goes before each line, in memory and on disk.
struct [[gnu::packed]] Header {
  uint64_t key;
  uint32_t size;  // with the LF
};

Header header_at(const char* record) {
  Header header;
  std::memcpy(&header, record, sizeof header);
  return header;
}

class Sorter {
 public:
  // All keys given to this sorter agree in their first `level` groups of bits. Sorters take turns with `records`.
  Sorter(const ShuffleOptions& options, int level, Buffer& records)
      : options_(options), level_(level), records_(records) {}

  bool uses_disk() const { return !piles_.empty(); }

  void add(Header header, std::string_view line) {
    const uint64_t needed = records_.size() + sizeof header + line.size() + sizeof(Place) * (count_ + 1);
    if (!uses_disk() && count_ > 0 && needed > options_.memory) spill();
    Pile* const pile = uses_disk() ? &piles_[(header.key << (bits_a_level * level_)) >> (64 - bits_a_level)] : nullptr;
    Buffer& to = pile != nullptr ? pile->waiting : records_;
    to.append(bytes_of(std::span(&header, 1)));
    to.append(line);
    ++count_;
    if (pile != nullptr && to.size() >= std::min<uint64_t>(options_.memory / pile_count / 4, 128 << 10)) pile->flush();
  }

  void write(Output& output) {
    if (!uses_disk()) return write_sorted(output);
    for (Pile& pile : piles_) {
      pile.flush();
      pile.waiting = Buffer();
    }
    for (Pile& pile : piles_) {
      Sorter sorter(options_, level_ + 1, records_);
      read_records(std::exchange(pile.file, File()), [&](std::string_view bytes) { return sorter.add_records(bytes); });
      sorter.write(output);
    }
  }

 private:
  struct Place {
    uint64_t key;
    size_t offset;
  };

  struct Pile {
    File file;
    Buffer waiting;

    void flush() {
      file.write(waiting.view());
      waiting.clear();
    }
  };

  // Returns the bytes of the whole records among them.
  size_t add_records(std::string_view records) {
    size_t at = 0;
    while (at + sizeof(Header) <= records.size()) {
      const Header header = header_at(&records[at]);
      if (at + sizeof header + header.size > records.size()) break;
      add(header, records.substr(at + sizeof header, header.size));
      at += sizeof header + header.size;
    }
    return at;
  }

  void spill() {
    for (size_t i = 0; i < pile_count; ++i) piles_.push_back({open_scratch_file(options_.temp_folder)});
    add_records(records_.view());
    records_.clear();
  }

  void write_sorted(Output& output) {
    std::vector<Place> places;
    places.reserve(count_);
    for (size_t at = 0; at < records_.size(); at += sizeof(Header) + header_at(records_.data() + at).size) {
      places.push_back({header_at(records_.data() + at).key, at});
    }
    std::sort(places.begin(), places.end(), [](const Place& a, const Place& b) { return a.key < b.key; });

    // Two threads are enough: one gathers lines while the other writes.
    const int threads = std::min(options_.threads, 2);
    const size_t batch = std::max<size_t>((count_ << 18) / (records_.size() + 1), 1);
    std::array<std::span<const Place>, 2> batches;
    std::array<Buffer, 2> texts;
    std::span<const Place> rest = places;
    const auto next = [&](int worker) {
      batches[worker] = rest.first(std::min(batch, rest.size()));
      rest = rest.subspan(batches[worker].size());
      return !batches[worker].empty();
    };
    run_stages(threads, next,
               {in_parallel([&](int worker) { gather(batches[worker], texts[worker]); }),
                in_order([&](int worker) { output.write(texts[worker].view()); })});
    records_.clear();
  }

  void gather(std::span<const Place> places, Buffer& text) const {
    text.clear();
    for (size_t i = 0; i < places.size(); ++i) {
      if (i + 8 < places.size()) prefetch(records_.data() + places[i + 8].offset);
      const char* const record = records_.data() + places[i].offset;
      text.append({record + sizeof(Header), header_at(record).size});
    }
  }

  const ShuffleOptions& options_;
  int level_;
  Buffer& records_;
  size_t count_ = 0;
  std::vector<Pile> piles_;
};

}  // namespace

// mix() is a bijection of the line number, so no two keys are equal.
ShuffleSummary shuffle_file(const std::string& path, const ShuffleOptions& options, Output& output) {
  text::BlockReader reader(path);
  reader.show_progress();
  Buffer records;
  Sorter sorter(options, 0, records);
  std::array<text::TextBlock, 2> blocks;
  const auto add = [&](int worker) {
    uint64_t number = blocks[worker].first_line;
    for (std::string_view lines = blocks[worker].text.view(); !lines.empty();) {
      const std::string_view line = lines.substr(0, lines.find('\n') + 1);
      sorter.add({mix(options.seed, number++), static_cast<uint32_t>(line.size())}, line);
      lines.remove_prefix(line.size());
    }
  };
  run_stages(std::min(options.threads, 2), [&](int worker) { return reader.next(blocks[worker]); },
             {in_parallel([&](int worker) { blocks[worker].prepare(reader.name()); }), in_order(add)});
  if (reader.lines_taken() == 0) fail("{} is empty; check the step that made it", reader.name());
  sorter.write(output);
  return {reader.lines_taken(), sorter.uses_disk()};
}

}  // namespace nmt::prepare
