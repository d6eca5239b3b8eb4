# The stage that learns DIR/bpe.model from DIR/text/train.tsv.
# It reads `dir`, `vocab_size`, `reserved`, `ranks` and `train_flags`.
# shellcheck disable=SC2154 # The recipes set the variables.

# planned_settings PAIRS: the sizes from a dry run on a sample that stands for the corpus.
# It prints nothing if the flags are wrong, which the training will then report.
planned_settings() {
  local plan=$dir/${PARTIAL}plan repeats=$(($1 < 5000 ? 1 : $1 / 5000 < 500 ? $1 / 5000 : 500))
  rm -rf "$plan"
  mkdir "$plan"
  head -n $(($1 / repeats)) "$dir/text/train.tsv" >"$plan/pairs"
  local_launcher "$ranks"
  {
    nmt-bpe learn "$plan/pairs" --vocab-size 5000 -o "$plan/bpe" &&
      nmt-bpe -m "$plan/bpe" "$plan/pairs" | nmt-shard --vocab "$plan/bpe" -o "$plan/shards" &&
      "${mpirun[@]}" nmt-train --data "$plan/shards:$repeats" --valid "$plan/shards" -o "$plan/run" "${train_flags[@]}" --dry-run
  } 2>/dev/null </dev/null | grep -E '^(width|layers) = ' || true
  rm -rf "$plan"
}

# learn_subwords [FLAG]: the flag is for nmt-plan subwords.
learn_subwords() {
  local size=$vocab_size pairs settings='' capitals=()
  [[ ! " ${train_flags[*]}" =~ \ --augment[\ =](all|capitals) ]] || capitals=(--capitals 0.5)
  if [[ -z $size ]]; then
    pairs=$(wc -l <"$dir/text/train.tsv")
    # So small a corpus gets the fewest subwords with any model.
    ((pairs < 10000)) || settings=$(planned_settings "$pairs")
    size=$(nmt-plan subwords --pairs "$pairs" --config /dev/stdin "$@" "${capitals[@]:0:1}" <<<"$settings")
  fi
  nmt-bpe learn "$dir/text/train.tsv" -o "$dir/bpe.model" "${reserved[@]}" "${capitals[@]}" --vocab-size "$size"
}
