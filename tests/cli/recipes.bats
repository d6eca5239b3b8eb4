#!/usr/bin/env bats
# train.sh with several corpora, --filter and --mono, and distill.sh.
load training

TRAIN=$ROOT/pipelines/train.sh
DISTILL=$ROOT/pipelines/distill.sh
ONE_THREAD=(--device cpu --threads 1)
BRIEF=(-- "${MODEL[@]}" --max-updates 3)

# A teacher that knows the numbers, and 1,200 further sentences in each language: enough for three parts.
setup_file() {
  make_number_shards
  train 1 teacher --max-updates 400 --lr 0.01 --valid-every 0
  number_pairs 3000 3 | awk '!seen[$0]++ && ++kept <= 1200' >more.tsv
  cut -f 1 more.tsv >more.en
  cut -f 2 more.tsv >more.de
}

# right_percent FILE: of its pairs, by the dictionary of numbers.
right_percent() {
  sed 's/^<bt> //' "$1" | awk -F '\t' '
    BEGIN {
      split("one two three four five six seven eight nine ten", english, " ")
      split("eins zwei drei vier fünf sechs sieben acht neun zehn", german, " ")
    }
    { for (i in english) gsub(english[i], german[i], $1); right += $1 == $2 }
    END { print int(100 * right / NR) }'
}

# share_no_sentence FILE FILE: on either side, whatever its tag.
share_no_sentence() {
  [[ -z $(for file; do tr '\t' '\n' <"$file" | sed 's/^<[a-z0-9]*> //' | sort -u; done | sort | uniq -d) ]]
}

# Copies the tools and the recipes into ./copy, with an nmt-translate that runs this code first when it gets a part.
spy_on_parts() {
  mkdir -p copy/bin
  cp -r "$ROOT/pipelines" copy
  ln -s "$ROOT"/bin/nmt-* copy/bin
  rm copy/bin/nmt-translate
  # shellcheck disable=SC2016 # The stand-in expands them.
  printf '#!/bin/bash\npart=${*: -1}\nif [[ $part == *.out ]]; then %s; fi\nexec %q "$@"\n' "$1" "$ROOT/bin/nmt-translate" >copy/bin/nmt-translate
  chmod +x copy/bin/nmt-translate
}

@test "corpora: several are joined without repeats, and every flag for reading reaches nmt-clean" {
  head -n 100 "$DATA/more.en" >a.en
  head -n 100 "$DATA/more.de" >a.de
  sed -n 51,200p "$DATA/more.tsv" >b.tsv
  for part in 1 2 3; do sed -n "${part}01,${part}50p" "$DATA/more.tsv" >"part$part.tsv"; done
  "$TRAIN" a.en a.de --corpus b.tsv --corpus part?.tsv -o out "${BRIEF[@]}"
  cmp <(sort out/text/{train,valid,test}.tsv) <(sed -n '1,250p;301,350p' "$DATA/more.tsv" | sort)
  fails_with 1 "other text or options" "$TRAIN" a.en a.de --corpus b.tsv -o out

  awk -F '\t' '{ print NR "|" $2 "|" $1 " &amp;" }' b.tsv | iconv -t latin1 >table
  "$TRAIN" table --format csv --delimiter '|' --columns 3,2 --header no --quotes no --encoding latin1 --unescape -o table.out "${BRIEF[@]}"
  cmp <(sort table.out/text/{train,valid,test}.tsv) <(sed 's/\t/ \&\t/' b.tsv | sort)

  {
    echo '<tmx version="1.4"><header srclang="en"/><body>'
    sed -E 's|(.*)\t(.*)|<tu><tuv xml:lang="en"><seg>\1 <ph>%s</ph></seg></tuv><tuv xml:lang="de"><seg>\2 <ph>%s</ph></seg></tuv></tu>|' b.tsv
    echo '</body></tmx>'
  } >memory.tmx
  "$TRAIN" memory.tmx --tags keep -o memory "${BRIEF[@]}"
  [[ $(cat memory/text/{train,valid,test}.tsv | grep -c '%s.*%s') == 150 ]]
}

