# The stages that train.sh adds for --from: taking in the given model, and comparing the result with it.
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
        ;;
      *) rest+=("$1") ;;
    esac
    shift
  done
  train_flags=("${rest[@]}")
}

# Once the model is copied in, it need not be there any more.
check_from() {
  if [[ -z $from ]]; then
    ((${#direction[@]} == 0)) || wrong_usage "--prefix and --model-langs are for the model of --from"
    return
  fi
  [[ -z $vocab_size ]] || wrong_usage "--vocab-size cannot be set, as the model of --from brings its own vocabulary"
  [[ -e $from || -f $original ]] || is_hub_name "$from" ||
    die "$from is missing; give a checkpoint, a run, a Hugging Face folder, or a name such as Helsinki-NLP/opus-mt-en-fr"
  [[ ! $from -ef $dir && ! $from -ef $dir/run ]] || die "$from would be overwritten; give another folder with -o"
}

take_model() {
  local model=$from status=0
  if [[ ! -e $model ]]; then
    say "there is no file or folder $from, so it is taken for a name on the hub"
    model=$("$PIPELINES/fetch-model.sh" "$from")
  fi
  if [[ -f $model/config.json ]]; then
    nmt-ckpt import "$model" "${direction[@]}" -o "$original" || status=$?
  elif ((${#direction[@]} > 0)); then
    nmt-ckpt tag "$model" "${direction[@]}" -o "$original" || status=$?
  else
    nmt-ckpt strip "$model" -o "$original" || status=$?
  fi
  ((status != 2)) || say "give the languages of the model with --model-langs here, as --langs chooses those of the corpus"
  return $status
}

# scores FILE: "BLEU CHRF", from what nmt-score printed.
scores() { awk '$1 == "BLEU" { bleu = $2 } $1 ~ /^chrF/ { chrf = $2 } END { print bleu, chrf }' "$1"; }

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
