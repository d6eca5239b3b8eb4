# The command line that the training recipes share. A recipe adds options of its own with a function `own_option FLAG VALUE`.
# shellcheck disable=SC2034 # The stages use the variables.

# `corpus` has the files of all corpora, and `corpus_sizes` says how many of them each one has: 1 or 2.
# Of the flags for nmt-clean, `reading` is for a single file of pairs, and `decoding` for any text.
corpus=() corpus_sizes=() valid=() test=() mix=() direction=() reading=() decoding=() rules=() dedup=(--dedup) reserved=()
train_flags=() translate_flags=() score_flags=() filter_flags=() generate_flags=()
dir='' from='' vocab_size='' filter='' ranks=1 average=0

# Three or more files in a row cannot be a source and a target, so each is a corpus.
end_corpus() {
  local rest=${#corpus[@]} size
  for size in "${corpus_sizes[@]}"; do rest=$((rest - size)); done
  ((rest != 2)) || { corpus_sizes+=(2) && return; }
  for (( ; rest > 0; rest--)); do corpus_sizes+=(1); done
}

# set_option FLAG VALUE
set_option() {
  case $1 in
    -o | --output) dir=$(as_path "$2") ;;
    --prefix) direction+=(--prefix "$2") ;;
    --model-langs) direction+=(--langs "$2") ;;
    --vocab-size) vocab_size=$2 ;;
    --format) if [[ $2 == text || $2 == wmt ]]; then decoding+=("$1" "$2"); else reading+=("$1" "$2"); fi ;;
    --langs | --columns | --header | --quotes | --delimiter | --tags | --sheet) reading+=("$1" "$2") ;;
    --encoding) decoding+=("$1" "$2") ;;
    --min-words | --max-words | --max-ratio | --max-word-chars) rules+=("$1" "$2") ;;
    --filter-with) filter=yes && split_words filter_flags "$@" ;;
    --generate) split_words generate_flags "$@" ;;
    --ranks) ranks=$2 ;;
    --average) average=$2 ;;
    --translate) split_words translate_flags "$@" ;;
    --score) split_words score_flags "$@" ;;
    *) own_option "$@" ;;
  esac
}

no_such_option() { wrong_usage "$1 is not an option; flags for nmt-train go after --"; }
need_file() { [[ -f $1 ]] || die "$1 is missing, or is not a regular file; check the path"; }

parse_arguments() {
  local list=corpus file
  while (($# > 0)); do
    [[ $1 != -?* ]] || list=corpus
    case $1 in
      -h | --help) show_help ;;
      --version) need_tools && nmt-train --version | sed 's/^nmt-train/nmt-pipeline/' && exit ;;
      --) shift && train_flags=("$@") && break ;;
      --corpus) need_value "$@" && end_corpus ;;
      --valid | --test | --mix) need_value "$@" && list=${1#--} ;;
      --keep-duplicates) dedup=() ;;
      --unescape | --drop-damaged) decoding+=("$1") ;;
      --filter) filter=yes ;;
      -?*)
        need_value "$@"
        set_option "$1" "$2"
        shift
        ;;
      *)
        file=$(as_path "$1")
        need_file "$file"
        case $list in
          corpus) corpus+=("$file") ;;
          valid) valid+=("$file") ;;
          test) test+=("$file") ;;
          mix) mix+=("$file") ;;
        esac
        ;;
    esac
    shift
  done
  end_corpus
  ((${#corpus[@]} > 0)) || wrong_usage "give one file of pairs, or a source and a target file, before --valid and --test"
  ((${#valid[@]} <= 2 && ${#test[@]} <= 2 && ${#mix[@]} <= 2)) || wrong_usage "--valid, --test and --mix each take one or two files"
  [[ -n $dir ]] || wrong_usage "give the folder to work in with -o DIR"
  [[ $ranks =~ ^[1-9][0-9]*$ && $average =~ ^(0|[1-9][0-9]*)$ ]] || wrong_usage "--ranks and --average take a count"
  [[ $dir != *$'\n'* ]] || wrong_usage "nmt-train cannot use a folder with a line break in its name; give another with -o"
  text=$dir/text
}

# value_of FLAG WORD...: prints the value that the flag has last among the words, if any.
value_of() {
  local word previous='' value=''
  for word in "${@:2}"; do
    [[ $previous != "$1" ]] || value=$word
    [[ $word != "$1"=* ]] || value=${word#*=}
    previous=$word
  done
  printf '%s' "$value"
}
train_flag() { value_of "$1" "${train_flags[@]}"; }
