#!/usr/bin/env bats
# The folder of a recipe: any name for it, one job at a time, and inputs that change between calls.
load training

PIPELINES=$ROOT/pipelines
TRAIN=$PIPELINES/train.sh
DISTILL=$PIPELINES/distill.sh
TUNE=(-- --device cpu --threads 1 --max-updates 2)
BRIEF=(-- "${MODEL[@]}" --max-updates 2)
# What awk, a parser of flags, tar and the shell each would misread.
ODD_NAMES=('lr=0.05' $'-a b\'c"d*[e]?\\t:$f&')

setup_file() {
  make_number_shards
  train 1 general --max-updates 250 --lr 0.01 --valid-every 0
  train 1 other --max-updates 260 --lr 0.01 --valid-every 0
  for name in general other; do nmt-ckpt strip $name -o $name.safetensors; done
  number_pairs 300 3 | awk '!seen[$0]++ && ++kept <= 200' >pairs.tsv
  number_pairs 100 4 | cut -f 1 >text.en
  number_pairs 100 5 | cut -f 2 >text.de
}

@test "names: under any name, fine-tuning mixes text in and withholds a ruined model" {
  sed 's/^/Also /; s/\t/\tAuch /' "$DATA/train.tsv" >general.tsv
  for name in "${ODD_NAMES[@]}"; do
    cp "$DATA/general.safetensors" "./$name.model"
    run -0 "$TRAIN" "$DATA/pairs.tsv" --from "$name.model" --mix general.tsv -o "$name" "${TUNE[@]}" --lr 0.1 </dev/null
    [[ $(grep -c ^Also "./$name/text/train.tsv") == 100 ]]
    [[ $output == *"the result is the model that you gave"*"before fine-tuning: BLEU "[0-9]* ]]
    nmt-ckpt diff "./$name" "$DATA/general"
  done
}

@test "names: under any name, back-translation and distillation give what they give under a plain one" {
  for name in plain "${ODD_NAMES[@]}"; do
    cp "$DATA/text.de" "./$name.de"
    "$TRAIN" "$DATA/pairs.tsv" --mono "$name.de" -o "$name" -- "${MODEL[@]}" --max-updates 100 --lr 0.01 --valid-every 0 </dev/null
    same_output cat plain/text/synthetic.tsv -- cat "./$name/text/synthetic.tsv"
    "$DISTILL" "$DATA/general" "$DATA/pairs.tsv" -o "$name.small" "${BRIEF[@]}" </dev/null >table
    grep -E '^\| teacher \| beam 4 \| +[0-9.]+ \| +[0-9.]+ \|' table
  done
}

@test "names: within the flags for a tool, quotes keep a name whole" {
  printf 'one\teins\n' >"my terms"
  "$TRAIN" "$DATA/pairs.tsv" --from "$DATA/general" --translate '--glossary "my terms"' -o out "${TUNE[@]}"
  fails_with 2 "--score has a quote that is not closed" "$TRAIN" "$DATA/pairs.tsv" --score "--source it's" -o out
  fails_with 2 "line break" "$TRAIN" "$DATA/pairs.tsv" -o $'a\nb'
}

@test "names: under any name, archives are unpacked, and a supervisor sees progress" {
  mkdir -p members/training
  echo text | tee members/training/europarl-v7.de-en.{en,de}
  for name in "${ODD_NAMES[@]}"; do
    mkdir -p "./$name/download"
    tar --create --gzip --directory members training >"./$name/download/training-parallel-europarl-v7.tgz"
    # The second archive is not one, which ends the recipe before it downloads anything.
    echo damaged >"./$name/download/training-parallel-commoncrawl.tgz"
    run -2 "$PIPELINES/wmt16-en-de.sh" -o "$name"
    [[ $(find "./$name" -name 'europarl*' | wc -l) == 2 ]]
    # shellcheck disable=SC2016 # The inner shell expands it.
    "$PIPELINES/supervise.sh" --attempts 1 --delay 0 sh -c '[ -e "./$1/ckpt-1.safetensors" ] || ! touch "./$1/ckpt-1.safetensors"' -o "$name"
  done
}

