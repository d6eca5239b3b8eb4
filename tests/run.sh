#!/usr/bin/env bash
# Runs test suites side by side, and ends with one line: N passed, N failed.
#
#   [JOBS=N] tests/run.sh (DOCTEST_PROGRAM | FILE.bats)...
set -euo pipefail

# Prints a suite's results as TAP. A suite that fails without saying where counts as one failure.
run_suite() {
  local suite=$1 log=$results/${1//\//-} status=0
  if [[ $suite == *.bats ]]; then
    bats --tap --print-output-on-failure "$suite" >"$log" 2>&1 </dev/null || status=$?
  else
    "$suite" >"$log.out" 2>&1 </dev/null || status=$?
    awk -F '[:|]' -v status=$status '
      status != 0 { print "# " $0 }
      /test cases:/ { for (i = 0; i < $3 + 0; i++) print "ok"; for (i = 0; i < $4 + 0; i++) print "not ok" }' "$log.out" >"$log"
    rm "$log.out"
  fi
  ((status == 0)) || grep -q '^not ok' "$log" || echo "not ok: $suite ended with status $status" >>"$log"
  echo "$suite: $(grep -c '^ok' "$log") ok$(grep -v -E '^(ok|1\.\.)' "$log" | sed '1s/^/\n/')"
  grep '^ok.* # skip' "$log" || true
}

results=$(mktemp -d)
trap 'rm -rf "$results"' EXIT
export results
export -f run_suite
# shellcheck disable=SC2016 # The inner shell expands it.
printf '%s\0' "$@" | xargs -0 -n 1 -P "${JOBS:-$(nproc)}" bash -c 'run_suite "$1"' suite

cat "$results"/* | awk '
  /^ok.* # skip/ { skipped++; next }
  /^ok/ { passed++ }
  /^not ok/ { failed++ }
  END {
    if (skipped) print skipped " skipped, for the reasons above"
    printf "%d passed, %d failed\n", passed, failed
    exit failed > 0 || passed == 0
  }'
