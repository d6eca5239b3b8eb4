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
  # shellcheck disable=SC2030 # Each test has hosts of its own.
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

# loses_a_host FLAG...: trains on three hosts, and cuts the third off for good after the first checkpoint.
loses_a_host() (
  export OMPI_MCA_plm_rsh_agent=$PWD/agent OMPI_MCA_plm_rsh_no_tree_spawn=1 OMPI_MCA_routed=direct
  export OMPI_MCA_btl=tcp,self OMPI_MCA_btl_tcp_if_include=eth0 OMPI_MCA_oob_tcp_if_include=eth0
  # shellcheck source=pipelines/bench/test-hosts.bash
  source "$ROOT/pipelines/bench/test-hosts.bash"
  trap 'for name in "${made[@]}"; do ip netns pids "$name"; done | xargs -r kill -KILL || true; remove_hosts' EXIT
  make_hosts 3 2mbit
  # As ssh would, it hangs on a host that is cut off, and what it has started there outlives it.
  cat >agent <<END
#!/bin/bash
ip -n $switch link show "port\${1##*.}" | grep -q ,UP || exec sleep 100
"$ROOT/pipelines/bench/slow-cluster.sh" --enter "\$@" <&0 &
wait \$!
END
  chmod +x agent
  seq -f "$NET.%g slots=1" 3 >hosts
  train_command 1 "$PWD/run" "$@"
  ip netns exec "$switch" timeout 200 "$ROOT/pipelines/supervise.sh" --hosts hosts \
    mpirun --bind-to none -H {} "$(command -v nmt-train)" "${command[@]:1}" 3>&- &
  eventually compgen -G 'run/ckpt-*.safetensors'
  ip -n "$switch" link set port3 down
  cut=$EPOCHSECONDS
  wait $!
  [[ $(logged run start '.ranks | length' | uniq | xargs) == "3 2" && $(logged run end .reason | tail -n 1) == limit ]]
  [[ $(logged run start "select(.ranks | length == 2) | .from_update > 0 and .time < $cut + 60" | head -n 1) == true ]]
)

@test "hosts: a synchronous run goes on without a host that is cut off" {
  loses_a_host --local-steps 0 --max-time 25s
  [[ $(logged run start .local_steps | uniq) == 0 ]]
}

@test "hosts: a run with local steps goes on without a host that is cut off" {
  loses_a_host --local-steps auto --max-time 25s --log-every 1s
  [[ $(logged run start '.local_steps > 0' | uniq) == true ]]
}

@test "hosts: a job whose link slows down goes over to local steps" {
  # shellcheck disable=SC2030,SC2031 # Each test has hosts of its own.
  export CLUSTER=nmt-slow$$
  on_hosts 2 run --layers 2 --width 128 --ffn 512 --batch-tokens 4000 --local-steps auto --max-time 50s 3>&- &
  job=$!
  eventually has_trained run
  for host in 1 2; do tc -n "$CLUSTER-$host" qdisc change dev eth0 root tbf rate 5mbit burst 72k latency 50ms; done
  wait $job
  [[ $(logged run start '.local_steps > 0' | xargs) == 'false true' && $(logged run end .reason | xargs) == 'replan limit' ]]
}
