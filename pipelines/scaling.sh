#!/usr/bin/env bash
# Measures how training speed grows with the ranks, for some batch sizes a rank, and prints a Markdown table.
#
#   pipelines/scaling.sh (--data DIR | --synthetic LENGTH) [OPTION]... [-- NMT-TRAIN FLAGS]
#
#   --data DIR            training shards, which are read in their stored order
#   --synthetic LENGTH    made-up pairs instead, with this many tokens on each side, the end of the sentence included
#   --vocab-size N        of the made-up pairs; 8000
#   --ranks N,N...        1,2,4,8; speed-up and efficiency are relative to the first
#   --batch-tokens N,N... target tokens a rank in each update; 1024,4096
#   --batches N           timed updates in each row; 100
#   --warm-up N           updates before those; 10
#   --link RATE           put each rank on a test host with a link of this rate, such as 1gbit; needs root
#   --launcher 'COMMAND'  start the ranks with this, where {} is their number; by default mpirun on this machine
#   -o DIR                keep the logs there
#
# Example:
#   pipelines/scaling.sh --data en-de/shards/train --ranks 1,2,4 -- --arch small
# shellcheck disable=SC2016 # jq expands the variables in single quotes.
# shellcheck source=pipelines/study.bash
source "$(dirname "$0")/study.bash"

rank_counts=(1 2 4 8) sizes=(1024 4096) batches=100 warm_up=10 length='' vocab_size=8000

own_option() {
  local count counts
  IFS=, read -ra counts <<<"${2:-0}"
  case $1 in
    --ranks) rank_counts=("${counts[@]}") ;;
    --batch-tokens) sizes=("${counts[@]}") ;;
    --batches) batches=$2 counts=("$2") ;;
    --warm-up) warm_up=$2 counts=("$2") ;;
    --synthetic) length=$2 counts=("$2") ;;
    --vocab-size) vocab_size=$2 counts=("$2") ;;
    *) wrong_usage "$1 is not an option; flags for nmt-train go after --" ;;
  esac
  for count in "${counts[@]}"; do need_count "$1" "$count"; done
  [[ -z $(printf '%s\n' "${counts[@]}" | sort | uniq -d) ]] || wrong_usage "$1 has a number twice"
}

largest() { printf '%s\n' "$@" | sort -n | tail -n 1; }

# An epoch is some of the largest batches, so that few end short. Every word occurs; four ids go to control tokens.
make_synthetic_shards() {
  local tokens=$((50 * $(largest "${rank_counts[@]}") * $(largest "${sizes[@]}")))
  awk -v tokens="$tokens" -v size="$length" -v words=$((vocab_size - 4)) 'BEGIN {
    for (pair = 0; pair * size < tokens || made < words; pair++)
      for (side = 0; side < 2; side++)
        for (at = 1; at < size; at++)
          printf "w%d%s", (made++ < words ? made - 1 : int(rand() * words)), (at < size - 1 ? " " : side ? "\n" : "\t")
  }' | nmt-shard -o "$dir/synthetic"
  data=(--data "$dir/synthetic")
}

print_head() {
  local text="Real text"
  [[ -z $length ]] || text="Made-up sentences of $length tokens"
  describe_setting "$1"
  echo "$text, in $(from_log "$1" start.precision); $batches batches after $warm_up. Words are target tokens."
  echo
  echo "| tokens a rank | ranks | total time (s) | words/s | speed-up | efficiency | waiting for the network | note |"
  echo "|---|---|---|---|---|---|---|---|"
}

# measure SIZE RANKS: prints a row. The first for each size sets `base_speed`.
measure() {
  local run=$1x$2 timed="records(\"train\") | map(select(.update > $warm_up))" notes=''
  train "$run" "$2" --no-shuffle --batch-tokens $(($1 * $2)) --max-updates $((warm_up + batches)) --log-every 1
  drop_checkpoints "$run"
  [[ $(from_log "$run" diverged) == false ]] || die "the training diverged; give a lower --lr after --"
  if (($2 == rank_counts[0])); then
    base_speed=$(from_log "$run" "$timed | speed")
    (($1 != sizes[0])) || print_head "$run"
  fi
  ! is_oversubscribed "$run" || notes=oversubscribed
  from_log "$run" --argjson size "$1" --argjson ranks "$2" --argjson base "$base_speed" --argjson base_ranks "${rank_counts[0]}" \
    --arg notes "$notes" "$timed"' | (speed / $base) as $gain | (total(.tokens) / total(.updates) / $ranks) as $filled
    | [($size | grouped), "\($ranks)", (total(.seconds) | decimals(2)), (speed | grouped), ($gain | decimals(2)),
       ($gain * $base_ranks / $ranks | percent), (network_share | percent),
       ([$notes | select(. != "")] + [$filled | select(. < 0.9 * $size) | "batches held \(grouped) tokens a rank"] | join("; "))]
    | table_row'
}

parse_study_arguments "$@"
reserve_flags --batch-tokens --valid --valid-every
(((${#data[@]} > 0) != (${#length} > 0))) || wrong_usage "give either --data DIR or --synthetic LENGTH"
((${length:-2} >= 2 && vocab_size > 4)) || wrong_usage "--synthetic takes at least 2, and --vocab-size at least 5"
# The presets' dropout grows with the epochs, which would make the rows differ.
train_flags=(--dropout 0.1 "${train_flags[@]}")
start_study
[[ -z $length ]] || make_synthetic_shards
for size in "${sizes[@]}"; do
  for ranks in "${rank_counts[@]}"; do measure "$size" "$ranks"; done
done
