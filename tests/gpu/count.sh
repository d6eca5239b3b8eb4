#!/usr/bin/env bash
# Counts the launches of one update of each preset: the real nmt-train, on a simulated H100 that does not run them.
#
#   tests/gpu/count.sh [PRESET [pre|post]]
#
# `make gpu-count` builds what it needs. It prints a table by kernel, and then `launches PRESET COUNT`. Copies to and from
# the host count as launches, and so does each kernel of a graph.
set -euo pipefail
[[ ${1-} != --help ]] || { sed -n '2,/^set/s/^# \?//p' "$0"; exit; }
root=$(cd "$(dirname "$0")/../.." && pwd)
source "$root/tests/gpu/common.bash"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
PATH=$root/bin:$PATH
export NMT_CUDA_PLUGIN=$root/build/gpu-sim/libnmt-cuda.so NMT_SIM_COUNT_ONLY=1 NMT_CUDA_CHECK=0 NMT_SIM_MULTIPROCESSORS=132

for preset in ${1:-auto tiny lstm base big}; do
  flags_of "$preset"
  shards=shards-$(vocabulary_of "$preset")
  {
    [[ -d $shards ]] || made_up_pairs 4000 "${shards#*-}" | nmt-shard -o "$shards"
    log_launches launches.tsv --data "$shards" "${FLAGS[@]}" --norm "${2:-pre}"
  } 2>said || { cat said >&2 && exit 1; }
  launch_table launches.tsv | awk -v preset="$preset" '{ print } $1 == "all" { print "launches", preset, $2 "\n" }'
done
