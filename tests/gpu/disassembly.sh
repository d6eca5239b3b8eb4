#!/usr/bin/env bash
# Checks in the machine code that the kernels which take most of a GPU's time have the instructions that they rely on.
#
#   tests/gpu/disassembly.sh PLUGIN ARCHITECTURE...
#
# Each must load 16 bytes at a time. Attention in 16 bits must fill its fragments with LDSM, and have no load from an
# address of unknown kind. Unless cuobjdump and nvdisasm are on PATH, pip fetches them, once.
set -euo pipefail
[[ ${1-} != --help ]] || { sed -n '2,/^set/s/^# \?//p' "$0"; exit; }

if ! command -v cuobjdump >/dev/null || ! command -v nvdisasm >/dev/null; then
  tools=${NMT_PEERS:-$HOME/.cache/nmt-peers}/disassembler
  [[ -d $tools ]] || python3 -m pip install --quiet --target "$tools" 'nvidia-cuda-cuobjdump==13.*' 'nvidia-cuda-nvdisasm==13.*'
  PATH=$tools/nvidia/cu13/bin:$PATH
fi

hot='attention attention_backward attention_step add_norm add_norm_backward bias_backward cross_entropy scan_rows adam'
for arch in "${@:2}"; do
  cuobjdump --dump-sass --gpu-architecture "sm_$arch" "$1" | c++filt | awk -v arch="$arch" -v hot="$hot" '
    function lacks(what) { print "sm_" arch ": " kernel " " what; failed = 1 }
    BEGIN { for (i = split(hot, names); i > 0; i--) instances[names[i]] = 0 }
    /Function :/ {
      kernel = $0; sub(/^[^(]*\(anonymous namespace\)::/, "", kernel); sub(/\(nmt::.*/, "", kernel)
      name = kernel; sub(/<.*/, "", name)
      # Before sm_80, the kernels for bf16 tiles are empty.
      if (name in instances && !(arch < 80 && kernel ~ /^attention(_backward)?<__nv_bfloat16/)) { wide[kernel] = 0; instances[name]++ }
    }
    / LDG\.E[A-Z.]*\.128/ && kernel in wide { wide[kernel]++ }
    / LDSM\./ { fragments[kernel]++ }
    / LD(\.E[A-Z0-9.]*)? / { generic[kernel]++ }
    END {
      for (kernel in instances) if (!instances[kernel]) lacks("is missing")
      for (kernel in wide) {
        count++
        if (!wide[kernel]) lacks("has no 16-byte load")
        if (kernel !~ /^attention(_backward)?<__/) continue
        if (!fragments[kernel]) lacks("has no LDSM")
        if (generic[kernel]) lacks("has " generic[kernel] " generic loads")
      }
      if (!failed) print "sm_" arch ": " count " hot kernels have wide loads, and attention has LDSM"
      exit failed
    }'
done
