#!/usr/bin/env bash
# Builds the plug-in for the cards that users have, and fails if a kernel spills registers or uses a stack, or if
# disassembly.sh finds fault with its machine code.
#
#   [NVCC12=PATH] tests/gpu/compile-all.sh
#
# The toolkit on PATH builds for sm_75 to sm_120, which takes CUDA 12.8 or later, and CUDA 12 for sm_70.
# Without NVCC12, micromamba fetches that from conda-forge, once. `make gpu-compile-all` runs this; it takes minutes.
set -euo pipefail
[[ ${1-} != --help ]] || { sed -n '2,/^set/s/^# \?//p' "$0"; exit; }
cd "$(dirname "$0")/../.."

if [[ -z ${NVCC12-} ]]; then
  toolkit=${NMT_PEERS:-$HOME/.cache/nmt-peers}/cuda12
  NVCC12=$toolkit/bin/nvcc
  if [[ ! -x $NVCC12 ]]; then
    command -v micromamba >/dev/null || { echo "compile-all.sh: install micromamba, or set NVCC12" >&2 && exit 1; }
    micromamba create --yes --quiet --prefix "$toolkit" --override-channels --channel conda-forge cuda-version=12.9 \
      cuda-nvcc-impl cuda-cudart-dev cuda-cudart-static cuda-nvtx-dev libcublas-dev nccl
  fi
fi

# compile NAME ARCHITECTURES [VARIABLE=VALUE]
compile() {
  local build=build/compile-all/$1
  make BUILD="$build" BIN="$build" CUDA_ARCHS="$2" WERROR=1 "${@:3}" "$build/libnmt-cuda.so" >/dev/null
  cat "$build"/lib/device/cuda/*.ptxas | awk -v name="$1 for $2" '
    /Compiling entry function/ { kernel = $0; kernels++ }
    /[1-9][0-9]* bytes (stack frame|spill)|warning/ { print kernel "\n" $0; spills++ }
    END { print name ": " kernels " kernels, " spills + 0 " with spills"; exit spills > 0 || kernels == 0 }'
}

status=0
compile cuda12 70 NVCC="$NVCC12" || status=1
compile installed "75 80 86 89 90 100 120" || status=1
tests/gpu/disassembly.sh build/compile-all/installed/libnmt-cuda.so 75 80 86 89 90 100 120 || status=1
exit $status
