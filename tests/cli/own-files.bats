#!/usr/bin/env bats
# No tool or recipe harms a file of the user's, however its path is spelled and whatever happens to the streams.
# shellcheck disable=SC2016 # The inner shells expand what is in single quotes.
load training

PIPELINES=$ROOT/pipelines
QUICK=(-- "${MODEL[@]}" --max-updates 2)

setup_file() {
  make_number_shards
  train 1 run --max-updates 2 --save-every 1
  cut -f 1 valid.tsv >source
  cut -f 2 valid.tsv >target
  nmt-ckpt strip run -o model
}

setup() {
  cd "$BATS_TEST_TMPDIR" || return
  cp -r "$DATA"/{valid.tsv,source,target,bpe,valid,run,model} .
}

contents() { find "${1:-.}" -type f -print0 | sort -z | xargs -0 cksum; }

# spares FILE COMMAND...: the command, whose last flag is an output, refuses every spelling of FILE and changes nothing.
spares() {
  local before spelling
  ln -sfn "$1" soft
  ln -f "$1" hard
  ln -sfn . here
  before=$(contents)
  for spelling in "$1" "$PWD/./$1" soft hard "here/$1" "absent/../$1"; do
    fails_with 2 "would overwrite" "${@:2}" "$spelling"
  done
  [[ $(contents) == "$before" ]]
}

@test "outputs: a text tool never replaces an input of another kind" {
  spares valid.tsv nmt-clean valid.tsv --dropped
  spares target nmt-clean source target -o
  spares source nmt-clean valid.tsv --exclude source -o
  spares source nmt-clean valid.tsv --exclude source --dropped
  printf 'en,de\nGo.,Geh.\n' >table.csv
  spares table.csv nmt-clean table.csv -o
  printf 'Go.\tGeh.\t0.9\n' >scored.tsv
  spares scored.tsv nmt-clean scored.tsv -o
  spares target nmt-bpe learn source target --vocab-size 300 -o
  spares source nmt-bpe -m bpe source -o
  spares bpe nmt-bpe decode -m bpe source -o
  spares valid/manifest.json nmt-bpe -m valid source -o
  fails_with 2 "would overwrite standard input" sh -c 'nmt-bpe learn --vocab-size 300 -o source <source'
  fails_with 2 "standard output would overwrite" sh -c 'nmt-clean valid.tsv >>valid.tsv'
}

@test "outputs: a tool never replaces the model or the run that it reads" {
  local last=run/ckpt-00000002.safetensors
  spares source nmt-translate model source -o
  spares model nmt-translate model source -o
  spares model nmt-translate run source --ensemble model -o
  spares bpe nmt-translate model source -m bpe -o
  spares run/log.jsonl nmt-translate run source -o
  spares $last nmt-avg --last 2 run -o
  spares model nmt-avg model $last -o
  spares $last nmt-ckpt strip $last -o
  spares run/ckpt-00000001.safetensors nmt-ckpt strip run -o
  spares run/config.toml nmt-report run --html
  cp run/log.jsonl log
  spares log nmt-report log --html
  for _ in 1 2; do nmt-report run --html run/report.html && nmt-avg --last 2 run -o run/mean; done
}

@test "outputs: two of them cannot be one file" {
  ln -s new link
  fails_with 2 "the same file" nmt-clean valid.tsv -o new --dropped ./link
  fails_with 2 "the same file" sh -c 'nmt-clean valid.tsv --dropped out >out'
  nmt-clean valid.tsv -o /dev/null --dropped /dev/null
  [[ ! -e new ]]
}

@test "outputs: an input of the same kind may be replaced, and keeps its mode and its link" {
  chmod 640 valid.tsv
  chmod 600 model
  chmod 750 valid
  ln -s valid.tsv link
  nmt-shuffle link -o link
  nmt-clean valid.tsv -o valid.tsv
  nmt-ckpt strip model --length-penalty 1.5 -o model
  nmt-shard dump valid | nmt-shard --vocab bpe -o valid
  [[ -L link && $(stat -c %a valid.tsv model valid | xargs) == "640 600 750" ]]
  cmp <(sort valid.tsv) <(sort "$DATA/valid.tsv")
  run -1 cmp -s valid.tsv "$DATA/valid.tsv"
  ln -s made dangling
  nmt-shuffle source -o dangling
  [[ -L dangling && -s made ]]
}

@test "outputs: a descriptor is written where it stands" {
  ln -s /dev/stdout link
  for name in /dev/stdout /dev/fd/1 /proc/self/fd/1 link; do
    seq 3 >all
    printf 'a\tb\n' | nmt-clean -o $name >>all
    [[ $(xargs <all) == "1 2 3 a b" ]]
  done
  { echo first && echo a | nmt-shuffle -o /dev/fd/3 3>&1 && echo last; } >all
  [[ $(xargs <all) == "first a last" ]]
  fails_with 1 "by appending" sh -c 'nmt-ckpt strip model -o /dev/stdout >>all'
  [[ $(head -n 3 all | xargs) == "first a last" ]]
}