@test "corpora: train.sh takes every flag that nmt-clean has for its input" {
  flags=$(nmt-clean --help | sed -n '/^input/I,/^$/p' | grep -oE '^ +--[a-z-]+' | grep -v -- --mono)
  [[ $flags == *--tags* ]]
  for flag in $flags; do
    "$TRAIN" --help | grep -- "  $flag\b"
    run ! "$TRAIN" "$flag" "$DATA/valid.tsv"
    [[ $output != *"is not an option"* ]]
  done
}

@test "filter: noise is neither trained on nor held out, and is listed" {
  { cat "$DATA/more.tsv" && paste "$DATA"/more.{en,en} | awk 'NF == 10 && ++kept <= 50'; } >noisy.tsv
  "$TRAIN" noisy.tsv --filter -o out "${BRIEF[@]}"
  [[ -z $(awk -F '\t' '$1 == $2' out/text/{train,valid,test}.tsv) && $(wc -l <out/text/train.tsv) -gt 1000 ]]
  [[ $(awk -F '\t' '$NF == $(NF - 1)' out/text/noise.tsv | wc -l) == 50 ]]
}

@test "tags: pairs in both directions do not leak into the held-out sets, and the tag stays whole" {
  awk -F '\t' '{ print "<2de> " $1 "\t" $2; print "<2en> " $2 "\t" $1 }' "$DATA/more.tsv" >both.tsv
  "$TRAIN" both.tsv -o out "${BRIEF[@]}"
  share_no_sentence out/text/{train,valid}.tsv
  share_no_sentence out/text/{train,test}.tsv
  share_no_sentence out/text/{valid,test}.tsv
  [[ $(nmt-shard dump out/shards/train | grep -cE '(^| )<2(de|en)> ') == "$(wc -l <out/text/train.tsv)" ]]
  run -1 "$TRAIN" both.tsv --mono "$DATA/more.de" -o mono
  [[ ${lines[-1]} == *"is for one target language"* ]]
}

@test "tags: for --mono, a language tag is what the tokenizer takes for one" {
  for tag in '<2es-419>' '>>zh-Hant<<'; do
    sed "s/^/$tag /" "$DATA/more.tsv" >tagged.tsv
    run -1 "$TRAIN" tagged.tsv --mono "$DATA/more.de" -o out "${BRIEF[@]}"
    [[ ${lines[-1]} == *"have tags such as $tag;"* ]]
  done
  sed 's/^/<b> /' "$DATA/more.tsv" >markup.tsv
  run -2 "$TRAIN" markup.tsv --mono "$DATA/more.de" -o out -- --no-such-flag
  [[ -s out/text/mono.txt ]]
}

@test "mono: the reverse model's pairs are right, tagged and mixed in; the limit is shared" {
  command=("$TRAIN" "$DATA/train.tsv" --mono "$DATA/more.de" -o out -- "${MODEL[@]}" --lr 0.01 --valid-every 0 --max-updates 1000)
  "${command[@]}"
  [[ $(logged out/reverse/run end .last_update) == 300 && $(logged out/run end .last_update) == 700 ]]
  (($(right_percent out/text/synthetic.tsv) > 50))
  [[ $(nmt-shard dump out/shards/synthetic | grep -cE '(^| )<bt> ') -gt 1000 ]]
  [[ $(logged out/run start '.data[].path' | xargs) == "out/shards/train out/shards/synthetic" ]]
  share_no_sentence out/text/{synthetic,test}.tsv
  share_no_sentence out/text/{synthetic,valid}.tsv
  run -0 "${command[@]}"
  [[ $(grep '^== ' <<<"$output" | grep -v 'already done') == "== Train" && -z $(find out -name '.nmt-*') ]]
}

