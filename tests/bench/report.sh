#!/usr/bin/env bash
# Checks nmt-report against runs whose limit is known, and measures what its evidence costs. Exits 1 on a miss.
#
#   [NMT_DATA=DIR] tests/bench/report.sh [bottlenecks] [verdicts] [prediction] [overhead] [million]
#
# With no argument it runs all, in about 5 minutes. The parts with rate-limited links need root.
# shellcheck source=tests/bench/setting.bash
source "$(dirname "$0")/setting.bash"

cluster=$PIPELINES/bench/slow-cluster.sh
little=(--arch tiny --layers 1 --width 64 --ffn 128 --threads 1)
misses=0

reported() { nmt-report "$work/run" --json "${@:2}" | jq --raw-output "def percent: . * 1000 | round / 10; $1"; }

# anew FLAG...: as `train`, but on other data.
anew() { rm -rf "$work/run" && hushed nmt-train --device cpu -o "$work/run" "$@"; }

# judge TEXT CONDITION: the condition is for awk.
judge() {
  if awk "BEGIN { exit !($2) }"; then echo "ok    $1"; else echo "MISS  $1" && ((++misses)); fi
}

expect_bottleneck() {
  judge "$2: $(reported '"\(.bottleneck), \(.step_time.shares[.bottleneck] // 0 | percent)% of the time"')" \
    "\"$(reported .bottleneck)\" == \"$1\""
}

bottlenecks() {
  local few=("${little[@]}" --batch-tokens 1024 --max-updates 30)
  local_launcher 2
  train -- "${few[@]}"
  expect_bottleneck compute "one rank"
  train "${mpirun[@]}" -- "${few[@]}"
  expect_bottleneck compute "two ranks"
  if ((EUID == 0)); then
    train "$cluster" 2 100mbit -- "${few[@]}" --max-updates 12
    expect_bottleneck network "two hosts at 100 Mbit/s"
  fi
  # shellcheck disable=SC2016 # Each rank expands it.
  train "${mpirun[@]}" bash -c 'if ((OMPI_COMM_WORLD_RANK == 1)); then
      timeout 60 taskset -c 1 sh -c "while kill -0 $$; do :; done" >/dev/null 2>&1 &
    fi
    exec taskset -c "$OMPI_COMM_WORLD_RANK" "$@"' rank -- "${few[@]}" --batch-tokens 2048
  expect_bottleneck stragglers "rank 1 shares its core with a busy loop"
  anew --data "$work/train:0.0001" "${few[@]}" --width 16
  expect_bottleneck data "the shards are read for one pair in 10,000"
  train -- "${few[@]}" --batch-tokens 32 --save-every 1 --keep-last 1
  expect_bottleneck checkpoints "a checkpoint at each update"
}

# expect_verdict VERDICT TEXT UPDATES FLAG...: a run of twice the length shows whether more training would have paid.
expect_verdict() {
  local verdict best longer
  anew "${@:4}" --max-updates "$3" --valid-every $(($3 / 12))
  verdict=$(reported .convergence.verdict) best=$(reported .convergence.best_perplexity)
  anew "${@:4}" --max-updates $((2 * $3)) --valid-every $(($3 / 12))
  longer=$(reported .convergence.best_perplexity)
  judge "$(printf '%s, %d updates: %s; best perplexity %.2f, and %.2f with twice the updates' "$2" "$3" "$verdict" "$best" "$longer")" \
    "\"$verdict\" == \"$1\" && ($longer < 0.98 * $best) == (\"$1\" == \"undertrained\")"
}

# On parts of the text, with few subwords, so that a model soon gets as far as it can.
verdicts() {
  local name flags=(--batch-tokens 256 --dropout 0 --log-every 10 "${little[@]}")
  head -n 2000 "$work/train.tsv" >"$work/some.tsv"
  head -n 100 "$work/train.tsv" >"$work/few.tsv"
  head -n 200 "$work/valid.tsv" >"$work/few-valid.tsv"
  for name in train valid; do sed -E 's/ [^\t]*//g' "$work/$name.tsv" >"$work/words-$name.tsv"; done
  hushed nmt-bpe learn "$work/some.tsv" --vocab-size 500 -o "$work/few-bpe"
  for name in some few few-valid words-train words-valid; do
    nmt-bpe -m "$work/few-bpe" "$work/$name.tsv" 2>/dev/null | hushed nmt-shard --vocab "$work/few-bpe" -o "$work/$name"
  done
  expect_verdict undertrained "2,000 pairs" 180 "${flags[@]}" --data "$work/some" --valid "$work/few-valid"
  for name in adamw muon; do
    expect_verdict converged "the first word of each pair, $name" 2400 "${flags[@]}" --data "$work/words-train" \
      --valid "$work/words-valid" --width 32 --ffn 64 --optimizer $name
  done
  expect_verdict overfitted "100 pairs" 300 "${flags[@]}" --data "$work/few" --valid "$work/few-valid"
}

# A link is its rate and its round trip. The run on each link predicts those on all the others.
prediction() {
  local from to predicted links=(100mbit/0 1gbit/0 10gbit/0 100mbit/20ms 1gbit/20ms 10gbit/20ms)
  local -A measured
  for from in "${links[@]}"; do
    ROUND_TRIP=$([[ $from == */0 ]] || echo "${from#*/}") train "$cluster" 2 "${from%/*}" -- --arch tiny --batch-tokens 2048 --max-updates 31
    measured[$from]=$(reported .step_time.mean)
    mv "$work/run" "$work/run-${from/\//-}"
  done
  for from in "${links[@]}"; do
    for to in "${links[@]}"; do
      [[ $to != "$from" ]] || continue
      predicted=$(nmt-report "$work/run-${from/\//-}" --json --link "${to%/*}" --latency "${to#*/}" --ranks 2 | jq '.prediction.steps[0].step_seconds')
      judge "$(printf 'from %s to %s: predicted %.3f s, measured %.3f s' "$from" "$to" "$predicted" "${measured[$to]}")" \
        "($predicted / ${measured[$to]} - 1) ^ 2 < 0.1 ^ 2"
    done
  done
}

# Each update that probes the noise is compared with its two neighbours, so a drift of the machine's speed cancels.
overhead() {
  local share
  train -- --arch tiny --batch-tokens 1536 --max-updates 257
  share=$(from_log 'records("end")[0] | .logging_seconds / .run_seconds * 1e5 | round / 1000')
  judge "tiny, a record and TensorBoard events at every update: $share% of the time" "$share < 1"
  # shellcheck disable=SC2016 # These are jq's variables.
  share=$(from_log 'records("train") as $all | [range($all | length) | select($all[.].noise_samples) |
    $all[.].seconds - ($all[. - 1].seconds + $all[. + 1].seconds) / 2] | add / ($all | map(.seconds) | add) * 1e5 | round / 1000')
  judge "tiny, one rank and one micro-batch, measuring the gradient's noise: $share% of the time" "$share < 1"
}

# A real run's records, again and again under rising numbers.
million() {
  local start seconds bytes
  train -- "${little[@]}" --batch-tokens 256 --max-updates 128
  awk -v total=1000000 'NR == 1 { print } /"event":"train"/ { at = match($0, /"update":[0-9]+/)
      before[count + 0] = substr($0, 1, at + 8); after[count++] = substr($0, at + RLENGTH) }
    END { for (i = 0; i < total; i++) print before[i % count] (i + 1) after[i % count] }' "$work/run/log.jsonl" >"$work/long.jsonl"
  mv "$work/long.jsonl" "$work/run/log.jsonl"
  start=$EPOCHREALTIME
  [[ $(reported .time.updates --html "$work/page.html") == 1000000 ]] || die "the report has not counted a million updates"
  seconds=$(awk "BEGIN { printf \"%.2f\", $EPOCHREALTIME - $start }")
  bytes=$(wc -c <"$work/page.html")
  judge "a million records in $(($(wc -c <"$work/run/log.jsonl") / 1000000)) MB: $seconds s, and a page of $((bytes / 1000)) kB" \
    "$seconds < 5 && $bytes < 2e6"
}

(($# > 0)) || set -- bottlenecks verdicts prediction overhead million
for part in "$@"; do
  case $part in
    prediction) if ((EUID == 0)); then "$part"; else say "skipping $part, which needs root"; fi ;;
    bottlenecks | verdicts | overhead | million) "$part" ;;
    *) wrong_usage "there is no benchmark named $part" ;;
  esac
done
((misses == 0))
