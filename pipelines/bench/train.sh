#!/usr/bin/env bash
# Times `tiny` against PyTorch in alternating runs, and measures the memory of `base`.
#
#   [NMT_DATA=DIR] [ROUNDS=3] pipelines/bench/train.sh
# shellcheck source=pipelines/bench/setting.bash
source "$(dirname "$0")/setting.bash"

python=$("$PIPELINES/bench/python.sh")

# Keeping freed memory makes PyTorch up to 40% faster; a fair comparison grants it.
peer() {
  GLIBC_TUNABLES=glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=17179869184:glibc.malloc.hugetlb=1 \
    hushed "$python" "$PIPELINES/../tests/peers/torch_speed.py" "$work/bpe" "$work/train.tsv" "$@"
}

ours=() theirs=()
for _ in $(seq "${ROUNDS:-3}"); do
  train -- --arch tiny --max-updates 30
  ours+=("$(tokens_a_second 10)")
  theirs+=("$(peer --arch tiny --warm-up 10 --updates 20)")
done
echo "tiny, target tokens/s: nmt-train ${ours[*]}; PyTorch ${theirs[*]}"
echo "tiny: $(ratio "$(median "${ours[@]}")" "$(median "${theirs[@]}")") times PyTorch, by the medians"

train env time --format %M --output "$work/memory" -- --arch base --max-updates 4 --save-every 2
echo "base: $(tokens_a_second 1) target tokens/s; $(ratio "$(<"$work/memory")" 976562.5) GB at the most, with saving"
