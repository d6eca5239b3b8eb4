# Shared by the training benchmarks: a scratch folder with shards of 8,000 subwords, and ways to read a run's log.
# The text is $NMT_DATA/multi30k if that exists, and else this machine's software messages.
# shellcheck source=pipelines/common.bash
source "$(dirname "${BASH_SOURCE[0]}")/../../pipelines/common.bash"

[[ ${1-} != --help ]] || show_help
need_tools
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Keeping freed memory makes PyTorch up to 40% faster; a fair comparison grants it.
# shellcheck disable=SC2034 # The benchmarks use it.
TORCH_ALLOCATOR=GLIBC_TUNABLES=glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=17179869184:glibc.malloc.hugetlb=1

# Runs a command, and shows its messages only if it fails.
hushed() { "$@" 2>"$work/messages" || { cat "$work/messages" >&2 && exit 1; }; }

prepare() {
  local data=${NMT_DATA:-}/multi30k name
  if [[ -d $data ]]; then
    nmt-clean "$data"/train.{en,de} | nmt-shuffle -o "$work/train.tsv"
    nmt-clean "$data"/val.{en,de} -o "$work/valid.tsv"
    echo "text: Multi30k"
  else
    "$PIPELINES/messages.sh" "$work/sources" | nmt-shuffle -o "$work/all.tsv"
    head -n 1000 "$work/all.tsv" >"$work/valid.tsv"
    tail -n +1001 "$work/all.tsv" >"$work/train.tsv"
    echo "text: software messages, as NMT_DATA has no multi30k folder"
  fi
  nmt-bpe learn "$work/train.tsv" --vocab-size 8000 -o "$work/bpe"
  for name in train valid; do nmt-bpe -m "$work/bpe" "$work/$name.tsv" | nmt-shard --vocab "$work/bpe" -o "$work/$name"; done
}
hushed prepare
echo "machine: $(nproc) cores of$(grep -m 1 'model name' /proc/cpuinfo | cut -d : -f 2)"

# Fills $work as prepare does, but from $NMT_DATA/wmt, with 32,000 subwords. A sample of the text is enough to train on.
prepare_wmt() {
  nmt-clean "$(plain_or_compressed "$NMT_DATA/wmt/train.en")" "$(plain_or_compressed "$NMT_DATA/wmt/train.de")" | nmt-shuffle -o "$work/all.tsv"
  nmt-bpe learn "$work/all.tsv" --vocab-size 32000 -o "$work/bpe"
  head -n 30000 "$work/all.tsv" >"$work/train.tsv"
  nmt-bpe -m "$work/bpe" "$work/train.tsv" | nmt-shard --vocab "$work/bpe" -o "$work/train"
}

# train [LAUNCHER...] -- FLAG...: a new run, in $work/run, with Adam, 4,096 tokens an update and dropout 0.1.
train() {
  local launcher=()
  while [[ $1 != -- ]]; do launcher+=("$1") && shift; done
  rm -rf "$work/run"
  hushed "${launcher[@]}" "$(command -v nmt-train)" --data "$work/train" -o "$work/run" --device cpu --batch-tokens 4096 \
    --optimizer adamw --dropout 0.1 --attention-dropout 0 --ffn-dropout 0 --log-every 1 "${@:2}"
}

# from_log FILTER: jq on the last run's records, with `records(EVENT)` to pick a kind.
from_log() { jq --slurp --raw-output "def records(\$event): map(select(.event == \$event)); $1" "$work/run/log.jsonl"; }

# tokens_a_second SKIPPED: over the updates after the first few.
tokens_a_second() { from_log "records(\"train\")[$1:] | (map(.tokens) | add) / (map(.seconds) | add) | round"; }

median() { printf '%s\n' "$@" | sort -n | awk '{ all[NR] = $1 } END { print (all[int((NR + 1) / 2)] + all[int(NR / 2) + 1]) / 2 }'; }
extremes() { printf '%s\n' "$@" | sort -n | awk 'NR == 1 { least = $1 } { most = $1 } END { print least " to " most }'; }

# ratio A B [DECIMALS]
ratio() { awk -v a="$1" -v b="$2" "BEGIN { printf \"%.${3:-2}f\", a / b }"; }
