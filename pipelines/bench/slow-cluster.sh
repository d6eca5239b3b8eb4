#!/usr/bin/env bash
# Runs an MPI job on test hosts of this machine, joined by links of a given rate. Needs root and iproute2.
#
#   [RANKS_PER_HOST=1] [ROUND_TRIP=20ms] pipelines/bench/slow-cluster.sh HOSTS RATE COMMAND...
#
# Each host is a network namespace, named $CLUSTER-1 and so on, with no route out. Each rank has one thread, unless
# OMP_NUM_THREADS says otherwise. Afterwards it prints, on standard error, the bytes that the kernel saw each host send.
# ROUND_TRIP delays the links, and needs a C++ compiler.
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
# shellcheck source=pipelines/bench/test-hosts.bash
source "$PIPELINES/bench/test-hosts.bash"
trap remove_hosts EXIT
make_hosts "$hosts" "$rate" "${ROUND_TRIP-}"

status=0
ip netns exec "$switch" mpirun --allow-run-as-root --bind-to none \
  --mca plm_rsh_agent "$(realpath "$0") --enter" --mca plm_rsh_no_tree_spawn 1 --mca routed direct \
  --mca pml ob1 --mca btl tcp,vader,self --mca btl_tcp_if_include eth0 --mca oob_tcp_if_include eth0 \
  -x OMP_NUM_THREADS="${OMP_NUM_THREADS:-1}" \
  -H "$(seq -s, -f "$NET.%g:${RANKS_PER_HOST:-1}" "$hosts")" "$@" || status=$?

for i in $(seq "$hosts"); do
  echo "host $i sent $(ip netns exec "$CLUSTER-$i" cat /sys/class/net/eth0/statistics/tx_bytes) bytes" >&2
done
exit "$status"
