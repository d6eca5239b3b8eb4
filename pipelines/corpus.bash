# The stage that reads the corpus, and splits it into DIR/text/{train,valid,test}.tsv.
# shellcheck disable=SC2154 # The recipes set the variables.

# clean FILE... [FLAG]...: a pair of files has no columns or languages to choose.
clean() {
  if [[ -f ${2-} ]]; then nmt-clean "$@"; else nmt-clean "$@" "${reading[@]}"; fi
}

# Reads pairs that nmt-clean has written, and drops none for its length.
any_length=(--max-words 1000000 --max-ratio 1000000)
filter_pairs() { nmt-clean --format tsv --header no --quotes no "${any_length[@]}" "$@"; }

# No sentence of the test pairs is in the validation pairs, when both are held out here, and none of either is trained on.
split_text() {
  local text=$dir/text pairs size taken=0
  clean "${corpus[@]}" "${rules[@]}" "${dedup[@]}" | nmt-shuffle --temp-dir "$text" -o "$text/all.tsv"
  pairs=$(wc -l <"$text/all.tsv")
  size=$((pairs / 20 < 1000 ? pairs / 20 : 1000))
  # A pretrained model is slower to translate them, and does so twice.
  [[ -z $from ]] || size=$((size < 300 ? size : 300))
  ((size > 0 || (${#valid[@]} > 0 && ${#test[@]} > 0))) || die "$pairs pairs are too few to hold any out; give at least 20, or --valid and --test"
  if ((${#test[@]} > 0)); then
    clean "${test[@]}" "${any_length[@]}" -o "$text/test.tsv"
  else
    head -n "$size" "$text/all.tsv" >"$text/test.tsv"
    taken=$size
  fi
  if ((${#valid[@]} > 0)); then
    clean "${valid[@]}" "${any_length[@]}" -o "$text/valid.tsv"
  else
    head -n $((taken + size)) "$text/all.tsv" | filter_pairs --exclude "$text/test.tsv" -o "$text/valid.tsv"
  fi
  for name in valid test; do
    cut -f 1 "$text/$name.tsv" >"$text/$name.source"
    cut -f 2 "$text/$name.tsv" >"$text/$name.reference"
  done
  ((${#mix[@]} == 0)) || add_general_text
  filter_pairs "$text/all.tsv" --exclude "$text/valid.tsv" --exclude "$text/test.tsv" -o "$text/train.tsv"
  rm "$text/all.tsv"
}

# It is shuffled in among the corpus's pairs, so that every update has some. None of it is held out.
add_general_text() {
  local text=$dir/text wanted
  wanted=$(awk -v ratio="$mix_ratio" 'END { printf "%d", NR * ratio }' "$text/all.tsv")
  clean "${mix[@]}" "${rules[@]}" "${dedup[@]}" | nmt-shuffle --temp-dir "$text" -o "$text/mix.tsv"
  say "mixing in $(head -n "$wanted" "$text/mix.tsv" | wc -l) pairs of general text"
  head -n "$wanted" "$text/mix.tsv" >>"$text/all.tsv"
  rm "$text/mix.tsv"
  nmt-shuffle --temp-dir "$text" "$text/all.tsv" -o "$text/all.tsv"
}
