#include "formats/document/catalogue/catalogue_messages.h"

#include <algorithm>

#include "base/strings.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

constexpr std::string_view capital_letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";

bool is_basic_letter(char byte) { return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z'; }
bool has_any_of(std::string_view text, std::string_view bytes) { return text.find_first_of(bytes) != text.npos; }

// As C's strftime has them, among a few words at most. The letters that printf knows too prove nothing.
bool is_strftime_pattern(std::string_view message) {
  size_t directives = 0, telling = 0, words = 0;
  for (size_t at = 0; at < message.size(); ++at) {
    if (message[at] != '%') {
      words += is_basic_letter(message[at]) && (at == 0 || !is_basic_letter(message[at - 1]));
      continue;
    }
    at = message.find_first_not_of("-_0^EO", at + 1);
    if (at == message.npos || !contains("aAbBcCdDeFHIjklmMpPrRSTuUVwWxXyYzZ", message[at])) return false;
    ++directives;
    telling += contains("bBHIMyY", message[at]) && (at + 1 == message.size() || !is_basic_letter(message[at + 1]));
  }
  return (telling > 0 || contains(message, "%m/%d")) && words <= (directives > 1 ? 4 : 0);
}

// The runs of letters, but for those that a pattern marks as text: 'at', [at] or \a\t.
std::vector<std::string_view> pattern_fields(std::string_view message) {
  std::vector<std::string_view> fields;
  for (size_t at = 0, end = 0; at < message.size(); at = std::max(end, at + 1)) {
    end = std::find_if_not(message.begin() + at, message.end(), is_basic_letter) - message.begin();
    if (end > at) fields.push_back(message.substr(at, end - at));
    if (message[at] == '\\') end = at + 2;
    if (message[at] == '\'' || message[at] == '[') end = message.find(message[at] == '[' ? ']' : '\'', at + 1) + 1;
  }
  return fields;
}

// Unicode's, as Java, Qt and Moment have them too: "MMM dd, yyyy". Or PHP's, with one letter a field: "F j, Y".
bool is_letter_pattern(std::string_view message) {
  if (has_any_of(message, "%{<$") || text::count_characters(message) != message.size()) return false;
  const std::vector<std::string_view> fields = pattern_fields(message);
  std::string letters;
  bool has_long_field = false;
  for (const std::string_view field : fields) {
    const bool is_run = field.size() <= 5 && field.find_first_not_of(field[0]) == field.npos;
    if (is_run ? !contains("aAdDeEFgGhHijlLmMnNsSTyYzZ", field[0]) : !lists(" Do jS AP ap tt ", field)) return false;
    letters += field[0];
    has_long_field |= contains("yYMdDEhH", field[0]) && field.size() >= (fields.size() > 1 ? 2 : 4);
  }
  const int parts_of_date = has_any_of(letters, "yY") + has_any_of(letters, "FMm") + has_any_of(letters, "dj");
  const bool is_time = has_any_of(letters, "gGhH") && (contains(message, ":mm") || contains(message, ":i"));
  return has_long_field || parts_of_date > 1 || is_time || message == "mm:ss";
}

// GTK's default:LTR and calendar:MY, the direction in Qt and WordPress, and the pattern of an answer such as ^[yY].
bool is_toolkit_setting(std::string_view message) {
  const bool is_gtk = message.starts_with("default:") || message.starts_with("calendar:");
  return !contains(message, ' ') && ((is_gtk && !message.ends_with(':') && !contains(message, '%')) ||
                                     message == "ltr" || message == "LTR" || message.starts_with("^["));
}

// Two words may be a file's name or have the mark of an accelerator, as Pre_view has. Page_Up is read by people.
bool is_surely_key(std::string_view message) {
  if (!may_be_key(message) || message.starts_with("www.")) return false;
  const bool is_one_case = !has_any_of(message, capital_letters) || text::to_upper(message) == message;
  const auto dots = std::ranges::count(message, '.'), underscores = std::ranges::count(message, '_');
  return dots + underscores > 1 && (is_one_case || dots > 1);
}

std::string_view obstacle_in(const markup::Segment& source, bool has_keys) {
  constexpr size_t longest = 200;
  if (source.text.size() > longest) return "";
  const std::string_view message = text::trim(source.text);
  if (!contains(message, '\n') && (is_strftime_pattern(message) || is_letter_pattern(message)))
    return "it is a pattern for a date or a time, which a person must adapt";
  if (is_toolkit_setting(message)) return "it is a setting that the program reads, which a person must choose";
  if (has_keys ? may_be_key(message) : is_surely_key(message)) return key_obstacle;
  return "";
}

}  // namespace

void find_obstacles(std::span<Document::Unit> units, bool has_keys) {
  for (Document::Unit& unit : units) {
    const auto has_one = [&](const markup::Segment& source) { return !obstacle_in(source, has_keys).empty(); };
    if (unit.obstacle.empty() && std::ranges::all_of(unit.sources, has_one))
      unit.obstacle = obstacle_in(unit.sources[0], has_keys);
  }
}

bool may_be_key(std::string_view message) {
  const auto fits = [](char byte) {
    return is_basic_letter(byte) || text::is_ascii_digit(byte) || contains("._-", byte);
  };
  return has_any_of(message, "._") && message.size() > 4 && std::ranges::all_of(message, fits) &&
         is_basic_letter(message[0]) && is_basic_letter(message[1]) && !contains("._", message.back());
}

bool is_joined_name(std::string_view message) {
  const size_t joint = message.find_first_of("-_");
  return message.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") == message.npos && joint > 1 &&
         joint < message.size() - 1 && is_basic_letter(message[0]);
}

std::string as_one_line(std::string_view note) {
  const std::string valid = text::repair_utf8(note);
  std::string line;
  for (std::string_view rest = valid; !rest.empty();) {
    const char32_t code = text::take_character(rest);
    text::append_character(text::is_control(code) || code == 0xFFFE || code == 0xFFFF ? ' ' : code, line);
  }
  return line;
}

}  // namespace nmt::formats
