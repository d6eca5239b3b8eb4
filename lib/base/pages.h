// Large blocks of host memory, straight from the kernel and in huge pages where it grants them.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

namespace nmt::inline base {

using Pages = std::unique_ptr<void, std::function<void(void*)>>;

// A page takes memory only once it is touched.
Pages allocate_pages(int64_t bytes);

}  // namespace nmt::inline base
