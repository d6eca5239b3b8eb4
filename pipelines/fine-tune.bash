# The stages that train.sh adds for --from: checking it, and comparing the result with the given model.
# They use train.sh's variables.
# shellcheck disable=SC2154

# `-- --init-from MODEL` means the same as --from.
take_init_from() {
  local rest=()
  set -- "${train_flags[@]}"
  while (($# > 0)); do
    case $1 in
      --init-from | --init-from=*)
        [[ -z $from ]] || wrong_usage "give the model to start from only once"
        if [[ $1 == *=* ]]; then from=${1#*=}; else need_value "$@" && from=$2 && shift; fi
        from=$(as_path "$from")
        ;;
      *) rest+=("$1") ;;
    esac
    shift
  done
  train_flags=("${rest[@]}")
}

check_from() {
  if [[ -z $from ]]; then
    ((${#direction[@]} == 0)) || wrong_usage "--prefix and --model-langs are for the model of --from"
    return
  fi
  [[ -z $vocab_size ]] || wrong_usage "--vocab-size cannot be set, as the model of --from brings its own vocabulary"
  check_model "$from" "$original"
}

# is_worse SET: whether the new model's BLEU and chrF together are below the given model's.
is_worse() {
  echo "$(scores "$dir/$1.score") $(scores "$dir/original.$1.score")" | awk '{ exit !($1 + $2 < $3 + $4) }'
}

score_original() { [[ -f $dir/original.$1.score ]] || score_set "$original" "$1" "original.$1"; }

keep_original() {
  local set
  for set in valid test; do
    score_original $set
    into "$dir/$set.score" cat "$dir/original.$set.score"
    into "$dir/$set.translation" cat "$dir/original.$set.translation"
  done
  into "$dir/model.safetensors" cat "$original"
}

# The trained model takes its name only once it has done at least as well as the given one, on both sets.
choose_against_original() {
  local tuned=$dir/${PARTIAL}tuned set
  rm -f "$dir/model.safetensors"
  choose_model "$tuned"
  for set in valid test; do
    score_original $set
    score_set "$tuned" $set $set
    is_worse $set || continue
    say "warning: on the $set pairs, BLEU and chrF fell from $(scores "$dir/original.$set.score") to $(scores "$dir/$set.score")"
    say "warning: so the result is the model that you gave; the trained one is in $dir/run. Try more pairs, or a lower --lr"
    rm "$tuned"
    keep_original
    return
  done
  mv -- "$tuned" "$dir/model.safetensors"
}

print_before_and_after() {
  local before after
  read -ra before <<<"$(scores "$dir/original.test.score")"
  read -ra after <<<"$(scores "$dir/test.score")"
  printf '%s fine-tuning: BLEU %s, chrF %s\n' before "${before[@]}" 'after ' "${after[@]}"
}
