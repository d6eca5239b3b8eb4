#include "tokenizer/dictionary.h"

#include <charconv>

#include "base/error.h"
#include "text/string_table.h"
#include "text/unicode.h"

namespace nmt::tokenizer {
namespace {

bool split_entry(std::string_view line, std::string_view& token, uint64_t& count) {
  constexpr std::string_view overwrite = " #fairseq:overwrite";
  if (line.ends_with(overwrite)) line.remove_suffix(overwrite.size());
  const size_t space = line.rfind(' ');
  if (space == std::string_view::npos) return false;
  token = line.substr(0, space);
  const auto [end, code] = std::from_chars(line.data() + space + 1, line.data() + line.size(), count);
  return code == std::errc() && end == line.data() + line.size() && Vocabulary::is_token(token);
}

}  // namespace

std::string_view take_entry(std::string_view& bytes) {
  std::string_view line = text::take_until(bytes, '\n');
  // A mark that is followed by a space is a token.
  if (line.starts_with(text::byte_order_mark) && !line.substr(3).starts_with(' ')) line.remove_prefix(3);
  line = line.substr(0, line.find_last_not_of("\r ") + 1);
  return line.substr(std::min(line.find_first_not_of(' '), line.size()));
}

// Codes with no header look the same where the right part is a number, but few of them do.
bool is_dictionary(std::string_view bytes) {
  int entries = 0, lines = 0;
  while (!bytes.empty() && lines < 100) {
    const std::string_view line = take_entry(bytes);
    std::string_view token;
    uint64_t count = 0;
    lines += !line.empty();
    entries += split_entry(line, token, count);
  }
  return 2 * entries > lines;
}

Vocabulary parse_dictionary(std::string_view bytes, const std::string& name, uint64_t min_count) {
  text::StringTable table;
  for (uint64_t number = 1; !bytes.empty(); ++number) {
    const std::string_view line = take_entry(bytes);
    if (line.empty()) continue;
    std::string_view token;
    uint64_t count = 0;
    if (!split_entry(line, token, count)) {
      fail_at({name, number}, {}, "is {}, but a dictionary has a token, a space and a count", text::quote(line));
    }
    if (count < min_count) continue;
    const int32_t next = table.size();
    // In a dictionary a repeat would shift the ids. In a list that is only filtered by count it does no harm.
    if (table.add(token) != next && min_count == 0) {
      fail_at({name, number}, {}, "repeats the token {}; remove one of the two", text::quote(token));
    }
  }
  return Vocabulary(std::move(table));
}

}  // namespace nmt::tokenizer
