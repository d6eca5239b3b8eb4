#include "base/output.h"

#include "base/error.h"

namespace nmt::inline base {

Output::Output(const std::string& path, WithoutReader without_reader) : without_reader_(without_reader) {
  if (path.empty() || path == "-") {
    standard_ = File::standard_output();
  } else {
    named_.emplace(path);
  }
}

void Output::send(std::string_view bytes) {
  try {
    (named_ ? named_->file() : standard_).write(bytes);
  } catch (const QuietExit&) {
    if (without_reader_ == WithoutReader::exit) throw;
  }
}

void Output::write(std::string_view bytes) {
  if (holding_ && held_.size() + bytes.size() <= 1 << 20) return held_.append(bytes);
  flush();
  send(bytes);
}

void Output::flush() {
  send(held_.view());
  held_.clear();
  holding_ = false;
}

void Output::commit() {
  flush();
  if (named_) {
    named_->commit();
  } else {
    standard_.close();
  }
}

}  // namespace nmt::inline base
