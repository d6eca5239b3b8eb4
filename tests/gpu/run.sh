#!/usr/bin/env bash
# Checks and measures this machine's GPU with nmt-tools, in under ten minutes.
#
#   gpu-check/run [--quick] RESULTS [PAIRS]
#
# It leaves summary.txt and logs.tar.gz in the folder RESULTS. PAIRS is real text to train on, source<TAB>target.
# It looks for cuBLASLt and NCCL in LD_LIBRARY_PATH, in PyTorch's folders and in CUDA toolkits. GPU_CHECK_PYTHON names
# the Python that has PyTorch, if that is not python3.
set -uo pipefail
[[ ${1-} != --help ]] || { sed -n '2,/^set/s/^# \?//p' "$0"; exit; }
top=$(cd "$(dirname "$0")" && pwd)
shopt -s nullglob

library_folders() {
  local folder packages
  tr ':' '\n' <<<"${LD_LIBRARY_PATH-}"
  # PyTorch's come before a toolkit's, as they are known to suit this driver.
  "${GPU_CHECK_PYTHON:-python3}" -c 'import sys; print(*filter(None, sys.path), sep="\n")' 2>/dev/null |
    while read -r packages; do printf '%s\n' "$packages"/nvidia/*/lib "$packages/torch/lib"; done
  for folder in "${CUDA_HOME-}" "${CUDA_PATH-}" "${CONDA_PREFIX-}" /usr/local/cuda /usr/local/cuda-* /opt/cuda /opt/conda; do
    [[ -z $folder ]] || printf '%s\n' "$folder"/{lib64,lib}
  done
  echo "/usr/lib/$(uname -m)-linux-gnu"
  echo /usr/lib64
}

# folder_with LIBRARY
folder_with() { while read -r folder; do [[ ! -e $folder/$1 ]] || { echo "$folder" && return; }; done <<<"$folders"; }

folders=$(library_folders | grep .)
blas_name=$(cat "$top/cublas-name")
blas=$(folder_with "$blas_name") nccl=$(folder_with libnccl.so.2)
if [[ -z $blas && -z ${NMT_CUDA_PLUGIN-} ]]; then
  export GPU_CHECK_PROBLEM="found no $blas_name; add its folder to LD_LIBRARY_PATH, or pack the kit with this machine's version of CUDA"
fi
export GPU_CHECK_CUDA_PATH=$blas${nccl:+:$nccl}

# The host's C library serves if it can, as the driver and cuBLASLt may need one as new.
if [[ -z ${GPU_CHECK_OWN_LIBC-} ]] && ! "$top/bin/nmt-train" --version >/dev/null 2>&1; then export GPU_CHECK_OWN_LIBC=1; fi
exec "$top/tests/gpu/check.sh" "$@"
