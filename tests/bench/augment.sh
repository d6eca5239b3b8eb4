#!/usr/bin/env bash
# Measures what `nmt-train --augment` gains on unusual input, and what it costs on plain text. It trains the same small
# model without and with it, and translates the validation set with --no-protect, so that the model is on its own.
#
#   NMT_DATA=DIR [UPDATES=1000] [RUNS="plain augmented"] [AUGMENT="all"] [CAPITALS=0.5] [VOCAB=8000] [KEEP=DIR] \
#     tests/bench/augment.sh [NMT-TRAIN FLAGS]
#
# DIR holds raw multi30k/{train,val}.{en,de}. An epoch is about 250 updates. AUGMENT lists the values of --augment, and
# CAPITALS and VOCAB go to nmt-bpe learn for that run; the plain one has 5,000 subwords. KEEP keeps the runs in a folder,
# where a second call finds them.
# shellcheck source=pipelines/common.bash
source "$(dirname "$0")/../../pipelines/common.bash"

[[ ${1-} != --help ]] || show_help
data=${NMT_DATA-}/multi30k
[[ -d $data ]] || wrong_usage "set NMT_DATA to a folder that has multi30k"
need_tools
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
work=${KEEP:-$scratch}
export LC_ALL=C.UTF-8
TIMEFORMAT=%U

hushed() { "$@" 2>"$scratch/messages" || die "$(<"$scratch/messages")"; }
capitals() { sed 's/ß/ss/g; s/.*/\U&/'; }
without_stop() { sed 's/[.!?]$//'; }

# Each case is NAME.en and its reference, NAME.de.
make_cases() {
  local side
  for side in en de; do
    cp "$data/val.$side" "$scratch/plain.$side"
    capitals <"$data/val.$side" >"$scratch/capitals.$side"
    without_stop <"$data/val.$side" >"$scratch/unpunctuated.$side"
  done
  sed -E 's/(^| )(.)/\1\U\2/g' "$data/val.en" >"$scratch/title.en"
  # Two letters change places in the first word of six or more.
  sed -E 's/ ([a-z]{2})([a-z])([a-z])([a-z]{2})/ \1\3\2\4/' "$data/val.en" >"$scratch/typos.en"
  cp "$data/val.de" "$scratch/title.de"
  cp "$data/val.de" "$scratch/typos.de"
}

# prepare DIR CAPITALS SIZE
prepare() {
  local name
  nmt-clean "$data"/train.{en,de} -o "$1/train.tsv" &&
    nmt-clean "$data"/val.{en,de} -o "$1/val.tsv" &&
    nmt-bpe learn "$1/train.tsv" --vocab-size "$3" --capitals "$2" -o "$1/bpe" || return
  for name in train val; do nmt-bpe -m "$1/bpe" "$1/$name.tsv" | nmt-shard --vocab "$1/bpe" -o "$1/$name" || return; done
}

# bleu DIR CASE
bleu() {
  hushed nmt-translate "$1/run" "$scratch/$2.en" --no-protect -o "$1/$2.out"
  hushed nmt-score "$scratch/$2.de" --json <"$1/$2.out" | jq '.bleu * 10 | round / 10'
}

make_cases
for run in ${RUNS:-plain augmented}; do
  dir=$work/$run flags=() weight=0 size=5000
  if [[ $run != plain ]]; then
    weight=${CAPITALS:-0.5} size=${VOCAB:-8000}
    for name in ${AUGMENT:-all}; do flags+=(--augment "$name"); done
  fi
  mkdir -p "$dir"
  hushed prepare "$dir" "$weight" "$size"
  { time hushed nmt-train --data "$dir/train" --valid "$dir/val" --arch tiny --decoder-layers 2 --valid-every 0 \
    --max-updates "${UPDATES:-1000}" "${flags[@]}" "$@" -o "$dir/run"; } 2>"$scratch/time" || die "$(<"$scratch/time")"
  plain=$(bleu "$dir" plain) upper=$(bleu "$dir" capitals)
  echo "$run, $(<"$scratch/time") s of processor time: BLEU $plain on plain text, $upper in capitals" \
    "($(jq -n "100 * $upper / ([$plain, 0.1] | max) | round")%), $(bleu "$dir" title) in title case," \
    "$(bleu "$dir" typos) with a typo, $(bleu "$dir" unpunctuated) with no full stop"
done
