#!/usr/bin/env bash
# Times training against PyTorch in alternating runs, both with Adam, or for `auto` with Muon and a sampled softmax.
#
#   [NMT_DATA=DIR] [ROUNDS=5] [UPDATES=N] tests/bench/train.sh [auto] [tiny] [lstm] [base] [wmt] [ops] [memory]
#
# A round times UPDATES of each, after a warm-up: by default 15, and 8 for `base`. The result is the median of the
# rounds' ratios, and their range shows how much the machine drifted.
# `wmt` is `base` on the long sentences of $NMT_DATA/wmt, with 32,000 subwords. `ops` gives the time of each op of `tiny`
# and `lstm`, with their own recipes, and `memory` the most that `base` takes. With no argument it runs them all.
# shellcheck source=tests/bench/setting.bash
source "$(dirname "$0")/setting.bash"

peer() {
  hushed env "$TORCH_ALLOCATOR" "$python" "$PIPELINES/../tests/peers/torch_speed.py" "$work/bpe" "$work/train.tsv" "$@"
}

peak=0 # the most GFLOP/s that any run has measured at its start

# compare TITLE ARCH WARM_UP UPDATES [FLAG]...
compare() {
  local ours=() theirs=() ratios=() rates=() python own
  python=$("$PIPELINES/../tests/peers/python.sh")
  for _ in $(seq "${ROUNDS:-5}"); do
    train -- --arch "$2" --max-updates $(($3 + $4)) "${@:5}"
    ours+=("$(tokens_a_second "$3")")
    rates+=("$(from_log "records(\"train\")[$3:] | (map(.ranks[0].flops) | add) / (map(.seconds) | add) / 1e9 | round")")
    own=$(from_log 'records("start")[0].ranks[0].peak_flops / 1e9 | round')
    peak=$((own > peak ? own : peak))
    theirs+=("$(peer --arch "$2" --warm-up "$3" --updates "$4")")
    ratios+=("$(ratio "${ours[-1]}" "${theirs[-1]}")")
  done
  echo "$1, target tokens/s: nmt-train in $(from_log 'records("start")[0].precision') ${ours[*]}; PyTorch ${theirs[*]}"
  echo "$1: $(median "${ratios[@]}") times PyTorch ($(extremes "${ratios[@]}"));" \
    "$(median "${rates[@]}") GFLOP/s, $(ratio "$(median "${rates[@]}")" "$peak") of the peak of $peak"
}

wmt() {
  local work=$work/wmt
  [[ -d ${NMT_DATA:-}/wmt ]] || { say "skipping wmt, as NMT_DATA has no wmt folder" && return; }
  mkdir -p "$work"
  hushed prepare_wmt
  compare "base on WMT" base 1 "${UPDATES:-8}"
}

ops() {
  local arch
  for arch in tiny lstm; do
    train -- --arch $arch --optimizer muon --batch-tokens 2048 --max-updates 15 --trace 6:15
    echo "$arch:"
    sed -n '/^  /p' "$work/messages"
  done
}

memory() {
  train env time --format %M --output "$work/memory" -- --arch base --max-updates 2 --save-every 1
  echo "base: $(ratio "$(<"$work/memory")" 976562.5) GB at the most, with saving"
}

(($# > 0)) || set -- auto tiny lstm base wmt ops memory
for part in "$@"; do
  case $part in
    auto) compare auto auto 3 "${UPDATES:-15}" --width 256 --layers 5 --decoder-layers 2 --optimizer muon ;;
    tiny | lstm) compare "$part" "$part" 3 "${UPDATES:-15}" ;;
    base) compare base base 1 "${UPDATES:-8}" ;;
    wmt | ops | memory) "$part" ;;
    *) wrong_usage "there is no benchmark named $part" ;;
  esac
done
