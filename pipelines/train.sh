#!/usr/bin/env bash
# Turns parallel text into a trained and scored translator: DIR/model.safetensors.
#
#   pipelines/train.sh (FILE | SRC TGT) -o DIR [OPTION]... [-- NMT-TRAIN FLAGS]
#
#   -o, --output DIR         the folder to work in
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
# Example:
#   pipelines/train.sh corpus.en corpus.de -o en-de -- --max-time 10m
# shellcheck source=pipelines/common.bash
source "$(dirname "$(realpath "$0")")/common.bash"

corpus=() valid=() test=() reading=() rules=() train_flags=() translate_flags=() score_flags=()
dir='' vocab_size='' dedup=(--dedup) ranks=1 average=0

parse_arguments() {
  local list=corpus
  while (($# > 0)); do
    case $1 in
      -h | --help) show_help ;;
      --version) need_tools && nmt-train --version | sed 's/^nmt-train/nmt-pipeline/' && exit ;;
      --) shift && train_flags=("$@") && break ;;
      --valid | --test) need_value "$@" && list=${1#--} ;;
      --keep-duplicates) dedup=() list=corpus ;;
      -?*)
        need_value "$@"
        case $1 in
          -o | --output) dir=$2 ;;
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
        esac
        ;;
    esac
    shift
  done
  ((${#corpus[@]} == 1 || ${#corpus[@]} == 2)) || wrong_usage "give one file of pairs, or a source and a target file, before --valid and --test"
  ((${#valid[@]} <= 2 && ${#test[@]} <= 2)) || wrong_usage "--valid and --test each take one or two files"
  [[ -n $dir ]] || wrong_usage "give the folder to work in with -o DIR"
  [[ $ranks =~ ^[1-9][0-9]*$ && $average =~ ^(0|[1-9][0-9]*)$ ]] || wrong_usage "--ranks and --average take a count"
  [[ $dir != -* ]] || dir=./$dir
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
  for file in "${corpus[@]}" "${valid[@]}" "${test[@]}"; do cksum <"$file"; done
  echo "${#corpus[@]} ${#valid[@]} ${#test[@]} $vocab_size ${reading[*]} ${rules[*]} ${dedup[*]}"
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
  local prepared=("$dir"/text/{{all,train,valid,test}.tsv,{valid,test}.{source,reference},{train,valid}.pieces} "$dir/bpe.model"
    "$dir"/shards/{train,valid}/{manifest.json,vocabulary.txt,tokenizer.model,shard-?????.bin})
  local results=("$dir"/{input.txt,decoding.txt,model.safetensors,test.translation,test.score})
  input=$(describe_input)
  is_own_folder || is_empty_folder || die "$dir holds other files; give a new or empty folder with -o"
  for file in "${corpus[@]}" "${valid[@]}" "${test[@]}"; do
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
  filter_pairs "$text/all.tsv" --exclude "$text/valid.tsv" --exclude "$text/test.tsv" -o "$text/train.tsv"
  rm "$text/all.tsv"
}

learn_pieces() {
  local pairs
  pairs=$(wc -l <"$dir/text/train.tsv")
  nmt-bpe learn "$dir/text/train.tsv" -o "$dir/bpe.model" \
    --vocab-size "${vocab_size:-$((pairs < 100000 ? 5000 : pairs < 200000 ? 8000 : pairs < 2000000 ? 16000 : 32000))}"
}

# The pieces go through a file, as in a pipe a failure of nmt-bpe would leave shards of half the text.
make_shards() {
  nmt-bpe -m "$dir/bpe.model" "$dir/text/$1.tsv" -o "$dir/text/$1.pieces"
  nmt-shard "$dir/text/$1.pieces" --vocab "$dir/bpe.model" -o "$dir/shards/$1"
  rm "$dir/text/$1.pieces"
}

validation_bleu() {
  nmt-translate "$1" "$dir/text/valid.source" "${translate_flags[@]}" |
    nmt-score "$dir/text/valid.reference" "${score_flags[@]}" | awk '$1 == "BLEU" { print $2 }'
}

# A mean helps while the rate is still high, and does harm once it has decayed, so both are tried.
choose_model() {
  local checkpoints best=$dir/${PARTIAL}best mean=$dir/${PARTIAL}mean best_bleu mean_bleu
  mapfile -d '' checkpoints < <(find "$dir/run/" -maxdepth 1 -regextype posix-extended -regex '.*/ckpt-[0-9]{8,}\.safetensors' -xtype f -print0)
  if ((average > 0)); then
    ((average <= ${#checkpoints[@]})) || say "averaging the ${#checkpoints[@]} checkpoints that there are, not $average"
    nmt-avg --last $((average < ${#checkpoints[@]} ? average : ${#checkpoints[@]})) "$dir/run" -o "$dir/model.safetensors"
    return
  fi
  nmt-ckpt strip "$dir/run" -o "$best"
  if ((${#checkpoints[@]} > 1)); then
    nmt-avg --last $((${#checkpoints[@]} < 3 ? 2 : 3)) "$dir/run" -o "$mean"
    best_bleu=$(validation_bleu "$best")
    mean_bleu=$(validation_bleu "$mean")
    say "validation BLEU is $best_bleu for the best checkpoint and $mean_bleu for the mean; keeping the higher"
    if ((10#${mean_bleu/./} > 10#${best_bleu/./})); then mv "$mean" "$best"; else rm "$mean"; fi
  fi
  mv "$best" "$dir/model.safetensors"
}

# Two test files are translated and scored exactly as they are.
score_test() {
  local source=$dir/text/test.source reference=$dir/text/test.reference
  ((${#test[@]} != 2)) || source=${test[0]} reference=${test[1]}
  nmt-translate "$dir/model.safetensors" "$source" "${translate_flags[@]}" -o "$dir/test.translation"
  into "$dir/test.score" nmt-score "$reference" "${score_flags[@]}" <"$dir/test.translation"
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
stage "Learn the pieces" "$dir/bpe.model" "" learn_pieces
stage "Shard the training pairs" "$dir/shards/train/manifest.json" "" make_shards train
stage "Shard the validation pairs" "$dir/shards/valid/manifest.json" "" make_shards valid

step "Train"
local_launcher "$ranks"
run_forwarding_signals "${mpirun[@]}" nmt-train --data "$dir/shards/train" --valid "$dir/shards/valid" -o "$dir/run" \
  "${train_flags[@]}"
((status == 0)) || exit "$status"

decoding="$average ${translate_flags[*]} ${score_flags[*]}"
[[ -f $dir/decoding.txt && $decoding == "$(<"$dir/decoding.txt")" ]] || rm -f "$dir/model.safetensors"
into "$dir/decoding.txt" printf '%s\n' "$decoding"
stage "Choose the model" "$dir/model.safetensors" "$dir/run/log.jsonl" choose_model
stage "Translate and score the test pairs" "$dir/test.score" "$dir/model.safetensors" score_test
cat "$dir/test.score"