@test "outputs: a folder of other files is not replaced, even if they arrive late" {
  mkdir mine
  cp source mine
  nmt-bpe -m bpe valid.tsv -o pieces
  fails_with 1 "holds *source" nmt-shard pieces -o absent/../mine
  fails_with 1 "holds *source" nmt-ckpt export model -o missing/../mine
  has_begun() { compgen -G '.nmt-partial-*' >/dev/null; }
  fails_with 1 "holds *source" nmt-shard -o valid < <(cat pieces && eventually has_begun && cp source valid)
  cmp source mine/source
  cmp source valid/source
}

@test "export: again to one folder keeps an edited README and says so, and refuses other edits" {
  nmt-ckpt export model -o hf
  run -0 nmt-ckpt export model --segmented -o hf
  [[ $output != *warning* ]]
  grep "tokens between spaces" hf/README.md
  echo "My model card." >>hf/README.md
  for _ in 1 2; do
    run -0 nmt-ckpt export model -o hf
    [[ $output == *"warning: kept hf/README.md"* && $(tail -n 1 hf/README.md) == "My model card." ]]
  done
  sed -i 's/"dropout": 0.1/"dropout": 0.3/' hf/config.json
  fails_with 1 "hf/config.json was edited" nmt-ckpt export model -o hf
  # An export of release 0.1.0 has no checksums.
  jq 'del(.nmt_export_checksums)' hf/config.json >config && mv config hf/config.json
  nmt-ckpt export model -o hf
  [[ $(tail -n 1 hf/README.md) == "My model card." ]]
  sed -i 's/"num_beams": 4/"num_beams": 5/' hf/generation_config.json
  fails_with 1 "hf/generation_config.json was edited" nmt-ckpt export model -o hf
}

@test "export: again to one folder replaces untouched weights, and refuses those that were changed" {
  nmt-ckpt export "$DATA/run/ckpt-00000001.safetensors" -o hf
  nmt-ckpt export model -o hf
  flip_bit hf/model.safetensors 60000
  cp hf/model.safetensors changed
  fails_with 1 "hf/model.safetensors was changed after its export" nmt-ckpt export model -o hf
  cmp changed hf/model.safetensors
  # An earlier release kept no checksum of them, so only the same weights may take their place.
  cp -r "$ROOT"/tests/formats/release-51f65bc/{export-own,run-auto} .
  fails_with 1 "has no checksum" nmt-ckpt export model -o export-own
  nmt-ckpt export run-auto -o export-own
  nmt-ckpt export model -o export-own
}

@test "checkpoints: a model is changed in place only if none of its weights is lost" {
  cp model only
  ln -s only link
  for output in only ./link; do
    for type in int8 bf16 fp16; do fails_with 2 "would overwrite the input" nmt-ckpt strip only --dtype $type -o $output; done
    fails_with 2 "would overwrite the input" nmt-ckpt trim only source -o $output
    fails_with 2 "would overwrite the input" nmt-avg only model -o $output
  done
  cmp model only
  nmt-ckpt strip only --length-penalty 1.5 -o only
  nmt-ckpt tag only --langs en,de -o only
  nmt-ckpt diff model only
  for type in int8 bf16; do
    nmt-ckpt strip model --dtype $type -o narrow
    cp narrow before
    nmt-ckpt strip narrow --dtype $type --length-penalty 1.5 -o narrow
    nmt-ckpt diff before narrow
    fails_with 2 "would overwrite the input" nmt-ckpt strip narrow --dtype fp16 -o narrow
  done
}

@test "pipes: a reader who leaves costs no other output, and hides no failure" {
  seq 200000 | sed 's/.*/&\t&/; 1~2s/^/a b c d e f /' >many
  nmt-clean many --columns 1,2 --max-words 5 --dropped /dev/stdout -o kept | head -n 1
  nmt-clean many --columns 1,2 --max-words 5 --dropped dropped | head -n 1
  [[ $(wc -l <kept) == 100000 && $(wc -l <dropped) == 100000 ]]
  flip_bit run/ckpt-00000001.safetensors 60000
  exec 5> >(true)
  wait $!
  run -1 sh -c 'nmt-ckpt verify run >&5'
  run -1 sh -c 'nmt-ckpt diff model "$0" >&5' "$DATA/run/ckpt-00000001.safetensors"
}

