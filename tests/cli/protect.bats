#!/usr/bin/env bats
# What nmt-translate keeps, whatever the model: sentences, placeholders, tags, numbers, terms and capitals.
# shellcheck disable=SC2016,SC2153,SC2154 # Dollars are text here; training.bash sets MODEL, and bats stderr.
load training
load protect

setup_file() { make_backward_model; }

# says MODEL INPUT EXPECTED FLAG...
says() { nmt-translate "$DATA/$1" --precision fp32 "${@:4}" <<<"$2" | diff <(printf '%s\n' "$3") -; }

# train_on PAIRS RUN: a model that knows a few pairs by heart.
train_on() {
  nmt-bpe learn "$1" --vocab-size 400 -o bpe
  nmt-bpe -m bpe "$1" | nmt-shard --vocab bpe -o shards
  nmt-train --data shards "${MODEL[@]}" --max-updates 300 --lr 0.01 -o "$2"
}

@test "protect: every sentence of a line is translated, and they keep their spacing" {
  says backward 'One two six. Ten four.  Nine three five.' 'Sechs zwei eins. Vier zehn.  Fünf drei neun.'
  for flag in --no-split --no-protect; do
    whole=$(nmt-translate "$DATA/backward" $flag <<<'One two six. Ten four. Nine three five.')
    [[ -n $whole && $whole != *.*.*. ]]
  done
}

@test "protect: white space and escapes at the ends, tabs and columns stay" {
  says backward $'  One two.\t' $'  Zwei eins.\t'
  says backward '  One two.\t%s\n' '  Zwei eins.\t%s\n'
  says backward '  -a, --all     Six ten.' '  -a, --all     Zehn sechs.'
}

@test "protect: tags follow their words, though the order changes" {
  says backward '<b>One</b> two six ten.' 'Zehn sechs zwei <b>eins</b>.'
  says backward 'Four <g id="1">nine <i>three</i></g> two six.<x id="2"/>' 'Sechs zwei <g id="1"><i>drei</i> neun</g> vier.<x id="2"/>'
  says backward '<p><b>One two. Six ten.</b></p><p>Four five.</p>' '<p><b>Zwei eins. Zehn sechs.</b></p><p>Fünf vier.</p>'
  [[ $(nmt-translate "$DATA/backward" <<<'One two <b>%s</b> six ten.') == *'<b>%s</b>'* ]]
}

@test "protect: a line with no words is copied" {
  printf '%s\n' 3.14 '***' 😀 'https://example.org/a?b=1' '00:00:01,000 --> 00:00:02,500' 12345 ' %s: %d ' '<g id="1">63,4</g>' >wordless
  nmt-translate "$DATA/random" wordless | cmp - wordless
}

@test "protect: placeholders and addresses come out of a model that has never seen them, and a lost number is reported" {
  printf '%s\n' 'One {name}, two {count} six.' 'One two %s.' 'Ten 1,234.56 four.' 'One https://example.org/a?b=1 two --option six.' >source
  run -0 --separate-stderr nmt-translate "$DATA/backward" source
  [[ ${lines[0]} == *'{name}'* && ${lines[0]} == *'{count}'* && ${lines[1]} == *%s* && ${lines[1]} != *%s*%s* ]]
  [[ ${lines[2]} != *[0-9]* && ${lines[3]} == *'https://example.org/a?b=1'* && ${lines[3]} == *--option* ]]
  [[ $stderr == *"source lines 1, 2, 4: a placeholder had to be put in"*"source line 3: a number is missing"* ]]
}

@test "protect: capitals stay capitals, and title case is read as plain" {
  says backward 'ONE TWO FIVE.' 'FÜNF ZWEI EINS.'
  says backward 'One Two Five.' 'Fünf zwei eins.'
  [[ $(nmt-translate "$DATA/backward" <<<'ONE TWO %s.') =~ ^[^a-z]*%s[^a-z]*$ ]]
}

@test "protect: invisible characters change nothing" {
  printf 'One se\302\255v\302\255en.\nOne\302\240seven.\n\342\200\213\n' | nmt-translate "$DATA/backward" | diff - <(printf 'Sieben eins.\nSieben eins.\n\n')
}

@test "protect: the search finds a term that the model can say, and another is reported" {
  # It says "eins" for "one", and now and then "einzig".
  for _ in {1..20}; do printf '%s\t%s\n' 'one two' 'eins zwei' 'one two' 'eins zwei' 'one two' 'einzig zwei' 'six ten' 'sechs zehn'; done >train.tsv
  train_on train.tsv model
  printf 'Term,Translation\none,einzig zwei\nten,Dutzendware\n' >glossary.csv
  [[ $(nmt-translate model <<<'one two') == 'eins zwei' ]]
  printf 'one two\nsix ten\n' | nmt-translate model --glossary glossary.csv --json >out
  jq --slurp --exit-status 'map([.text, .issues[].kind]) == [["einzig zwei"], ["sechs zehn", "term"]]' out
  printf '\none\teinzig zwei\n' >terms
  printf 'one two\none two\n' | same_output nmt-translate model --terms terms -- printf 'eins zwei\neinzig zwei\n'
}

