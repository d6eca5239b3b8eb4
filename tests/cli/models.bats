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
  [[ -z $(nmt-translate "$RUN" </dev/null) ]]
}

@test "translate: a 3,000-word line is split, with a warning, and stays one line" {
  { for _ in $(seq 750); do printf 'one two six ten. '; done && printf '\nsix two.\n'; } >long
  run -0 --separate-stderr nmt-translate "$RUN" long
  # shellcheck disable=SC2154 # bats sets stderr.
  [[ $stderr == *"long line 1 has 3,750 pieces"*"split"* && ${#lines[@]} == 2 && ${lines[1]} == "sechs zwei." ]]
  (($(wc -w <<<"${lines[0]}") == 3000))
}

@test "translate: in fp32 the batch does not matter" {
  diff <(nmt-translate "$RUN" "$DATA/source" --precision fp32) <(nmt-translate "$RUN" "$DATA/source" --precision fp32 --batch-tokens 1)
}

@test "translate: n-best lines have the number, a falling score and the text" {
  printf 'one two.\n\nsix ten.\n' | nmt-translate "$RUN" --n-best 2 >out
  [[ $(cut -f 1 out | xargs) == "1 1 2 3 3" && $(head -n 1 out | cut -f 3) == "eins zwei." ]]
  head -n 2 out | cut -f 2 | sort --check --general-numeric-sort --reverse
}

@test "translate: a program that sends one line gets its answer at once" {
  coproc nmt-translate "$RUN" 3>&-
  echo "six two." >&"${COPROC[1]}"
  read -r -t 60 answer <&"${COPROC[0]}"
  kill "$COPROC_PID"
  [[ $answer == "sechs zwei." ]]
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

@test "ckpt: a stripped model translates alike, and diff tells models apart" {
  nmt-ckpt strip "$LAST" -o whole
  nmt-ckpt strip "$LAST" --dtype bf16 -o half
  nmt-ckpt diff "$LAST" whole
  run -1 nmt-ckpt diff "$LAST" half
  [[ $output == *"model.shared.weight"*"largest difference"* ]]
  diff <(nmt-translate half "$DATA/source" --precision bf16) <(nmt-translate "$LAST" "$DATA/source" --precision bf16)
  [[ $(nmt-ckpt inspect half --json | jq '.roles | keys | join(",")') == '"tokenizer,weights"' ]]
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
    for flag in $("$tool" --help | grep -oE -- '--[a-z][a-z0-9-]+' | sort -u | grep -vxE -- '--(help|version)'); do
      grep -q -- "$flag" "$ROOT/man/${tool##*/}.1.md" || { echo "${tool##*/} $flag" && false; }
    done
  done
  for page in "$ROOT"/man/*.md; do lowdown -s -Tman "$page" | grep -A 1 '^\.SH' | grep NAME; done
}
