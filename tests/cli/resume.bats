#!/usr/bin/env bats
# A run survives kills, pauses, damage and a full disk. NMT_KILLS sets how often a run is killed.
command=() # train_command sets it.
load training

setup_file() { make_number_shards; }

newest_update() { { find "$1" -name 'ckpt-*.safetensors' 2>/dev/null || true; } | sed 's/.*ckpt-0*//; s/\..*//' | sort -n | tail -n 1; }
has_saved_after() { (($(newest_update "$1") + 0 > $2)); }

# Saving never stops, so most kills fall within a save. Every fourth falls at start-up or while resuming.
survives_kills() {
  local ranks=$1 kills=${NMT_KILLS:-5} landed=0 job before victims
  local flags=(--max-updates $((kills * 40)) --save-every 2 --valid "$DATA/valid" --valid-every 7 --keep-last 2
    --precision fp16 --loss-scale-window 5 --data "$DATA/valid:2.5")
  train "$ranks" whole "${flags[@]}" 2>/dev/null
  train_command "$ranks" broken "${flags[@]}"
  RANDOM=1
  while ((landed < kills)); do
    before=$(newest_update broken)
    "${command[@]}" 2>>messages 3>&- &
    job=$!
    ((landed % 4 == 3)) || eventually has_saved_after broken "${before:-0}"
    sleep "0.0$((RANDOM % 3))$((RANDOM % 10))"
    mapfile -t victims < <(pgrep -P $job)
    kill -KILL $job "${victims[@]}" || break
    wait $job || landed=$((landed + 1))
    [[ $(newest_update broken) != $((kills * 40)) ]] || break
  done
  echo "# $landed kills at $ranks ranks" >&3
  "${command[@]}" 2>>messages
  ((landed > 0))
  run -1 grep -E 'damaged|locked' messages
  run -0 nmt-ckpt diff {whole,broken}/"$(printf 'ckpt-%08d.safetensors' $((kills * 40)))"
  [[ $output == *"weights are identical; the optimizer's state is identical"* ]]
  for event in train valid; do
    same_output logged whole $event '[.update, .loss, .lr, .loss_scale]' -- logged broken $event '[.update, .loss, .lr, .loss_scale]'
  done
}

@test "resume: killed at random, one rank ends with the weights and the log of an unbroken run" {
  survives_kills 1
}

@test "resume: killed at random, two ranks do too" {
  needs_mpi
  survives_kills 2
}

@test "resume: stopped at 2 ranks and resumed at 3 and then 1, a run follows the unbroken losses" {
  needs_mpi
  flags=(--precision fp32 --max-epochs 0.5 --dropout 0.2)
  train 2 whole "${flags[@]}"
  run -75 train 2 broken "${flags[@]}" --stop-after 5
  run -75 train 3 broken "${flags[@]}" --stop-after 6
  train 1 broken "${flags[@]}"
  same_losses whole broken "$(newest_update whole)" 0.002
}

@test "resume: a finished run is left alone, and a raised limit refits the schedule" {
  train 1 run --max-updates 10
  cp run/log.jsonl before
  run -0 train 1 run --max-updates 10
  [[ $output == *"already finished"* ]]
  cmp before run/log.jsonl
  run -0 train 1 run --max-updates 20
  [[ $output == *"--max-updates changes from 10 to 20; the rest of the schedule is refitted"* ]]
  train 1 longer --max-updates 20
  last_rates() { logged "$1" train .lr | tail -n 10; }
  same_output last_rates run -- last_rates longer
}

@test "resume: a changed flag is honoured or refused, never ignored" {
  run -75 train 1 run --max-updates 9 --stop-after 2 --schedule constant --warmup 0
  fails_with 2 "--width is 64, but this run began with 32" train 1 run --width 64
  fails_with 2 "--seed is 2" train 1 run --seed 2
  fails_with 1 "--data is not what" train 1 run --data "$DATA/valid"
  run -0 nmt-train -o run --lr 0.001 --device cpu
  [[ $output == *"--lr changes from 0.006 to 0.001"* && $(logged run train .lr | uniq | xargs) == "0.006 0.001" ]]
}

@test "resume: time adds up over jobs" {
  run -75 train 1 run --max-time 1h --stop-after 0.2s
  run -0 train 1 run --max-time 0.2s
  [[ $output == *"already finished"* ]]
}

@test "resume: damaged checkpoints are skipped loudly, and kept aside" {
  train 1 whole --max-updates 12
  run -75 train 1 run --max-updates 12 --save-every 2 --stop-after 6
  truncate -s -1 run/ckpt-00000006.safetensors
  flip_bit run/ckpt-00000004.safetensors 60000
  run -1 nmt-ckpt verify run
  run -0 train 1 run --max-updates 12
  [[ $output == *"00000006.safetensors is damaged"*"00000004.safetensors is damaged"*"resuming from run/ckpt-00000002"* ]]
  [[ -f run/ckpt-00000006.safetensors.damaged ]]
  nmt-ckpt diff whole run
  same_losses whole run 12 0
}

@test "resume: with no intact checkpoint the run is not started afresh" {
  run -75 train 1 run --max-updates 12 --stop-after 2
  flip_bit run/ckpt-00000002.safetensors 100
  fails_with 1 "no checkpoint is intact" train 1 run --max-updates 12
}

@test "saving: a failed write names the path and the cause, and harms no earlier checkpoint" {
  run -75 train 1 run --max-updates 12 --stop-after 2
  limited() { (ulimit -f 100 && "$@"); }
  run -1 limited train 1 run --max-updates 12
  [[ ${lines[-1]} == *"cannot write run/ckpt-00000012.safetensors: File too large" ]]
  [[ $(find run -type f -not -name 'events.*' -printf '%f\n' | LC_ALL=C sort | xargs) == ".lock ckpt-00000002.safetensors config.toml log.jsonl" ]]
  train 1 run --max-updates 12
}

@test "saving: a disk with no room is refused at the start, and one that fills up is reported" {
  mkdir disk
  on_disk() { unshare --map-root-user --mount sh -c "mount -t tmpfs -o size=$1 none disk && shift && exec \"\$@\"" - "$@"; }
  on_disk 1m true || skip "cannot mount a small file system"
  train_command 1 disk/run --max-updates 12 --save-every 2
  fails_with 1 "no space for disk/run: a checkpoint takes" on_disk 100k "${command[@]}"
  run -1 on_disk 1m "${command[@]}"
  [[ $output == *"has room for only"*"cannot write disk/run/"*"No space left on device"* ]]
}

@test "saving: a second job is locked out, until the first dies" {
  train_command 1 run --max-updates 1000000 --log-every 100
  "${command[@]}" 2>/dev/null 3>&- &
  job=$!
  eventually has_trained run
  fails_with 1 "run is locked, as another job is using it" "${command[@]}" || { kill -KILL $job && false; }
  kill -KILL $job
  run -75 "${command[@]}" --stop-after 1
}
