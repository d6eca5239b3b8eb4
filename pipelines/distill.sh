#!/usr/bin/env bash
# Teaches a small, fast model to translate as a given one does: DIR/model.safetensors, in int8.
#
#   pipelines/distill.sh TEACHER (TEXT | SRC TGT) -o DIR [OPTION]... [-- NMT-TRAIN FLAGS]
#   pipelines/distill.sh --teacher-command 'COMMAND' (TEXT | SRC TGT) -o DIR [OPTION]... [-- NMT-TRAIN FLAGS]
#
# TEACHER is a checkpoint, a run, a folder of train.sh, a Hugging Face folder, or a model of the hub by its name.
# TEXT has sentences in the source language, or pairs. The teacher translates it, and the student learns from that.
#
#   -o, --output DIR         the folder to work in
#   --valid FILE | SRC TGT   validation pairs; by default held out from TEXT
#   --test FILE | SRC TGT    test pairs; likewise. Without pairs, the teacher's translations are the references
#   --speedup N              make the student small enough to be about N times as fast as TEACHER; 15
#   --teacher-command 'COMMAND'
#                            in place of TEACHER: a shell command that answers line N of its input with line N
#   --teacher-lines N        how many lines each call of the command gets; 100
#   --prefix TEXT            what the teacher needs before each source, such as T5's task
#   --model-langs SRC,TGT    the languages of a multilingual teacher, such as eng_Latn,fra_Latn, or of the command
#   --generate 'FLAGS'       for nmt-translate, as the teacher translates TEXT; '--beam 4'
#   --ranks N                translate in N processes, and train under mpirun, on this machine
#   --vocab-size N           of the student, which learns subwords of its own
#
# It also takes these options of train.sh: --corpus, --filter, --keep-duplicates, --average, --translate, --score, and
# those for nmt-clean. Sizes among the flags for nmt-train take the place of --speedup.
# The same command again skips the stages that are done, and resumes the one that is not.
#
# Examples:
#   pipelines/distill.sh en-de corpus.tsv -o small -- --max-time 30m
#   pipelines/distill.sh Helsinki-NLP/opus-mt-en-fr news.en --test test.en test.fr -o small
#   pipelines/distill.sh --teacher-command './ask-llm --to German' news.en --model-langs en,de -o small
# shellcheck source=pipelines/common.bash
source "$(dirname "$(realpath "$0")")/common.bash"
# shellcheck source=pipelines/stages.bash
source "$PIPELINES/stages.bash"
# shellcheck source=pipelines/comparison.bash
source "$PIPELINES/comparison.bash"
# shellcheck source=pipelines/student-size.bash
source "$PIPELINES/student-size.bash"
# shellcheck source=pipelines/teacher-command.bash
source "$PIPELINES/teacher-command.bash"

given_teacher='' teacher_command='' teacher_lines='' speedup='' is_sized_here=true

own_option() {
  case $1 in
    --teacher-command) teacher_command=$2 ;;
    --teacher-lines) teacher_lines=$2 ;;
    --speedup) speedup=$2 ;;
    *) no_such_option "$1" ;;
  esac
}

