# Shared by scaling.sh and ablation.sh: their common options, a run on some number of ranks, and the reading of its log.
# shellcheck source=pipelines/common.bash
source "$(dirname "${BASH_SOURCE[0]}")/common.bash"

data=() train_flags=() dir='' link='' launcher=''

need_count() { [[ $2 =~ ^[1-9][0-9]{0,8}$ ]] || wrong_usage "$1 takes a count from 1 to 999999999, not '$2'"; }

# parse_study_arguments ARGUMENT...: every option has a value. The script's `own_option NAME VALUE` takes the rest.
parse_study_arguments() {
  while (($# > 0)); do
    case $1 in
      -h | --help) show_help ;;
      --) shift && train_flags=("$@") && break ;;
      -?*) need_value "$@" ;;
      *) wrong_usage "$1 is not an option; give the shards with --data DIR" ;;
    esac
    case $1 in
      --data) data+=(--data "$(as_path "$2")") ;;
      -o | --output) dir=$(as_path "$2") ;;
      --link) link=$2 ;;
      --launcher) launcher=$2 ;;
      *) own_option "$1" "$2" ;;
    esac
    shift 2
  done
  [[ -z $link || -z $launcher ]] || wrong_usage "give --link or --launcher, not both"
  [[ -z $launcher || $launcher == *{}* ]] || wrong_usage "--launcher needs {} in the place of the number of ranks"
}

# reserve_flags NAME...: the script sets these flags of nmt-train, so the user may not.
reserve_flags() {
  local flag name
  for flag in "${train_flags[@]}"; do
    for name in -o --output --data --max-updates --max-epochs --max-time --patience --stop-after --save-every --log-every "$@"; do
      [[ ${flag%%=*} != "$name" ]] || wrong_usage "$name is set for each row, so leave it out after --"
    done
  done
}

start_study() {
  need_tools
  command -v jq >/dev/null || die "jq is needed to read the logs; install it"
  if [[ -z $dir ]]; then
    dir=$(mktemp -d)
    trap 'rm -rf "$dir"' EXIT
  fi
  mkdir -p -- "$dir"
  lock "$dir"
  [[ -z $(ls -A -- "$dir") ]] || die "$dir holds other files; give a new or empty folder with -o"
  dir=$(realpath -- "$dir")
}

# train RUN RANKS FLAG...: starts or resumes $dir/RUN. A rank has one thread unless the user says otherwise, so that
# more ranks mean more hardware. A run that diverges is a result; any other failure ends the study.
train() {
  local run=$dir/$1 status=0
  if [[ -n $link ]]; then
    local -x RANKS_PER_HOST=1
    mpirun=("$PIPELINES/bench/slow-cluster.sh" "$2" "$link")
  elif [[ -n $launcher ]]; then
    split_words mpirun --launcher "${launcher//'{}'/$2}"
  else
    local_launcher "$2"
  fi
  "${mpirun[@]}" "$(command -v nmt-train)" "${data[@]}" --threads 1 "${train_flags[@]}" -o "$run" --save-every 0 \
    --keep-last 1 --keep-best 0 "${@:3}" </dev/null >"$run.messages" 2>&1 || status=$?
  if ((status != 0)) && ! grep -qs '"reason":"diverged"' "$run/log.jsonl"; then
    cat "$run.messages" >&2
    exit "$status"
  fi
  [[ -f $run/log.jsonl ]] || die "$run has no log; start rank 0 on this machine, or give -o a folder that both share"
  from_log "$1" --exit-status "start.ranks | length == $2" >/dev/null ||
    die "the launcher did not start one job of $2 ranks; check --launcher, and that nmt-train was built with MPI"
}

drop_checkpoints() { rm -f "$dir/$1"/ckpt-*.safetensors; }

# from_log RUN [JQ OPTION]... FILTER: jq on the run's records, with the words of study.jq.
from_log() { jq --slurp --raw-output -L "$PIPELINES" "${@:2:$#-2}" "include \"study\"; ${*: -1}" "$dir/$1/log.jsonl"; }

# Test hosts share this machine's cores, which nmt-train cannot know.
is_oversubscribed() {
  ! grep -q oversubscribes "$dir/$1.messages" || return 0
  [[ -n $link ]] && (($(from_log "$1" cpu_threads) > $(env -u OMP_NUM_THREADS nproc)))
}

# describe_setting RUN: the model, the device and the network.
describe_setting() {
  local network="on one machine"
  [[ -z $link ]] || network="each on a test host with a link of $link"
  [[ -z $launcher ]] || network="started by \`$launcher\`"
  echo "$(from_log "$1" setting), $network."
}
