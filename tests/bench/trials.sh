#!/usr/bin/env bash
# Compares recipes on validation data: it trains once for each set of flags, and prints a line for each run.
#
#   NMT_DATA=DIR [PAIRS=N] [VOCAB=N] [SEEDS='1 2'] [FACTORS='0.5 1 2'] [KEEP=DIR] tests/bench/trials.sh CORPUS 'NMT-TRAIN FLAGS'...
#
# CORPUS is `en-vi`, `multi30k` or `messages:CODE`, as in defaults.sh. PAIRS takes a random part of it, and VOCAB is the
# number of subwords. KEEP names a folder in which the shards wait for the next call. FACTORS multiply the rate.
# The loss is in nats for each word of the references, so that it compares runs with different subwords.
#
# Examples:
#   PAIRS=33000 tests/bench/trials.sh en-vi '--max-epochs 2 --weight-decay '{0.1,0.2}
#   FACTORS='0.5 1 2' tests/bench/trials.sh multi30k '--max-updates 150 --layers 1 --width '{64,256,1024}
# shellcheck source=tests/bench/common.bash
source "$(dirname "$0")/common.bash"
# shellcheck source=tests/bench/corpora.bash
source "$(dirname "$0")/corpora.bash"

(($# > 1)) || wrong_usage "give a corpus, and the flags of at least one run"
corpus=$1
data=${KEEP:-$work}/$corpus-${PAIRS:-all}-${VOCAB:=8000}

make_shards() {
  find_corpus "$corpus"
  [[ -n $tokenize ]] || exit 1
  mkdir -p "$data"
  hushed nmt-clean "${train_files[@]}" -o "$work/clean.tsv"
  hushed nmt-shuffle "$work/clean.tsv" | sed -n "1,${PAIRS:-\$}p" >"$data/train.tsv"
  paste "${valid_files[@]}" >"$data/valid.tsv"
  hushed shard_sets "$data" "$VOCAB"
  echo "$tokenize" >"$data/tokenize"
}
[[ -f $data/tokenize ]] || make_shards

# The end of a sentence counts as a token.
count_tokens() { cut -f 2 | awk '{ count += NF + 1 } END { print count }'; }
tokens_a_word=$(ratio "$(hushed nmt-bpe -m "$data/bpe" "$data/valid.tsv" | count_tokens)" "$(count_tokens <"$data/valid.tsv")" 6)

new_run() { hushed nmt-train --data "$data/train" --valid "$data/valid" --valid-every 0 -o "$work/run" "$@"; }

trial() {
  new_run "$@"
  cut -f 1 "$data/valid.tsv" | hushed nmt-translate "$work/run" -o "$work/translation"
  printf '%s %s: %s, %s, %s\n' "${data##*/}" "$*" \
    "$(from_log "records(\"valid\")[-1] | \"loss \(.final.nll * $tokens_a_word * 1000 | round / 1000)\"")" \
    "$(nmt-score <(cut -f 2 "$data/valid.tsv") --tokenize "$(<"$data/tokenize")" <"$work/translation" | cut -d ' ' -f 1,2 | paste -sd ' ')" \
    "$(from_log 'records("end")[-1] | "\(.run_seconds | round) s"')"
  rm -r "$work/run"
}

for flags in "${@:2}"; do
  read -ra words <<<"$flags"
  for factor in ${FACTORS:-1}; do
    rate=()
    [[ $factor == 1 ]] || rate=(--lr "$(new_run "${words[@]}" --dry-run | awk -v factor="$factor" '$1 == "lr" { print $3 * factor }')")
    for seed in ${SEEDS:-1}; do trial "${words[@]}" "${rate[@]}" --seed "$seed"; done
  done
done
