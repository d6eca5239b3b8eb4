# A real Slurm of our own, with its controller on the switch of two test hosts, which are its nodes.

# shellcheck disable=SC2034 # test-hosts.bash uses it.
PIPELINES=$ROOT/pipelines
die() { echo "$*" >&2 && return 1; }
# shellcheck source=pipelines/bench/test-hosts.bash
source "$ROOT/pipelines/bench/test-hosts.bash"

# on HOST COMMAND...: HOST is 1, 2 or switch.
on() {
  # shellcheck disable=SC2016 # The inner shell expands them.
  ip netns exec "$CLUSTER-$1" unshare --uts sh -c 'hostname "$0" && exec "$@"' "node$1" "${@:2}"
}

write_configuration() {
  cat <<CONF
ClusterName=test
SlurmctldHost=nodeswitch($NET.254)
SlurmUser=root
AuthInfo=socket=$STATE/munge.socket,cred_expire=5
StateSaveLocation=$STATE/controller
SlurmdSpoolDir=$STATE/%n
SlurmctldPidFile=$STATE/controller.pid
SlurmdPidFile=$STATE/%n.pid
SlurmctldLogFile=$STATE/controller.log
SlurmdLogFile=$STATE/%n.log
TmpFS=$STATE/%n-tmp
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SlurmdParameters=config_overrides
SlurmdTimeout=10
ReturnToService=2
SchedulerParameters=sched_interval=1,batch_sched_delay=0
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
NodeName=node1 NodeAddr=$NET.1 CPUs=1
NodeName=node2 NodeAddr=$NET.2 CPUs=1
PartitionName=usual Nodes=ALL Default=YES PriorityTier=1
PartitionName=urgent Nodes=ALL PriorityTier=2
CONF
}

start_node() { on "$1" slurmd -N "node$1" 3>&- || { cat "$STATE/node$1.log" && false; }; }
nodes_are_idle() { [[ $(on switch sinfo --noheader --partition usual --format '%t %D') == "idle 2" ]]; }

start_slurm() {
  export STATE=$BATS_FILE_TMPDIR/slurm
  export SLURM_CONF=$STATE/slurm.conf
  mkdir -p "$STATE"/{controller,node{1,2}{,-tmp}}
  make_hosts 2 10gbit
  write_configuration >"$SLURM_CONF"
  echo CgroupPlugin=cgroup/v1 >"$STATE/cgroup.conf" # None is used, but slurmd would look for one.
  mungekey --keyfile "$STATE/munge.key"
  on switch munged --force --socket "$STATE/munge.socket" --key-file "$STATE/munge.key" --pid-file "$STATE/munge.pid" \
    --log-file "$STATE/munge.log" --seed-file "$STATE/munge.seed" 3>&-
  on switch slurmctld 3>&-
  start_node 1
  start_node 2
  eventually nodes_are_idle
}

# Whatever runs in one of our namespaces was started by us.
kill_host() { ip netns pids "$CLUSTER-$1" | xargs --no-run-if-empty kill -KILL 2>/dev/null || true; }

stop_slurm() {
  local host
  for host in 1 2 switch; do kill_host $host; done
  remove_hosts
}
