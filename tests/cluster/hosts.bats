#!/usr/bin/env bats
# Many test hosts, and links with a delay. It needs root, and about 6 GB of memory.
command=() # train_command sets it.
load ../cli/training

SAME=(--precision fp32 --max-updates 8 --batch-tokens 2000 --layers 2 --width 64 --ffn 256 --dropout 0.1)

setup_file() {
  ((EUID == 0)) || skip "needs root"
  make_number_shards
  train 1 "$DATA/alone" "${SAME[@]}"
}

# on_hosts COUNT RUN FLAG...
on_hosts() {
  train_command 1 "$PWD/$2" "${@:3}"
  OMPI_MCA_oob_tcp_if_include=eth0 "$ROOT/pipelines/bench/slow-cluster.sh" "$1" 10gbit "$(command -v nmt-train)" "${command[@]:1}"
}

@test "hosts: 128 ranks on 32 hosts give the losses of one" {
  RANKS_PER_HOST=4 on_hosts 32 run "${SAME[@]}"
  same_losses "$DATA/alone" run 8 1e-5
  [[ $(logged run start '.ranks | [length, (map(.host) | unique | length)] | @csv') == 128,32 ]]
}

@test "hosts: a run that is killed on 32 hosts resumes on 5" {
  export CLUSTER=nmt-test$$
  on_hosts 32 run "${SAME[@]}" --max-updates 1000000 --schedule constant --warmup 1 --save-every 2 --keep-last 100 3>&- &
  eventually test -f run/ckpt-00000004.safetensors || eventually test -f run/ckpt-00000004.safetensors
  for host in $(seq 32); do ip netns pids "$CLUSTER-$host"; done | xargs kill -KILL || true
  wait $! || true
  last=$(($(logged run train .update | tail -n 1) + 4))
  on_hosts 5 run "${SAME[@]}" --max-updates $last --schedule constant --warmup 1
  train 1 whole "${SAME[@]}" --max-updates $last --schedule constant --warmup 1
  [[ $(logged run start '[.from_update >= 4, (.ranks | length)] | @csv' | tail -n 1) == true,5 ]]
  same_losses whole run $last 1e-4
}

@test "hosts: a delayed link is measured, and the default sends 16 bits over it" {
  ROUND_TRIP=30ms on_hosts 2 run --max-updates 4
  [[ $(logged run start '[.round_trip_seconds >= 0.03, .wire, .weights_wire] | @csv') == 'true,"bf16","bf16"' ]]
}
