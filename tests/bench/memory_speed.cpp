// Times the loading of a translation memory, and look-ups in it: memory-speed MEMORY SENTENCES
#include <algorithm>
#include <ctime>

#include "memory/translation_memory.h"
#include "text/line_reader.h"

using namespace nmt;

static double processor_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

int main(int argc, char** argv) try {
  if (argc != 3) fail("give a memory, and a file of sentences");
  double start = processor_seconds();
  memory::TranslationMemory memory;
  memory.read({{{argv[1]}}});
  fmt::print("{} sources load in {:.1f} s\n", memory.size(), processor_seconds() - start);
  std::vector<double> times;
  size_t found = 0;
  text::LineReader reader(argv[2]);
  for (std::string_view line; reader.next(line);) {
    start = processor_seconds();
    const markup::Segment source = markup::scan(line);
    found += memory.find(source, "de") || !memory.find_near(source, "de").empty() ? 1 : 0;
    times.push_back(1000 * (processor_seconds() - start));
  }
  std::ranges::sort(times);
  fmt::print("{} of {} sentences have a match; a look-up takes {:.2f} ms, and 99% at most {:.2f}\n", found,
             times.size(), times.at(times.size() / 2), times.at(times.size() * 99 / 100));
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
