#!/usr/bin/env bats
# nmt-train --local-steps. On one machine each rank is a team of its own.
# shellcheck disable=SC2016,SC2154 # The shell of each rank expands what is in single quotes; train_command sets `command`.
load training

setup_file() {
  needs_mpi
  make_number_shards
}

LEARNS=(--local-steps 12 --lr 0.01 --valid-every 0)

last_nll() { logged "$1" valid .nll | tail -n 1; }

@test "local steps: one rank trains as it does without them" {
  train 1 plain --max-updates 12 --precision fp32
  train 1 local --max-updates 12 --precision fp32 --local-steps 4
  nmt-ckpt diff plain local
}

@test "local steps: ranks learn, the same each time, with 2 bits a weight and cycle, and save nothing over the link" {
  for ranks in 2 3; do
    for run in run again; do train $ranks $run$ranks "${LEARNS[@]}" --max-updates 203 --valid "$DATA/valid" --precision bf16; done
    nmt-ckpt diff {run,again}$ranks
    jq --exit-status --null-input "$(last_nll run$ranks) < 2"
    # 17 cycles, and one more at the end. Each piece travels twice, but for the rank that sums it.
    jq --exit-status --slurp --argjson ranks $ranks '.[0].parameters as $weights | .[-1] |
      ((.ranks | map(.update_bytes) | add) * 8 / $weights / 18 / (2 * ($ranks - 1)) | . > 2 and . < 2.8) and
      (.ranks | map(.checkpoint_bytes) | add) == 0 and .run_tokens > 195 * 200' run$ranks/log.jsonl
  done
}

@test "local steps: a paused run goes on to the same loss on any number of ranks, and also without them" {
  flags=("${LEARNS[@]}" --valid "$DATA/valid" --max-updates 400)
  train 2 whole "${flags[@]}"
  run -75 train 2 paused "${flags[@]}" --stop-after 150
  for ranks in 1 2 3; do
    cp -r paused on$ranks
    train $ranks on$ranks "${flags[@]}"
    jq --exit-status --null-input "$(last_nll on$ranks) < $(last_nll whole) + 0.25"
  done
  train 2 paused --local-steps 0
  [[ $(logged paused start .local_steps | xargs) == '12 0' && $(logged paused end .last_update | xargs) == '150 400' ]]
}

@test "local steps: under a limit of time a stopped rank holds nobody up, and a signal to it pauses all" {
  train_command 1 run --local-steps 4 --max-time 10m
  unlike_ranks 2 'echo $$ >pid$rank' "${command[@]}" 3>&- &
  job=$!
  eventually has_trained run
  kill -STOP "$(<pid1)"
  enough=$(($(wc -l <run/log.jsonl) + 100))
  has_gone_on() { (($(wc -l <run/log.jsonl) > enough)); }
  eventually has_gone_on || stalled=1
  kill -CONT "$(<pid1)"
  kill -USR1 "$(<pid1)"
  wait $job || status=$?
  [[ $status == 75 && -z ${stalled-} && $(logged run end .reason) == signal ]]
}

@test "local steps: if any rank diverges, the job ends and says so" {
  run -1 train 2 run --local-steps 4 --max-updates 200 --lr 1000 --optimizer adamw --clip 0
  [[ $output == *'training diverged'* ]]
}
