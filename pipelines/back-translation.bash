# The stages that train.sh adds for --mono: a reverse model turns text in the target language into further pairs.
# shellcheck disable=SC2154 # train.sh sets the variables.

# It starts each source that the reverse model wrote, so that the final model can tell those from real ones.
TAG='<bt>'
# The reverse model's share of --max-time and --max-updates, in percent.
REVERSE_SHARE=30

check_mono() {
  if [[ -z $mono ]]; then
    [[ -z $reverse && ${#generate_flags[@]} == 0 ]] || wrong_usage "--reverse and --generate are for the text of --mono"
    return
  fi
  need_file "$mono"
  if [[ -n $reverse ]]; then
    check_model "$reverse" "$dir/reverse/model.safetensors"
    return
  fi
  [[ -z $from ]] || wrong_usage "the model of --from cannot translate --mono backwards; add --reverse with a model for the other direction"
  [[ -z $(train_flag --data) ]] || wrong_usage "the reverse model cannot learn from the shards of --data; give their text with --corpus"
}

# Adds limits to train_flags that are this many percent of the given ones.
take_share_of_limits() {
  local time updates limits
  time=$(train_flag --max-time) updates=$(train_flag --max-updates)
  limits=$(nmt-plan share "$1" ${time:+--max-time "$time"} ${updates:+--max-updates "$updates"})
  [[ -z $limits ]] || mapfile -t -O ${#train_flags[@]} train_flags <<<"$limits"
}

# Whether much of the text is in words that only the corpus's sources have.
is_in_source_language() {
  awk -F '\t' '
    NR == FNR { for (side = 1; side <= 2; side++) for (i = split($side, words, " "); i > 0; i--) seen[side, words[i]]; next }
    {
      for (i = split($0, words, " "); i > 0; i--) {
        all += length(words[i])
        share[((1, words[i]) in seen) + 2 * ((2, words[i]) in seen)] += length(words[i])
      }
    }
    END { exit !(share[1] > all / 4 && share[1] > 4 * share[2]) }' <(head -n 5000 "$text/train.tsv") <(head -n 2000 "$1")
}

# is_token MODEL WORD: whether its tokenizer keeps the word whole, as it does a tag.
is_token() { [[ " $(nmt-bpe -m "$1" <<<"$2" 2>/dev/null) " == *" $2 "* ]]; }

# Of the words in angle brackets that begin a source, the tokenizer knows which are tags.
refuse_language_tags() {
  local word
  while read -r word; do
    [[ $word == "$TAG" ]] || ! is_token "$tokenizer" "$word" ||
      die "--mono is for one target language, but the pairs have tags such as $word; leave it out, or take one direction"
  done < <(head -n 100 "$text/train.tsv" | grep -Eo '^(<[^<>]+>|>>[^<>]+<<)' | sort -u)
}

read_mono() {
  refuse_language_tags
  into "$text/mono.txt" read_sentences "$mono" --exclude "$text/valid.tsv" --exclude "$text/test.tsv"
  is_in_source_language "$text/mono.txt" || return 0
  rm "$text/mono.txt"
  die "$mono seems to be in the source language; --mono takes text in the target language"
}

swap_sides() { awk -F '\t' -v OFS='\t' -v tag="${1-}" '{ print tag $2, $1 }'; }

train_reverse_model() {
  local set swapped=$text/${PARTIAL}swapped train_flags=("${train_flags[@]}")
  for set in train valid; do
    [[ ! -f $dir/reverse/shards/$set/manifest.json ]] || continue
    swap_sides <"$text/$set.tsv" >"$swapped"
    make_shards "$swapped" "$dir/reverse/shards/$set"
    rm "$swapped"
  done
  take_share_of_limits $REVERSE_SHARE
  train_in "$dir/reverse" --data "$dir/reverse/shards/train"
  nmt-ckpt strip "$dir/reverse/run" -o "$dir/reverse/model.safetensors"
}

useful_lines() {
  if [[ -f $dir/reverse/run/log.jsonl && -n $(train_flag --max-time)$(train_flag --max-updates) ]]; then
    nmt-plan lines "$dir/reverse/run"
  else
    wc -l <"$text/mono.txt"
  fi
}

back_translate() {
  local most pairs=$text/${PARTIAL}synthetic
  most=$(useful_lines)
  ((most >= $(wc -l <"$text/mono.txt"))) || say "taking $most random lines of $mono, as there is no time to train on more"
  ((${#generate_flags[@]} > 0)) || local generate_flags=(--sample --top-k 10 --temperature 0.7)
  generate "$dir/reverse/model.safetensors" "$text/mono.txt" "$most" "${generate_flags[@]}"
  generated | without_failures --exclude "$text/valid.tsv" --exclude "$text/test.tsv" | swap_sides "$TAG " >"$pairs"
  mv "$pairs" "$text/synthetic.tsv"
  forget_parts
}

# add_tag MODEL COPY: a model that --mono made has the tag already.
add_tag() {
  if is_token "$1" "$TAG"; then
    into "$2" cat "$1"
  else
    nmt-ckpt tag "$1" --add "$TAG" -o "$2"
  fi
}

# mean_score MODEL FLAG...: of the pairs on standard input, for each token.
mean_score() { nmt-translate "$@" --score-pairs "${machine[@]}" | awk '!/inf/ { sum += $1 } END { print sum / NR }'; }

# take_reverse_model COPY: a model need not state its languages, so it is also tried on some pairs in both directions.
take_reverse_model() {
  local model=$dir/reverse/${PARTIAL}model flags=() machine backward forward
  [[ -z $languages ]] || flags=(--corpus-langs "${languages#*,},${languages%,*}")
  direction_advice="import the model of --reverse first, with nmt-ckpt import --langs" take_model "$reverse" "$model" "${flags[@]}"
  [[ -z $languages ]] || flags=(--source-language "${languages#*,}")
  choose_machine
  backward=$(head -n 50 "$text/train.tsv" | swap_sides | mean_score "$model" "${flags[@]}")
  forward=$(head -n 50 "$text/train.tsv" | mean_score "$model")
  awk "BEGIN { exit !($forward < $backward + 0.5) }" ||
    die "$reverse translates the same way as the corpus; --reverse takes a model from its target to its source language"
  mv "$model" "$1"
}

# Leaves the flags for the final training in `data` and `train_flags`.
add_synthetic_pairs() {
  local model=$dir/reverse/model.safetensors repeats
  stage "Clean the text in the target language" "$text/mono.txt" "" read_mono
  if [[ -n $reverse ]]; then
    stage "Take in the reverse model" "$model" "" take_reverse_model "$model"
  else
    stage "Train the reverse model" "$model" "" train_reverse_model
  fi
  stage "Back-translate" "$text/synthetic.tsv" "" back_translate
  stage "Shard the back-translated pairs" "$dir/shards/synthetic/manifest.json" "" make_shards "$text/synthetic.tsv" "$dir/shards/synthetic"
  [[ -n $reverse ]] || take_share_of_limits $((100 - REVERSE_SHARE))
  # The real pairs make up about 30% of each update, if that needs no more than 4 repeats.
  repeats=$((($(wc -l <"$text/synthetic.tsv") * 6 / $(wc -l <"$text/train.tsv") + 7) / 14))
  # shellcheck disable=SC2034 # train.sh trains on it.
  data=(--data "$dir/shards/train:$((repeats < 1 ? 1 : repeats > 4 ? 4 : repeats))" --data "$dir/shards/synthetic")
}
