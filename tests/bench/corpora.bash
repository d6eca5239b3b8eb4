# The corpora on which the benchmarks judge quality. It needs common.bash.
# shellcheck disable=SC2034,SC2154 # The benchmarks read these variables, and common.bash sets `work`.

# split_messages CODE: fills $work/software. The iso_* catalogues list names, which are not sentences.
split_messages() {
  local file part name
  mkdir -p "$work/software"
  find "/usr/share/locale/$1" -name '*.mo' -not -name 'iso[_-]*' | LC_ALL=C sort | while IFS= read -r file; do
    msgunfmt "$file" 2>/dev/null | nmt-clean --format po 2>/dev/null || true
  done | awk -F '\t' '!seen[$1]++' | hushed nmt-shuffle -o "$work/software/all"
  for part in test:1,2000 valid:2001,3000 train:3001,\$; do
    name=$work/software/${part%:*}
    sed -n "${part#*:}p" "$work/software/all" >"$name"
    cut -f 1 "$name" >"$name.en"
    cut -f 2 "$name" >"$name.$1"
  done
  echo "messages: $(wc -l <"$name") pairs to train on"
}

# use_files FOLDER TARGET VALID TEST TOKENIZE
use_files() {
  [[ -d $1 ]] || { say "NMT_DATA has no ${1##*/} folder" && tokenize='' && return; }
  train_files=("$(plain_or_compressed "$1/train.en")" "$(plain_or_compressed "$1/train.$2")")
  valid_files=("$1/$3".{en,"$2"}) test_files=("$1/$4".{en,"$2"}) tokenize=$5
}

# find_corpus NAME: sets `train_files`, `valid_files`, `test_files`, and `tokenize` for nmt-score, which is empty if
# they are missing.
find_corpus() {
  case $1 in
    en-vi) use_files "${NMT_DATA:-}/iwslt15-envi" vi tst2012 tst2013 none ;;
    multi30k) use_files "${NMT_DATA:-}/multi30k-tok" de val test2016 none ;;
    messages:?*)
      split_messages "${1#*:}"
      use_files "$work/software" "${1#*:}" valid test auto
      ;;
    *) wrong_usage "there is no corpus named $1" ;;
  esac
}
