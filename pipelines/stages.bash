# The stages that the training recipes share.
# shellcheck disable=SC2154 # The recipes set the variables.

# shellcheck source=pipelines/folder.bash
source "$PIPELINES/folder.bash"
# shellcheck source=pipelines/corpus.bash
source "$PIPELINES/corpus.bash"
# shellcheck source=pipelines/subwords.bash
source "$PIPELINES/subwords.bash"
# shellcheck source=pipelines/choose-model.bash
source "$PIPELINES/choose-model.bash"

# The pieces go through a file, as in a pipe a failure of nmt-bpe would leave shards of half the text.
make_shards() {
  nmt-bpe -m "$tokenizer" "$dir/text/$1.tsv" -o "$dir/text/$1.pieces"
  nmt-shard "$dir/text/$1.pieces" --vocab "$tokenizer" -o "$dir/shards/$1"
  rm "$dir/text/$1.pieces"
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
