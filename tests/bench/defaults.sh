#!/usr/bin/env bash
# Measures the BLEU that pipelines/train.sh reaches with no flag but a limit.
#
#   NMT_DATA=DIR [LIMIT='--max-time 15m'] [KEEP=DIR] [NMT_PIPELINES=DIR] tests/bench/defaults.sh [en-vi] [multi30k] [messages:CODE]
#
# `en-vi` is IWSLT15 English-Vietnamese, tst2013. `multi30k` is lower-cased Multi30k, test2016. Both are tokenised, and
# are scored as they stand, like the published results. With no argument it runs both.
# `messages:ru` is raw text: this machine's software messages in that language, of which 2,000 are the test set.
# KEEP names a folder to leave the runs in, and NMT_PIPELINES the recipes of another release, to compare with.
# shellcheck source=tests/bench/setting.bash
source "$(dirname "$0")/setting.bash"

read -ra limit <<<"${LIMIT:---max-time 15m}"

# measure NAME FOLDER TARGET VALID TEST TOKENIZE
measure() {
  local dir=${KEEP:-$work}/$1 data=$2
  [[ -d $data ]] || { say "skipping $1, as NMT_DATA has no ${2##*/} folder" && return; }
  hushed "${NMT_PIPELINES:-$PIPELINES}/train.sh" "$(plain_or_compressed "$data/train.en")" "$(plain_or_compressed "$data/train.$3")" \
    --valid "$data/$4".{en,"$3"} --test "$data/$5".{en,"$3"} -o "$dir" -- "${limit[@]}" >/dev/null
  echo "$1: $(nmt-score "$data/$5.$3" --tokenize "$6" <"$dir/test.translation" | cut -d ' ' -f 1,2 | paste -sd ' ') after" \
    "$(jq --raw-output 'select(.event == "end") | "\(.run_seconds | round) s and \(.run_tokens) tokens"' "$dir/run/log.jsonl");" \
    "$(grep -E '^(width|layers|decoder-layers|batch-tokens) ' "$dir/run/config.toml" | paste -sd ,)"
}

# split_messages CODE: fills $work/software. The iso_* catalogues list names, which are not sentences.
split_messages() {
  local file part name
  mkdir -p "$work/software"
  find "/usr/share/locale/$1" -name '*.mo' -not -name 'iso[_-]*' | LC_ALL=C sort | while IFS= read -r file; do
    msgunfmt "$file" 2>/dev/null | nmt-clean --format po 2>/dev/null || true
  done | awk -F '\t' '!seen[$1]++' | hushed nmt-shuffle -o "$work/software/all"
  for part in test:1,2000 valid:2001,3000 train:3001,\$; do
    name=$work/software/${part%:*}
    sed -n "${part#*:}p" "$work/software/all" >"$name"
    cut -f 1 "$name" >"$name.en"
    cut -f 2 "$name" >"$name.$1"
  done
  echo "messages: $(wc -l <"$name") pairs to train on"
}

(($# > 0)) || set -- en-vi multi30k
for part in "$@"; do
  case $part in
    en-vi) measure en-vi "${NMT_DATA:-}/iwslt15-envi" vi tst2012 tst2013 none ;;
    multi30k) measure multi30k "${NMT_DATA:-}/multi30k-tok" de val test2016 none ;;
    messages:?*)
      split_messages "${part#*:}"
      measure "messages-${part#*:}" "$work/software" "${part#*:}" valid test auto
      ;;
    *) wrong_usage "there is no benchmark named $part" ;;
  esac
done
