#include "text/line_reader.h"

#include "text/scan.h"
#include "text/unicode.h"

namespace nmt::text {

bool LineReader::next(std::string_view& line) {
  if (!next_unchecked(line)) return false;
  if (!is_valid_utf8(line)) fail_invalid_utf8(name(), line_number_);
  return true;
}

bool LineReader::next_unchecked(std::string_view& line) {
  if (rest_.empty()) {
    if (!reader_.next(block_)) return false;
    block_.strip_marks();
    rest_ = block_.text.view();
  }
  line = take_until(rest_, '\n');
  ++line_number_;
  return true;
}

}  // namespace nmt::text
