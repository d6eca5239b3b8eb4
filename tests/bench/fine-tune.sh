#!/usr/bin/env bash
# Measures fine-tuning: its speed against PyTorch, what it gains and forgets, and the memory that a large model takes.
#
#   NMT_DATA=DIR [NMT_T5=FOLDER] [ROUNDS=3] [NMT_PIPELINES=DIR] tests/bench/fine-tune.sh [speed] [quality] [forgetting] [memory]
#
# The model is t5-small, which is downloaded unless NMT_T5 names it. `speed` and `quality` train on the memory
# formats/tico19.en-fr.tmx of NMT_DATA. The latter scores 400 other pairs of it, with the recipes of another release if
# NMT_PIPELINES names them. `forgetting` tunes on 500 pairs of multi30k, with and without text from wmt, and scores 200
# lines of each. `memory` trains t5-base, and a model of NLLB-600M's shape with 32,000 subwords.
# shellcheck source=tests/bench/setting.bash
source "$(dirname "$0")/setting.bash"

if [[ ! -f ${NMT_DATA:-}/formats/tico19.en-fr.tmx || ! -d $NMT_DATA/wmt || ! -d $NMT_DATA/multi30k ]]; then
  say "skipped, as NMT_DATA lacks formats/tico19.en-fr.tmx, wmt or multi30k"
  exit 0
fi
t5=${NMT_T5:-$("$PIPELINES/fetch-model.sh" google-t5/t5-small)}
into_french='translate English to French: '
hushed nmt-clean "$NMT_DATA/formats/tico19.en-fr.tmx" --dedup -o "$work/memory.tsv"
hushed nmt-shuffle "$work/memory.tsv" -o "$work/memory.tsv"

# shard MODEL PAIRS: into $work/tuning.
shard() { nmt-bpe -m "$1" "$2" | nmt-shard --vocab "$1" -o "$work/tuning"; }

# tune MODEL FLAG...: a new run, in $work/run, with the defaults. Its peak memory in kB goes to $work/peak.
tune() {
  rm -rf "$work/run"
  hushed env time -f %M -o "$work/peak" nmt-train --data "$work/tuning" -o "$work/run" --device cpu --log-every 1 --init-from "$@"
}

speed() {
  local python round ours theirs ratios=()
  python=$("$PIPELINES/../tests/peers/python.sh")
  hushed nmt-ckpt import "$t5" --prefix "$into_french" -o "$work/t5"
  hushed shard "$work/t5" "$work/memory.tsv"
  for round in $(seq "${ROUNDS:-3}"); do
    tune "$work/t5" --max-updates 14
    ours=$(tokens_a_second 2)
    theirs=$(hushed env "$TORCH_ALLOCATOR" "$python" "$PIPELINES/../tests/peers/finetune_speed.py" "$t5" "$work/memory.tsv" --prefix "$into_french")
    ratios+=("$(ratio "$ours" "$theirs")")
    echo "speed, round $round: $ours target tokens/s, and PyTorch $theirs: ${ratios[-1]}"
  done
  echo "speed: $(median "${ratios[@]}") times PyTorch's ($(extremes "${ratios[@]}"))"
}

quality() {
  head -n 400 "$work/memory.tsv" >"$work/held-out.tsv"
  tail -n +401 "$work/memory.tsv" >"$work/rest.tsv"
  hushed env time -f '%e s, and %U s of the processor' -o "$work/took" "${NMT_PIPELINES:-$PIPELINES}/train.sh" "$work/rest.tsv" \
    --test "$work/held-out.tsv" --from "$t5" --prefix "$into_french" -o "$work/tuned" | tail -n 2
  jq --slurp --raw-output 'map(select(.event == "train")) | "quality: \(map(.tokens) | add) tokens in \(map(.seconds) | add | round) s of updates"' \
    "$work/tuned/run/log.jsonl"
  echo "quality: the whole command took $(<"$work/took")"
}

news_bleu() {
  head -n 200 "$NMT_DATA/wmt/newstest2014.en" | hushed nmt-translate "$1" |
    nmt-score <(head -n 200 "$NMT_DATA/wmt/newstest2014.de") | awk '$1 == "BLEU" { print $2 }'
}

forgetting() {
  local share
  head -n 500 "$work/train.tsv" >"$work/captions.tsv"
  head -n 200 "$work/valid.tsv" >"$work/captions-test.tsv"
  for share in 0 0.5; do
    hushed "$PIPELINES/train.sh" "$work/captions.tsv" --test "$work/captions-test.tsv" --from "$t5" \
      --prefix 'translate English to German: ' --mix "$NMT_DATA"/wmt/newstest2013.{en,de} --mix-ratio $share -o "$work/mix-$share" | tail -n 2
    echo "forgetting: --mix-ratio $share gives the above on captions, and BLEU $(news_bleu "$work/mix-$share") on news"
  done
  echo "forgetting: before, BLEU $(news_bleu "$work/mix-0/original.safetensors") on news"
}

memory() {
  local rank
  hushed nmt-ckpt import "$("$PIPELINES/fetch-model.sh" google-t5/t5-base)" --prefix "$into_french" -o "$work/base"
  hushed shard "$work/base" "$work/memory.tsv"
  tune "$work/base" --max-updates 2
  echo "memory: updating and saving t5-base take $(ratio "$(<"$work/peak")" 976562) GB"
  local work=$work/wmt
  mkdir "$work"
  hushed prepare_wmt
  mv "$work/train" "$work/tuning"
  # Our pre-norm Transformer is exported as M2M100, which is NLLB's family.
  hushed nmt-train --data "$work/tuning" -o "$work/large" --device cpu --arch big --layers 12 --batch-tokens 16 --max-updates 1
  hushed nmt-ckpt export "$work/large" -o "$work/hf"
  rm -r "$work/large"
  hushed env time -f %M -o "$work/peak" nmt-ckpt import "$work/hf" -o "$work/large"
  echo "memory: importing $(du -m "$work/large" | cut -f 1) MiB takes $(($(<"$work/peak") / 1024)) MiB"
  rm -r "$work/hf"
  for rank in 0 16; do
    tune "$work/large" --max-updates 2 --adapter-rank $rank
    echo "memory: updating and saving with --adapter-rank $rank take $(ratio "$(<"$work/peak")" 976562) GB"
  done
}

(($# > 0)) || set -- speed quality forgetting memory
for part in "$@"; do
  case $part in
    speed | quality | forgetting | memory) $part ;;
    *) wrong_usage "there is no part named $part" ;;
  esac
done