@test "protect: a glossary whose columns are swapped gets a warning" {
  printf 'sieben\tseven\n' >swapped.tsv
  run --separate-stderr -0 nmt-translate "$DATA/backward" --glossary swapped.tsv <<<'One seven.'
  [[ $stderr == *'translations from swapped.tsv, but none of its terms; check that its first column is in the source language'* ]]
  printf 'seven\tsieben\n' >right.tsv
  run --separate-stderr -0 nmt-translate "$DATA/backward" --glossary right.tsv <<<'One two.'
  [[ $stderr != *'none of its terms'* ]]
  echo '{"a": "One seven.", "b": "One two."}' >en.json
  echo '{"a": "Eins sieben."}' >de.json
  run --separate-stderr -0 nmt-translate "$DATA/backward" en.json --glossary right.tsv -o de.json
  [[ $stderr == *'left 1 as before'* && $stderr != *'none of its terms'* ]]
  run --separate-stderr -0 nmt-translate "$DATA/backward" --glossary right.tsv <<<'One seven.'
  [[ $stderr != *warning* ]]
}

@test "protect: numbers that the model writes in another form stand, also for nmt-score and nmt-filter" {
  cat >pairs <<'END'
The shop opens at 7:30 p.m.	Der Shop öffnet um 19.30 Uhr.
The meeting starts at 3:15 pm.	Das Treffen beginnt um 15:15 Uhr.
We close at 9 p.m. every day.	Wir schließen jeden Tag um 21.00 Uhr.
It was built in the 1980s.	Es wurde in den 80er Jahren gebaut.
The shop is open 24/7.	Der Shop ist rund um die Uhr geöffnet.
It has 100万 people.	Es hat 1 Million Menschen.
I have 3 dogs and five cats.	Ich habe drei Hunde und 5 Katzen.
He has 12 birds.	Er hat 21 Vögel.
END
  for _ in {1..20}; do cat pairs; done >train.tsv
  train_on train.tsv model
  cut -f 1 pairs >source
  cut -f 2 pairs >reference
  nmt-translate model source 2>said | cmp - reference
  [[ $(grep warning said) == *'source line 8: a number is missing, or may be wrong' ]]
  cut -f 2 pairs | nmt-score reference --source source --json | jq --exit-status '.numbers_kept * 7 | round == 6' # 24/7 is a saying, and no number
  nmt-filter pairs --dropped dropped >kept
  [[ $(grep ^numbers dropped | cut -f 2) == 8 ]]
}

@test "protect: bad terms are refused, with the line" {
  printf 'One two.\nSix ten.\n' >source
  printf 'one\teins\n' >short
  printf '\nsix\n' >odd
  printf '\n\nsix\tsechs\n' >long
  : >empty
  model=$DATA/backward
  fails_with 1 "short has no line for line 2" nmt-translate "$model" source --terms short -o out
  fails_with 1 "odd line 2 has a term without its translation" nmt-translate "$model" source --terms odd -o out
  fails_with 1 "long has terms on line 3" nmt-translate "$model" source --terms long -o out
  fails_with 1 "empty has no terms" nmt-translate "$model" source --glossary empty -o out
  fails_with 2 "do not go with --no-protect" nmt-translate "$model" source --glossary short --no-protect
  fails_with 2 "short" nmt-translate "$model" source --glossary short -o short
  [[ ! -e out && -s short ]]
}

@test "protect: a loop is stopped, and counted" {
  run -0 --separate-stderr nmt-translate "$DATA/random" --beam 1 --no-protect <<<'One two six ten.'
  loop='(.+)\1{9}'
  grep -qE "$loop" <<<"$output"
  for search in --beam=1 --beam=4 '--sample --top-k=1'; do
    # shellcheck disable=SC2086 # It may be two flags.
    run -0 --separate-stderr nmt-translate "$DATA/random" $search <<<$'3.14\nOne two six ten.'
    [[ $stderr == *"line 2: a loop was stopped"* ]]
    [[ $(grep -cE "$loop" <<<"$output") == 0 ]]
  done
}

