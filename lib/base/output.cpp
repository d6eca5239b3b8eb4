#include "base/output.h"

namespace nmt::inline base {

Output::Output(const std::string& path) {
  if (path.empty() || path == "-") {
    standard_ = File::standard_output();
  } else {
    named_.emplace(path);
  }
}

void Output::write(std::string_view bytes) {
  if (holding_ && held_.size() + bytes.size() <= 1 << 20) return held_.append(bytes);
  flush();
  file().write(bytes);
}

void Output::flush() {
  file().write(held_.view());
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
