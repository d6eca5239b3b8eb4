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