@test "closed streams: messages reach no file, and lost data is an error" {
  train 1 closed --max-updates 2 <&- >&- 2>&-
  [[ $(jq --raw-output .event closed/log.jsonl | tail -n 1) == end && ! -s closed/.lock ]]
  nmt-clean valid.tsv -o pairs >&- 2>&-
  cmp pairs valid.tsv
  fails_with 1 "cannot write standard output" sh -c 'nmt-clean valid.tsv >&-'
  fails_with 1 "cannot write /dev/stdout" sh -c 'nmt-shuffle valid.tsv -o /dev/stdout >&-'
  fails_with 1 "cannot read standard input" sh -c 'nmt-score target <&-'
  "$PIPELINES/train.sh" valid.tsv -o p "${QUICK[@]}" 2>&-
  grep BLEU p/test.score
}

@test "pipeline: a folder that it cannot prove its own is refused, and nothing is touched" {
  mkdir -p p/text
  cp valid.tsv p/text/a.tsv
  echo Hi >p/input.txt
  before=$(contents p)
  for folder in p absent/../p; do
    fails_with 1 "holds other files" "$PIPELINES/train.sh" p/text/a.tsv -o $folder
    fails_with 1 "holds other files" "$PIPELINES/train.sh" valid.tsv -o $folder
  done
  fails_with 1 "holds other files" "$PIPELINES/scaling.sh" --data valid -o missing/../p
  [[ $(contents p) == "$before" ]]
}

@test "pipeline: in its own folder it deletes only its own files, and never an input" {
  run -2 "$PIPELINES/train.sh" valid.tsv -o p -- --no-such-flag
  ln -s p/text/train.tsv link
  fails_with 1 "link would be overwritten" "$PIPELINES/train.sh" link -o p
  fails_with 1 "test.tsv would be overwritten" "$PIPELINES/train.sh" valid.tsv --test p/text/test.tsv -o p
  mine=(p/{text/a.tsv,shards/notes,best.safetensors,mean.safetensors,test.score.partial})
  for file in "${mine[@]}"; do cp "$DATA/train.tsv" "$file"; done
  "$PIPELINES/train.sh" p/text/a.tsv -o p "${QUICK[@]}" --save-every 1
  for file in "${mine[@]}"; do cmp "$DATA/train.tsv" "$file"; done
  [[ $(jq .pairs p/shards/train/manifest.json) == "$(wc -l <p/text/train.tsv)" && $(wc -l <p/text/test.tsv) -gt 3 ]]
}

@test "pipeline: goes on after a disk that was too full for its marker" {
  run ! bash -c 'ulimit -f 0; trap "" XFSZ; "$@"' - "$PIPELINES/train.sh" valid.tsv -o p
  [[ -d p && ! -e p/input.txt ]]
  "$PIPELINES/train.sh" valid.tsv -o p "${QUICK[@]}"
}

@test "recipes: the demo, its messages and the downloads leave the user's files" {
  mkdir -p w/{cache,lists,downloads,packages,download} fake corpus
  for file in w/{cache/a,lists/a,downloads/a,packages/a,messages.tsv,report.html,download/train.de.gz,download/newstest2013.en}; do
    echo mine >"$file"
  done
  before=$(contents w)
  printf '#!/bin/sh\nexit 1\n' >fake/apt-get
  chmod +x fake/apt-get
  PATH=$PWD/fake:$PATH LOCALE_DIRS=$PWD/corpus run -1 "$PIPELINES/messages.sh" w
  [[ $output == *"only 0 German messages"* ]]
  fails_with 1 "report.html would be overwritten" "$PIPELINES/demo.sh" w
  gzip <source >corpus/train.de.gz
  MULTI30K_URL=file://$PWD/corpus fails_with 1 "fails its checksum" "$PIPELINES/multi30k.sh" -o w
  [[ $(contents w) == "$before" ]]

  # With the archives in place, the WMT recipe downloads nothing.
  mkdir -p members/{dev,training,training-parallel-nc-v11}
  touch members/{training/europarl-v7.de-en,training-parallel-nc-v11/news-commentary-v11.de-en,dev/newstest2013}.{en,de}
  touch members/dev/newstest2014-deen-ref.{en,de}.sgm
  head -c 4562102 /dev/zero | tr '\0' '\n' | tee members/commoncrawl.de-en.en >members/commoncrawl.de-en.de
  (cd members && tar --create --gzip --file ../archive -- *)
  for name in dev training-parallel-{europarl-v7,commoncrawl,nc-v11}; do cp archive "w/download/$name.tgz"; done
  fails_with 1 "newstest2013.en would be overwritten" "$PIPELINES/wmt16-en-de.sh" -o w
  [[ $(<w/download/newstest2013.en) == mine ]]
}

@test "make clean: leaves trained models, and other programs" {
  mkdir -p b/{lib,multi30k} programs
  touch b/{lib/x.o,multi30k/model} programs/{nmt-train,other}
  make -C "$ROOT" clean BUILD="$PWD/b" BIN="$PWD/programs"
  [[ $(echo b/* programs/*) == "b/multi30k programs/other" ]]
}
