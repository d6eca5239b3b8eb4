#!/usr/bin/env bash
# Measures what a second host is worth on each link, with no flag but --max-time. Needs root.
#
#   NMT_DATA=DIR [CORPUS=wmt] [LIMIT=100] [SEEDS="1 2"] tests/bench/links.sh [links] [uneven] [eight]
#
# CORPUS is wmt or iwslt15-envi. `links` takes six runs of LIMIT seconds for each seed. Its gain is the fall in validation
# loss from one host to two on a fast link. `uneven` gives one host a third of a core. `eight` compares 8 hosts with
# synchronous training at equal tokens.
# shellcheck source=tests/bench/setting.bash
source "$(dirname "$0")/setting.bash"

data=${NMT_DATA:-}/${CORPUS:-wmt} limit=${LIMIT:-100}
if ((EUID != 0)) || [[ ! -d $data ]]; then
  say "skipping, as this needs root and $data"
  exit
fi
cluster=$PIPELINES/bench/slow-cluster.sh

prepare_corpus() {
  local language=de valid=newstest2013 name
  [[ $data == */wmt ]] || language=vi valid=tst2012
  nmt-clean "$(plain_or_compressed "$data/train.en")" "$(plain_or_compressed "$data/train.$language")" | nmt-shuffle -o "$work/train.tsv"
  nmt-clean "$data/$valid".{en,"$language"} | head -n 1000 >"$work/valid.tsv"
  nmt-bpe learn "$work/train.tsv" --vocab-size 8000 -o "$work/bpe"
  for name in train valid; do nmt-bpe -m "$work/bpe" "$work/$name.tsv" | nmt-shard --vocab "$work/bpe" -o "$work/$name"; done
}

# run [LAUNCHER...] -- FLAG...: validates only at the end, on the whole set.
run() {
  local launcher=()
  while [[ $1 != -- ]]; do launcher+=("$1") && shift; done
  rm -rf "$work/run"
  SECONDS=0
  hushed "${launcher[@]}" "$(command -v nmt-train)" --data "$work/train" --valid "$work/valid" --valid-every 0 -o "$work/run" \
    --device cpu --threads 1 "${@:2}" </dev/null
}

loss() { from_log 'records("valid")[-1].loss * 1000 | round / 1000'; }
speed() { from_log 'records("end")[-1] | .run_tokens / .run_seconds | round'; }

links() {
  local hosts rate trip seed losses mean alone='' gain=''
  echo "| hosts | link | round trip | width | local steps | tokens/s | whole command | losses | share of the gain |"
  while read -r hosts rate trip; do
    losses=()
    for seed in ${SEEDS:-1 2}; do
      ROUND_TRIP=$trip run "$cluster" "$hosts" "$rate" -- --max-time "${limit}s" --seed "$seed"
      losses+=("$(loss)")
    done
    mean=$(printf '%s\n' "${losses[@]}" | jq --slurp 'add / length')
    if [[ -z $alone ]]; then alone=$mean; elif [[ -z $gain ]]; then gain=$(jq --null-input "$alone - $mean"); fi
    echo "| $hosts | $rate | $trip | $(from_log 'records("start")[0] | "\(.settings.width) | \(.local_steps > 0)"') | $(speed) |" \
      "$SECONDS s | ${losses[*]} | $(jq --null-input "100 * ($alone - $mean) / ${gain:-1} | round")% |"
  done <<CASES
1 10gbit
2 10gbit
2 20mbit
2 2mbit
2 2mbit 50ms
2 200kbit
CASES
}

# The second host shares its core with two loops.
uneven() {
  local flags=(--max-time 30s --width 128 --layers 2 --decoder-layers 2) alone rate loops=()
  run taskset -c 0 -- "${flags[@]}"
  alone=$(speed)
  for _ in 1 2; do
    taskset -c 1 timeout 120 sh -c 'while :; do :; done' &
    loops+=($!)
  done
  for rate in 10gbit 20mbit; do
    # shellcheck disable=SC2016 # Each rank expands it.
    run "$cluster" 2 $rate bash -c 'exec taskset -c $OMPI_COMM_WORLD_RANK "$@"' rank -- "${flags[@]}"
    echo "a host at a third of the speed, $rate: $(speed) tokens/s, $(ratio "$(speed)" "$((alone * 4 / 3))") of the summed speeds"
  done
  kill "${loops[@]}"
}

# Synchronous training gives the same run on one rank, and in bf16 each host would send 3.5 bytes a weight and update.
eight() {
  local flags=(--width 64 --layers 3 --decoder-layers 2 --batch-tokens 6144 --max-updates 800) exact
  run -- "${flags[@]}"
  exact=$(loss)
  run "$cluster" 8 10gbit -- "${flags[@]}" --local-steps 16
  echo "8 hosts: loss $(loss) against $exact, $(ratio "$(loss)" "$exact" 3) times, with 1/$(from_log \
    'records("start")[0].parameters * 3.5 * 800 / (records("end")[0].ranks | map(.update_network_bytes) | max) | round') of bf16's bytes"
}

hushed prepare_corpus
echo "text: ${data##*/}"
(($# > 0)) || set -- links uneven eight
for part in "$@"; do
  [[ " links uneven eight " == *" $part "* ]] || wrong_usage "there is no benchmark named $part"
  "$part"
done
