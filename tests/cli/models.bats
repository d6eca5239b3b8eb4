#!/usr/bin/env bats
# What is done with a trained model: nmt-translate, nmt-ckpt and nmt-avg.
load training

RUN=$DATA/run
LAST=$RUN/ckpt-00000600.safetensors

setup_file() {
  make_number_shards
  train 1 "$RUN" --max-updates 600 --lr 0.01 --valid "$DATA/valid" --valid-every 200 --valid-metric bleu --keep-best 2 --save-every 200
  cut -f 1 valid.tsv >source
  cut -f 2 valid.tsv >reference
}

@test "translate: raw text in and out, with the BLEU that validation logged" {
  nmt-translate "$LAST" "$DATA/source" --device cpu --threads 1 | nmt-score "$DATA/reference" --json >score
  jq --exit-status ".bleu > 90 and (.bleu - $(logged "$RUN" valid .bleu | tail -n 1) | fabs) < 0.01" score
}

@test "translate: line N answers line N, and only a blank line gets a blank" {
  printf '\357\273\277one two.\r\n\n \t\n☃\nten\tnine\rsix.' | nmt-translate "$RUN" >out
  [[ $(sed 's/^$/blank/; 4s/^[^b].*/something/' out | xargs) == "eins zwei. blank blank something zehn neun sechs." ]]
  nmt-translate "$RUN" </dev/null | cmp - /dev/null
}

