# The stage that learns DIR/bpe.model from DIR/text/train.tsv. It reads `dir`, `vocab_size`, `reserved` and `train_flags`.
# shellcheck disable=SC2154 # The recipes set the variables.

learn_subwords() {
  local pairs
  pairs=$(wc -l <"$dir/text/train.tsv")
  nmt-bpe learn "$dir/text/train.tsv" -o "$dir/bpe.model" "${reserved[@]}" \
    --vocab-size "${vocab_size:-$((pairs < 100000 ? 5000 : pairs < 200000 ? 8000 : pairs < 2000000 ? 16000 : 32000))}"
}