@test "mono: a limit of time is shared too, and text that there is no time for is not translated" {
  "$TRAIN" "$DATA/train.tsv" --mono "$DATA/more.de" -o out -- "${MODEL[@]}" --max-time 1h40m --max-updates 10
  [[ $(logged out/reverse/run start '.settings["max-time"]') == 1800s && $(logged out/run start '.settings["max-time"]') == 4200s ]]
  (($(wc -l <out/text/synthetic.tsv) <= 2 * $(logged out/reverse/run train .pairs | paste -s -d +)))
}

@test "mono: a given model is tuned with a given reverse one, and what cannot work is refused" {
  refused() { fails_with "$1" "$2" "$TRAIN" "$DATA/train.tsv" -o out "${@:3}"; }
  refused 2 "add --reverse" --mono "$DATA/more.de" --from "$DATA/teacher"
  refused 2 "are for the text of --mono" --reverse "$DATA/teacher"
  refused 2 "cannot learn from the shards" --mono "$DATA/more.de" -- --data "$DATA/train"
  refused 1 "absent is missing" --mono absent
  run -1 "$TRAIN" "$DATA/train.tsv" -o out --mono "$DATA/more.en"
  [[ ${lines[-1]} == *"seems to be in the source language"* ]]
  run -1 "$TRAIN" "$DATA/train.tsv" -o out --mono "$DATA/more.tsv"
  [[ ! -e out/text/mono.txt ]]

  # From German to English, so the teacher is the reverse model.
  awk -F '\t' '{ print $2 "\t" $1 }' "$DATA/train.tsv" >swapped.tsv
  "$TRAIN" swapped.tsv --mono "$DATA/more.en" --from "$DATA/teacher" --reverse "$DATA/teacher" -o out -- "${ONE_THREAD[@]}" --max-updates 10
  [[ ! -e out/reverse/run && $(logged out/run end .last_update) == 10 ]]
  (($(right_percent <(awk -F '\t' '{ print $2 "\t" substr($1, 6) }' out/text/synthetic.tsv)) > 80))
  nmt-shard dump out/shards/synthetic | grep -cE '(^| )<bt> '
}

@test "distill: the student learns the teacher's translations, is in int8, and is compared with it" {
  # References that the teacher would never give.
  sed 's/\.$/ Ende./' "$DATA/more.tsv" >pairs.tsv
  command=("$DISTILL" "$DATA/teacher" pairs.tsv --test "$DATA/valid.tsv" -o out -- "${MODEL[@]}" --layers 2 --lr 0.01 --valid-every 0 --max-updates 400)
  "${command[@]}" >table
  (($(right_percent out/text/train.tsv) > 80))
  share_no_sentence out/text/{train,test}.tsv
  nmt-ckpt inspect out --json | jq --exit-status '.config.decoder_layers == 1 and any(.tensors[]; .dtype == "I8")'
  for row in "teacher $DATA/teacher 4" "student out 4" "teacher $DATA/teacher 1" "student out 1"; do
    read -r name model beam <<<"$row"
    bleu=$(cut -f 1 "$DATA/valid.tsv" | nmt-translate "$model" --beam "$beam" "${ONE_THREAD[@]}" | nmt-score <(cut -f 2 "$DATA/valid.tsv") | awk '$1 == "BLEU" { print $2 }')
    ((${bleu%.*} > 50))
    grep -E "^\| $name \| $( ((beam == 1)) && echo greedy || echo beam 4) \| +$bleu \|[ 0-9.]+\| +[1-9][0-9]* \| +0\.0[1-9]M \|.*CPU" table
  done
  "${command[@]}" | cmp - table
}

