#!/usr/bin/env bash
# Turns parallel text into a trained and scored translator: DIR/model.safetensors.
#
#   pipelines/train.sh (FILE... | SRC TGT) -o DIR [OPTION]... [-- NMT-TRAIN FLAGS]
#
#   -o, --output DIR         the folder to work in
#   --corpus FILE | SRC TGT  a further corpus; may be repeated
#   --valid FILE | SRC TGT   validation pairs; by default held out from the corpus
#   --test FILE | SRC TGT    test pairs; likewise
#   --filter                 drop noisy pairs with nmt-filter
#   --filter-with 'FLAGS'    the same, with these flags for it
#   --mono FILE              text in the target language, to back-translate; a reverse model gets 30% of --max-time
#   --reverse MODEL          with --mono: a ready model from the target to the source language
#   --generate 'FLAGS'       with --mono: for nmt-translate, in place of sampling
#   --from MODEL             fine-tune a checkpoint, a run, a Hugging Face folder, or a model of the hub by its name
#   --prefix TEXT            with --from: what the model needs before each source, if the languages do not tell
#   --model-langs SRC,TGT    with --from: the model's direction, if the corpus does not name it, or if it is to learn the reverse one
#   --mix FILE | SRC TGT     general text to train on as well, so that the model forgets less
#   --mix-ratio X            how many of its pairs to take for each of the corpus; 0.5
#   --vocab-size N           by default chosen from the size of the corpus
#   --keep-duplicates        train on repeated pairs too
#   --ranks N                train under mpirun on this machine, and back-translate in N processes
#   --average N              use the mean of the last N checkpoints; by default validation chooses
#   --translate 'FLAGS'      for nmt-translate
#   --score 'FLAGS'          for nmt-score
#
# These are as in nmt-clean, and apply to every file:
#   --format NAME  --langs A,B  --columns A,B  --header NAME  --quotes NAME  --delimiter CHAR  --tags NAME
#   --sheet NAME  --encoding NAME  --unescape  --drop-damaged
#   --min-words N  --max-words N  --max-ratio X  --max-word-chars N
#
# Within FLAGS, put quotes round a name that has spaces.
# The same command again skips the stages that are done, and resumes the one that is not.
#
# Examples:
#   pipelines/train.sh corpus.en corpus.de -o en-de -- --max-time 10m
#   pipelines/train.sh memory.tmx --corpus crawl.en crawl.de --filter --mono news.de -o en-de
#   pipelines/train.sh memory.tmx --from Helsinki-NLP/opus-mt-en-fr -o mine
# shellcheck source=pipelines/common.bash
source "$(dirname "$(realpath "$0")")/common.bash"
# shellcheck source=pipelines/stages.bash
source "$PIPELINES/stages.bash"
# shellcheck source=pipelines/fine-tune.bash
source "$PIPELINES/fine-tune.bash"
# shellcheck source=pipelines/back-translation.bash
source "$PIPELINES/back-translation.bash"

mix_ratio=0.5 mono='' reverse=''

own_option() {
  case $1 in
    --from) from=$(as_path "$2") ;;
    --mix-ratio) mix_ratio=$2 ;;
    --mono) [[ -z $mono ]] || wrong_usage "--mono takes one file; join them with cat" && mono=$(as_path "$2") ;;
    --reverse) reverse=$(as_path "$2") ;;
    *) no_such_option "$1" ;;
  esac
}

describe_recipe() {
  [[ -z $from ]] || echo "from $from ${direction[*]}"
  ((${#mix[@]} == 0)) || echo "mix $mix_ratio"
  [[ -z $mono ]] || echo "mono $(cksum <"$mono") $reverse ${generate_flags[*]}"
}

# Prints the languages of the corpus as SRC,TGT, if --langs, its file, or endings such as .en and .de name them.
find_languages() {
  local named code='[a-z]{2,3}([-_][A-Za-z]{2,4})?'
  named=$(value_of --langs "${reading[@]}" "${train_flags[@]}")
  if [[ -z $named && ${corpus_sizes[0]} == 2 ]]; then
    named=$(printf '%s\n' "${corpus[@]:0:2}" | sed -E 's/\.(gz|zst|xz|bz2)$//; s/.*\.//' | uniq | paste -s -d ,)
    code='[a-z]{2}([-_][A-Z]{2})?' # Endings of three letters are mostly such as src and txt.
  elif [[ -z $named ]]; then
    named=$(clean "${corpus[0]}" --print-langs)
    code='[A-Za-z]{2,3}([-_][A-Za-z]{2,4})?'
  fi
  # These name the sides, though some are also codes of languages.
  [[ $named == @(src,*|sl,tl|so,ta|sr,tg|sc,tg) || ! $named =~ ^$code,$code$ ]] || echo "$named"
}

parse_arguments "$@"
[[ $mix_ratio =~ ^[0-9]{0,4}\.?[0-9]{1,4}$ ]] || wrong_usage "--mix-ratio takes a number, such as 0.5"
original=$dir/original.safetensors model=$dir/model.safetensors data=(--data "$dir/shards/train")
take_init_from
check_from
check_mono
need_tools
start_folder "$from" "$mono" "$reverse"

stage "Clean, shuffle and hold out" "$text/train.tsv" "" split_text "$text/train.tsv"
languages=$(find_languages)
if [[ -n $from ]]; then
  stage "Take in the model" "$original" "" take_original
  extend_original
  if [[ -n $mono ]]; then
    stage "Add the tag $TAG" "$dir/tagged.safetensors" "" add_tag "$tokenizer" "$dir/tagged.safetensors"
    tokenizer=$dir/tagged.safetensors
  fi
  train_flags+=(--init-from "$tokenizer")
else
  tokenizer=$dir/bpe.model
  [[ -z $mono ]] || reserved+=(--reserve "$TAG")
  stage "Learn the subwords" "$tokenizer" "" learn_subwords
fi
shard_both_sets
[[ -z $mono ]] || add_synthetic_pairs

step "Train"
[[ -z $languages || -n $(train_flag --langs) ]] || data+=(--langs "$languages")
train_model "${data[@]}"

forget_other_decoding "$model" "$dir"/original.{valid,test}.score
if [[ -n $from ]]; then
  [[ -f $dir/test.score && -f $dir/original.test.score ]] || rm -f "$model"
  stage "Score the model before and after" "$model" "$dir/run/log.jsonl" choose_against_original
else
  stage "Choose the model" "$model" "$dir/run/log.jsonl" choose_model "$model"
  stage "Translate and score the test pairs" "$dir/test.score" "$model" score_set "$model" test test
fi
cat "$dir/test.score"
[[ -z $from ]] || print_before_and_after
