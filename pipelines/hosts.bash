# Finds which hosts of a file answer, for supervise.sh.

# read_hosts FILE: sets `hosts` to its hosts as `mpirun -H` takes them, NAME or NAME:SLOTS.
read_hosts() {
  local name rest line=0
  [[ -r $1 && ! -d $1 ]] || die "cannot read $1; give --hosts a file with a host on each line"
  hosts=()
  while read -r name rest || [[ -n $name ]]; do
    line=$((line + 1))
    [[ -n $name ]] || continue
    [[ $name =~ ^[[:alnum:]_][[:alnum:]_.@-]*(:[0-9]+)?$ && $rest =~ ^([a-z_-]+\ *=\ *[0-9]+\ *)*$ ]] ||
      die "$1:$line: this is not a host; write one on each line, as NAME or NAME slots=N"
    [[ ! " $rest" =~ \ slots\ *=\ *([0-9]+) ]] || name=${name%:*}:${BASH_REMATCH[1]}
    hosts+=("$name")
  done < <(LC_ALL=C sed '1s/^\xEF\xBB\xBF//; s/#.*//; s/[\t\r]/ /g' <"$1")
  ((${#hosts[@]} > 0)) || die "$1 names no host; write one on each line"
}

# answers HOST: mpirun reaches this machine directly, and others with the first of its agents, which colons separate.
answers() {
  local name=${1%:*} agents=${OMPI_MCA_plm_rsh_agent:-ssh -o BatchMode=yes} agent
  [[ " localhost 127.0.0.1 $HOSTNAME ${HOSTNAME%%.*} $(hostname -I 2>/dev/null) " != *" $name "* ]] || return 0
  read -ra agent <<<"${agents%%:*}"
  timeout --kill-after 1 10 "${agent[@]}" "$name" true </dev/null &>/dev/null
}

# Prints those of `hosts` that answer, in their order, joined by commas. All are asked at once.
answering_hosts() {
  local i asks=() found=()
  for i in "${!hosts[@]}"; do
    answers "${hosts[i]}" &
    asks+=($!)
  done
  for i in "${!hosts[@]}"; do
    ! wait "${asks[i]}" || found+=("${hosts[i]}")
  done
  (IFS=, && printf '%s\n' "${found[*]}")
}

# is_among HOST LIST
is_among() { [[ ,$2, == *,"$1",* ]]; }

# watch_hosts LIST SECONDS: asks the hosts again and again, beside a job on LIST. It sends this script USR2 while another
# host answers, and ALRM twice when one of LIST has missed three times in a row.
watch_hosts() {
  local host now event round=0
  local -A last_answer
  while kill -0 $$; do
    sleep "$2" 0.1 &
    now=$(answering_hosts) event=''
    for host in "${hosts[@]}"; do
      if ! is_among "$host" "$1"; then
        ! is_among "$host" "$now" || event=${event:-USR2}
      elif is_among "$host" "$now"; then
        last_answer[$host]=$round
      elif ((round - ${last_answer[$host]:--1} >= 3)); then
        event=ALRM
      fi
    done
    [[ -z $event ]] || kill "-$event" $$
    [[ $event != ALRM ]] || { sleep 3 && kill -ALRM $$; }
    round=$((round + 1))
    wait
  done
}
