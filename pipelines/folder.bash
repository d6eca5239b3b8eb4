# How a recipe knows its own folder, and what it may replace there.
# shellcheck disable=SC2154 # The recipes set the variables.

# The text and options that the prepared data depends on. The recipe adds lines of its own with `describe_recipe`.
describe_input() {
  local file
  for file in "${corpus[@]}" "${valid[@]}" "${test[@]}" "${mix[@]}"; do cksum <"$file"; done
  echo "${#corpus[@]} ${#valid[@]} ${#test[@]} $vocab_size ${reading[*]} ${rules[*]} ${dedup[*]}"
  ((${#corpus_sizes[@]} == 1)) || echo "corpora ${corpus_sizes[*]}"
  ((${#decoding[@]} == 0)) || echo "decoding ${decoding[*]}"
  [[ -z $filter ]] || echo "filter ${filter_flags[*]}"
  describe_recipe
}

# Whether DIR/input.txt is what describe_input printed, which proves that a recipe made the folder.
is_own_folder() {
  local form=$'^([0-9]+ [0-9]+\n)+[1-9][0-9]* [012] [012] '
  [[ -f $dir/input.txt && $(head -c 1000000 "$dir/input.txt" | tr -d '\0') =~ $form ]]
}

# Apart from a recipe's download, and what a first attempt left that could not write input.txt.
is_empty_folder() {
  [[ -z $(env -C "$dir" find . \( -path ./download -o -path ./.lock -o -path "./$PARTIAL*" \) -prune -o -not -type d -print -quit) ]]
}

list_shards() {
  local folder
  for folder; do files+=("$folder"/{manifest.json,vocabulary.txt,tokenizer.model,shard-?????.bin}); done
}

# Sets `files` to those that only the options of this description make. With other options, these names are the user's.
list_optional_files() {
  files=()
  [[ $1 != *$'\nfilter '* ]] || files+=("$text/noise.tsv")
  [[ $1 != *$'\nteacher '* ]] || files+=("$dir"/{teacher.safetensors,teacher.test.{translation,score},comparison.md} "$text"/{given.tsv,train.source})
  [[ $1 != *$'\nteacher --teacher-command '* ]] || files+=("$text/dropped.tsv")
  [[ $1 == *$'\nmono '* ]] || return 0
  files+=("$text"/{mono.txt,synthetic.tsv} "$dir"/{tagged,reverse/model}.safetensors)
  list_shards "$dir"/{shards/synthetic,reverse/shards/{train,valid}}
}

# start_over OLD NEW: drops what was prepared for the old description, or from the old content of `changed`.
start_over() {
  local file files old cause="$dir was trained from other text or options"
  [[ $1 != "$2" ]] || cause="$changed has changed since $dir was trained from it"
  [[ ! -d $dir/run && ! ($1$2 == *$'\nmono '* && -d $dir/reverse/run) ]] ||
    die "$cause; give another folder with -o"
  list_optional_files "$1"
  old=("${files[@]}")
  list_optional_files "$2"
  for file in "${files[@]}"; do
    [[ ! -e $file || " ${old[*]} " == *" $file "* ]] || die "$file would be overwritten; move it, or give another folder with -o"
  done
  rm -f "${prepared[@]}" "${old[@]}"
  rm -rf "${dir:?}/$PARTS"
}

# start_folder INPUT...: nothing but the files named here is ever deleted or replaced in DIR, and none may be an input.
start_folder() {
  local input earlier='' file own prepared named changed
  local files=("$text"/{{all,train,valid,test,mix}.tsv,{valid,test}.{source,reference}} "$dir/bpe.model"
    "$dir"/original.{safetensors,extended.safetensors,{valid,test}.{translation,score}})
  local results=("$dir"/{input.txt,decoding.txt,model.safetensors,{valid,test}.{translation,score}})
  mkdir -p "$dir"
  # In this order, as another job may be turning the first into the second.
  is_empty_folder || is_own_folder || die "$dir holds other files; give a new or empty folder with -o"
  lock "$dir" .lock
  list_shards "$dir"/shards/{train,valid}
  prepared=("${files[@]}")
  input=$(describe_input)
  [[ ! -f $dir/input.txt ]] || earlier=$(<"$dir/input.txt")
  list_optional_files "$earlier"$'\n'"$input"
  find_named_inputs "${filter_flags[@]}" "${generate_flags[@]}"
  for file in "${corpus[@]}" "${valid[@]}" "${test[@]}" "${mix[@]}" "$@" "${named[@]}"; do
    for own in "${prepared[@]}" "${results[@]}" "${files[@]}"; do
      [[ ! $file -ef $own ]] || die "$file would be overwritten; copy it out of $dir, or give another folder with -o"
    done
  done
  compare_contents data "$@" "${named[@]}"
  if [[ $input != "$earlier" || -n $changed ]]; then
    [[ -z $earlier ]] || start_over "$earlier" "$input"
    into "$dir/input.txt" printf '%s\n' "$input"
  fi
  record_contents
  mkdir -p "$dir"/{text,shards}
}
