#!/usr/bin/env bash
# Measures minutes to a good model: BLEU on test2016 of lower-cased, tokenised Multi30k, as published scores are.
#
#   NMT_DATA=DIR [SEEDS='1 2 3'] [KEEP=DIR] tests/bench/quality.sh [transformer] [lstm]
#
# `transformer` is pipelines/multi30k.sh as it is, 15 minutes for each seed. `lstm` is that preset for 2 minutes, and for 8.
# With no argument it runs both. KEEP names a folder to leave the runs in.
# shellcheck source=tests/bench/setting.bash
source "$(dirname "$0")/setting.bash"

data=${NMT_DATA:-}/multi30k-tok
[[ -d $data ]] || { say "skipping, as NMT_DATA has no multi30k-tok folder" && exit; }

# measure NAME FLAG...: prints a line, and adds the BLEU to `scores`.
measure() {
  local dir=${KEEP:-$work}/$1
  hushed "$PIPELINES/multi30k.sh" "$data" -o "$dir" --score '--tokenize none' -- --device cpu "${@:2}" >/dev/null
  scores+=("$(awk '$1 == "BLEU" { print $2 }' "$dir/test.score")")
  echo "$1: BLEU ${scores[-1]} after" \
    "$(jq --raw-output 'select(.event == "end") | "\(.run_seconds | round) s and \(.run_tokens) tokens"' "$dir/run/log.jsonl")"
}

(($# > 0)) || set -- transformer lstm
for part in "$@"; do
  scores=()
  case $part in
    transformer)
      for seed in ${SEEDS:-1 2 3}; do measure "seed-$seed" --seed "$seed"; done
      printf '%s\n' "${scores[@]}" | awk '{ sum += $1 } END { printf "mean: BLEU %.2f\n", sum / NR }'
      ;;
    lstm) for time in 2m 8m; do measure "lstm-$time" --arch lstm --max-time $time; done ;;
    *) wrong_usage "there is no benchmark named $part" ;;
  esac
done
