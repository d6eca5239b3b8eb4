// libFuzzer's entry point.
#include "fuzz/fuzzing.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    nmt::fuzz::read_input({reinterpret_cast<const char*>(data), size});
  } catch (const nmt::Error& error) {
    if (*error.what() == '\0') std::abort();
  }
  return 0;
}
