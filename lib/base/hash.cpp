#include "base/hash.h"

#include <fmt/format.h>
#include <xxhash.h>

#include <new>

namespace nmt::inline base {
namespace {

XXH3_state_t* typed(void* state) { return static_cast<XXH3_state_t*>(state); }

}  // namespace

uint64_t hash_bytes(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

StreamHash::StreamHash() : state_(XXH3_createState(), [](void* state) { XXH3_freeState(typed(state)); }) {
  if (!state_) throw std::bad_alloc();
  XXH3_64bits_reset(typed(state_.get()));
}

void StreamHash::add(std::string_view bytes) { XXH3_64bits_update(typed(state_.get()), bytes.data(), bytes.size()); }

uint64_t StreamHash::value() const { return XXH3_64bits_digest(typed(state_.get())); }

std::string format_hash(uint64_t hash) { return fmt::format("{:016x}", hash); }

}  // namespace nmt::inline base
