# The stage that makes one model of the checkpoints in DIR/run, by their scores on DIR/text/valid.{source,reference}.
# It reads `dir`, `average`, `from`, `translate_flags` and `score_flags`.
# shellcheck disable=SC2154 # The recipes set the variables.

# measure_model MODEL: sets `bleu`, in tenths, and `length`, in thousandths of the references'.
measure_model() {
  local result
  result=$(nmt-translate "$1" "$dir/text/valid.source" "${translate_flags[@]}" |
    nmt-score "$dir/text/valid.reference" --tokenize auto "${score_flags[@]}" |
    awk '$1 == "BLEU" { split($7, words, "/"); printf "%.0f %.0f\n", 10 * $2, 1000 * words[1] / (words[2] + !words[2]) }')
  read -r bleu length <<<"$result"
}

# try_model NAME LEAST: the candidate replaces the best if its BLEU is at least LEAST, and it differs. Sets `won`.
try_model() {
  local bleu length
  won=false
  measure_model "$candidate"
  say "validation BLEU is $((bleu / 10)).$((bleu % 10)) for $1"
  ((bleu >= $2 && (bleu != best_bleu || length != best_length))) || return 0
  won=true best_bleu=$bleu best_length=$length best_name=$1
  mv "$candidate" "$best"
}

# The lowest loss often comes before the best translations. A mean helps while the rate is high, or once the model
# overfits; after a decay that gained to its end, it only adds worse checkpoints.
try_checkpoints() {
  local last_is_best=true
  nmt-ckpt strip "${checkpoints[-1]}" -o "$candidate"
  cmp -s "$candidate" "$best" || last_is_best=false
  $last_is_best || try_model "the last checkpoint" $((best_bleu + 1))
  if ((${#checkpoints[@]} > 1)) && ! { $last_is_best && grep -qx 'schedule = "linear"' "$dir/run/config.toml"; }; then
    nmt-avg --last $((${#checkpoints[@]} < 3 ? 2 : 3)) "$dir/run" -o "$candidate"
    try_model "the mean of the last checkpoints" $((best_bleu + 1))
  fi
}

# Beam search tends to leave words out. The penalty moves towards translations as long as the references while that
# gains BLEU, and is stored in the model. It stops a little short, as the last words that it adds are mostly wrong.
try_length_penalties() {
  local penalty penalties=(1.5 2 3) way=1 name=$best_name
  [[ " ${translate_flags[*]}" != *\ --length-* && $best_bleu -ge 50 ]] || return 0
  ((best_length < 1000)) || penalties=(0.6 0.3) way=-1
  for penalty in "${penalties[@]}"; do
    ((best_length < 975 && way == 1 || best_length > 1010 && way == -1)) || break
    nmt-ckpt strip "$best" --length-penalty "$penalty" -o "$candidate"
    try_model "$name, with a length penalty of $penalty" $((best_bleu + 1))
    $won || break
  done
}

# The argument is the file to write. A fine-tuned model is compared with its original elsewhere.
choose_model() {
  local checkpoints best=$dir/${PARTIAL}best candidate=$dir/${PARTIAL}candidate best_name best_bleu=-1 best_length=0 won
  mapfile -d '' checkpoints < <(find "$dir/run/" -maxdepth 1 -regextype posix-extended -regex '.*/ckpt-[0-9]{8,}\.safetensors' -xtype f -print0 | sort -zV)
  if ((average > 0)); then
    ((average <= ${#checkpoints[@]})) || say "averaging the ${#checkpoints[@]} checkpoints that there are, not $average"
    nmt-avg --last $((average < ${#checkpoints[@]} ? average : ${#checkpoints[@]})) "$dir/run" -o "$1"
  elif [[ -n $from ]]; then
    nmt-ckpt strip "$dir/run" -o "$1"
  else
    nmt-ckpt strip "$dir/run" -o "$candidate"
    try_model "the best checkpoint" 0
    try_checkpoints
    try_length_penalties
    say "keeping $best_name"
    rm -f "$candidate"
    mv "$best" "$1"
  fi
}
