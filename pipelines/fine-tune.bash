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

# A model of several directions takes that of the corpus, unless the pairs begin with tags or prefixes of their own.
take_original() {
  local flags=("${direction[@]}") code='[A-Za-z][A-Za-z0-9_-]*' direction_advice
  local own="^(<2$code>|>>$code<<|translate [A-Z][^:]* to [A-Z][^:]*:)"
  if [[ ${#flags[@]} == 0 && -n $languages && ! $(head -n 1 "$text/train.tsv") =~ $own ]]; then
    flags=(--corpus-langs "$languages")
    direction_advice="the corpus was read as $languages; to turn it round, swap its two files or give --langs ${languages#*,},${languages%,*}."
    direction_advice+=" To choose the model's direction yourself, or to teach it a new one, give --model-langs"
  fi
  take_model "$from" "$original" "${flags[@]}"
}

# Sets `held_out` to the files of pairs that were taken out of the corpus.
find_held_out() {
  held_out=()
  ((${#valid[@]} > 0)) || held_out+=("$text/valid.tsv")
  ((${#test[@]} > 0)) || held_out+=("$text/test.tsv")
}

# Sets `tokenizer` to the model that training starts from. Shards that were made with the given one keep that.
extend_original() {
  local held_out
  find_held_out
  tokenizer=$dir/original.extended.safetensors
  if [[ ! -f $tokenizer && -f $dir/shards/train/manifest.json ]]; then
    tokenizer=$original
  else
    stage "Add the characters that the model lacks" "$tokenizer" "" nmt-ckpt extend "$original" "$text/train.tsv" "${held_out[@]}" -o "$tokenizer"
  fi
}

# is_worse FILE FILE: whether the first has the lower sum of BLEU and chrF.
is_worse() { awk '{ exit !($1 + $2 < $3 + $4) }' <<<"$(scores "$1") $(scores "$2")"; }

# learn_held_out MODEL: a small corpus cannot spare the pairs that were held out of it. So once the model is scored, it
# gets one epoch of them, among as many of the others.
learn_held_out() {
  local model=$1 work=$dir/${PARTIAL}held-out held_out held pairs flags=()
  find_held_out
  held=$(cat /dev/null "${held_out[@]}" | wc -l) pairs=$(wc -l <"$text/train.tsv")
  ((25 * held > pairs)) || return 0
  say "learning the $held held-out pairs too; the scores are from before this, as the model will then know them"
  rm -rf "$work"
  mkdir "$work"
  cat "${held_out[@]}" >"$work/pairs"
  make_shards "$work/pairs" "$work/shards"
  # Further folders of --data would make it a long run.
  set -- "${train_flags[@]}"
  while (($# > 0)); do
    if [[ $1 == --data ]]; then shift; elif [[ $1 != --data=* ]]; then flags+=("$1"); fi
    shift
  done
  run_training --data "$work/shards" --data "$dir/shards/train:$((1000 * held / pairs))e-3" "${flags[@]}" \
    --init-from "$model" --max-epochs 1 --stop-after 0 --patience 0 --valid-metric loss -o "$work/run"
  nmt-ckpt strip "$work/run" -o "$model"
  rm -rf "$work"
}

# The trained model takes its name only once it has done at least as well as the given one on the validation pairs.
# The test pairs have no say, so their score stays a fair estimate.
choose_against_original() {
  local tuned=$dir/${PARTIAL}tuned set file
  rm -f "$model"
  choose_model "$tuned"
  for set in valid test; do
    [[ -f $dir/original.$set.score ]] || score_set "$original" $set original.$set
  done
  score_set "$tuned" valid valid
  if is_worse "$dir/valid.score" "$dir/original.valid.score"; then
    say "warning: on the validation pairs, BLEU and chrF fell from $(scores "$dir/original.valid.score") to $(scores "$dir/valid.score")"
    say "warning: so the result is the model that you gave; the trained one is in $dir/run. Try more pairs, or a lower --lr"
    for file in {valid,test}.{translation,score}; do into "$dir/$file" cat "$dir/original.$file"; done
    cat "$original" >"$tuned"
  else
    score_set "$tuned" test test
    learn_held_out "$tuned"
  fi
  mv "$tuned" "$model"
}

print_before_and_after() {
  local before after
  read -ra before <<<"$(scores "$dir/original.test.score")"
  read -ra after <<<"$(scores "$dir/test.score")"
  printf '%s fine-tuning: BLEU %s, chrF %s\n' before "${before[@]}" 'after ' "${after[@]}"
}
