# Shared by the benchmarks: a scratch folder, and ways to make shards and to read a run's log.
# shellcheck source=pipelines/common.bash
source "$(dirname "${BASH_SOURCE[0]}")/../../pipelines/common.bash"

[[ ${1-} != --help ]] || show_help
need_tools
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Runs a command, and shows its messages only if it fails.
hushed() { "$@" 2>"$work/messages" || { cat "$work/messages" >&2 && exit 1; }; }

# shard_sets FOLDER SUBWORDS: makes bpe, train and valid of its train.tsv and valid.tsv.
shard_sets() {
  local name
  nmt-bpe learn "$1/train.tsv" --vocab-size "$2" -o "$1/bpe" || return
  for name in train valid; do nmt-bpe -m "$1/bpe" "$1/$name.tsv" | nmt-shard --vocab "$1/bpe" -o "$1/$name" || return; done
}

# from_log FILTER: jq on the last run's records, with `records(EVENT)` to pick a kind.
from_log() { jq --slurp --raw-output "def records(\$event): map(select(.event == \$event)); $1" "$work/run/log.jsonl"; }

# tokens_a_second SKIPPED: over the updates after the first few.
tokens_a_second() { from_log "records(\"train\")[$1:] | (map(.tokens) | add) / (map(.seconds) | add) | round"; }

median() { printf '%s\n' "$@" | sort -n | awk '{ all[NR] = $1 } END { print (all[int((NR + 1) / 2)] + all[int(NR / 2) + 1]) / 2 }'; }
extremes() { printf '%s\n' "$@" | sort -n | awk 'NR == 1 { least = $1 } { most = $1 } END { print least " to " most }'; }

# ratio A B [DECIMALS]
ratio() { awk -v a="$1" -v b="$2" "BEGIN { printf \"%.${3:-2}f\", a / b }"; }

echo "machine: $(nproc) cores of$(grep -m 1 'model name' /proc/cpuinfo | cut -d : -f 2)"
