# Shared by the command-line tests: puts the tools on PATH, and runs each test in a folder of its own.
bats_require_minimum_version 1.5.0
set -o pipefail

ROOT=$(cd "$BATS_TEST_DIRNAME/../.." && pwd)
PATH=$ROOT/bin:$PATH

setup() {
  cd "$BATS_TEST_TMPDIR" || return
}

# fails_with STATUS PATTERN COMMAND...: the command exits with STATUS, and says one line that matches the glob *PATTERN*.
fails_with() {
  local expected=$1 pattern=$2 said status=0
  shift 2
  said=$("$@" 2>&1 >/dev/null) || status=$?
  echo "status $status: $said"
  # shellcheck disable=SC2053 # The pattern is meant as a glob.
  [[ $status == "$expected" && $said != *$'\n'* && $said == *$pattern* ]]
}

# same_output COMMAND... -- COMMAND...: both succeed, and print the same, which is not nothing.
# Neither <(COMMAND) nor [[ $(COMMAND) ]] sees a command fail.
same_output() { both_outputs "$@" && diff "$BATS_TEST_TMPDIR".{first,second}; }

# close FILE FILE TOLERANCE: both have the same count of numbers, one a line.
close() { paste "$1" "$2" | awk -v most="$3" '{ print } NF != 2 || ($1 - $2) ^ 2 > most ^ 2 { bad = 1 } END { exit bad || NR == 0 }'; }

# other_output COMMAND... -- COMMAND...: both succeed, and each prints something else.
other_output() { both_outputs "$@" && ! cmp "$BATS_TEST_TMPDIR".{first,second}; }

both_outputs() {
  local first=() kept=$BATS_TEST_TMPDIR
  while (($#)) && [[ $1 != -- ]]; do
    first+=("$1")
    shift
  done
  "${first[@]}" >"$kept.first" && "${@:2}" >"$kept.second" && [[ -s $kept.first && -s $kept.second ]]
}
