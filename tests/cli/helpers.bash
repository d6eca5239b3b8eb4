# Shared by the command-line tests: puts the tools on PATH, and runs each test in a folder of its own.
bats_require_minimum_version 1.5.0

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
