#!/usr/bin/env bash
# Runs an MPI job on test hosts of this machine, joined by links of a given rate. Needs root and iproute2.
#
#   [RANKS_PER_HOST=1] pipelines/bench/slow-cluster.sh HOSTS RATE COMMAND...
#
# Each host is a network namespace, named $CLUSTER-1 and so on, with no route out. Each rank has one thread, unless
# OMP_NUM_THREADS says otherwise. Afterwards it prints, on standard error, the bytes that the kernel saw each host send.
#
# Example:
#   pipelines/bench/slow-cluster.sh 2 1gbit bin/nmt-train --data shards -o run
# shellcheck source=pipelines/common.bash
source "$(dirname "$0")/../common.bash"

if [[ ${1-} == --enter ]]; then # Open MPI calls this in place of ssh: --enter ADDRESS COMMAND...
  host=$CLUSTER-${2##*.}
  shift 2
  exec ip netns exec "$host" unshare --uts sh -c "hostname $host; $*"
fi

[[ ${1-} != --help ]] || show_help
(($# >= 3)) || wrong_usage "give HOSTS, RATE and a command"
hosts=$1 rate=$2
shift 2
export CLUSTER=${CLUSTER:-nmt$$}
switch=$CLUSTER-switch
net=10.77.0
made=()

# shellcheck disable=SC2317,SC2329 # The trap calls it.
remove_hosts() { for name in "${made[@]}"; do ip netns del "$name"; done; }
trap remove_hosts EXIT

add_host() {
  ip netns add "$1" || die "cannot make a network namespace; run this as root"
  made+=("$1")
  ip -n "$1" link set lo up
}

add_host "$switch"
ip -n "$switch" link add eth0 type bridge
ip -n "$switch" addr add "$net.254/24" dev eth0
ip -n "$switch" link set eth0 up
for i in $(seq "$hosts"); do
  host=$CLUSTER-$i
  add_host "$host"
  ip -n "$switch" link add "port$i" type veth peer name eth0 netns "$host"
  ip -n "$switch" link set "port$i" master eth0 up
  ip -n "$host" addr add "$net.$i/24" dev eth0
  ip -n "$host" link set eth0 up
  tc -n "$host" qdisc add dev eth0 root tbf rate "$rate" burst 256k latency 50ms
done

status=0
ip netns exec "$switch" mpirun --allow-run-as-root --bind-to none \
  --mca plm_rsh_agent "$(realpath "$0") --enter" --mca plm_rsh_no_tree_spawn 1 --mca routed direct \
  --mca pml ob1 --mca btl tcp,vader,self --mca btl_tcp_if_include eth0 --mca oob_tcp_if_include eth0 \
  -x OMP_NUM_THREADS="${OMP_NUM_THREADS:-1}" \
  -H "$(seq -s, -f "$net.%g:${RANKS_PER_HOST:-1}" "$hosts")" "$@" || status=$?

for i in $(seq "$hosts"); do
  echo "host $i sent $(ip netns exec "$CLUSTER-$i" cat /sys/class/net/eth0/statistics/tx_bytes) bytes" >&2
done
exit "$status"
