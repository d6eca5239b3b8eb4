# The stage that reads the corpora, and splits them into DIR/text/{train,valid,test}.tsv.
# shellcheck disable=SC2154 # The recipes set the variables.

# clean FILE... [FLAG]...: a pair of files has no columns or languages to choose.
clean() {
  if [[ ${2--} != -* ]]; then nmt-clean "$@" "${decoding[@]}"; else nmt-clean "$@" "${decoding[@]}" "${reading[@]}"; fi
}

# Reads pairs that nmt-clean has written, and drops none for its length.
any_length=(--max-words 1000000 --max-ratio 1000000)
reread_pairs() { nmt-clean --format tsv --columns 1,2 --header no --quotes no "${any_length[@]}" --max-word-chars 1000000 "$@"; }

shuffle_into() { nmt-shuffle --temp-dir "$text" -o "$1"; }

clean_each_corpus() {
  local first=0 size
  for size in "${corpus_sizes[@]}"; do
    ((${#corpus_sizes[@]} == 1)) || say "reading ${corpus[*]:first:size}"
    clean "${corpus[@]:first:size}" "${rules[@]}" "$@" || return
    first=$((first + size))
  done
}

# Writes all.tsv. Pairs that are held out later are filtered too, as noise among them would make the scores mean less.
read_corpora() {
  if ((${#corpus_sizes[@]} == 1)); then
    clean_each_corpus "${dedup[@]}"
  else
    clean_each_corpus | reread_pairs "${dedup[@]}"
  fi | shuffle_into "$text/all.tsv"
  [[ -n $filter ]] || return 0
  nmt-filter "$text/all.tsv" --dropped "$text/noise.tsv" "${filter_flags[@]}" -o "$text/${PARTIAL}kept"
  mv "$text/${PARTIAL}kept" "$text/all.tsv"
  say "the dropped pairs are listed in $text/noise.tsv"
}

read_given_sets() {
  ((${#test[@]} == 0)) || clean "${test[@]}" "${any_length[@]}" -o "$text/test.tsv"
  ((${#valid[@]} == 0)) || clean "${valid[@]}" "${any_length[@]}" -o "$text/valid.tsv"
}

# read_sentences FILE [FLAG]...: prints text in one language, cleaned and shuffled.
read_sentences() { nmt-clean --mono "$@" "${decoding[@]}" "${rules[@]}" "${dedup[@]}" | nmt-shuffle --temp-dir "$text"; }

# Takes the sets that were not given from the start of all.tsv. No test sentence is then in the validation pairs.
hold_out() {
  local name pairs size taken=0
  pairs=$(wc -l <"$text/all.tsv")
  size=$((pairs / 20 < 1000 ? pairs / 20 : 1000))
  # A pretrained model is slower to translate them, and does so twice.
  [[ -z $from ]] || size=$((size < 300 ? size : 300))
  ((size > 0 || (${#valid[@]} > 0 && ${#test[@]} > 0))) || die "$pairs pairs are too few to hold any out; give at least 20, or --valid and --test"
  if ((${#test[@]} == 0)); then
    head -n "$size" "$text/all.tsv" >"$text/test.tsv"
    taken=$size
  fi
  ((${#valid[@]} > 0)) || head -n $((taken + size)) "$text/all.tsv" | reread_pairs --exclude "$text/test.tsv" -o "$text/valid.tsv"
  for name in valid test; do
    cut -f 1 "$text/$name.tsv" >"$text/$name.source"
    cut -f 2 "$text/$name.tsv" >"$text/$name.reference"
  done
}

# Passes on the pairs that share no sentence with the validation and test pairs.
without_held_out() { reread_pairs --exclude "$text/valid.tsv" --exclude "$text/test.tsv" "$@"; }

# It is shuffled in among the corpus's pairs, so that every update has some. None of it is held out.
add_general_text() {
  local wanted
  wanted=$(awk -v ratio="$mix_ratio" 'END { printf "%d", NR * ratio }' <"$text/all.tsv")
  clean "${mix[@]}" "${rules[@]}" "${dedup[@]}" | shuffle_into "$text/mix.tsv"
  say "mixing in $(head -n "$wanted" "$text/mix.tsv" | wc -l) pairs of general text"
  head -n "$wanted" "$text/mix.tsv" >>"$text/all.tsv"
  rm "$text/mix.tsv"
  nmt-shuffle --temp-dir "$text" "$text/all.tsv" -o "$text/all.tsv"
}

# The argument is the file for the training pairs.
split_text() {
  read_given_sets
  read_corpora
  hold_out
  ((${#mix[@]} == 0)) || add_general_text
  without_held_out "$text/all.tsv" -o "$1"
  rm "$text/all.tsv"
}