@test "protect: pairs, segmented text and a catalogue on standard input get a warning with the cure" {
  said() { nmt-translate "$DATA/backward" -o out 2>&1; }
  head -n 5 "$DATA/train.tsv" >pairs
  [[ $(said <pairs) == *"seems to hold pairs"*"cut -f 1"* ]]
  [[ $(cut -f 1 pairs | nmt-bpe -m "$DATA/bpe" | said) == *"segmented already"*"nmt-bpe decode"* ]]
  [[ $(said <<<'One se@@ ven.') == *"segmented already"* && $(said <<<'msgid "One"') == *"seems to be a gettext PO file"* ]]
  summary=$(cut -f 1 pairs | said)
  [[ $summary != *warning* ]]
}

@test "protect: with --replace-invalid, a program that sends line by line gets every answer at once" {
  fails_with 1 "line 1 is not valid UTF-8*--replace-invalid" nmt-translate "$DATA/backward" <<<$'One \xff.'
  coproc nmt-translate "$DATA/backward" --replace-invalid 2>said 3>&-
  for line in $'One \xff two.' '<b>One</b> two. Six ten.'; do
    echo "$line" >&"${COPROC[1]}"
    read -r -t 60 answer <&"${COPROC[0]}"
  done
  kill "$COPROC_PID"
  [[ $answer == 'Zwei <b>eins</b>. Zehn sechs.' && $(<said) == *"line 1 is not valid UTF-8"* ]]
}

@test "protect: a language tag goes before every sentence, and Moses' escapes are words to a model that knows them" {
  number_pairs 600 1 | awk -F '\t' -v OFS='\t' '{ print "<2de> \\&quot; " $1 " \\&apos;s", $2; print "<2en> \\&quot; " $1 " \\&apos;s", $1 }' | tr -d "\\\\" >train.tsv
  nmt-bpe learn train.tsv --vocab-size 400 --reserve '<2de>' --reserve '<2en>' -o bpe
  nmt-bpe -m bpe train.tsv | nmt-shard --vocab bpe -o shards
  nmt-train --data shards "${MODEL[@]}" --max-updates 600 --lr 0.01 -o tagged
  [[ $(nmt-translate tagged <<<'<2de> &quot; one two. &apos;s') == 'eins zwei.' ]]
  [[ $(nmt-translate tagged <<<$'<2en> &quot; one two. &apos;s   &quot; six ten. &apos;s') == 'one two.   six ten.' ]]
}

@test "protect: a model of software messages sees the formats themselves, and the signs round them stay" {
  # It copies names as faithfully as can be, and spaces a colon after a format as French does.
  for _ in {1..100}; do
    printf '%s\t%s\n' 'one "%s" two' 'eins « %s » zwei' 'one "X1" two' 'drei X1' '%s: %s (%d)' '%s : %s (%d)' \
      'X1: X2 (X3)' 'X1: X2 (X3)' 'six --%s ten' 'sechs --%s zehn' 'four <%s> nine' 'vier <%s> neun'
  done >train.tsv
  train_on train.tsv messages
  sed -n '1p;5,6p' train.tsv >seen
  cut -f 1 seen | same_output nmt-translate messages -- cut -f 2 seen
}

@test "protect: random mixes keep all that is protected, with random weights and every kind of search" {
  nmt-train --data "$DATA/train" "${MODEL[@]}" --arch lstm --max-updates 1 --lr 1e-9 -o lstm
  seed=0
  for flags in "$DATA/random" "$DATA/backward" "$DATA/random --beam 1 --no-split" "$DATA/random --n-best 3" \
    "$DATA/random --sample --temperature 3" "lstm --ensemble $DATA/backward" "lstm --sample --n-best 2"; do
    random_mixes 60 $((++seed)) >source
    # shellcheck disable=SC2086 # They are several words.
    nmt-translate $flags source --glossary "$DATA/glossary" >out 2>said
    all_is_kept source out
    [[ $(<said) != *"copied, as"* ]]
  done
}

@test "protect: in fp32 a protected translation does not depend on its batch or threads" {
  random_mixes 40 9 >source
  translate() { nmt-translate "$DATA/backward" source --glossary "$DATA/glossary" --precision fp32 "$@"; }
  same_output translate --threads 2 -- translate --threads 1 --batch-tokens 1
}

@test "protect: a huge line of tags, placeholders or numbers is no trap" {
  for unit in '<b>one ' '<i>one</i> ' 'one %s ' '12 a ' 'a. ' '1/1+' '%s' '&amp;a'; do
    awk -v unit="$unit" 'BEGIN { for (i = 0; i < 600; i++) printf "%s", unit; print "" }'
  done >source
  nmt-translate "$DATA/backward" source --beam 1 >out
  diff <(tr -cd '<%\n' <source) <(tr -cd '<%\n' <out)
}
