#!/usr/bin/env bash
# Measures training with --precision auto: its speed against 16 or 32 bits, and what it learns against fp32.
#
#   [NMT_DATA=DIR] [NMT_RELEASE=BIN] [ROUNDS=5] [EPOCHS=8] tests/bench/precision.sh [tiny] [small] [base] [quality]
#
# A preset runs ROUNDS times with each side, in turn, with Adam and 4,096 tokens an update. The other side is `auto` of
# the programs in NMT_RELEASE, or else our bf16 where the processor has it, and fp32 where not. `quality` trains `tiny`
# with its own recipe for EPOCHS, and scores test2016 of Multi30k, in fp32 for both. With no part it runs them all.
# shellcheck source=tests/bench/setting.bash
source "$(dirname "$0")/setting.bash"

precision() { from_log 'records("start")[0].precision'; }

train_other() {
  if [[ -n ${NMT_RELEASE:-} ]]; then
    PATH=$NMT_RELEASE:$PATH train -- "$@"
  elif grep -q avx512_bf16 /proc/cpuinfo; then
    train -- "$@" --precision bf16
  else
    train -- "$@" --precision fp32
  fi
}

# speed ARCH WARM_UP UPDATES
speed() {
  local flags=(--arch "$1" --max-updates $(($2 + $3))) ours=() theirs=() ratios=() own
  for _ in $(seq "${ROUNDS:-5}"); do
    train -- "${flags[@]}"
    ours+=("$(tokens_a_second "$2")") own=$(precision)
    train_other "${flags[@]}"
    theirs+=("$(tokens_a_second "$2")")
    ratios+=("$(ratio "${ours[-1]}" "${theirs[-1]}")")
  done
  echo "$1, target tokens/s: $own ${ours[*]}; $(precision) ${theirs[*]}"
  echo "$1: $(median "${ratios[@]}") times as fast ($(extremes "${ratios[@]}"))"
}

quality() {
  local type bleu
  [[ -d ${NMT_DATA:-}/multi30k ]] || { say "skipping quality, as NMT_DATA has no multi30k folder" && return; }
  for type in auto fp32; do
    rm -rf "$work/run"
    hushed nmt-train --data "$work/train" --valid "$work/valid" -o "$work/run" --device cpu --arch tiny \
      --max-epochs "${EPOCHS:-8}" --precision $type
    hushed nmt-translate "$work/run" "$NMT_DATA/multi30k/test2016.en" --device cpu --precision fp32 --no-protect -o "$work/found"
    bleu=$(hushed nmt-score "$NMT_DATA/multi30k/test2016.de" --json <"$work/found" | jq '.bleu * 100 | round / 100')
    echo "quality, $(precision): validation loss $(from_log 'records("valid")[-1].loss * 1e4 | round / 1e4'), BLEU $bleu"
  done
}

(($# > 0)) || set -- tiny small base quality
for part in "$@"; do
  case $part in
    tiny) speed tiny 3 12 ;;
    small) speed small 2 6 ;;
    base) speed base 1 2 ;;
    quality) quality ;;
    *) wrong_usage "there is no part named $part" ;;
  esac
done