@test "distill: an imported teacher, and text with no references" {
  head -n 60 "$DATA/more.en" >text
  # This one has random weights.
  run -1 "$DISTILL" "$ROOT/tests/fixtures/pretrained/t5" text --prefix 'translate:' --generate '--beam 1' -o t5 "${BRIEF[@]}"
  [[ $(nmt-ckpt inspect t5/teacher.safetensors --json | jq -r .imported.prefix) == translate:* && ${lines[-1]} == *"failed on all 60 lines"* ]]
  nmt-ckpt export "$DATA/teacher" -o exported
  run -0 "$DISTILL" exported text --generate '--beam 1' -o out "${BRIEF[@]}"
  [[ $output == *"teacher's own translations"* ]]
  cut -f 1 out/text/{train,valid,test}.tsv | sort -u | comm -23 - <(sort text) | cmp - /dev/null
}

@test "distill: the teacher may sample, and a dry run ends a recipe" {
  head -n 60 "$DATA/more.en" >text
  run -0 "$DISTILL" "$DATA/teacher" text --generate --sample -o out "${BRIEF[@]}" --dry-run
  [[ ${lines[-1]} == *'stopped after the dry run'* && -s out/text/train.tsv ]]
  run -0 "$TRAIN" "$DATA/more.tsv" -o own "${BRIEF[@]}" --dry-run
  [[ ${lines[-1]} == *'stopped after the dry run'* && ! -e own/model.safetensors ]]
  "$TRAIN" "$DATA/more.tsv" -o own "${BRIEF[@]}"
  [[ -s own/model.safetensors ]]
}

@test "distill: the size follows --speedup until training begins, without asking the teacher again" {
  head -n 200 "$DATA/more.en" >text
  distill() { "$DISTILL" "$DATA/teacher" text --generate '--beam 1' -o out "$@"; }
  limit=(-- "${ONE_THREAD[@]}" --max-epochs 1000 --stop-after 1)
  run -0 distill "${limit[@]}" --dry-run
  [[ $output == *"chose --width 64 --layers 2 "*"less than 15 times"* ]]
  run -75 distill --speedup 2 "${limit[@]}"
  [[ $output == *"teacher: already done"*"less than 2 times"*$'== Learn the subwords\n'* ]]
  nmt-ckpt inspect out --json | jq --exit-status '.config | [.width, .encoder_layers, .decoder_layers] == [64, 2, 1]'
  run -75 distill "${limit[@]}"
  [[ $(logged out/run start .from_update | xargs) == "0 1" ]]
  run -1 distill --speedup 3 "${limit[@]}"
  [[ ${lines[-1]} == *"trained for another speed"* ]]
  fails_with 2 "leave out either" distill --speedup 2 -- --width=64
  fails_with 2 "at least 1" distill --speedup 0.5
}

@test "distill: a folder from before students were sized resumes with its own sizes" {
  head -n 200 "$DATA/more.en" >text
  command=("$DISTILL" "$DATA/teacher" text --generate '--beam 1' -o out -- "${ONE_THREAD[@]}" --max-epochs 1000 --stop-after 1)
  run -75 "${command[@]}" --arch auto
  [[ ! -e out/.student-size ]]
  run -75 "${command[@]}"
  [[ $output == *"subwords: already done"* && $(logged out/run start .from_update | xargs) == "0 1" ]]
}

