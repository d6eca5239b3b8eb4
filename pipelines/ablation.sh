#!/usr/bin/env bash
# Measures five ways to train faster (Ott et al. 2018), each alone and then layered, and prints a Markdown table.
#
#   pipelines/ablation.sh --data DIR --valid DIR [OPTION]... [-- NMT-TRAIN FLAGS]
#
#   --data DIR, --valid DIR  training and validation shards
#   --ranks N             2
#   --updates N           of the baseline; 1000. Every row trains on as many tokens, which is one trial
#   --legs N              a row that has not reached the target goes on, for at most this many trials; 3
#   --perplexity X        the target; by default what the baseline reached in three quarters of its trial
#   --checks N            validations in a trial; 12
#   --batch-factor N      how much larger the large batch is; 2
#   --rate-factor X       how much higher the higher rate is; 2
#   --passes N            how many micro-batches accumulation joins into an update; 4
#   --link RATE           put each rank on a test host with a link of this rate, such as 1gbit; needs root
#   --launcher 'COMMAND'  start the ranks with this, where {} is their number; by default mpirun on this machine
#   -o DIR                keep the logs there
#
# The baseline has the preset's --batch-tokens and --lr, or those given after --.
#
# Example:
#   pipelines/ablation.sh --data en-de/shards/train --valid en-de/shards/valid --link 1gbit -- --arch small
# shellcheck disable=SC2016 # jq expands the variables in single quotes.
# shellcheck source=pipelines/study.bash
source "$(dirname "$0")/study.bash"

valid='' ranks=2 updates=1000 trials=3 target='' checks=12 batch_factor=2 rate_factor=2 passes=4
techniques=(16-bit 'large batch' 'higher rate' accumulation overlap)

own_option() {
  case $1 in
    --valid) valid=$(as_path "$2") ;;
    --ranks) need_count "$@" && ranks=$2 ;;
    --updates) need_count "$@" && updates=$2 ;;
    --legs) need_count "$@" && trials=$2 ;;
    --checks) need_count "$@" && checks=$2 ;;
    --batch-factor) need_count "$@" && batch_factor=$2 ;;
    --passes) need_count "$@" && passes=$2 ;;
    --perplexity | --rate-factor)
      [[ $2 =~ ^[1-9][0-9]*(\.[0-9]+)?$ ]] || wrong_usage "$1 takes a number of at least 1, not '$2'"
      if [[ $1 == --perplexity ]]; then target=$2; else rate_factor=$2; fi
      ;;
    *) wrong_usage "$1 is not an option; flags for nmt-train go after --" ;;
  esac
}

# One update shows what nmt-train makes of the preset, the config file and the flags.
probe() {
  train probe "$ranks" --precision auto --max-updates 1
  drop_checkpoints probe
  [[ $(from_log probe 'start.settings | [.["scale-lr", "no-overlap"] == "true"] | any') == false ]] ||
    wrong_usage "scale-lr and no-overlap would change every row, so leave them out"
  base_rate=$(from_log probe start.settings.lr)
  base_batch=$(from_log probe 'start.settings["batch-tokens"]')
  # A micro-batch is capped on both sides, and the ranks' shares vary a little.
  base_micro_batch=$(from_log probe "start.data | [1, total(.source_tokens) / total(.target_tokens)] | max * 1.2 * $base_batch / $ranks | ceil")
}

# train_row RUN TECHNIQUE...: the rate is the same function of the tokens in all rows, but for its factor, and does
# not depend on the limit. So a row can go on for another trial, and no row gains by a decay that ends at the target.
train_row() {
  local run=$1 technique trial steps factor=1 micro_batch=$base_micro_batch rate=$base_rate
  local types=(--precision fp32 --wire fp32) overlap=(--no-overlap)
  for technique in "${@:2}"; do
    case $technique in
      16-bit) types=(--precision auto --wire bf16) ;;
      'large batch') factor=$((factor * batch_factor)) micro_batch=$((micro_batch * batch_factor)) ;;
      'higher rate') rate=$(jq --null-input --arg rate "$rate" "\$rate | tonumber * $rate_factor * 1e9 | round / 1e9") ;;
      accumulation) factor=$((factor * passes)) ;;
      overlap) overlap=() ;;
    esac
  done
  steps=$(((updates + factor - 1) / factor))
  for ((trial = 1; trial <= trials; trial++)); do
    train "$run" "$ranks" --valid "$valid" "${types[@]}" "${overlap[@]}" --batch-tokens $((base_batch * factor)) \
      --micro-tokens "$micro_batch" --lr "$rate" --schedule inverse-sqrt --warmup $(((steps + 4) / 5)) \
      --valid-every $(((steps + checks - 1) / checks)) --log-every $(((steps + checks - 1) / checks)) --max-updates $((trial * steps))
    [[ -n $target && $(from_log "$run" "diverged or reaching($target) != null") == false ]] || break
  done
  drop_checkpoints "$run"
}

# Short of the baseline's end, so that a row which differs from it only by rounding needs no second trial.
choose_target() {
  [[ $(from_log baseline diverged) == false ]] || die "the baseline diverged; give a lower --lr after --"
  target=$(from_log baseline 'curve | .[:length * 0.75 | ceil] | map(.nll) | min | exp * 10 | ceil / 10')
}

print_head() {
  describe_setting probe
  echo "Ranks: $ranks$(! is_oversubscribed probe || echo ", oversubscribed"). For 16-bit, \`--precision auto\` chose" \
    "$(from_log probe 'start.precision | . + if . == "fp32" then ", so only the gradients on the wire are 16-bit" else "" end')."
  echo
  echo "| setting | tokens an update | rate | tokens/s | waiting for the network | updates | seconds to perplexity $target | speed-up |"
  echo "|---|---|---|---|---|---|---|---|"
}

# print_row RUN TITLE
print_row() {
  from_log "$1" --arg title "$2" --argjson target "$target" --argjson base "$(from_log baseline "reaching($target)")" '
    reaching($target) as $end_point | (if $end_point.bound then "at most " else "" end) as $bound
    | [$title, (start.settings | (.["batch-tokens"] | tonumber | grouped), "\(.lr | tonumber)")]
    + (records("train") | if length == 0 then ["", ""] else [(speed | grouped), (network_share | percent)] end)
    + if $end_point then [$bound + ($end_point.update | grouped), $bound + ($end_point.seconds | decimals(1))]
      elif diverged then ["", "diverged"]
      else curve[-1] | ["over \(.update | grouped)", "over \(.seconds | decimals(1)), at \(.nll | exp | decimals(1))"] end
    + [if $base and $end_point and ($base.bound or $end_point.bound | not) then $base.seconds / $end_point.seconds | decimals(2) else "" end]
    | table_row'
}

parse_study_arguments "$@"
reserve_flags --valid --valid-every --precision --wire --micro-tokens --schedule --warmup --local-steps
[[ ${#data[@]} -gt 0 && -n $valid ]] || wrong_usage "give training shards with --data DIR, and validation shards with --valid DIR"
((updates >= batch_factor * passes)) || wrong_usage "--updates must be at least --batch-factor times --passes"
start_study
probe
train_row baseline
[[ -n $target ]] || choose_target
print_head
print_row baseline baseline
for technique in "${techniques[@]}"; do
  train_row "${technique// /-}" "$technique"
  print_row "${technique// /-}" "$technique alone"
done
title=${techniques[0]}' + '
for ((count = 2; count <= ${#techniques[@]}; count++)); do
  train_row "layered-$count" "${techniques[@]:0:count}"
  print_row "layered-$count" "$title${techniques[count - 1]}"
  title='... + '
done
