# Shared by the recipes: stops at the first failure, finds the tools, and gives messages.
set -euo pipefail
shopt -s inherit_errexit

PIPELINES=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
# The tools that came with these recipes go first. Installed, the recipes are in PREFIX/share/nmt-tools/pipelines.
TOOLS=${PIPELINES%/*}
TOOLS=${TOOLS%/share/nmt-tools}/bin
[[ ! -x $TOOLS/nmt-train || $(command -v nmt-train) == "$TOOLS/nmt-train" ]] || PATH=$TOOLS:$PATH

say() { printf '%s: %s\n' "${0##*/}" "$*" >&2; }
step() { printf '\n== %s\n' "$*" >&2; }
die() { say "$*" && exit 1; }
wrong_usage() { say "$*; see --help" && exit 2; }

# Prints the comment at the top of the running script, and exits. Installed, a script is not at pipelines/NAME.
show_help() {
  local help
  help=$(sed -n '2,/^[^#]/s/^# \?//p' "$0" | grep -v '^shellcheck')
  if [[ ${0##*/} == nmt-pipeline ]]; then
    help=${help//pipelines\/train.sh/nmt-pipeline}
  elif [[ $PIPELINES == */share/nmt-tools/pipelines ]]; then
    help=${help// pipelines\// "$PIPELINES"/}
  fi
  printf '%s\n' "$help"
  exit 0
}

need_value() { (($# >= 2)) || wrong_usage "$1 needs a value"; }
need_tools() { command -v nmt-train >/dev/null || die "the tools are not built; run make"; }

# into FILE COMMAND...: the command's output becomes FILE only if it succeeds.
into() {
  local file=$1
  shift
  "$@" >"$file.partial"
  mv -- "$file.partial" "$file"
}

# Sets the array `mpirun` to a launcher of N ranks on this machine, or to nothing for one.
# shellcheck disable=SC2034 # The callers use it.
local_launcher() {
  mpirun=()
  (($1 == 1)) || mpirun=(mpirun -n "$1" --oversubscribe --bind-to none)
  (($1 == 1 || EUID != 0)) || mpirun+=(--allow-run-as-root)
}

download() {
  command -v curl >/dev/null || die "curl is needed to download $1; install it, or give a folder that has the data"
  curl --fail --silent --show-error --location --retry 2 --output "$2.partial" "$1" ||
    die "cannot download $1; check the network, or give a folder that has the data"
  mv -- "$2.partial" "$2"
}

# Prints the path of FILE, or of its compressed form.
plain_or_compressed() {
  local path
  for path in "$1" "$1.gz" "$1.zst"; do
    [[ ! -f $path ]] || { printf '%s\n' "$path" && return; }
  done
  die "$1 is missing; see --help for the files that the folder must have"
}

# parse_corpus_arguments DEFAULT_DIR ARGUMENT...: reads [FOLDER] [-o DIR] [PIPELINE OPTION]... [-- NMT-TRAIN FLAGS].
parse_corpus_arguments() {
  dir=$1 folder='' options=() train_flags=()
  shift
  [[ ${1--} == -* ]] || { folder=$1 && shift; }
  while (($# > 0)); do
    case $1 in
      -h | --help) show_help ;;
      -o | --output) need_value "$@" && dir=$2 && shift ;;
      --) shift && train_flags=("$@") && break ;;
      *) options+=("$1") ;;
    esac
    shift
  done
}

# train_on_folder TRAIN VALID TEST [PIPELINE OPTION]... -- [NMT-TRAIN FLAG]...
# Runs train.sh on the English and German files of these names in `folder`. The user's options come last, and so win.
train_on_folder() {
  local name arguments=() flags=(--valid --test -o)
  for name in "$1" "$2" "$3"; do
    arguments+=("$(plain_or_compressed "$folder/$name.en")")
    arguments+=("$(plain_or_compressed "$folder/$name.de")" "${flags[0]}")
    flags=("${flags[@]:1}")
  done
  arguments+=("$dir")
  shift 3
  while [[ $1 != -- ]]; do arguments+=("$1") && shift; done
  "$PIPELINES/train.sh" "${arguments[@]}" "${options[@]}" "$@" "${train_flags[@]}"
}

# run_forwarding_signals COMMAND...: runs it, and sets `status`. On TERM, INT or USR1 it sets `signal` to that name, and
# sends the command USR1, which mpirun passes on to the ranks; after TERM, mpirun would kill them before they had saved.
# shellcheck disable=SC2034 # The callers use both.
run_forwarding_signals() {
  local child name
  signal=''
  # In a session of its own, so that Ctrl-C reaches it only through here; but it does not outlive this script.
  setsid setpriv --pdeathsig TERM "$@" &
  child=$!
  for name in TERM INT USR1; do
    # shellcheck disable=SC2064 # The values are meant to be fixed now.
    trap "signal=$name; kill -USR1 $child 2>/dev/null || true" $name
  done
  while kill -0 "$child" 2>/dev/null; do wait "$child" || true; done
  status=0
  wait "$child" || status=$?
  trap - TERM INT USR1
}