@test "generating: a line that the model fails on is left out and counted, and its warnings are shown" {
  # A model that has learnt to repeat one word for ever after "ten", and to translate the other numbers.
  awk -F '\t' -v OFS='\t' '/^ten/ { $2 = "zehn"; for (i = 0; i < 60; i++) $2 = $2 " zehn" } !/ ten/' "$DATA/train.tsv" |
    nmt-bpe -m "$DATA/bpe" | nmt-shard --vocab "$DATA/bpe" -o shards
  nmt-train --data shards --init-from "$DATA/teacher" "${ONE_THREAD[@]}" --batch-tokens 400 --lr 0.005 --max-updates 300 -o stuck
  grep -v ' ten' "$DATA/more.en" >text
  awk -F '\t' '{ print $2 "\t" $1 }' "$DATA/valid.tsv" >swapped.tsv
  run -0 "$DISTILL" stuck text --valid "$DATA/valid.tsv" --test "$DATA/valid.tsv" --generate '--beam 1' -o small "${BRIEF[@]}"
  [[ $output == *"line 501 of small/text/train.source:"$'\n'"nmt-translate: "* ]]
  [[ $output == *"left out $(grep -c ^ten text) of $(wc -l <text) lines"* ]]
  run -1 grep zehn small/text/train.tsv
  (($(wc -l <small/text/train.tsv) > 500))

  run -0 "$TRAIN" swapped.tsv --mono text --reverse stuck --generate '--beam 1' -o back "${BRIEF[@]}"
  [[ $output == *"left out $(grep -c ^ten back/text/mono.txt) of "* ]]
  run -1 grep zehn back/text/synthetic.tsv
}

@test "generating: a kill or a pause loses only the parts in hand, and ranks share them without changing the text" {
  arguments=("$DATA/teacher" "$DATA/more.en" --generate '--beam 1 --sample')
  "$DISTILL" "${arguments[@]}" -o whole "${BRIEF[@]}"
  # shellcheck disable=SC2016 # The stand-in expands them.
  spy_on_parts 'echo "${part##*/} ${CUDA_VISIBLE_DEVICES-}" >>calls; [[ ! -e stop || $part == *0.out ]] || { kill -"$(<stop)" $PPID; exec sleep 60; }'
  export CUDA_VISIBLE_DEVICES=4,7
  echo KILL >stop
  run -137 copy/pipelines/distill.sh "${arguments[@]}" -o out "${BRIEF[@]}"
  echo TERM >stop
  run -75 copy/pipelines/distill.sh "${arguments[@]}" -o out "${BRIEF[@]}"
  rm stop calls
  # Wrong flags end it at the training, for which this test needs no MPI.
  run ! copy/pipelines/distill.sh "${arguments[@]}" --ranks 2 -o out "${BRIEF[@]}" --no-such-flag
  [[ $(sort calls | xargs) == "000001.out 4 000002.out 7" ]]
  cmp {whole,out}/text/train.tsv
}

@test "recipes: the user's files are left, under the new names too" {
  run -2 "$TRAIN" "$DATA/train.tsv" -o out -- --no-such-flag
  for file in out/text/{mono.txt,noise.tsv} out/teacher.safetensors; do cp "$DATA/more.de" "$file"; done
  fails_with 1 "mono.txt would be overwritten" "$TRAIN" "$DATA/train.tsv" --mono "$DATA/more.de" -o out
  fails_with 1 "noise.tsv would be overwritten" "$TRAIN" "$DATA/train.tsv" --filter -o out
  fails_with 1 "teacher.safetensors would be overwritten" "$DISTILL" "$DATA/teacher" "$DATA/more.en" -o out
  "$TRAIN" "$DATA/more.tsv" -o out "${BRIEF[@]}"
  for file in out/text/{mono.txt,noise.tsv} out/teacher.safetensors; do cmp "$DATA/more.de" "$file"; done
  fails_with 1 "out would be overwritten" "$DISTILL" out "$DATA/more.en" -o out
  fails_with 1 "holds other files" "$DISTILL" out "$DATA/more.en" -o .
  fails_with 2 "give the teacher first" "$DISTILL" "$DATA/more.en" -o small
}

@test "nmt-plan: shares of limits, and wrong usage" {
  [[ $(nmt-plan share 30 --max-time 1h30m --max-updates 11 | xargs) == '--max-time 1620s --max-updates 4' ]]
  [[ $(nmt-plan subwords --pairs 62500 --capitals) == 25600 ]]
  fails_with 2 "name a subcommand" nmt-plan
  fails_with 2 "--max-time" nmt-plan share 30 --max-time soon
  fails_with 2 "give --config" nmt-plan student "$DATA/teacher" --pairs 10
}
