#!/usr/bin/env bash
# Measures the BLEU that pipelines/train.sh reaches with no flag but a limit, on the usual test sets.
#
#   NMT_DATA=DIR [LIMIT='--max-time 15m'] [KEEP=DIR] [NMT_PIPELINES=DIR] tests/bench/defaults.sh [en-vi] [multi30k]
#
# `en-vi` is IWSLT15 English-Vietnamese, tst2013. `multi30k` is lower-cased Multi30k, test2016. Both are tokenised, and
# are scored as they stand, like the published results. With no argument it runs both.
# KEEP names a folder to leave the runs in, and NMT_PIPELINES the recipes of another release, to compare with.
# shellcheck source=tests/bench/setting.bash
source "$(dirname "$0")/setting.bash"

read -ra limit <<<"${LIMIT:---max-time 15m}"

# measure NAME FOLDER TARGET VALID TEST
measure() {
  local dir=${KEEP:-$work}/$1 data=${NMT_DATA:-}/$2
  [[ -d $data ]] || { say "skipping $1, as NMT_DATA has no $2 folder" && return; }
  hushed "${NMT_PIPELINES:-$PIPELINES}/train.sh" "$(plain_or_compressed "$data/train.en")" "$(plain_or_compressed "$data/train.$3")" \
    --valid "$data/$4".{en,"$3"} --test "$data/$5".{en,"$3"} -o "$dir" -- "${limit[@]}" >/dev/null
  echo "$1: BLEU $(nmt-score "$data/$5.$3" --tokenize none <"$dir/test.translation" | awk '$1 == "BLEU" { print $2 }') after" \
    "$(jq --raw-output 'select(.event == "end") | "\(.run_seconds | round) s and \(.run_tokens) tokens"' "$dir/run/log.jsonl");" \
    "$(grep -E '^(width|layers|decoder-layers|batch-tokens) ' "$dir/run/config.toml" | paste -sd ,)"
}

(($# > 0)) || set -- en-vi multi30k
for part in "$@"; do
  case $part in
    en-vi) measure en-vi iwslt15-envi vi tst2012 tst2013 ;;
    multi30k) measure multi30k multi30k-tok de val test2016 ;;
    *) wrong_usage "there is no benchmark named $part" ;;
  esac
done
