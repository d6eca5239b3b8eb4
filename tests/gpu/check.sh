#!/usr/bin/env bash
# Checks the CUDA back end on a real GPU, and measures it against PyTorch, in under ten minutes.
#
#   tests/gpu/check.sh [--quick] [RESULTS [PAIRS]]
#
# It leaves summary.txt and logs.tar.gz in the folder RESULTS, by default $GPU_CHECK_LOGS or a temporary one. PAIRS is
# real text to train on, source<TAB>target; without it the text is made up. Each step has a time limit, and runs
# whatever became of the others. --quick leaves out compute-sanitizer and the measurements.
# `make gpu-check` builds what it needs and runs it, and `make gpu-check-bundle` packs it for another machine.
set -uo pipefail
[[ ${1-} != --help ]] || { sed -n '2,/^set/s/^# \?//p' "$0"; exit; }
root=$(cd "$(dirname "$0")/../.." && pwd)
quick=
[[ ${1-} != --quick ]] || { quick=1 && shift; }
refuse() { echo "gpu-check: $1; see --help" >&2 && exit 2; }
if [[ ${1-} == -* ]] || (($# > 2)); then refuse "it takes a folder for the results, and a file of pairs"; fi
[[ -z ${2-} || -f $2 ]] || refuse "there is no file $2"
PAIRS=${2:+$(realpath "${2-}")}
[[ -n $PAIRS || ! -f $root/pairs.tsv ]] || PAIRS=$root/pairs.tsv

results=$(realpath -m "${1:-${GPU_CHECK_LOGS:-$(mktemp -d)}}")
summary=$results/summary.txt title="GPU check of nmt-tools"
if [[ -e $summary || -e $results/logs.tar.gz ]] && ! grep -qs "^$title" "$summary"; then
  refuse "$results has a summary.txt or logs.tar.gz that this check did not write; give another folder"
fi
mkdir -p "$results" && work=$(mktemp -d) && mkdir "$work/logs" || exit 1
LOGS=$work/logs

finish() {
  [[ -z ${running-} ]] || kill -KILL -- "-$running" 2>/dev/null
  tar -C "$work" -czf "$results/logs.tar.gz" logs || failures=1
  [[ -z ${GPU_CHECK_LOGS-} ]] || cp -r "$LOGS/." "$GPU_CHECK_LOGS"
  rm -rf "$work"
  exit $((failures > 0 || ${finished:-0} == 0))
}
failures=0
trap finish EXIT

# Unless a plug-in is named, the tools must find the GPU and their own plug-in, as they do for a user.
[[ -z ${NMT_CUDA_PLUGIN-} ]] || NMT_CUDA_PLUGIN=$(realpath -m "$NMT_CUDA_PLUGIN")
PATH=$root/bin:$root/build:$PATH:/usr/local/cuda/bin
# The tools' own check has a step to itself. In the others it would hide faults, by turning off what has them.
export NMT_CUDA_CHECK=0 NMT_TEST_DEVICE=cuda PAIRS LOGS
cd "$work" || exit 1
echo "$title, $(date -u '+%F %R UTC')" >"$summary" || exit 1
report() { tee -a "$summary"; }

# step SECONDS NAME STEP [ARGUMENT]...: runs a function of steps.sh. Its lines that start with "= " are its findings.
# Status 77 means that it could not run, with the reason as its last line.
step() {
  local log=$LOGS/${2// /-}.log limit=$(($1 < 585 - SECONDS ? $1 : 585 - SECONDS)) start=$SECONDS status=0
  if ((limit < 3)); then echo "skipped  $2: the ten minutes are over" | report && return; fi
  timeout -s KILL $limit "$root/tests/gpu/steps.sh" "${@:3}" >"$log" 2>&1 </dev/null &
  running=$!
  wait $running 2>/dev/null || status=$?
  running=
  ((status != 137)) || echo "it was stopped after $limit s" >>"$log"
  {
    case $status in
      0) echo "ok       $2 ($((SECONDS - start)) s)" ;;
      77) echo "skipped  $2: $(tail -n 1 "$log")" ;;
      *) echo "FAILED   $2" && grep -v '^= ' "$log" | tail -n 15 | cut -c 1-300 | sed 's/^/           | /' ;;
    esac
    sed -n 's/^= /           /p' "$log"
  } | report
  ((status == 0 || status == 77)) || failures=$((failures + 1))
  return $status
}

# The limits add up to more than ten minutes, as no step should need all of its own.
step 30 "driver and libraries" survey
step 30 "a first update" first_update
# The simulator is a million times as slow, so it gets the same steps at the smallest sizes.
if grep -qs 'simulated GPU' "$LOGS/a-first-update.log"; then
  export SIMULATED=1
  echo "This is the simulator, at toy sizes: none of the times below says anything about a GPU." | report
fi
step 60 "the check at first use" first_use
if [[ -z $quick ]]; then
  for preset in big auto base tiny lstm; do step 45 "speed of $preset" speed $preset; done
fi
step 60 "op tests" op_tests
step 60 "model and search tests" model_tests
for precision in fp32 bf16 fp16; do step 30 "training in $precision" follows_cpu $precision; done
step 30 "training the default model" follows_cpu fp32 auto --arch auto
step 40 "imported models" imported
step 20 "local steps" local_steps
step 30 "graphs change no bit" same_without_graphs
step 30 "NCCL with one rank" nccl_alone
step 40 "NCCL with all GPUs" nccl_between_gpus
if [[ -z $quick ]]; then
  step 80 "real sizes" real_sizes
  step 90 "training and decoding" real_text
  step 140 "PyTorch" pytorch
  step 40 "big with and without epilogues" epilogues
  step 50 "compute-sanitizer memcheck" sanitized memcheck
  step 50 "compute-sanitizer racecheck" sanitized racecheck
fi
echo "$failures steps failed, in $SECONDS s; the results are in $results" | report
finished=1
