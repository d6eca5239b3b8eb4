#!/usr/bin/env bash
# Starts a training job again and again until it finishes.
#
#   pipelines/supervise.sh [--attempts 3] [--delay 5] [--] COMMAND... -o RUN ...
#
# It gives up after that many attempts in a row with no new checkpoint in RUN, and at once on wrong usage.
# It waits --delay seconds after a failure. TERM, INT or USR1 pauses the job, and ends this script with status 75.
#
# Example:
#   pipelines/supervise.sh mpirun -n 2 nmt-train --data shards -o run
trap 'exit 75' TERM INT USR1
# shellcheck source=pipelines/common.bash
source "$(dirname "$0")/common.bash"

attempts=3 delay=5
while [[ ${1-} == -* ]]; do
  case $1 in
    -h | --help) show_help ;;
    --attempts) need_value "$@" && attempts=$2 && shift 2 ;;
    --delay) need_value "$@" && delay=$2 && shift 2 ;;
    --) shift && break ;;
    *) wrong_usage "$1 is not an option" ;;
  esac
done
[[ $attempts =~ ^[1-9][0-9]*$ && $delay =~ ^[0-9.]+$ ]] || wrong_usage "--attempts and --delay take a number"
run=$(run_folder_in "$@")
[[ -n $run ]] || wrong_usage "give a command that names its run folder with -o RUN"

fruitless=0
while true; do
  before=$(newest_checkpoint "$run")
  run_forwarding_signals "$@"
  [[ $status != [02] && -z $signal ]] || exit "$status"
  if [[ $(newest_checkpoint "$run") == "$before" ]]; then fruitless=$((fruitless + 1)); else fruitless=0; fi
  ((fruitless < attempts)) || die "giving up, as $attempts attempts in a row made no progress; see the errors above"
  say "the job ended with status $status; starting it again"
  ((status == 75)) || run_forwarding_signals sleep "$delay"
  [[ -z $signal ]] || exit 75
done
