#include "tokenizer/vocabulary.h"

#include <charconv>

#include "base/error.h"
#include "base/units.h"
#include "base/version.h"
#include "text/string_table.h"
#include "text/unicode.h"

namespace nmt::tokenizer {
namespace {

constexpr std::string_view magic = "nmt-vocabulary ";
constexpr int vocabulary_format_version = 1;

// Whether the token is good and new.
bool add_token(text::StringTable& table, std::string_view token) {
  const int32_t next = table.size();
  return Vocabulary::is_token(token) && table.add(token) == next;
}

text::StringTable table_of(const std::vector<std::string>& tokens) {
  text::StringTable table(tokens.size());
  for (const std::string& token : tokens) {
    if (!add_token(table, token)) fail("the token {} is repeated, empty or has a space", text::quote(token));
  }
  return table;
}

}  // namespace

Vocabulary::Vocabulary() : Vocabulary(text::StringTable()) {}

Vocabulary::Vocabulary(const std::vector<std::string>& tokens) : Vocabulary(table_of(tokens)) {}

Vocabulary::Vocabulary(text::StringTable tokens)
    : table_(std::make_shared<text::StringTable>(std::move(tokens))), hash_(hash_bytes(token_lines())) {
  if (size() > max_size) fail("a vocabulary has at most {} tokens; use a smaller one", format_count(max_size));
}

bool Vocabulary::is_token(std::string_view text) {
  const auto separates = [](char byte) { return byte == ' ' || byte == '\t' || byte == '\n'; };
  return !text.empty() && std::none_of(text.begin(), text.end(), separates) && text::is_valid_utf8(text);
}

bool Vocabulary::is_serialized(std::string_view bytes) { return bytes.starts_with(magic); }

Vocabulary Vocabulary::parse(std::string_view bytes, const std::string& name) {
  if (!is_serialized(bytes) || !bytes.ends_with('\n')) fail("{} has a damaged vocabulary; make it again", name);
  const std::string_view number = text::take_until(bytes, '\n').substr(magic.size());
  int64_t version = 0;
  std::from_chars(number.data(), number.data() + number.size(), version);
  check_format_version(name, "vocabulary", version, vocabulary_format_version);
  text::StringTable table;
  while (!bytes.empty()) {
    const int32_t id = table.size() + control_count;
    if (id == max_size || !add_token(table, text::take_until(bytes, '\n'))) {
      fail("{} has a vocabulary that is damaged at token {}; make it again", name, id);
    }
  }
  return Vocabulary(std::move(table));
}

std::string Vocabulary::token_lines() const {
  std::string lines;
  for (int32_t id = 0; id < table_->size(); ++id) lines.append((*table_)[id]) += '\n';
  return lines;
}

std::string Vocabulary::serialize() const {
  return fmt::format("{}{}\n{}", magic, vocabulary_format_version, token_lines());
}

int32_t Vocabulary::size() const { return table_->size() + control_count; }

std::string_view Vocabulary::token(int32_t id) const {
  static constexpr std::array<std::string_view, control_count> controls{"<s>", "<pad>", "</s>", "<unk>"};
  return id < control_count ? controls[id] : (*table_)[id - control_count];
}

std::optional<int32_t> Vocabulary::find(std::string_view token) const {
  const int32_t number = table_->find(token);
  if (number == text::StringTable::absent) return std::nullopt;
  return number + control_count;
}

}  // namespace nmt::tokenizer
