# Shared by the recipes: stops at the first failure, finds the tools, and gives messages.
set -euo pipefail
shopt -s inherit_errexit

PIPELINES=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
# The tools that came with these recipes go first. Installed, the recipes are in PREFIX/share/nmt-tools/pipelines.
TOOLS=${PIPELINES%/*}
TOOLS=${TOOLS%/share/nmt-tools}/bin
[[ ! -x $TOOLS/nmt-train || $(command -v nmt-train) == "$TOOLS/nmt-train" ]] || PATH=$TOOLS:$PATH

# A message that cannot be shown is no reason to stop.
say() { printf '%s: %s\n' "${0##*/}" "$*" >&2 || true; }
step() { printf '\n== %s\n' "$*" >&2 || true; }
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

# as_path NAME: prints it so that no program takes it for a flag, or for standard input.
# awk would still take a=b for an assignment, so it is given files only through `<`.
as_path() { if [[ $1 == -* ]]; then printf './%s' "$1"; else printf '%s' "$1"; fi; }

# split_words ARRAY FLAG TEXT: splits the flag's value at spaces. Quotes and backslashes protect, but nothing is expanded.
split_words() {
  mapfile -d '' "$1" < <(xargs --no-run-if-empty printf '%s\0' <<<"$3" 2>/dev/null)
  wait $! || wrong_usage "$2 has a quote that is not closed; close it, or put a backslash before it"
}

# Work in progress has a hidden name with this prefix, as in the tools, so that it is never a file of the user's.
PARTIAL=.nmt-partial-

# into FILE COMMAND...: the command's output becomes FILE only if it succeeds.
into() {
  local partial status=0
  partial=$(dirname -- "$1")/$PARTIAL${1##*/}
  "${@:2}" >"$partial" && mv -T -- "$partial" "$1" || status=$?
  rm -f -- "$partial"
  return $status
}

# lock FOLDER [FILE]: refuses a second job until this script, and all that it has started, have ended in whatever way.
# Over NFS, other hosts see only a lock that is on a file. Where a disk has no locks, flock says so, and the job goes on.
lock() {
  local descriptor status=0
  if (($# == 2)); then exec {descriptor}>>"$1/$2"; else exec {descriptor}<"$1"; fi
  # The processes of a job that was just killed may need a moment to end.
  flock --wait 1 --conflict-exit-code 100 "$descriptor" || status=$?
  ((status != 100)) || die "$1 is in use by another job; wait until it ends, or give another folder"
}

# Sets the array `mpirun` to a launcher of N ranks on this machine, or to nothing for one.
# shellcheck disable=SC2034 # The callers use it.
local_launcher() {
  mpirun=()
  (($1 > 1)) || return 0
  mpirun=(mpirun -n "$1")
  [[ $(mpirun --version 2>&1) != *HYDRA* ]] || return 0 # MPICH's has none of these flags, and needs none.
  mpirun+=(--oversubscribe --bind-to none)
  ((EUID != 0)) || mpirun+=(--allow-run-as-root)
}

# Whether this could name a model on the Hugging Face hub. A checkpoint's path could not.
is_hub_name() { [[ $1 =~ ^[A-Za-z0-9][A-Za-z0-9_.-]*(/[A-Za-z0-9][A-Za-z0-9_.-]*)?(@[A-Za-z0-9][A-Za-z0-9_.-]*)?$ && $1 != *.@(safetensors|npz|bin|pt) ]]; }

# download URL FILE
download() {
  command -v curl >/dev/null || die "curl is needed to download $1; install it, or give a folder that has the data"
  local partial=${2%/*}/${PARTIAL}download
  if ! curl --fail --silent --show-error --location --retry 2 --output "$partial" "$1"; then
    rm -f -- "$partial"
    die "cannot download $1; check the network, or give a folder that has the data"
  fi
  mv -T -- "$partial" "$2"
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
      -o | --output) need_value "$@" && dir=$(as_path "$2") && shift ;;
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

# run_folder_in WORD...: prints the run folder that a command for nmt-train names, if it names one.
run_folder_in() {
  local word previous='' run=''
  for word; do
    [[ $previous != -o && $previous != --output ]] || run=$word
    [[ $word != --output=* ]] || run=${word#*=}
    previous=$word
  done
  as_path "$run"
}

newest_checkpoint() { { find "$1/" -name 'ckpt-*.safetensors' -xtype f -printf '%f\n' 2>/dev/null || true; } | sort -V | tail -n 1; }

# run_forwarding_signals COMMAND...: runs it, and sets `status`. On TERM, INT or USR1 it sets `signal` to that name, and
# sends the command USR1, which mpirun passes on to the ranks; after TERM, mpirun would kill them before they had saved.
# After such a signal, a job that is still starting counts as paused too: it has no work to save.
# shellcheck disable=SC2034 # The callers use both.
run_forwarding_signals() {
  local child='' name earlier_traps ticks=0
  signal='' status=0
  earlier_traps=$(trap -p TERM INT USR1)
  for name in TERM INT USR1; do
    # shellcheck disable=SC2064 # The name is meant to be fixed now.
    trap "signal=$name; kill -USR1 \$child 2>/dev/null || true" $name
  done
  # In a session of its own, so that Ctrl-C reaches it only through here; but it does not outlive this script.
  setsid setpriv --pdeathsig TERM "$@" &
  child=$!
  [[ -n $signal ]] || wait "$child" || true
  # mpirun drops a signal that comes before its ranks exist, so it is sent again every second.
  while kill -0 "$child" 2>/dev/null; do
    sleep 0.05 || true
    [[ -z $signal ]] || ((++ticks % 20 > 0)) || kill -USR1 "$child" 2>/dev/null || true
  done
  wait "$child" || status=$?
  [[ -z $signal || $status != $((128 + $(kill -l USR1))) ]] || status=75
  eval "${earlier_traps:-trap - TERM INT USR1}"
}
