#!/usr/bin/env bash
# Counts the launches of one update without running them, and prints the bound that they put on an H100's speed.
#
#   tests/gpu/count.sh [base|big [pre|post]]
#
# `make gpu-count` builds what it needs. Each launch's FLOPs and bytes are left in build/gpu-count.tsv.
set -euo pipefail
cd "$(dirname "$0")/../.."
log=${NMT_CUDA_LAUNCH_LOG:-build/gpu-count.tsv}
NMT_CUDA_PLUGIN=build/gpu-sim/libnmt-cuda.so NMT_CUDA_LAUNCH_LOG=$log NMT_SIM_COUNT_ONLY=1 NMT_SIM_MULTIPROCESSORS=132 \
  build/time-updates "${1:-big}" "${2:-pre}" 0
awk -f tests/gpu/launches.awk "$log"