check_options() {
  ((${#mix[@]} == 0)) || wrong_usage "--mix is an option of train.sh; give further text with --corpus"
  [[ -z $(train_flag --init-from) ]] || wrong_usage "the student starts from nothing; leave out --init-from"
  [[ ${speedup:-1} =~ ^[1-9][0-9]*(\.[0-9]+)?$ ]] || wrong_usage "--speedup takes a number of at least 1, such as 10"
  [[ ${teacher_lines:-1} =~ ^[1-9][0-9]{0,8}$ && ${vocab_size:-1} =~ ^[0-9]+$ ]] || wrong_usage "--teacher-lines and --vocab-size take a count"
  [[ -z $speedup ]] || ! has_given_size || wrong_usage "--speedup chooses the student's sizes; leave out either it, or those after --"
  if [[ -z $teacher_command ]]; then
    [[ -z $teacher_lines ]] || wrong_usage "--teacher-lines is for --teacher-command"
  else
    [[ -z $speedup ]] || wrong_usage "the speed of a command is not known; in place of --speedup, give sizes such as -- --width 128"
    [[ ${#generate_flags[@]} == 0 && " ${direction[*]} " != *" --prefix "* ]] ||
      wrong_usage "--generate and --prefix are for a model; put what the teacher needs into its command"
  fi
}

describe_recipe() { echo "teacher ${given_teacher:---teacher-command} ${direction[*]} ${generate_flags[*]}"; }

# nmt-clean refuses to read a file of pairs as sentences, and the other way round.
is_sentences() { ((${#corpus[@]} == 1 && ${#reading[@]} == 0)) && nmt-clean --mono "${corpus[0]}" "${decoding[@]}" &>/dev/null; }

# Pairs are kept in given.tsv. Of sentences, nothing can be held out until they have been translated.
read_text() {
  if is_sentences; then
    [[ -z $filter || -n $teacher_command ]] || wrong_usage "--filter needs pairs, and ${corpus[0]} has one language"
    read_given_sets
    into "$text/train.source" read_sentences "${corpus[0]}"
  else
    split_text "$text/given.tsv"
    into "$text/train.source" cut -f 1 "$text/given.tsv"
  fi
}

translate_by_model() {
  local search=(--beam 4)
  [[ " ${generate_flags[*]} " != *" --sample "* ]] || search=()
  generate "$teacher" "$text/train.source" "$(wc -l <"$text/train.source")" "${search[@]}" "${generate_flags[@]}"
  generated | without_failures "${dedup[@]}" -o "$text/all.tsv"
}

translate_by_command() {
  ask_teacher "$text/train.source"
  answered <"$text/train.source" | check_answers --dropped "$text/dropped.tsv" -o "$text/all.tsv"
  say "all answers are in $answers/all.tsv, and those that nmt-filter dropped in $text/dropped.tsv"
}

# A command is asked for the test sentences too, so that no later stage needs it.
teach() {
  if [[ -n $teacher_command ]]; then translate_by_command; else translate_by_model; fi
  [[ -f $text/given.tsv ]] || hold_out
  find_set test
  [[ -z $teacher_command ]] || ask_teacher "$source"
  without_held_out "$text/all.tsv" -o "$text/train.tsv"
  rm "$text/all.tsv"
  [[ -n $teacher_command ]] || forget_parts
}

choose_student() {
  choose_model "$dir/${PARTIAL}student"
  nmt-ckpt strip "$dir/${PARTIAL}student" --dtype int8 -o "$student"
  rm "$dir/${PARTIAL}student"
}

[[ ${1-} != -h && ${1-} != --help ]] || show_help
if [[ -z $(value_of --teacher-command "$@") ]]; then
  [[ $# -ge 2 && $1 != -* && $2 != -* ]] || wrong_usage "give the teacher first, then the text for it to translate"
  given_teacher=$1
  shift
fi
parse_arguments "$@"
check_options
teacher=$dir/teacher.safetensors student=$dir/model.safetensors tokenizer=$dir/bpe.model
if [[ -n $teacher_command ]] || has_given_size; then is_sized_here=false; fi
[[ -n $(train_flag --config) ]] || train_flags=(--arch auto --decoder-layers 1 "${train_flags[@]}")
[[ -n $teacher_command ]] || check_model "$given_teacher" "$teacher"
need_tools
start_folder "$given_teacher"

if [[ -n $teacher_command ]]; then
  open_answers
else
  stage "Take in the teacher" "$teacher" "" take_model "$given_teacher" "$teacher" "${direction[@]}"
fi
stage "Clean, shuffle and hold out" "$text/train.source" "" read_text
stage "Translate with the teacher" "$text/train.tsv" "" teach
size_student
stage "Learn the subwords" "$tokenizer" "" learn_subwords --student
shard_both_sets

step "Train the student"
train_model --data "$dir/shards/train"

forget_other_decoding "$student"
stage "Choose the student" "$student" "$dir/run/log.jsonl" choose_student
stage "Compare it with the teacher" "$dir/comparison.md" "$student" into "$dir/comparison.md" compare_models
cat "$dir/comparison.md"
