#!/usr/bin/env bats
# supervise.sh --hosts, with a mock of ssh: a host answers if up/NAME exists.
load training

# The mock job notes its arguments. It ends well if the file `last` exists, fails if `broken` does, and else waits.
mock_cluster() {
  mkdir up mock
  for name; do touch "up/$name"; done
  cat >mock/agent <<'END'
#!/bin/bash
[[ $1 == --flag && -e up/$2 ]]
END
  cat >mock/nmt-train <<'END'
#!/bin/bash
trap 'echo paused >>ends; exit 75' USR1
trap 'echo ended >>ends; exit 1' TERM
[[ ! -e last ]] || status=0
[[ ! -e broken ]] || status=1
echo "$*" >>started
[[ -z $status ]] || exit "$status"
while :; do sleep 0.05; done
END
  chmod +x mock/*
  export OMPI_MCA_plm_rsh_agent="$PWD/mock/agent --flag : rsh"
  supervise=(timeout 60 "$ROOT/pipelines/supervise.sh" --delay 0 --hosts hosts)
}

@test "supervise --hosts: reads a hostfile, and gives the hosts that answer, with their slots" {
  mock_cluster a c me@d
  touch last
  printf '\xEF\xBB\xBF# ours\r\na slots=4 max_slots=8 # first\r\n\r\nb\r\n\tc\tmax_slots=2\r\nlocalhost\r\nme@d:2' >hosts
  run -0 "${supervise[@]}" mock/nmt-train --on={} -o run
  [[ $(<started) == "--save-every 20s --timeout 30s --on=a:4,c,localhost,me@d:2 -o run" && $output == *"b does not answer"* ]]

  fails_with 2 "put {}" "${supervise[@]}" mock/nmt-train -o run
  for line in -oProxyCommand 'a b' a,b; do
    printf 'a\n%s\n' "$line" >hosts
    fails_with 1 "hosts:2: this is not a host" "${supervise[@]}" mock/nmt-train {} -o run
  done
  echo '# none' >hosts
  fails_with 1 "names no host" "${supervise[@]}" mock/nmt-train {} -o run
  rm hosts
  fails_with 1 "cannot read hosts" "${supervise[@]}" mock/nmt-train {} -o run
}

@test "supervise --hosts: leaves the user's intervals alone" {
  mock_cluster a
  touch last
  echo a >hosts
  printf '# timeout = "1m"\nsave_every = "5m"\n' >own.toml
  "${supervise[@]}" mock/nmt-train {} --timeout=1m --save-every 9 -o run
  "${supervise[@]}" mock/nmt-train {} --config own.toml -o run
  diff started - <<END
a --timeout=1m --save-every 9 -o run
--timeout 30s a --config own.toml -o run
END
}

@test "supervise --hosts: waits for the first host, drops one that goes, and takes it back" {
  mock_cluster b c
  printf '%s\n' a b c >hosts
  "${supervise[@]}" --attempts 1 mock/nmt-train {} -o run 2>messages 3>&- &
  eventually grep -q "waiting for a" messages
  [[ ! -e started ]]
  touch up/a
  eventually grep -qs a,b,c started
  rm up/b
  eventually grep -q a,c started
  touch last up/b
  wait $!
  [[ $(cut -d' ' -f5 started | xargs) == "a,b,c a,c a,b,c" && $(xargs <ends) == "ended paused" ]]
}

@test "supervise --hosts: gives up on a command that fails, and can be paused while it waits" {
  mock_cluster a
  printf '%s\n' a b >hosts
  touch broken
  run -1 "${supervise[@]}" mock/nmt-train {} -o run
  [[ $(wc -l <started) == 3 && ${lines[-1]} == *"giving up"* ]]
  rm up/a
  "${supervise[@]:2}" mock/nmt-train {} -o run 2>messages 3>&- &
  eventually grep -q "waiting for a" messages
  kill -TERM $!
  status=0
  wait $! || status=$?
  ((status == 75))
}
