#include "text/block_reader.h"

#include "base/error.h"
#include "base/strings.h"
#include "base/units.h"
#include "text/scan.h"
#include "text/unicode.h"

namespace nmt::text {
namespace {

bool ends_field(char byte) { return byte == '\n' || byte == '\t'; }

// The place of the first CR or possible byte-order mark in a padded text, or its size.
size_t find_mark(std::string_view padded, size_t at) {
  for (; at < padded.size(); at += 16) {
    const Bytes16 bytes = load16(padded.data() + at), next = load16(padded.data() + at + 1);
    const auto lead = static_cast<signed char>(0xEF), second = static_cast<signed char>(0xBB);
    const uint32_t found = lane_bits((bytes == '\r') | ((bytes == lead) & (next == second)));
    if (found != 0) return std::min(at + std::countr_zero(found), padded.size());
  }
  return padded.size();
}

// `line` is a file's first. A few CRs in it are stray ones, unless no LF follows.
void check_not_cr_lines(const std::string& name, std::string_view line) {
  if (std::ranges::count(strip_back(line, "\r"), '\r') >= 2)
    fail("{} ends its lines with CR alone; convert it with tr '\\r' '\\n'", name);
}

}  // namespace

void fail_invalid_utf8(const std::string& name, uint64_t line) {
  fail_at({name, line}, wrong_encoding, "is not valid UTF-8");
}

void TextBlock::strip_marks() {
  const std::string_view all = text.view();
  char* const data = text.data();
  size_t from = find_mark(all, 0), to = from;
  while (from < all.size()) {
    size_t keep_to = from + 1;
    if (all[from] == '\r') {
      keep_to = all.find_first_not_of('\r', from);
      if (ends_field(all[keep_to])) from = keep_to;
    } else if (all.substr(from).starts_with(byte_order_mark) && (to == 0 || ends_field(data[to - 1]))) {
      keep_to = from += byte_order_mark.size();
    }
    keep_to = find_mark(all, keep_to);
    std::memmove(data + to, data + from, keep_to - from);
    to += keep_to - from;
    from = keep_to;
  }
  text.truncate(to);
}

void TextBlock::prepare(const std::string& name) {
  strip_marks();
  const size_t valid = valid_utf8_prefix(text.view());
  if (valid < text.size()) fail_invalid_utf8(name, first_line + std::count(text.data(), text.data() + valid, '\n'));
}

// Returns whether the lines found fill a block.
bool BlockReader::find_lines() {
  const std::string_view ahead = buffer_.view().substr(start_);
  for (;;) {
    const size_t line_start = ends_.empty() ? 0 : ends_.back();
    if (ends_.size() >= limits_.lines || line_start >= limits_.bytes) return true;
    const size_t line_end = std::min(ahead.find('\n', searched_), ahead.size());
    if (line_end - line_start > max_line_bytes) {
      if (lines_taken_ + ends_.size() == 0) check_not_cr_lines(name(), ahead.substr(0, line_end));
      fail_at({name(), lines_taken_ + ends_.size() + 1}, {},
              "is over the limit of 4 MiB; give text with one sentence a line");
    }
    if (line_end == ahead.size()) {
      searched_ = line_end;
      return false;
    }
    ends_.push_back(searched_ = line_end + 1);
  }
}

void BlockReader::read_more() {
  if (start_ > 0) buffer_.remove_prefix(std::exchange(start_, 0));
  ended_ = !input_.read(buffer_);
}

size_t BlockReader::lines_ahead() {
  while (!find_lines()) {
    if (ended_) {
      const std::string_view last = buffer_.view().substr(start_ + (ends_.empty() ? 0 : ends_.back()));
      if (last.empty() || last == byte_order_mark) break;
      if (lines_taken_ + ends_.size() == 0) check_not_cr_lines(name(), last);
      buffer_.push_back('\n');
    } else if (limits_.eager && !ends_.empty() && input_.would_block()) {
      break;
    } else {
      read_more();
    }
  }
  return ends_.size();
}

bool BlockReader::take(size_t lines, TextBlock& block) {
  const size_t bytes = lines == 0 ? 0 : ends_[lines - 1];
  block.text.clear();
  block.text.append(buffer_.view().substr(start_, bytes));
  block.first_line = lines_taken_ + 1;
  block.lines = lines;
  lines_taken_ += lines;
  start_ += bytes;
  searched_ -= bytes;
  ends_.erase(ends_.begin(), ends_.begin() + static_cast<std::ptrdiff_t>(lines));
  for (size_t& end : ends_) end -= bytes;
  return lines > 0;
}

std::string_view BlockReader::peek(size_t bytes) {
  while (!ended_ && buffer_.size() - start_ < bytes) read_more();
  return buffer_.view().substr(start_);
}

std::string_view BlockReader::take_bytes() {
  const std::string_view bytes = peek(1);
  start_ = buffer_.size();
  return bytes;
}

bool BlockReader::would_block() {
  while (!find_lines() && ends_.empty() && !ended_) {
    if (input_.would_block()) return true;
    read_more();
  }
  return false;
}

}  // namespace nmt::text
