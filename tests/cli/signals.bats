#!/usr/bin/env bats
# Signals pause a job, a lost rank ends it, and the two wrappers carry on from there.
command=() # train_command sets it.
load training

setup_file() { make_number_shards; }

ENDLESS=(--max-updates 10000000 --log-every 20)

launch() {
  "$@" >messages 2>&1 3>&- &
  job=$!
}

# start COMMAND...: sets `job`, and once it is training, `ranks`.
start() {
  launch "$@"
  eventually has_trained run
  mapfile -t ranks < <(pgrep -P $job)
}

# Sets `status`, and checks that no process is left.
finish() {
  local process
  for process in $job "${ranks[@]}"; do eventually has_ended "$process"; done
  status=0
  wait $job || status=$?
  cat messages
}

teardown() {
  local process
  for process in ${job-} "${ranks[@]}"; do has_ended "$process" || kill -KILL "$process"; done
}

saved_at_its_last_update() { nmt-ckpt verify "$(printf 'run/ckpt-%08d.safetensors' "$(logged run train .update | tail -n 1)")"; }

@test "signals: TERM, INT and USR1 each save and exit 75" {
  train_command 1 run "${ENDLESS[@]}"
  for signal in TERM INT USR1; do
    rm -rf run
    start "${command[@]}"
    kill -$signal $job
    finish
    ((status == 75))
    saved_at_its_last_update
  done
}

@test "signals: they do no harm in the middle of a long multiplication in fp32" {
  train_command 1 run "${ENDLESS[@]}" --log-every 1 --precision fp32 --width 256 --ffn 1024 --batch-tokens 4000 --micro-tokens 32
  DNNL_MAX_CPU_ISA=AVX2 start "${command[@]}"
  until has_ended $job; do kill -USR1 $job || true; done
  finish
  ((status == 75))
  saved_at_its_last_update
}

@test "signals: one to any rank, or USR1 to mpirun, makes mpirun exit 75" {
  needs_mpi
  train_command 3 run "${ENDLESS[@]}"
  for target in rank mpirun; do
    rm -rf run
    start "${command[@]}"
    if [[ $target == rank ]]; then kill -TERM "${ranks[2]}"; else kill -USR1 $job; fi
    finish
    ((status == 75))
    saved_at_its_last_update
  done
}

@test "no hangs: a killed or stopped rank ends the whole job" {
  needs_mpi
  train_command 2 run "${ENDLESS[@]}" --timeout 3s
  for fault in KILL:1 STOP:1 STOP:0; do
    rm -rf run
    start "${command[@]}"
    kill -"${fault%:*}" "${ranks[${fault#*:}]}"
    finish
    ((status != 0 && status != 75))
    [[ $fault == KILL* ]] || grep "stalled while .*: rank ${fault#*:} on .* has not answered" messages
  done
}

@test "no hangs: a host that is cut off ends the whole job" {
  needs_mpi
  if ! { ((EUID == 0)) && command -v nft ip && unshare --net nft list ruleset; }; then skip "needs root, iproute2 and nftables"; fi
  train_command 1 "$PWD/run" "${ENDLESS[@]}" --timeout 3s
  export CLUSTER=nmt-test$$
  start "$ROOT/pipelines/bench/slow-cluster.sh" 2 1gbit "$ROOT/bin/nmt-train" "${command[@]:1}"
  mapfile -t ranks < <(for host in 1 2; do ip netns pids "$CLUSTER-$host"; done | xargs ps -o pid=,comm= -p | awk '$2 == "nmt-train" { print $1 }')
  ip netns exec "$CLUSTER-2" nft 'add table ip cut; add chain ip cut in { type filter hook input priority 0; };
    add chain ip cut out { type filter hook output priority 0; }; add rule ip cut in ip saddr 10.77.0.1 drop; add rule ip cut out ip daddr 10.77.0.1 drop'
  finish
  ((${#ranks[@]} == 2 && status != 0))
  grep "stalled while .* has not answered" messages
}

@test "no hangs: one process that is stuck ends too" {
  mkfifo never.toml
  fails_with 1 "stalled while reading the settings" train 1 run --config never.toml --timeout 1s
}

@test "signals: one to the pipeline pauses its training" {
  mkdir out
  ln -s out/run run
  start "$ROOT/pipelines/train.sh" "$DATA/train.tsv" -o out -- "${MODEL[@]}" "${ENDLESS[@]}"
  kill -TERM $job
  finish
  ((status == 75))
  saved_at_its_last_update
}

@test "no hangs: validation that outlasts the timeout does not trip it" {
  needs_mpi
  train 2 run --max-updates 1 --timeout 2s --valid "$DATA/train" --valid-metric bleu --layers 4 --width 128 --precision fp32
  [[ $(logged run valid 'has("bleu")') == true ]]
}

@test "supervise: restarts a job until it finishes, and gives up without progress" {
  train_command 1 run --max-updates 10 --stop-after 2
  "$ROOT/pipelines/supervise.sh" --attempts 1 "${command[@]}"
  [[ $(logged run start .from_update | xargs) == "0 2 4 6 8" ]]
  run -1 "$ROOT/pipelines/supervise.sh" --delay 0 nmt-train --data nowhere -o other
  [[ $(grep -c 'nowhere does not exist' <<<"$output") == 3 && ${lines[-1]} == *"giving up"* ]]
  run -2 "$ROOT/pipelines/supervise.sh" nmt-train --no-such-flag -o other
}

# Whether the script has reached its first line, a trap for USR1 (bit 9) among others.
is_trapping() { grep -q supervise "/proc/$1/cmdline" && (($(awk '$1 == "SigCgt:" { print "0x" $2 }' "/proc/$1/status") & 1 << 9)); }

@test "supervise: a signal while the job is starting, or between attempts, ends it with 75" {
  for count in 1 2; do
    ((count == 1)) || needs_mpi
    for delay in 0 0.03 0.1 0.2; do
      train_command $count "run-$count-$delay" "${ENDLESS[@]}"
      launch "$ROOT/pipelines/supervise.sh" "${command[@]}"
      eventually is_trapping $job
      sleep $delay
      kill -TERM $job
      finish
      ((status == 75))
      run -1 pgrep -f -- "$DATA/train .* run-$count-$delay "
    done
  done
  launch "$ROOT/pipelines/supervise.sh" --delay 1000 false -o run
  eventually grep -q "starting it again" messages
  kill -TERM $job
  finish
  ((status == 75))
}

@test "slurm: USR1 reaches the ranks, and the paused job is requeued" {
  needs_mpi
  mkdir fake
  printf '#!/bin/sh\necho "$@" >requeued\n' >fake/scontrol
  printf '#!/bin/sh\nexec %s --oversubscribe -n 2 "$@"\n' "$(command -v mpirun)" >fake/mpirun
  chmod +x fake/*
  cp "$ROOT/pipelines/slurm.sbatch" spooled
  train_command 1 run "${ENDLESS[@]}"
  NMT_LAUNCHER=mpirun PATH=$PWD/fake:$PATH SLURM_JOB_ID=17 SLURM_SUBMIT_DIR=$ROOT start bash spooled "${command[@]:1}"
  kill -USR1 $job
  finish
  [[ $status == 75 && $(<requeued) == "requeue 17" ]]
  saved_at_its_last_update
}