teardown() { [[ -z ${job-} ]] || has_ended "$job" || kill -KILL "$job"; }

@test "lock: a second call is refused and changes nothing, and a kill frees the folder" {
  "$TRAIN" "$DATA/pairs.tsv" -o out -- "${MODEL[@]}" --max-updates 10000000 --log-every 20 &>messages 3>&- &
  job=$!
  eventually has_trained out/run
  before=$(cksum out/input.txt out/text/*)
  fails_with 1 "out is in use by another job" "$TRAIN" "$DATA/pairs.tsv" -o out "${BRIEF[@]}"
  fails_with 1 "out/. is in use by another job" "$DISTILL" "$DATA/general" "$DATA/text.en" -o out/. "${BRIEF[@]}"
  [[ $(cksum out/input.txt out/text/*) == "$before" ]]
  trainer=$(pgrep -P $job -x nmt-train)
  kill -KILL $job "$trainer"
  "$TRAIN" "$DATA/pairs.tsv" -o out "${BRIEF[@]}"
  grep BLEU out/test.score
}

@test "lock: the studies, the demo and the downloads refuse a folder that is in use" {
  # refused FOLDER RECIPE ARGUMENT...
  refused() { mkdir -p "$1" && fails_with 1 "$1 is in use by another job" flock "$1" "$PIPELINES/$2" "${@:3}"; }
  # Without the lock, each would fail on these, with no download.
  mkdir -p w/download fake d
  echo damaged | tee w/download/training-parallel-europarl-v7.tgz d/report.html
  ln -s /bin/false fake/apt-get
  export MULTI30K_URL=file://$PWD/absent LOCALE_DIRS=$PWD/absent PATH=$PWD/fake:$PATH
  refused s scaling.sh --data absent -o s
  refused s ablation.sh --data absent --valid absent -o s
  refused d demo.sh d
  refused m/nmt-packages messages.sh m
  refused w/download multi30k.sh -o w
  refused w/download wmt16-en-de.sh -o w
}

@test "contents: a model that is replaced after the training is refused, and one that is gone is not missed" {
  nmt-ckpt export "$DATA/general" -o general.hf
  nmt-ckpt export "$DATA/other" -o other.hf
  cp -r "$DATA"/{general,other}{,.safetensors} .
  for form in '' .safetensors .hf; do
    command=("$TRAIN" "$DATA/pairs.tsv" --from "given$form" -o "out$form" "${TUNE[@]}")
    cp -r "general$form" "given$form"
    "${command[@]}"
    rm -r "given$form"
    "${command[@]}"
    cp -r "other$form" "given$form"
    fails_with 1 "given$form has changed since out$form was trained" "${command[@]}"
    rm -r "given$form"
    cp -r "general$form" "given$form"
    "${command[@]}"
  done
}

@test "contents: a teacher that is replaced before the training is taken in again, and after it refused" {
  command=("$DISTILL" teacher "$DATA/text.en" -o out "${BRIEF[@]}")
  cp "$DATA/general.safetensors" teacher
  run -2 "${command[@]}" --no-such-flag
  cp "$DATA/other.safetensors" teacher
  run -0 "${command[@]}"
  [[ $output != *"already done"* ]]
  nmt-ckpt diff out/teacher.safetensors "$DATA/other"
  cp "$DATA/general.safetensors" teacher
  fails_with 1 "teacher has changed" "${command[@]}"
}

@test "contents: trusted pairs, a reverse model and its glossary cannot change after the training" {
  cp "$DATA/train.tsv" trusted
  awk -F '\t' -v OFS='\t' '{ print $2, $1 }' "$DATA/train.tsv" | nmt-bpe -m "$DATA/general" | nmt-shard --vocab "$DATA/general" -o swapped
  nmt-train --data swapped -o backward "${MODEL[@]}" --max-updates 100 --lr 0.01
  nmt-ckpt strip backward -o reverse
  printf 'eins\tone\n' >terms
  command=("$TRAIN" "$DATA/pairs.tsv" --filter-with --trusted=trusted --mono "$DATA/text.de" --reverse reverse
    --generate '--glossary terms' -o out "${BRIEF[@]}")
  "${command[@]}"
  for file in trusted reverse terms; do
    cp $file kept
    printf 'zwei\ttwo\n' >>$file
    fails_with 1 "$file has changed" "${command[@]}"
    mv kept $file
  done
}

@test "contents: another glossary or further reference is scored again" {
  printf 'one\teins\n' >terms
  sed 's/.*/nichts/' "$DATA/valid.tsv" >second
  command=("$TRAIN" "$DATA/pairs.tsv" --valid "$DATA/valid.tsv" --test "$DATA/valid.tsv" --from "$DATA/general"
    --translate '--glossary terms' --score second -o out "${TUNE[@]}")
  "${command[@]}"
  printf 'one\tzehn\n' >terms
  cp out/test.translation before
  "${command[@]}"
  other_output cat before -- cat out/test.translation
  cp out/test.translation second
  "${command[@]}" | grep -E '^BLEU +100'
  run -0 "${command[@]}"
  [[ $output == *"before and after: already done"* ]]
}

@test "contents: after --, other shards or settings are refused, unless there is training left for the settings" {
  shard() { nmt-bpe -m "$DATA/bpe" "$1" | nmt-shard --vocab "$DATA/bpe" -o more; }
  shard "$DATA/valid.tsv"
  echo 'max-updates = 2' >my.toml
  command=("$TRAIN" "$DATA/pairs.tsv" --from "$DATA/general" -o out -- --device cpu --threads 1 --config my.toml --data more)
  "${command[@]}"
  echo 'lr = 0.0001' >>my.toml
  run -1 "${command[@]}"
  [[ ${lines[-1]} == *"my.toml has changed since out was trained to its end"* ]]
  echo 'max-updates = 4' >my.toml
  "${command[@]}"
  [[ $(logged out/run end .last_update | xargs) == "2 4" ]]
  "${command[@]}"
  shard "$DATA/pairs.tsv"
  run ! "${command[@]}"
  [[ ${lines[-1]} == "nmt-train: "*--data* ]]
}

@test "contents: the recipes know every flag with which a tool reads a file" {
  # shellcheck source=pipelines/contents.bash
  source "$PIPELINES/contents.bash"
  for tool in filter translate score train; do
    nmt-$tool --help | sed -nE 's/^ +(-[a-z], *)?(--[a-z-]+) (FILE|DIR|CKPT|BPE).*/\2/p'
  done | sort -u >flags
  grep -x -- --glossary flags
  # The others are outputs, or are checked elsewhere.
  printf '%s\n' "${INPUT_FLAGS[@]}" --output --dropped --temp-dir --data --init-from | sort | comm -13 - flags | diff - /dev/null
}

@test "contents: a folder of release 51f65bc resumes, and its inputs are watched from then on" {
  cp "$DATA/general.safetensors" given
  command=("$TRAIN" "$DATA/pairs.tsv" --from given -o out "${TUNE[@]}")
  run -75 "${command[@]}" --stop-after 1
  # That release wrote these lines, and none of these files.
  printf '%s\n1 0 0    --dedup\nfrom given \n' "$(cksum <"$DATA/pairs.tsv")" >out/input.txt
  rm out/.{checksums,lock} out/original.extended.safetensors
  run -0 "${command[@]}"
  [[ $(grep -c 'already done' <<<"$output") == 4 && $(logged out/run start .from_update | xargs) == "0 1" ]]
  cp "$DATA/other.safetensors" given
  fails_with 1 "given has changed" "${command[@]}"
}
