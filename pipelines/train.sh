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
# shellcheck source=pipelines/stages.bash
source "$PIPELINES/stages.bash"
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