@test "translate: a 3,000-word line is split, with a warning, and stays one line" {
  { for _ in $(seq 750); do printf 'one two six ten. '; done && printf '\nsix two.\n'; } >long
  run -0 --separate-stderr nmt-translate "$RUN" long
  (($(wc -w <<<"${lines[0]}") == 3000))
  run -0 --separate-stderr nmt-translate "$RUN" long --no-split
  # shellcheck disable=SC2154 # bats sets stderr.
  [[ $stderr == *"long line 1: a sentence too long for the model was split"* && ${lines[1]} == "sechs zwei." ]]
  run -0 --separate-stderr nmt-translate "$RUN" long --no-protect
  [[ $stderr == *"long line 1: a sentence too long for the model was split"* && ${#lines[@]} == 2 && ${lines[1]} == "sechs zwei." ]]
  (($(wc -w <<<"${lines[0]}") == 3000))
}

@test "translate: in fp32 the batch does not matter" {
  same_output nmt-translate "$RUN" "$DATA/source" --precision fp32 -- nmt-translate "$RUN" "$DATA/source" --precision fp32 --batch-tokens 1
}

@test "translate: n-best lines have the number, a falling score and the text" {
  printf 'one two.\n\nsix ten.\n' | nmt-translate "$RUN" --n-best 2 >out
  [[ $(cut -f 1 out | xargs) == "1 1 2 3 3" && $(head -n 1 out | cut -f 3) == "eins zwei." ]]
  head -n 2 out | cut -f 2 | sort --check --general-numeric-sort --reverse
}

@test "translate: a program that sends one line gets its answer at once" {
  # ask LINE FLAG...: prints the answer to a second line, while the input stays open.
  ask() {
    coproc nmt-translate "$RUN" "${@:2}" 3>&-
    for line in "" "$1"; do
      echo "$line" >&"${COPROC[1]}"
      read -r -t 60 answer <&"${COPROC[0]}" || break
    done
    kill "$COPROC_PID"
    echo "$answer"
  }
  [[ $(ask "six two.") == "sechs zwei." ]]
  [[ $(ask "six two." --sample --top-k 1 --ensemble "$LAST") == "sechs zwei." ]]
  [[ $(ask $'six two.\tsechs zwei.' --score-pairs) == -0.* ]]
}

@test "translate: many lines keep their order, on any number of threads" {
  for _ in $(seq 150); do cat "$DATA/source"; done >many
  nmt-translate "$RUN" "$DATA/source" --beam 1 --precision fp32 --threads 1 >few
  nmt-translate "$RUN" many --beam 1 --precision fp32 --threads 3 | cmp - <(for _ in $(seq 150); do cat few; done)
}

@test "translate: a sample follows from the seed and its line alone" {
  sample() { nmt-translate "$RUN" --sample --temperature 1.5 --precision fp32 "$@"; }
  sample --threads 1 <"$DATA/source" >first
  sample --threads 3 --batch-tokens 30 <"$DATA/source" | cmp - first
  head -n 7 "$DATA/source" | sample | cmp - <(head -n 7 first)
  other_output sample --seed 2 "$DATA/source" -- cat first
  [[ $(grep -c . first) == 60 ]]
  same_output sample --top-k 1 "$DATA/source" -- nmt-translate "$RUN" "$DATA/source" --beam 1 --precision fp32
  printf 'one two.\n\nsix.\n' | sample --n-best 5 >several
  [[ $(cut -f 1 several | xargs) == "1 1 1 1 1 2 3 3 3 3 3" ]]
  (($(sort -u several | wc -l) > 3))
}

@test "translate: pair scores are those of the n-best list, and tell true pairs from false ones" {
  flags=(--length-norm gnmt --length-penalty 0.6 --precision fp32)
  nmt-translate "$RUN" "$DATA/source" --n-best 1 "${flags[@]}" >best
  cut -f 3 best | paste "$DATA/source" - | nmt-translate "$RUN" --score-pairs "${flags[@]}" >true.scores
  cut -f 3 best | tac | paste "$DATA/source" - | nmt-translate "$RUN" --score-pairs "${flags[@]}" >false.scores
  cut -f 2 best | paste - true.scores false.scores | awk '($1 - $2) ^ 2 > 1e-7 || $3 >= $2 { exit 1 } END { if (NR != 60) exit 1 }'

  printf 'one\t\n\n%s\teins\n' "$(printf 'one %.0s' $(seq 300))" >odd
  run -0 --separate-stderr nmt-translate "$RUN" odd --score-pairs
  [[ $output == -[0-9]*$'\n\n-inf' && $stderr == *"odd line 3: the pair is too long"* ]]
  fails_with 1 "source line 1 has no tab" nmt-translate "$RUN" "$DATA/source" --score-pairs
}

@test "translate: a length penalty that strip has stored is the default, and the other tools keep it" {
  best() { nmt-translate "$1" "$DATA/source" --n-best 1 --precision fp32 "${@:2}"; }
  nmt-ckpt strip "$LAST" --length-penalty 1.4 -o tuned
  same_output best tuned -- best "$LAST" --length-penalty 1.4
  other_output best tuned -- best "$LAST"
  same_output best tuned --length-penalty 1 -- best "$LAST"
  same_output best tuned --length-norm gnmt -- best "$LAST" --length-norm gnmt

  nmt-ckpt strip tuned --dtype int8 -o stripped
  nmt-ckpt tag tuned --add '<formal>' -o tagged
  nmt-avg "$LAST" tuned -o mean
  for kept in stripped tagged mean; do nmt-ckpt inspect $kept --json | jq --exit-status '.length_penalty == 1.4'; done
  nmt-ckpt inspect tuned | grep 'length penalty 1.4$'
  nmt-ckpt inspect "$LAST" --json | jq --exit-status 'has("length_penalty") | not'
  nmt-ckpt export tuned --segmented -o hf
  jq --exit-status '.length_penalty == 1.4' hf/generation_config.json
  fails_with 2 "--length-penalty" nmt-ckpt strip tuned --length-penalty 11 -o refused
}

@test "translate: an ensemble takes models of any shape, but of one vocabulary" {
  train 1 untrained --max-updates 1 --width 16 --norm post
  nmt-translate "$LAST" "$DATA/source" --ensemble untrained --ensemble "$LAST" | nmt-score "$DATA/reference" --json |
    jq --exit-status '.bleu > 90'
  # Half of the mean is a guess, which costs each token nearly log 2.
  score() { nmt-translate "$@" --score-pairs <<<$'six two.\tsechs zwei.'; }
  jq --null-input --exit-status "$(score untrained --ensemble "$LAST") - ($(score "$LAST")) | . < -0.6 and . > -0.7"
  fails_with 1 "have different vocabularies" nmt-translate "$LAST" "$DATA/source" --ensemble "$ROOT/tests/formats/run-v1"
}

@test "translate: flags that contradict each other are refused" {
  fails_with 2 "need --sample" nmt-translate "$RUN" /dev/null --top-k 5
  fails_with 2 "leave out --beam" nmt-translate "$RUN" /dev/null --sample --beam 2
  fails_with 2 "does not search" nmt-translate "$RUN" /dev/null --score-pairs --n-best 2
  fails_with 2 "at least as wide" nmt-translate "$RUN" /dev/null --n-best 3 --beam 2
}

@test "translate: bad input gets one line, and leaves no output" {
  printf 'one\nd\351j\340\n' >latin
  head -c 50000 "$LAST" >short
  nmt-bpe learn "$DATA/valid.tsv" --vocab-size 280 -o other
  fails_with 1 "latin*line 2" nmt-translate "$LAST" latin -o out
  fails_with 1 "latin*line 2" nmt-translate "$RUN" latin -o out
  fails_with 1 "short is damaged: it is truncated" nmt-translate short "$DATA/source" -o out
  fails_with 1 "is not a checkpoint" nmt-translate "$DATA/source" "$DATA/source" -o out
  fails_with 1 "other is not the tokenizer" nmt-translate "$LAST" "$DATA/source" -m other -o out
  fails_with 1 "No space left" nmt-translate "$LAST" "$DATA/source" -o /dev/full
  [[ ! -e out ]]
}

@test "ckpt: inspect adds up to the file, and gives statistics" {
  nmt-ckpt inspect "$LAST" --json >facts
  jq --exit-status --argjson size "$(wc -c <"$LAST")" '
    .update == 600 and .bytes == $size and .config.width == 32 and
    .parameters == ([.tensors[] | select(.role == "weights") | reduce .shape[] as $n (1; . * $n)] | add) and
    .roles.weights.bytes == 4 * .parameters and .roles.optimizer.bytes == 8 * .parameters and .roles.tokenizer.bytes > 0 and
    ([.layers[].parameters] | add) == .parameters and all(.tensors[] | select(.dtype == "F32"); .min <= .mean and .mean <= .max)' facts
}

@test "ckpt: inspect without statistics reads only the header, but verify finds the damage" {
  cp "$LAST" flipped
  flip_bit flipped 60000
  nmt-ckpt inspect flipped --no-statistics
  fails_with 1 "flipped is damaged: *fails its checksum" nmt-ckpt verify flipped
  fails_with 1 "flipped is damaged" nmt-ckpt inspect flipped
}

@test "translate: a target that is only an emoji outside the vocabulary can end there" {
  head -n 50 <(yes $'one.\t😀') | nmt-bpe -m "$DATA/bpe" | nmt-shard --vocab "$DATA/bpe" -o smiles
  nmt-train --data smiles "${MODEL[@]}" --max-updates 80 --lr 0.01 -o run
  for search in --beam=1 --beam=4 '--sample --top-k=1'; do
    # shellcheck disable=SC2086 # It may be two flags.
    [[ $(nmt-translate run $search <<<'one.') == 😀 ]]
  done
}

@test "ckpt: an unknown command is named, and stray words are listed in their order" {
  fails_with 2 "'nonsense' is not a command; give one of inspect, verify" nmt-ckpt nonsense x -o y
  fails_with 2 "one two three was not expected" nmt-ckpt verify x one two three
}

@test "ckpt: a stripped model translates alike, and diff tells models apart" {
  nmt-ckpt strip "$LAST" -o whole
  nmt-ckpt strip "$LAST" --dtype bf16 -o half
  nmt-ckpt diff "$LAST" whole
  run -1 nmt-ckpt diff "$LAST" half
  [[ $output == *"model.shared.weight"*"largest difference"* ]]
  same_output nmt-translate half "$DATA/source" --precision bf16 -- nmt-translate "$LAST" "$DATA/source" --precision bf16
  [[ $(nmt-ckpt inspect half --json | jq '.roles | keys | join(",")') == '"tokenizer,weights"' ]]
}

@test "ckpt: export writes a whole folder, and replaces only an earlier export" {
  nmt-ckpt export "$RUN" -o hf --segmented
  nmt-ckpt export "$LAST" --format hf -o hf
  jq --exit-status '.model_type == "m2m_100" and .d_model == 32 and .encoder_ffn_dim == 64' hf/config.json
  jq --exit-status --slurpfile config hf/config.json \
    '.model | .type == "BPE" and (.vocab | length == $config[0].vocab_size and .["</s>"] == 2)' hf/tokenizer.json
  # The weights come first in a checkpoint, in the same order.
  data_of() { tail -c +$((9 + $(od -An -tu8 -N 8 "$1"))) "$1"; }
  bytes=$(nmt-ckpt inspect "$LAST" --json | jq .roles.weights.bytes)
  same_output data_of hf/model.safetensors -- head -c "$bytes" <(data_of "$LAST")
  touch hf/notes
  fails_with 1 "hf holds *notes*new or empty folder" nmt-ckpt export "$LAST" -o hf
  cp "$LAST" flipped
  flip_bit flipped 60000
  fails_with 1 "flipped is damaged" nmt-ckpt export flipped -o out
  [[ -e hf/notes && $(find . -mindepth 1 -type d) == ./hf ]]
}

@test "ckpt: export refuses a tokenizer that transformers cannot match, and gives the way round" {
  nmt-bpe learn "$DATA/valid.tsv" --format subword-nmt --merges 20 -o codes
  nmt-bpe -m codes "$DATA/valid.tsv" | nmt-shard -o shards
  nmt-train --data shards -m codes "${MODEL[@]}" --norm post --max-updates 1 -o run
  fails_with 1 "cannot be exported: *codes*--segmented" nmt-ckpt export run -o hf
  [[ ! -e hf ]]
  nmt-ckpt export run --segmented -o hf
  [[ $(jq --raw-output '.model_type // .model.type' hf/{config,tokenizer}.json | xargs) == "fsmt WordLevel" ]]
}

@test "avg: --last and --best choose from a run, and fail when there are too few" {
  nmt-avg --last 2 "$RUN" -o last
  nmt-avg "$RUN/ckpt-00000400.safetensors" "$LAST" -o named
  nmt-ckpt diff last named
  nmt-avg --best 1 "$RUN" -o best
  nmt-ckpt diff best "$RUN"
  fails_with 1 "has only 3 checkpoints, not 4" nmt-avg --last 4 "$RUN" -o out
  train 1 narrow --max-updates 1 --width 16
  fails_with 1 "has width 32, but narrow* has 16" nmt-avg "$LAST" narrow -o out
  [[ ! -e out ]]
}

@test "avg: with validation text it takes what translates best, though the loss prefers another checkpoint" {
  # The loss is of text that the model has to unlearn.
  cut -f 1 "$DATA/valid.tsv" | paste "$DATA/source" - | nmt-bpe -m "$DATA/bpe" | nmt-shard --vocab "$DATA/bpe" -o copies
  train 1 run --max-updates 200 --lr 0.01 --valid copies --valid-every 10
  bleu() { nmt-translate "$1" "$DATA/source" | nmt-score "$DATA/reference" | awk '$1 == "BLEU" { print $2 }'; }
  mkdir out
  run -0 nmt-avg run --source "$DATA/source" --reference "$DATA/reference" -o out/model
  [[ $output == *"$(bleu run) for the best checkpoint"*"for the last checkpoint"*"for the mean"* && $(ls -A out) == model ]]
  awk "BEGIN { exit !($(bleu out/model) > $(bleu run) + 30) }"
  fails_with 2 "together" nmt-avg run --source "$DATA/source" -o other
}

@test "formats: a run of version 1 translates and resumes, and a newer checkpoint is refused" {
  cp -r "$ROOT/tests/formats/run-v1" run
  [[ $(nmt-translate run --precision fp32 <<<"a b") == "c d" ]]
  printf 'a b\tc d\n' | nmt-shard -o one
  nmt-train --config run/config.toml -o run --max-updates 41
  [[ $(logged run train .update | tail -n 2 | xargs) == "40 41" ]]
  LC_ALL=C sed 's/"nmt.format_version":"1"/"nmt.format_version":"9"/' run/ckpt-00000040.safetensors >newer
  fails_with 1 "newer has checkpoint format 9*upgrade" nmt-ckpt inspect newer
}

@test "manual: every tool has help that ends with an example, and a page that names each flag" {
  for tool in "$ROOT"/bin/nmt-*; do
    [[ $("$tool" --help | tail -n 1) == *"${tool##*/}"* && $("$tool" --version) == "${tool##*/} "[0-9]* ]]
    listed=$("$tool" --help | grep -oE -- '--[a-z][a-z0-9-]+' | sort -u | sed -E '/^--(help|version)$/d')
    for flag in $listed; do
      grep -q -- "$flag" "$ROOT/man/${tool##*/}.1.md" || { echo "${tool##*/} $flag" && false; }
    done
  done
  for page in "$ROOT"/man/*.md; do lowdown -s -Tman "$page" | grep -A 1 '^\.SH' | grep NAME; done
}
