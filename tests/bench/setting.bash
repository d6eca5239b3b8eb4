# The setting of the training benchmarks: shards of 8,000 subwords in the scratch folder, and one recipe to train on them.
# The text is $NMT_DATA/multi30k if that exists, and else this machine's software messages.
# shellcheck source=tests/bench/common.bash
source "$(dirname "${BASH_SOURCE[0]}")/common.bash"

# Keeping freed memory makes PyTorch up to 40% faster; a fair comparison grants it.
# shellcheck disable=SC2034 # The benchmarks use it.
TORCH_ALLOCATOR=GLIBC_TUNABLES=glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=17179869184:glibc.malloc.hugetlb=1

prepare() {
  local data=${NMT_DATA:-}/multi30k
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
  shard_sets "$work" 8000
}
hushed prepare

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
