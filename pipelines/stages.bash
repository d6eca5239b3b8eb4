# The stages that the training recipes share.
# shellcheck disable=SC2154 # The recipes set the variables.

# shellcheck source=pipelines/options.bash
source "$PIPELINES/options.bash"
# shellcheck source=pipelines/contents.bash
source "$PIPELINES/contents.bash"
# shellcheck source=pipelines/folder.bash
source "$PIPELINES/folder.bash"
# shellcheck source=pipelines/corpus.bash
source "$PIPELINES/corpus.bash"
# shellcheck source=pipelines/subwords.bash
source "$PIPELINES/subwords.bash"
# shellcheck source=pipelines/generate.bash
source "$PIPELINES/generate.bash"

# stage TITLE OUTPUT INPUT COMMAND...: runs the command unless OUTPUT exists and INPUT is no newer.
stage() {
  if [[ -e $2 && ! $3 -nt $2 ]]; then
    step "$1: already done, skipped"
  else
    step "$1"
    "${@:4}"
  fi
}

# check_model MODEL COPY: once the model is copied in, it need not be there any more.
check_model() {
  [[ -e $1 || -f $2 ]] || is_hub_name "$1" ||
    die "$1 is missing; give a checkpoint, a run, a Hugging Face folder, or a name such as Helsinki-NLP/opus-mt-en-fr"
  [[ ! $1 -ef $dir && ! $1 -ef $dir/run ]] || die "$1 would be overwritten; give another folder with -o"
}

# Whether it is for nmt-ckpt import.
is_foreign() {
  [[ -f $1/config.json || $1 == *.@(npz|bin|pt)?(.gz) ]] ||
    [[ -d $1 && ! -f $1/model.safetensors && -n $(find "$1/" -maxdepth 1 -regextype posix-extended -regex '.*\.(npz|bin|pt)(\.gz)?') && -z $(newest_checkpoint "$1") ]]
}

# take_model MODEL COPY [FLAG]...: the flags give its direction, as for nmt-ckpt import.
take_model() {
  local model=$1 status=0
  if [[ ! -e $model ]]; then
    say "there is no file or folder $1, so it is taken for a name on the hub"
    model=$("$PIPELINES/fetch-model.sh" "$1")
  fi
  if is_foreign "$model"; then
    nmt-ckpt import "$model" "${@:3}" -o "$2" || status=$?
  elif (($# > 2)); then
    nmt-ckpt tag "$model" "${@:3}" -o "$2" || status=$?
  else
    nmt-ckpt strip "$model" -o "$2" || status=$?
  fi
  ((status != 2)) || say "${direction_advice:-give the languages of the model with --model-langs here, as --langs chooses those of the corpus}"
  return $status
}

# make_shards PAIRS FOLDER: the subwords go through a file, as in a pipe a failure would leave shards of half the text.
make_shards() {
  local subwords=$text/${PARTIAL}subwords
  nmt-bpe -m "$tokenizer" "$1" -o "$subwords"
  nmt-shard "$subwords" --vocab "$tokenizer" -o "$2"
  rm "$subwords"
}

shard_both_sets() {
  stage "Shard the training pairs" "$dir/shards/train/manifest.json" "" make_shards "$text/train.tsv" "$dir/shards/train"
  stage "Shard the validation pairs" "$dir/shards/valid/manifest.json" "" make_shards "$text/valid.tsv" "$dir/shards/valid"
}

# run_training FLAG...: a pause or a failure ends the recipe, with nmt-train's status.
run_training() {
  local_launcher "$ranks"
  run_forwarding_signals "${mpirun[@]}" nmt-train "$@"
  ((status == 0)) || exit "$status"
  [[ -z $signal ]] || exit 75
}

# train_in FOLDER FLAG...: trains FOLDER/run.
train_in() {
  run_training --valid "$1/shards/valid" -o "$1/run" "${@:2}" "${train_flags[@]}"
  [[ " ${train_flags[*]} " != *" --dry-run "* ]] || { say "stopped after the dry run; leave out --dry-run to train" && exit 0; }
}

# train_model FLAG...: trains DIR/run. nmt-train takes up a changed --config or --valid only if it has training left.
train_model() {
  local named changed
  find_named_inputs "${train_flags[@]}"
  compare_contents training "${named[@]}"
  train_in "$dir" "$@"
  [[ -z $changed || $dir/run/log.jsonl -nt $dir/model.safetensors ]] ||
    die "$changed has changed since $dir was trained to its end; raise the limit, or give another folder with -o"
  record_contents
}

# choose_model FILE: makes it of the checkpoints in DIR/run. A fine-tuned model is compared with its original elsewhere.
choose_model() {
  local count machine
  if ((average > 0)); then
    count=$(find "$dir/run/" -maxdepth 1 -regextype posix-extended -regex '.*/ckpt-[0-9]{8,}\.safetensors' -xtype f -printf . | wc -c)
    ((average <= count)) || say "averaging the $count checkpoints that there are, not $average"
    nmt-avg --last $((average < count ? average : count)) "$dir/run" -o "$1"
  elif [[ -n $from ]]; then
    nmt-ckpt strip "$dir/run" -o "$1"
  else
    choose_machine
    nmt-avg "$dir/run" --source "$text/valid.source" --reference "$text/valid.reference" "${machine[@]}" -o "$1"
  fi
}

# forget_other_decoding FILE...: removes these results if they were made with other flags, or other files behind them.
forget_other_decoding() {
  local flags="$average ${translate_flags[*]} ${score_flags[*]}" named changed word
  find_named_inputs "${translate_flags[@]}" "${score_flags[@]}"
  # A further reference stands after no flag.
  for word in "${score_flags[@]}"; do [[ ! -f $word ]] || named+=("$word"); done
  compare_contents decoding "${named[@]}"
  [[ -z $changed && -f $dir/decoding.txt && $flags == "$(<"$dir/decoding.txt")" ]] || rm -f "$@"
  into "$dir/decoding.txt" printf '%s\n' "$flags"
  record_contents
}

# Sets `source` and `reference` for valid or test. Two test files of plain UTF-8 are taken exactly as they are.
find_set() {
  source=$text/$1.source reference=$text/$1.reference
  [[ $1 != test || ${#test[@]} != 2 || ${#decoding[@]} != 0 || ${test[0],,} =~ \.(sgml?|xml)(\.[a-z0-9]+)?$ ]] ||
    source=${test[0]} reference=${test[1]}
}

score_translation() { nmt-score "$reference" --tokenize auto "${score_flags[@]}"; }

# score_set MODEL valid|test NAME: writes NAME.translation and NAME.score.
score_set() {
  local source reference
  find_set "$2"
  nmt-translate "$1" "$source" "${translate_flags[@]}" -o "$dir/$3.translation"
  into "$dir/$3.score" score_translation <"$dir/$3.translation"
}

# scores FILE: "BLEU CHRF", from what nmt-score printed.
scores() { awk '$1 == "BLEU" { bleu = $2 } $1 ~ /^chrF/ { chrf = $2 } END { print bleu, chrf }' <"$1"; }
