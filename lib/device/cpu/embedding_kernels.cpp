// The embedding lookup and its gradient.
#define HWY_TARGET_INCLUDE "device/cpu/embedding_kernels.cpp"
#include "device/cpu/targets.h"

#include "device/cpu/simd-inl.h"

#include "device/cpu/bytes/byte_matrix.h"

HWY_BEFORE_NAMESPACE();
namespace nmt::device::cpu::HWY_NAMESPACE {

// A table that is kept only as bytes is one of fp32.
template <class T>
HWY_INLINE const T* entry_of(const Embed& op, int32_t id, Scratch& scratch) {
  if (op.table) return op.table.row<T>(id);
  const ByteRows& table = rows_of(*op.packed_table->bytes);
  float* const values = scratch.floats(table.cols);
  std::transform(table.rows[id], table.rows[id] + table.cols, values,
                 [scale = table.scales[id]](int8_t byte) { return scale * static_cast<float>(byte); });
  return reinterpret_cast<const T*>(values);
}

template <class T>
void embed_of(const Embed& op, const Share& share) {
  const Dropper dropper(op.dropout);
  const Vec scale = splat(op.scale);
  for (int64_t r = share.begin; r < share.end; ++r) {
    T* out = op.out.row<T>(r);
    const T* entry = entry_of<T>(op, *op.ids.row<int32_t>(r), share.scratch);
    const float* position = op.position_table ? op.position_table.row<float>(*op.positions.row<int32_t>(r)) : nullptr;
    const uint32_t key = dropper.row(r);
    for_vectors(0, op.out.cols, [&](auto part) NMT_INLINE {
      const Vec value = hn::MulAdd(part.get(entry), scale, position ? part.get(position) : zeros());
      part.put(out, dropper.apply(value, key, part.at));
    });
  }
}

// A task takes the ids whose first occurrence lies in its share of `by_id`, so no two tasks add to one row.
template <class T>
void embed_backward_of(const EmbedBackward& op, const Share& share) {
  const int32_t* ids = op.ids.row<int32_t>(0);
  const int32_t* by_id = op.by_id.row<int32_t>(0);
  const auto next_id_from = [&](int64_t at) {
    while (at > 0 && at < op.by_id.rows && ids[by_id[at]] == ids[by_id[at - 1]]) ++at;
    return at;
  };
  const Dropper dropper(op.dropout);
  const Vec scale = splat(op.scale);
  for (int64_t at = next_id_from(share.begin), end = next_id_from(share.end); at < end; ++at) {
    const int32_t r = by_id[at];
    float* entry = op.d_table.row<float>(ids[r]);
    const T* d_out = op.d_out.row<T>(r);
    const uint32_t key = dropper.row(r);
    for_vectors(0, op.d_out.cols, [&](auto part) NMT_INLINE {
      part.put(entry, hn::MulAdd(dropper.apply(part.get(d_out), key, part.at), scale, part.get(entry)));
    });
  }
}

void run(Context& context, const Embed& op) {
  context.for_shares(op.out.rows, op.out.cols, [&](const Share& share) { NMT_FOR_TYPE(op.out, embed_of, op, share); });
}

void run(Context& context, const EmbedBackward& op) {
  context.for_shares(op.d_out.rows, op.d_out.cols,
                     [&](const Share& share) { NMT_FOR_TYPE(op.d_out, embed_backward_of, op, share); });
}

}  // namespace nmt::device::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
