#!/usr/bin/env bash
# Times beam-4 translation of 1,000 sentences against CTranslate2, on one exported model, in alternating runs.
#
#   [NMT_DATA=DIR] [NMT_MODEL=CKPT] [ROUNDS=3] tests/bench/decode.sh
#
# Without NMT_MODEL it first trains `tiny` for 4 epochs. Our time is that of the whole command, from raw text.
# CTranslate2's is that of its search alone, with the best batch size and threads of those that it tries first.
# shellcheck source=tests/bench/setting.bash
source "$(dirname "$0")/setting.bash"

python=$("$PIPELINES/../tests/peers/python.sh")
export HF_HUB_OFFLINE=1 PYTHONUTF8=1 LC_NUMERIC=C

model=${NMT_MODEL:-$work/run}
[[ -n ${NMT_MODEL:-} ]] || hushed nmt-train --data "$work/train" -o "$model" --arch tiny --max-epochs 4
if [[ -d ${NMT_DATA:-}/multi30k ]]; then
  paste "$NMT_DATA"/multi30k/test2016.{en,de} >"$work/test.tsv"
else
  cp "$work/valid.tsv" "$work/test.tsv"
fi
cut -f 1 "$work/test.tsv" >"$work/source"
cut -f 2 "$work/test.tsv" >"$work/reference"
hushed nmt-bpe -m "$model" "$work/source" >"$work/pieces"
hushed nmt-ckpt export "$model" -o "$work/hf"
hushed "$python" -m ctranslate2.converters.transformers --model "$work/hf" --output_dir "$work/ct2"

peer() { hushed "$python" "$PIPELINES/../tests/peers/ct2_speed.py" "$work/ct2" "$work/pieces" "$@"; }

declare -A setting seconds
for type in float32 int8; do setting[$type]=$(peer $type); done
for _ in $(seq "${ROUNDS:-3}"); do
  for precision in fp32 auto; do
    start=$EPOCHREALTIME
    hushed nmt-translate "$model" "$work/source" --no-protect --device cpu --beam 4 --precision $precision >"$work/$precision.txt"
    seconds[$precision]+=" $(awk -v start="$start" -v end="$EPOCHREALTIME" 'BEGIN { printf "%.3f", end - start }')"
  done
  for type in float32 int8; do
    read -ra words <<<"${setting[$type]}"
    seconds[$type]+=" $(peer $type "${words[@]}")"
    hushed nmt-bpe decode -m "$model" "$work/ct2.txt" >"$work/$type.txt"
  done
done

middle() { read -ra words <<<"${seconds[$1]}" && median "${words[@]}"; }
result() { echo "seconds${seconds[$1]}; BLEU $(hushed nmt-score "$work/reference" --json <"$work/$1.txt" | jq '.bleu * 100 | round / 100')"; }

for precision in fp32 auto; do echo "nmt-translate --precision $precision: $(result $precision)"; done
for type in float32 int8; do
  read -r batch inter intra <<<"${setting[$type]}"
  echo "CTranslate2 $type, $batch tokens a batch, $inter x $intra threads: $(result $type)"
done
echo "by the medians, fp32 is $(ratio "$(middle float32)" "$(middle fp32)") times as fast as CTranslate2's float32," \
  "and auto $(ratio "$(middle int8)" "$(middle auto)") times as fast as its int8"
