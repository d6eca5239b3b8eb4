# The stage that learns DIR/bpe.model from DIR/text/train.tsv.
# It reads `dir`, `vocab_size`, `reserved`, `ranks` and `train_flags`.
# shellcheck disable=SC2154 # The recipes set the variables.

# planned_size PAIRS: the model's width and layers, from a dry run on a sample that stands for the corpus.
# It prints nothing if the flags are wrong, which the training will then report.
planned_size() {
  local plan=$dir/${PARTIAL}plan repeats=$(($1 < 5000 ? 1 : $1 / 5000 < 500 ? $1 / 5000 : 500))
  rm -rf "$plan"
  mkdir "$plan"
  head -n $(($1 / repeats)) "$dir/text/train.tsv" >"$plan/pairs"
  local_launcher "$ranks"
  {
    nmt-bpe learn "$plan/pairs" --vocab-size 5000 -o "$plan/bpe" &&
      nmt-bpe -m "$plan/bpe" "$plan/pairs" | nmt-shard --vocab "$plan/bpe" -o "$plan/shards" &&
      "${mpirun[@]}" nmt-train --data "$plan/shards:$repeats" --valid "$plan/shards" -o "$plan/run" "${train_flags[@]}" --dry-run
  } 2>/dev/null </dev/null | awk '{ has[$1] = $3 } END { print has["width"], has["layers"] }' || true
  rm -rf "$plan"
}

# subwords_for_corpus PAIRS: as many as it teaches.
subwords_for_corpus() { awk -v pairs="$1" 'BEGIN { print 1000 * int(pairs < 10000 ? 5 : pairs < 250000 ? 0.064 * sqrt(pairs) + 0.5 : 32) }'; }

# Whole words are learnt sooner than their parts, and make sentences shorter. So a model gets as many as the corpus
# teaches, unless it is narrow. The argument is the most subwords for each unit of width.
choose_vocabulary_size() {
  local pairs size width=''
  pairs=$(wc -l <"$dir/text/train.tsv")
  size=$(subwords_for_corpus "$pairs")
  ((pairs < 10000)) || read -r width _ <<<"$(planned_size "$pairs")"
  if [[ -n $width ]] && ((size > width * $1)); then
    size=$((width * $1 > 5000 ? width * $1 : 5000))
    say "chose --vocab-size $size for a model of width $width"
  else
    say "chose --vocab-size $size for $pairs pairs"
  fi
  echo "$size"
}

# learn_subwords [MOST]: the argument is that of choose_vocabulary_size.
learn_subwords() {
  local size=$vocab_size capitals=()
  [[ -n $size ]] || size=$(choose_vocabulary_size "${1:-125}")
  if [[ " ${train_flags[*]}" =~ \ --augment[\ =](all|capitals) ]]; then
    capitals=(--capitals 0.5)
    [[ -n $vocab_size ]] || { size=$((size * 8 / 5)) && say "raised that to $size, to make room for capitals"; }
  fi
  nmt-bpe learn "$dir/text/train.tsv" -o "$dir/bpe.model" "${reserved[@]}" "${capitals[@]}" --vocab-size "$size"
}
