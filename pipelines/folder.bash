# How a recipe knows its own folder, and what it may replace there.
# shellcheck disable=SC2154 # The recipes set the variables.

# All that the prepared data depends on.
describe_input() {
  local file
  for file in "${corpus[@]}" "${valid[@]}" "${test[@]}" "${mix[@]}"; do cksum <"$file"; done
  echo "${#corpus[@]} ${#valid[@]} ${#test[@]} $vocab_size ${reading[*]} ${rules[*]} ${dedup[*]}"
  [[ -z $from ]] || echo "from $from ${direction[*]}"
  ((${#mix[@]} == 0)) || echo "mix $mix_ratio"
}

# Whether DIR/input.txt is what describe_input printed, which proves that this script made the folder.
is_own_folder() {
  local form=$'^([0-9]+ [0-9]+\n)+[12] [012] [012] '
  [[ -f $dir/input.txt && $(head -c 1000 "$dir/input.txt" | tr -d '\0') =~ $form ]]
}

# Apart from a recipe's download, and what a first attempt left that could not write input.txt.
is_empty_folder() {
  [[ -z $(env -C "$dir" find . \( -path ./download -o -path "./$PARTIAL*" -o -path ./input.txt.partial \) -prune -o -not -type d -print -quit) ]]
}

# Nothing but the files named here is ever deleted or replaced in DIR, and none of them may be an input.
start_folder() {
  local input file own
  local prepared=("$dir"/text/{{all,train,valid,test,mix}.tsv,{valid,test}.{source,reference},{train,valid}.pieces} "$dir/bpe.model"
    "$original" "$dir"/original.{valid,test}.{translation,score}
    "$dir"/shards/{train,valid}/{manifest.json,vocabulary.txt,tokenizer.model,shard-?????.bin})
  local results=("$dir"/{input.txt,decoding.txt,model.safetensors,{valid,test}.{translation,score}})
  input=$(describe_input)
  is_own_folder || is_empty_folder || die "$dir holds other files; give a new or empty folder with -o"
  for file in "${corpus[@]}" "${valid[@]}" "${test[@]}" "${mix[@]}" "$from"; do
    for own in "${prepared[@]}" "${results[@]}"; do
      [[ ! $file -ef $own ]] || die "$file would be overwritten; copy it out of $dir, or give another folder with -o"
    done
  done
  if [[ ! -f $dir/input.txt ]]; then
    into "$dir/input.txt" printf '%s\n' "$input"
  elif [[ $input != "$(<"$dir/input.txt")" ]]; then
    [[ ! -d $dir/run ]] || die "$dir was trained from other text or options; give another folder with -o"
    rm -f "${prepared[@]}"
    into "$dir/input.txt" printf '%s\n' "$input"
  fi
  mkdir -p "$dir"/{text,shards}
}
