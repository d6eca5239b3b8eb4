#!/usr/bin/env bash
# Turns parallel text into a trained and scored translator: DIR/model.safetensors.
#
#   pipelines/train.sh (FILE | SRC TGT) -o DIR [OPTION]... [-- NMT-TRAIN FLAGS]
#
#   -o, --output DIR         the folder to work in
#   --from MODEL             fine-tune a checkpoint, a run, a Hugging Face folder, or a model of the hub by its name
#   --prefix TEXT            with --from: what the model needs before each source, such as T5's task
#   --model-langs SRC,TGT    with --from: the languages of a multilingual model, such as eng_Latn,fra_Latn
#   --mix FILE | SRC TGT     general text to train on as well, so that the model forgets less
#   --mix-ratio X            how many of its pairs to take for each of the corpus; 0.5
#   --valid FILE | SRC TGT   validation pairs; by default held out from the corpus
#   --test FILE | SRC TGT    test pairs; likewise
#   --vocab-size N           by default chosen from the size of the corpus
#   --langs A,B  --columns A,B  --max-words N  --max-ratio X     for nmt-clean
#   --keep-duplicates        train on repeated pairs too
#   --ranks N                train under mpirun on this machine
#   --average N              use the mean of the last N checkpoints; by default validation chooses
#   --translate 'FLAGS'      for nmt-translate
#   --score 'FLAGS'          for nmt-score
#
# The same command again skips the stages that are done, and resumes the training.
#
# Examples:
#   pipelines/train.sh corpus.en corpus.de -o en-de -- --max-time 10m
#   pipelines/train.sh memory.tmx --from Helsinki-NLP/opus-mt-en-fr -o mine
# shellcheck source=pipelines/common.bash
source "$(dirname "$(realpath "$0")")/common.bash"
# shellcheck source=pipelines/fine-tune.bash
source "$PIPELINES/fine-tune.bash"

corpus=() valid=() test=() mix=() direction=() reading=() rules=() train_flags=() translate_flags=() score_flags=()
dir='' from='' mix_ratio=0.5 vocab_size='' dedup=(--dedup) ranks=1 average=0

