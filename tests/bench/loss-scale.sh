#!/usr/bin/env bash
# Compares the gradient's norm in fp16 and in fp32, at the batch size and vocabulary of recipes/ott-big-en-de.toml.
#
#   NMT_DATA=DIR tests/bench/loss-scale.sh
#
# The model is narrow, as only the batch and the vocabulary make a token's gradient too small for fp16.
# shellcheck source=tests/bench/setting.bash
source "$(dirname "$0")/setting.bash"

[[ -d ${NMT_DATA:-}/wmt ]] || { say "skipped, as NMT_DATA has no wmt folder" && exit 0; }
hushed prepare_wmt
declare -A norm
for precision in fp32 fp16; do
  rm -rf "$work/run"
  hushed nmt-train --data "$work/train" -o "$work/run" --config "$PIPELINES/recipes/ott-big-en-de.toml" --device cpu \
    --layers 1 --width 16 --ffn 32 --heads 1 --max-updates 1 --precision $precision
  norm[$precision]=$(from_log 'records("train")[0].grad_norm')
  echo "$precision: the gradient of $(from_log 'records("train")[0].tokens') tokens has a norm of ${norm[$precision]}"
done
echo "fp16 over fp32: $(ratio "${norm[fp16]}" "${norm[fp32]}" 5)"
