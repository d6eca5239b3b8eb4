#!/usr/bin/env bash
# Starts a training job again and again until it finishes.
#
#   pipelines/supervise.sh [--attempts 3] [--delay 5] [--hosts FILE] [--] COMMAND... -o RUN ...
#
# It gives up after that many attempts in a row with no new checkpoint in RUN, and at once on wrong usage.
# It waits --delay seconds after a failure. TERM, INT or USR1 pauses the job, and ends this script with status 75.
#
# FILE has a host on each line, or is an MPI hostfile. {} in COMMAND stands for those that answer, joined by commas.
# They are asked every --delay seconds, with ssh or OMPI_MCA_plm_rsh_agent. The job goes on without a host that has gone,
# and takes it back when it returns. It waits for the first host, which holds RUN. nmt-train gets --save-every 20s and
# --timeout 30s, unless its flags or its --config give them.
#
# Examples:
#   pipelines/supervise.sh mpirun -n 2 nmt-train --data shards -o run
#   pipelines/supervise.sh --hosts hosts mpirun -H {} nmt-train --data shards --max-time 8h -o run
trap 'exit 75' TERM INT USR1
# shellcheck source=pipelines/common.bash
source "$(dirname "$0")/common.bash"
# shellcheck source=pipelines/hosts.bash
source "$PIPELINES/hosts.bash"

attempts=3 delay=5 host_file=''
while [[ ${1-} == -* ]]; do
  case $1 in
    -h | --help) show_help ;;
    --attempts) need_value "$@" && attempts=$2 && shift 2 ;;
    --delay) need_value "$@" && delay=$2 && shift 2 ;;
    --hosts) need_value "$@" && host_file=$2 && shift 2 ;;
    --) shift && break ;;
    *) wrong_usage "$1 is not an option" ;;
  esac
done
[[ $attempts =~ ^[1-9][0-9]*$ && $delay =~ ^[0-9.]+$ ]] || wrong_usage "--attempts and --delay take a number"
run=$(run_folder_in "$@")
[[ -n $run ]] || wrong_usage "give a command that names its run folder with -o RUN"

command=("$@")

# Has nmt-train save often and miss a host soon, so that under a minute of work is lost. The user's own settings stay.
add_short_intervals() {
  local i word setting config='' previous='' flags
  for i in "${!command[@]}"; do [[ ${command[i]##*/} != nmt-train ]] || break; done
  [[ ${command[i]##*/} == nmt-train ]] || return 0
  flags=("${command[@]:i+1}") # Those before are mpirun's, which has a --timeout too.
  for word in "${flags[@]}"; do
    [[ $previous != --config && $word != --config=* ]] || config=${word#--config=}
    previous=$word
  done
  for setting in timeout=30s save-every=20s; do
    word=${setting%=*}
    [[ " ${flags[*]} " != *" --$word"[\ =]* ]] || continue
    [[ ! -f $config ]] || ! grep -qE "^[^#=[:alnum:]]*${word/-/[-_]}[\"'[:blank:]]*=" -- "$config" || continue
    flags=("--$word" "${setting#*=}" "${flags[@]}")
  done
  command=("${command[@]:0:i+1}" "${flags[@]}")
}

# Sets `present` to the hosts that answer, once the first is among them.
find_hosts() {
  local host said=''
  while present=$(answering_hosts) && ! is_among "${hosts[0]}" "$present"; do
    [[ -n $said ]] || say "waiting for ${hosts[0]%:*}, which holds the run folder and does not answer; check that ssh reaches it"
    said=yes
    run_forwarding_signals sleep "$delay" 0.1
    [[ -z $signal ]] || exit 75
  done
  for host in "${hosts[@]}"; do
    is_among "$host" "$present" || say "${host%:*} does not answer; going on without it"
  done
}

# interrupt SIGNAL REASON: runs as a trap, and so sees the `child` of run_forwarding_signals.
interrupt() {
  local name=$1
  [[ $interrupted == "$1" ]] || say "$2"
  # mpirun ends the ranks that it reaches, but then waits for a host that went without a word.
  [[ $interrupted/$1 != TERM/TERM ]] || name=KILL
  interrupted=$1
  kill "-$name" "${child-}" 2>/dev/null || true
}

run_on_hosts() {
  local watcher
  trap 'interrupt USR1 "a host has returned; pausing the job to take it back"' USR2
  trap 'interrupt TERM "a host has stopped answering; ending the job"' ALRM
  watch_hosts "$present" "$delay" &>/dev/null &
  watcher=$!
  run_forwarding_signals "${command[@]//'{}'/$present}"
  { kill -KILL $watcher && wait $watcher; } 2>/dev/null || true
}

present=''
if [[ -n $host_file ]]; then
  [[ $* == *'{}'* ]] || wrong_usage "with --hosts, put {} where the command takes them, as in mpirun -H {}"
  read_hosts "$host_file"
  add_short_intervals
  find_hosts
fi

fruitless=0
while true; do
  before=$(newest_checkpoint "$run") used=$present interrupted=''
  if [[ -n $host_file ]]; then run_on_hosts; else run_forwarding_signals "$@"; fi
  [[ $status != [02] && -z $signal ]] || exit "$status"
  [[ -z $host_file ]] || find_hosts
  # An attempt that a host's coming or going cut short says nothing of the command.
  if [[ $(newest_checkpoint "$run") != "$before" ]]; then
    fruitless=0
  elif [[ -z $interrupted && $present == "$used" ]]; then
    fruitless=$((fruitless + 1))
  fi
  ((fruitless < attempts)) || die "giving up, as $attempts attempts in a row made no progress; see the errors above"
  say "the job ended with status $status; starting it again"
  [[ $status != 75 && $present == "$used" ]] || continue
  run_forwarding_signals sleep "$delay"
  [[ -z $signal ]] || exit 75
  [[ -z $host_file ]] || find_hosts
done
