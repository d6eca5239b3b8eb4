#!/usr/bin/env bash
# Teaches a small, fast model to translate as a given one does: DIR/model.safetensors, in int8.
#
#   pipelines/distill.sh TEACHER (TEXT | SRC TGT) -o DIR [OPTION]... [-- NMT-TRAIN FLAGS]
#
# TEACHER is a checkpoint, a run, a folder of train.sh, a Hugging Face folder, or a model of the hub by its name.
# TEXT has sentences in the source language, or pairs. The teacher translates it, and the student learns from that.
#
#   -o, --output DIR         the folder to work in
#   --valid FILE | SRC TGT   validation pairs; by default held out from TEXT
#   --test FILE | SRC TGT    test pairs; likewise. Without pairs, the teacher's translations are the references
#   --prefix TEXT            what the teacher needs before each source, such as T5's task
#   --model-langs SRC,TGT    the languages of a multilingual teacher, such as eng_Latn,fra_Latn
#   --generate 'FLAGS'       for nmt-translate, as the teacher translates TEXT; '--beam 4'
#   --ranks N                translate in N processes, and train under mpirun, on this machine
#   --vocab-size N           of the student, which learns subwords of its own
#
# It also takes these options of train.sh: --corpus, --filter, --keep-duplicates, --average, --translate, --score, and
# those for nmt-clean. The student has one decoder layer, unless the flags for nmt-train say otherwise.
# The same command again skips the stages that are done, and resumes the one that is not.
#
# Examples:
#   pipelines/distill.sh en-de corpus.tsv -o small -- --max-time 30m
#   pipelines/distill.sh Helsinki-NLP/opus-mt-en-fr news.en --test test.en test.fr -o small
# shellcheck source=pipelines/common.bash
source "$(dirname "$(realpath "$0")")/common.bash"
# shellcheck source=pipelines/stages.bash
source "$PIPELINES/stages.bash"
# shellcheck source=pipelines/comparison.bash
source "$PIPELINES/comparison.bash"

own_option() { no_such_option "$1"; }
describe_recipe() { echo "teacher $given_teacher ${direction[*]} ${generate_flags[*]}"; }

# nmt-clean refuses to read a file of pairs as sentences, and the other way round.
is_sentences() { ((${#corpus[@]} == 1 && ${#reading[@]} == 0)) && nmt-clean --mono "${corpus[0]}" "${decoding[@]}" &>/dev/null; }

# Pairs are kept in given.tsv. Of sentences, nothing can be held out until they have been translated.
read_text() {
  if is_sentences; then
    [[ -z $filter ]] || wrong_usage "--filter needs pairs, and ${corpus[0]} has one language"
    read_given_sets
    into "$text/train.source" read_sentences "${corpus[0]}"
  else
    split_text "$text/given.tsv"
    into "$text/train.source" cut -f 1 "$text/given.tsv"
  fi
}

teach() {
  local search=(--beam 4)
  [[ " ${generate_flags[*]} " != *" --sample "* ]] || search=()
  generate "$teacher" "$text/train.source" "$(wc -l <"$text/train.source")" "${search[@]}" "${generate_flags[@]}"
  generated | without_failures "${dedup[@]}" -o "$text/all.tsv"
  [[ -f $text/given.tsv ]] || hold_out
  without_held_out "$text/all.tsv" -o "$text/train.tsv"
  rm "$text/all.tsv"
  forget_parts
}

choose_student() {
  choose_model "$dir/${PARTIAL}student"
  nmt-ckpt strip "$dir/${PARTIAL}student" --dtype int8 -o "$student"
  rm "$dir/${PARTIAL}student"
}

[[ ${1-} != -h && ${1-} != --help ]] || show_help
[[ $# -ge 2 && $1 != -* && $2 != -* ]] || wrong_usage "give the teacher first, then the text for it to translate"
given_teacher=$1
parse_arguments "${@:2}"
((${#mix[@]} == 0)) || wrong_usage "--mix is an option of train.sh; give further text with --corpus"
[[ -z $(train_flag --init-from) ]] || wrong_usage "the student starts from nothing; leave out --init-from"
teacher=$dir/teacher.safetensors student=$dir/model.safetensors tokenizer=$dir/bpe.model
[[ -n $(train_flag --config) ]] || train_flags=(--arch auto --decoder-layers 1 "${train_flags[@]}")
check_model "$given_teacher" "$teacher"
need_tools
start_folder "$given_teacher"

stage "Take in the teacher" "$teacher" "" take_model "$given_teacher" "$teacher" "${direction[@]}"
stage "Clean, shuffle and hold out" "$text/train.source" "" read_text
stage "Translate with the teacher" "$text/train.tsv" "" teach
# Translating scores every subword, so a student that is to be fast gets few.
stage "Learn the subwords" "$tokenizer" "" learn_subwords 32
shard_both_sets

step "Train the student"
train_model --data "$dir/shards/train"

forget_other_decoding "$student"
stage "Choose the student" "$student" "$dir/run/log.jsonl" choose_student
stage "Compare it with the teacher" "$dir/comparison.md" "$student" into "$dir/comparison.md" compare_models
cat "$dir/comparison.md"
