# The stage of distill.sh that makes the student small enough for the speed that is wanted.
# shellcheck disable=SC2154 # distill.sh sets the variables.

has_given_size() { [[ " ${train_flags[*]} " =~ \ --(config|arch|layers|decoder-layers|width|ffn|heads)[\ =] ]]; }

# Prints "WIDTH LAYERS SUBWORDS", or nothing if nmt-train refuses its flags. It starts from the model that nmt-train would
# choose, as the text and the limit can teach no larger one.
choose_student_size() {
  local pairs settings
  pairs=$(wc -l <"$text/train.tsv")
  settings=$(planned_settings "$pairs")
  [[ -z $settings ]] || nmt-plan student "$teacher" --pairs "$pairs" --config /dev/stdin \
    ${speedup:+--speedup "$speedup"} ${vocab_size:+--vocab-size "$vocab_size"} <<<"$settings"
}

# Sets `vocab_size` and adds to `train_flags`. The sizes follow the options until training begins, and then stay.
# A folder that has no record had its sizes from the user, or from nmt-train.
size_student() {
  local record=$dir/.student-size earlier='' size='' width layers files=("$tokenizer")
  [[ ! -f $record ]] || earlier=$(<"$record")
  if [[ -d $dir/run ]]; then
    size=$earlier
    [[ -z $speedup || ${size##* } == "$speedup" ]] || die "$dir was trained for another speed; give another folder with -o"
  elif $is_sized_here; then
    step "Size the student"
    size=$(choose_student_size)
    size=${size:+$size ${speedup:-15}}
  fi
  if [[ $size != "$earlier" ]]; then
    list_shards "$dir"/shards/{train,valid}
    rm -f "${files[@]}"
    into "$record" echo "$size"
  fi
  [[ -n $size ]] || return 0
  read -r width layers vocab_size _ <<<"$size"
  train_flags=(--width "$width" --layers "$layers" "${train_flags[@]}")
}
