#include "tokenizer/dictionary.h"

#include "base/error.h"
#include "base/strings.h"
#include "text/string_table.h"
#include "text/unicode.h"

namespace nmt::tokenizer {
namespace {

struct Entry {
  std::string_view token;
  uint64_t count;
};

std::optional<Entry> parse_entry(std::string_view line) {
  constexpr std::string_view overwrite = " #fairseq:overwrite";
  if (line.ends_with(overwrite)) line.remove_suffix(overwrite.size());
  const std::string_view token = text::take_until(line, ' ');
  const std::optional<uint64_t> count = to_number<uint64_t>(line);
  return count && Vocabulary::is_token(token) ? std::optional<Entry>({token, *count}) : std::nullopt;
}

}  // namespace

std::string_view take_entry(std::string_view& bytes) {
  std::string_view line = text::take_until(bytes, '\n');
  // A mark that is followed by a space is a token.
  if (line.starts_with(text::byte_order_mark) && !line.substr(3).starts_with(' ')) line.remove_prefix(3);
  return strip_front(strip_back(line, "\r "), " ");
}

// Codes with no header look the same where the right part is a number, but few of them do.
bool is_dictionary(std::string_view bytes) {
  int entries = 0, lines = 0;
  while (!bytes.empty() && lines < 100) {
    const std::string_view line = take_entry(bytes);
    lines += !line.empty();
    entries += parse_entry(line).has_value();
  }
  return 2 * entries > lines;
}

Vocabulary parse_dictionary(std::string_view bytes, const std::string& name, uint64_t min_count) {
  text::StringTable table;
  for (uint64_t number = 1; !bytes.empty(); ++number) {
    const std::string_view line = take_entry(bytes);
    if (line.empty()) continue;
    const std::optional<Entry> entry = parse_entry(line);
    if (!entry) {
      fail_at({name, number}, {}, "is {}, but a dictionary has a token, a space and a count", text::quote(line));
    }
    if (entry->count < min_count) continue;
    const int32_t next = table.size();
    // In a dictionary a repeat would shift the ids. In a list that is only filtered by count it does no harm.
    if (table.add(entry->token) != next && min_count == 0) {
      fail_at({name, number}, {}, "repeats the token {}; remove one of the two", text::quote(entry->token));
    }
  }
  return Vocabulary(std::move(table));
}

}  // namespace nmt::tokenizer
