#!/usr/bin/env bash
# Measures the BLEU that pipelines/train.sh reaches with no flag but a limit.
#
#   NMT_DATA=DIR [LIMIT='--max-time 15m'] [KEEP=DIR] [NMT_PIPELINES=DIR] tests/bench/defaults.sh [en-vi] [multi30k] [messages:CODE]
#
# `en-vi` is IWSLT15 English-Vietnamese, tst2013. `multi30k` is lower-cased Multi30k, test2016. Both are tokenised, and
# are scored as they stand, like the published results. With no argument it runs both.
# `messages:ru` is raw text: this machine's software messages in that language, of which 2,000 are the test set.
# KEEP names a folder to leave the runs in, and NMT_PIPELINES the recipes of another release, to compare with.
# shellcheck source=tests/bench/common.bash
source "$(dirname "$0")/common.bash"
# shellcheck source=tests/bench/corpora.bash
source "$(dirname "$0")/corpora.bash"

read -ra limit <<<"${LIMIT:---max-time 15m}"

(($# > 0)) || set -- en-vi multi30k
for corpus in "$@"; do
  find_corpus "$corpus"
  [[ -n $tokenize ]] || continue
  dir=${KEEP:-$work}/${corpus/:/-}
  hushed "${NMT_PIPELINES:-$PIPELINES}/train.sh" "${train_files[@]}" --valid "${valid_files[@]}" --test "${test_files[@]}" \
    -o "$dir" -- "${limit[@]}" >/dev/null
  echo "$corpus: $(nmt-score "${test_files[1]}" --tokenize "$tokenize" <"$dir/test.translation" | cut -d ' ' -f 1,2 | paste -sd ' ') after" \
    "$(jq --raw-output 'select(.event == "end") | "\(.run_seconds | round) s and \(.run_tokens) tokens"' "$dir/run/log.jsonl");" \
    "$(grep -E '^(width|layers|decoder-layers|batch-tokens) ' "$dir/run/config.toml" | paste -sd ,)"
done
