#!/usr/bin/env bats
# What nmt-translate tells about each line: --json, --align, the warnings and --skip-failed; and the setting of pruning.
# shellcheck disable=SC2154 # bats sets stderr.
load training
load protect

setup_file() { make_backward_model; }

@test "results: --json has an object for each line, with the plain text, a score and the issues" {
  printf '%s\n' 'One two six.' '' 'Ten 407 four.' $'"One"\t\\ two.' $'One \xff.' >source
  nmt-translate "$DATA/backward" source --replace-invalid --json >out
  same_output jq --raw-output .text out -- nmt-translate "$DATA/backward" source --replace-invalid
  jq --slurp --exit-status '(.[0] | keys_unsorted == ["text", "score", "origin", "issues"] and .score < 0 and .issues == []) and
    .[1] == {text: "", score: 0, origin: "model", issues: []} and all(.origin == "model") and
    (.[2].issues | any(.kind == "number" and (.message | contains("407")))) and (.[4].issues | any(.kind == "invalid"))' out
  nmt-translate "$DATA/backward" --json --n-best 3 <<<'One two.' |
    jq --exit-status '.text == "Zwei eins." and (.alternatives | length == 2) and .alternatives[0].score <= .score'
}

@test "results: --align links the words between white space, over sentences, tags and what is copied" {
  aligned() { nmt-translate "$DATA/backward" --json --align "${@:2}" <<<"$1" | jq --compact-output .alignment; }
  [[ $(aligned 'Four nine.') == '[[0,1],[1,0]]' && $(aligned 'Four nine.' --no-protect) == '[[0,1],[1,0]]' ]]
  [[ $(aligned '  <b>One</b> two.   42   Four nine.') == '[[0,1],[1,0],[2,2],[3,4],[4,3]]' && $(aligned '') == '[]' ]]
  fails_with 2 '--align adds to the objects of --json' nmt-translate "$DATA/backward" /dev/null --align
}

@test "results: a program can send a line and wait for its object" {
  coproc nmt-translate "$DATA/backward" --json 3>&-
  for line in 'Ten four.' 'One two.'; do
    echo "$line" >&"${COPROC[1]}"
    read -r -t 60 answer <&"${COPROC[0]}"
  done
  kill "$COPROC_PID"
  [[ $(jq --raw-output .text <<<"$answer") == 'Zwei eins.' ]]
}

@test "results: a warning names every affected line, up to 100" {
  for _ in {1..103}; do printf 'One two.\nTen 407 four.\n'; done >source
  run -0 --separate-stderr nmt-translate "$DATA/backward" source
  [[ $stderr == *"source lines $(seq -s ', ' 2 2 200) and 3 more: a number is missing"* ]]
}

@test "results: --skip-failed leaves the lines empty that are of no use, and counts them" {
  run -0 --separate-stderr nmt-translate "$DATA/random" --skip-failed <<<$'3.14\nOne two six ten.\n42'
  [[ $output == $'3.14\n\n42' && $stderr == *"1 line failed"* ]]
}

@test "results: pruning is a setting of its own, which neither --n-best nor the number type changes" {
  # Half-trained, so that pruning changes some of its answers.
  train 1 weak --max-updates 120 --lr 0.01
  head -n 300 "$DATA/train.tsv" | cut -f 1 >source
  first() { nmt-translate weak source --no-protect "$@" | awk -F '\t' '!seen[$1]++ { print $3 }'; }
  for type in fp32 int8; do
    same_output first --precision $type --n-best 1 -- first --precision $type --n-best 2
    same_output first --precision $type --n-best 1 --no-prune -- first --precision $type --n-best 2 --no-prune
    other_output first --precision $type --n-best 1 -- first --precision $type --n-best 1 --no-prune
  done
}