parse_arguments() {
  local list=corpus
  while (($# > 0)); do
    case $1 in
      -h | --help) show_help ;;
      --version) need_tools && nmt-train --version | sed 's/^nmt-train/nmt-pipeline/' && exit ;;
      --) shift && train_flags=("$@") && break ;;
      --valid | --test | --mix) need_value "$@" && list=${1#--} ;;
      --keep-duplicates) dedup=() list=corpus ;;
      -?*)
        need_value "$@"
        case $1 in
          -o | --output) dir=$2 ;;
          --from) from=$2 ;;
          --prefix) direction+=(--prefix "$2") ;;
          --model-langs) direction+=(--langs "$2") ;;
          --mix-ratio) mix_ratio=$2 ;;
          --vocab-size) vocab_size=$2 ;;
          --langs | --columns) reading+=("$1" "$2") ;;
          --max-words | --max-ratio) rules+=("$1" "$2") ;;
          --ranks) ranks=$2 ;;
          --average) average=$2 ;;
          --translate) read -ra translate_flags <<<"$2" ;;
          --score) read -ra score_flags <<<"$2" ;;
          *) wrong_usage "$1 is not an option; flags for nmt-train go after --" ;;
        esac
        list=corpus
        shift
        ;;
      *)
        [[ -f $1 ]] || die "$1 is missing, or is not a regular file; check the path"
        case $list in
          corpus) corpus+=("$1") ;;
          valid) valid+=("$1") ;;
          test) test+=("$1") ;;
          mix) mix+=("$1") ;;
        esac
        ;;
    esac
    shift
  done
  ((${#corpus[@]} == 1 || ${#corpus[@]} == 2)) || wrong_usage "give one file of pairs, or a source and a target file, before --valid and --test"
  ((${#valid[@]} <= 2 && ${#test[@]} <= 2 && ${#mix[@]} <= 2)) || wrong_usage "--valid, --test and --mix each take one or two files"
  [[ $mix_ratio =~ ^[0-9]{0,4}\.?[0-9]{1,4}$ ]] || wrong_usage "--mix-ratio takes a number, such as 0.5"
  [[ -n $dir ]] || wrong_usage "give the folder to work in with -o DIR"
  [[ $ranks =~ ^[1-9][0-9]*$ && $average =~ ^(0|[1-9][0-9]*)$ ]] || wrong_usage "--ranks and --average take a count"
  [[ $dir != -* ]] || dir=./$dir
  original=$dir/original.safetensors
  take_init_from
  check_from
}

# clean FILE... [FLAG]...: a pair of files has no columns or languages to choose.
clean() {
  if [[ -f ${2-} ]]; then nmt-clean "$@"; else nmt-clean "$@" "${reading[@]}"; fi
}

# Reads pairs that nmt-clean has written, and drops none for its length.
any_length=(--max-words 1000000 --max-ratio 1000000)
filter_pairs() { nmt-clean --format tsv --header no --quotes no "${any_length[@]}" "$@"; }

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

learn_subwords() {
  local pairs
  pairs=$(wc -l <"$dir/text/train.tsv")
  nmt-bpe learn "$dir/text/train.tsv" -o "$dir/bpe.model" \
    --vocab-size "${vocab_size:-$((pairs < 100000 ? 5000 : pairs < 200000 ? 8000 : pairs < 2000000 ? 16000 : 32000))}"
}

# The pieces go through a file, as in a pipe a failure of nmt-bpe would leave shards of half the text.
make_shards() {
  nmt-bpe -m "$tokenizer" "$dir/text/$1.tsv" -o "$dir/text/$1.pieces"
  nmt-shard "$dir/text/$1.pieces" --vocab "$tokenizer" -o "$dir/shards/$1"
  rm "$dir/text/$1.pieces"
}

validation_bleu() {
  nmt-translate "$1" "$dir/text/valid.source" "${translate_flags[@]}" |
    nmt-score "$dir/text/valid.reference" "${score_flags[@]}" | awk '$1 == "BLEU" { print $2 }'
}

# A mean helps while the rate is still high, and does harm once it has decayed, so both are tried. The rate of
# fine-tuning decays. The argument is the file to write.
choose_model() {
  local checkpoints best=$dir/${PARTIAL}best mean=$dir/${PARTIAL}mean best_bleu mean_bleu
  mapfile -d '' checkpoints < <(find "$dir/run/" -maxdepth 1 -regextype posix-extended -regex '.*/ckpt-[0-9]{8,}\.safetensors' -xtype f -print0)
  if ((average > 0)); then
    ((average <= ${#checkpoints[@]})) || say "averaging the ${#checkpoints[@]} checkpoints that there are, not $average"
    nmt-avg --last $((average < ${#checkpoints[@]} ? average : ${#checkpoints[@]})) "$dir/run" -o "$1"
    return
  fi
  nmt-ckpt strip "$dir/run" -o "$best"
  if ((${#checkpoints[@]} > 1)) && [[ -z $from ]]; then
    nmt-avg --last $((${#checkpoints[@]} < 3 ? 2 : 3)) "$dir/run" -o "$mean"
    best_bleu=$(validation_bleu "$best")
    mean_bleu=$(validation_bleu "$mean")
    say "validation BLEU is $best_bleu for the best checkpoint and $mean_bleu for the mean; keeping the higher"
    if ((10#${mean_bleu/./} > 10#${best_bleu/./})); then mv "$mean" "$best"; else rm "$mean"; fi
  fi
  mv "$best" "$1"
}

# score_set MODEL valid|test NAME: writes NAME.translation and NAME.score. Two test files are taken exactly as they are.
score_set() {
  local source=$dir/text/$2.source reference=$dir/text/$2.reference
  [[ $2 != test || ${#test[@]} != 2 ]] || source=${test[0]} reference=${test[1]}
  nmt-translate "$1" "$source" "${translate_flags[@]}" -o "$dir/$3.translation"
  into "$dir/$3.score" nmt-score "$reference" "${score_flags[@]}" <"$dir/$3.translation"
}

# stage TITLE OUTPUT INPUT COMMAND...: runs the command unless OUTPUT exists and INPUT is no newer.
stage() {
  if [[ -e $2 && ! $3 -nt $2 ]]; then
    step "$1: already done, skipped"
  else
    step "$1"
    "${@:4}"
  fi
}

parse_arguments "$@"
need_tools
mkdir -p "$dir"
start_folder
stage "Clean, shuffle and hold out" "$dir/text/train.tsv" "" split_text
if [[ -n $from ]]; then
  tokenizer=$original
  train_flags+=(--init-from "$original")
  stage "Take in the model" "$original" "" take_model
else
  tokenizer=$dir/bpe.model
  stage "Learn the subwords" "$tokenizer" "" learn_subwords
fi
stage "Shard the training pairs" "$dir/shards/train/manifest.json" "" make_shards train
stage "Shard the validation pairs" "$dir/shards/valid/manifest.json" "" make_shards valid

step "Train"
local_launcher "$ranks"
run_forwarding_signals "${mpirun[@]}" nmt-train --data "$dir/shards/train" --valid "$dir/shards/valid" -o "$dir/run" \
  "${train_flags[@]}"
((status == 0)) || exit "$status"

decoding="$average ${translate_flags[*]} ${score_flags[*]}"
[[ -f $dir/decoding.txt && $decoding == "$(<"$dir/decoding.txt")" ]] || rm -f "$dir"/{model.safetensors,original.{valid,test}.score}
into "$dir/decoding.txt" printf '%s\n' "$decoding"
if [[ -n $from ]]; then
  [[ -f $dir/test.score && -f $dir/original.test.score ]] || rm -f "$dir/model.safetensors"
  stage "Score the model before and after" "$dir/model.safetensors" "$dir/run/log.jsonl" choose_against_original
else
  stage "Choose the model" "$dir/model.safetensors" "$dir/run/log.jsonl" choose_model "$dir/model.safetensors"
  stage "Translate and score the test pairs" "$dir/test.score" "$dir/model.safetensors" score_set "$dir/model.safetensors" test test
fi
cat "$dir/test.score"
[[ -z $from ]] || print_before_and_after
