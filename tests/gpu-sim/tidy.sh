#!/usr/bin/env bash
# Runs clang-tidy on the CUDA back end and the simulator. It sees the kernels as the simulator's build does.
#
#   tests/gpu-sim/tidy.sh 'KERNEL FLAGS' FLAG...
#
# `make lint-cuda` supplies the flags. Files are joined into few units, as the headers take most of the time.
set -euo pipefail
cd "$(dirname "$0")/../.."
read -ra kernel_flags <<<"$1"
flags=("${@:2}" -I. -Wno-error)
work=build/lint-cuda
mkdir -p $work

# tidy NAME FILE...
tidy() {
  printf '#include "%s"  // NOLINT(bugprone-suspicious-include)\n' "${@:2}" >"$work/$1.cpp"
  clang-tidy --quiet "$work/$1.cpp" -- "${flags[@]}" 2>&1 | { grep -v ' warnings\? generated\.$' || true; }
}

mapfile -t host < <(find lib/device/cuda -name '*.cpp' -not -name no_nccl.cpp | sort)
{ tidy host "${host[@]}" && tidy simulator tests/gpu-sim/*.cpp lib/device/cuda/no_nccl.cpp; } &
flags+=("${kernel_flags[@]}")
status=0
{ tidy kernels lib/device/cuda/*.cu && tidy faults tests/gpu-sim/*.cu; } || status=1
wait $! && exit $status
