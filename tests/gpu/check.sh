#!/usr/bin/env bash
# Checks the CUDA back end on a real GPU, and then measures it.
#
#   tests/gpu/check.sh [--quick]
#
# `make gpu-check` builds what it needs and runs it. `make gpu-check-bundle` packs it for a machine that has only the
# CUDA libraries. Every step runs even if one fails. Logs are kept in $GPU_CHECK_LOGS, by default a temporary folder.
# --quick leaves out compute-sanitizer and the measurements.
set -uo pipefail
[[ ${1-} != --help ]] || { sed -n '2,/^set/s/^# \?//p' "$0"; exit; }
root=$(cd "$(dirname "$0")/../.." && pwd)
logs=$(realpath -m "${GPU_CHECK_LOGS:-$(mktemp -d)}")
mkdir -p "$logs" && work=$(mktemp -d) || exit 1
trap 'rm -rf "$work"' EXIT
PATH=$root/bin:$root/build:$PATH:/usr/local/cuda/bin
NMT_CUDA_PLUGIN=$(realpath -m "${NMT_CUDA_PLUGIN:-$root/bin/libnmt-cuda.so}")
export NMT_CUDA_PLUGIN NMT_TEST_DEVICE=cuda
cd "$work" || exit 1
failures=0

# step NAME COMMAND...: status 77 means skipped, with the reason as the last line.
step() {
  local log=$logs/${1// /-}.log status=0
  "${@:2}" >"$log" 2>&1 || status=$?
  case $status in
    0) echo "ok       $1" ;;
    77) echo "skipped  $1: $(tail -n 1 "$log")" ;;
    *) echo "FAILED   $1" && tail -n 25 "$log" && failures=$((failures + 1)) ;;
  esac
}

make_shards() {
  awk 'BEGIN { for (n = 1; n <= 2000; n++) { s = t = ""
    for (w = 0; w < 2 + n % 7; w++) { d = (n * 7919 + w * w * 31 + int(n / 13)) % 23; s = s " s" d; t = " t" d t }
    print substr(s, 2) "\t" substr(t, 2) } }' | nmt-shard -o shards
}

# follows_cpu RUN PRECISION TOLERANCE [LAUNCHER...]: 12 updates with dropout, against the CPU's in fp32.
follows_cpu() {
  local train=(nmt-train --data shards --arch tiny --layers 1 --width 32 --ffn 64 --heads 2 --batch-tokens 100
    --dropout 0.1 --max-updates 12 --log-every 1 --threads 1)
  [[ -d cpu ]] || { make_shards && "${train[@]}" -o cpu --device cpu --precision fp32; } || return
  timeout 60 "${@:4}" "${train[@]}" -o "$1" --device cuda --precision "$2" || return
  paste <(losses cpu) <(losses "$1") | awk -v most="$3" '
    { print; if (!($2 > 0) || $1 - $2 > most || $2 - $1 > most) wrong = 1 } END { exit wrong || NR != 12 }'
}

losses() { sed -n '/"event":"train"/s/.*"loss":\([^,}]*\).*/\1/p' "$1/log.jsonl"; }

nccl_alone() {
  timeout 60 unit-tests --test-case='link:*' | tee nccl.txt && return
  if grep -qE 'cannot load NCCL|built without NCCL' nccl.txt; then echo "NCCL is not installed" && return 77; fi
  return 1
}

nccl_between_gpus() {
  if ! command -v mpirun >/dev/null || ! ldd "$root/bin/nmt-train" | grep -q libmpi; then echo "needs MPI" && return 77; fi
  if (($(nvidia-smi -L 2>/dev/null | wc -l) < 2)); then echo "needs two GPUs" && return 77; fi
  follows_cpu two fp32 0.002 mpirun --oversubscribe --bind-to none -n 2
}

# sanitized TOOL TESTS
sanitized() {
  if ! command -v compute-sanitizer >/dev/null; then echo "it is not installed" && return 77; fi
  timeout 60 compute-sanitizer --tool "$1" --error-exitcode 1 unit-tests --test-case="$2"
}

# Bytes a second, from the memory's clock and bus.
peak_bandwidth() { awk '$2 == "peak" { print $3 }' "$1"; }

measure() {
  local arch
  for arch in base big; do time-updates $arch pre 20 || return; done
  echo -n "with NMT_CUDA_FUSE=0, " && NMT_CUDA_FUSE=0 time-updates big pre 20 || return
  NMT_CUDA_LAUNCH_LOG=$logs/launches.tsv time-updates big pre 2 >/dev/null || return
  awk -v measured=1 -v peak="$(peak_bandwidth "$logs/launches.tsv")" -f "$root/tests/gpu/launches.awk" "$logs/launches.tsv"
}

step "op tests" timeout 90 unit-tests --test-case='op:*'
step "training in fp32" follows_cpu fp32 fp32 0.002
step "training in bf16" follows_cpu bf16 bf16 0.05
step "training in fp16" follows_cpu fp16 fp16 0.02
step "NCCL with one rank" nccl_alone
step "NCCL with two ranks" nccl_between_gpus
if [[ ${1-} != --quick ]]; then
  step "compute-sanitizer memcheck" sanitized memcheck 'op:*'
  step "compute-sanitizer racecheck" sanitized racecheck 'op: Attention*,op: AddNorm*,op: CrossEntropy*,op: TopK*'
  step speed measure
  cat "$logs/speed.log"
fi
echo "$failures steps failed; the logs are in $logs"
((failures == 0))
