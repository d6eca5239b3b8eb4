#!/usr/bin/env bats
# train.sh --from, and the download of a model, from a stand-in for the hub on the loopback interface.
load training

PIPELINES=$ROOT/pipelines
ONE_THREAD=(--device cpu --threads 1)

# The model has learnt to end its translations with a full stop, where the memory has a further word.
setup_file() {
  make_number_shards
  train 1 general --max-updates 250 --lr 0.01
  nmt-ckpt export general -o exported
  number_pairs 400 3 | sed 's/\.$/ eins eins./' >memory.tsv
}

teardown() { [[ -z ${server-} ]] || kill "$server"; }

start_hub() {
  mkdir -p hub/owner
  cp -r "$DATA/exported" hub/owner/model
  socat -d -d TCP-LISTEN:0,bind=127.0.0.1,fork EXEC:"$BATS_TEST_DIRNAME/hub.sh" 2>server.log 3>&- &
  server=$!
  eventually grep -qs 'listening on' server.log
  HF_ENDPOINT=http://$(grep -m 1 -o '127.0.0.1:[0-9]*' server.log)
  export HF_ENDPOINT NMT_MODELS=$PWD/cache no_proxy=127.0.0.1 HF_TOKEN=''
}

bleu() { sed -n "s/^$1 *fine-tuning: BLEU \([0-9]*\).*/\1/p" <<<"$output"; }

@test "from: a model of the hub is fetched, tuned, and scored before and after; a rerun needs no hub" {
  start_hub
  run -0 "$PIPELINES/train.sh" "$DATA/memory.tsv" --from owner/model -o mine -- "${ONE_THREAD[@]}" --max-updates 60
  (($(bleu after) > $(bleu before) + 20))
  [[ $(logged mine/run valid .update | head -n 1) == 0 ]]
  [[ $(nmt-translate mine <<<"two five.") == *"eins eins." ]]
  rm -r hub cache
  run -0 "$PIPELINES/train.sh" "$DATA/memory.tsv" --from owner/model -o mine -- "${ONE_THREAD[@]}" --max-updates 60
  [[ $(grep -c 'already done' <<<"$output") == 6 && -n $(bleu after) ]]
  fails_with 1 "other text or options" "$PIPELINES/train.sh" "$DATA/memory.tsv" --from "$DATA/general" -o mine
}

@test "from: a run, a folder and -- --init-from give the same model" {
  flags=("${ONE_THREAD[@]}" --max-updates 20)
  "$PIPELINES/train.sh" "$DATA/memory.tsv" --from "$DATA/general" -o a -- "${flags[@]}"
  "$PIPELINES/train.sh" "$DATA/memory.tsv" -o b -- "${flags[@]}" --init-from "$DATA/general"
  nmt-ckpt diff a b
  "$PIPELINES/train.sh" "$DATA/memory.tsv" --from "$DATA/exported" -o c -- "${flags[@]}"
  nmt-ckpt diff {a,c}/original.safetensors
}

@test "from: training that does harm returns the given model, and says so" {
  run -0 "$PIPELINES/train.sh" "$DATA/valid.tsv" --from "$DATA/general" -o mine -- "${ONE_THREAD[@]}" --max-updates 3 --lr 0.1
  [[ $output == *"the result is the model that you gave"* && $(bleu after) == "$(bleu before)" ]]
  nmt-ckpt diff mine "$DATA/general"
}

@test "from: validation alone chooses between the two models" {
  number_pairs 30 9 >unlike.tsv
  run -0 "$PIPELINES/train.sh" "$DATA/memory.tsv" --test unlike.tsv --from "$DATA/general" -o mine -- "${ONE_THREAD[@]}" --max-updates 60
  (($(bleu after) < $(bleu before) - 10))
  [[ $(nmt-translate mine <<<"two five.") == *"eins eins." ]]
}

@test "from: the final model has learnt the pairs that were held out, but none that were given as sets" {
  flags=(--from "$DATA/general" -- "${ONE_THREAD[@]}" --max-updates 60)
  number_pairs 30 9 | sed 's/\.$/ eins eins./' >given.tsv
  "$PIPELINES/train.sh" "$DATA/memory.tsv" --valid given.tsv --test given.tsv -o given "${flags[@]}"
  nmt-ckpt diff given given/run
  run -0 "$PIPELINES/train.sh" "$DATA/memory.tsv" -o mine "${flags[@]}"
  [[ $output == *"held-out pairs too"* ]]
  total() { cat mine/text/{valid,test}.tsv | nmt-translate "$1" --score-pairs | awk '{ sum += $1 } END { printf "%d", 1e4 * sum }'; }
  (($(total mine) > $(total mine/run)))
}

@test "from: general text is mixed in at its ratio, and none of it is held out" {
  sed 's/^/Also /; s/\t/\tAuch /' "$DATA/train.tsv" >general.tsv
  "$PIPELINES/train.sh" "$DATA/memory.tsv" --from "$DATA/general" --mix general.tsv --mix-ratio 0.25 -o mine -- "${ONE_THREAD[@]}" --max-updates 1
  [[ $(grep -c ^Also mine/text/train.tsv) == $(($(sort -u "$DATA/memory.tsv" | wc -l) / 4)) ]]
  head -n 50 mine/text/train.tsv | grep ^Also
  run -1 grep -q ^Also mine/text/{valid,test}.tsv
}

@test "from: a multilingual model takes the direction of a TMX, and learns its characters; with no direction it is refused" {
  pretrained=$ROOT/tests/fixtures/pretrained
  awk -F '\t' 'BEGIN { print "<tmx><body>" } END { print "</body></tmx>" }
    { print "<tu><tuv lang=\"en-US\"><seg>" $1 "</seg></tuv><tuv lang=\"nl-BE\"><seg>Łódź " $2 "</seg></tuv></tu>" }' \
    <(head -n 60 "$DATA/memory.tsv") >memory.tmx
  "$PIPELINES/train.sh" memory.tmx --from "$pretrained/marian" -o mine --translate '--beam 1' -- "${ONE_THREAD[@]}" --max-updates 1
  nmt-ckpt inspect mine/run --json | jq --exit-status '.imported.prefix == ">>nld<<" and .target_language == "nl-BE"'
  [[ $(nmt-shard dump mine/shards/train | head -n 1) == *"Ł ó d ź"* ]]
  run -2 "$PIPELINES/train.sh" "$DATA/memory.tsv" --from "$pretrained/marian" -o other -- "${ONE_THREAD[@]}" --max-updates 1
  [[ ${lines[-1]} == *"writes deu, nld, and the pairs have no tag"* ]]
}

@test "from: a T5 gets its prefix once, from the corpus's languages or from its pairs, or is refused" {
  cp -r "$ROOT/tests/fixtures/pretrained/t5" t5
  words='translate English to German:'
  jq ".task_specific_params.translation_en_to_de.prefix = \"$words \"" "$ROOT/tests/fixtures/pretrained/t5/config.json" >t5/config.json
  head -n 40 "$DATA/memory.tsv" >bare.tsv && sed "s/^/$words /" bare.tsv >own.tsv && sed 's/^/>> /' bare.tsv >spoken.tsv
  tune() { "$PIPELINES/train.sh" "${@:2}" --from t5 --max-ratio 99 -o "$1" --translate '--beam 1 --no-protect' -- "${ONE_THREAD[@]}" --max-updates 1 "${named[@]}"; }
  named=(--langs 'en,de')
  for corpus in bare own spoken; do
    tune $corpus $corpus.tsv
    [[ $(nmt-shard dump $corpus/shards/train | tr -d ' ▁' | grep -o translateEnglishtoGerman: | wc -l) == $(wc -l <$corpus/text/train.tsv) ]]
  done
  named=()
  run -2 tune none bare.tsv
  [[ ${lines[-1]} == *"needs a prefix before each source"*--model-langs* ]]
  run -2 tune twice own.tsv --model-langs en,de
  [[ ${lines[-1]} == *"begin with such words already"*"--prefix ''" ]]
  tune meant bare.tsv --prefix '' --model-langs en,de
}

@test "from: a model of the reverse direction is refused unless that is asked for, and one of other languages is noted" {
  nmt-ckpt tag "$DATA/general" --langs de,en -o stated
  head -n 60 "$DATA/memory.tsv" | cut -f 1 >pairs.en && head -n 60 "$DATA/memory.tsv" | cut -f 2 | tee pairs.nl >pairs.de
  tune() { "$PIPELINES/train.sh" "$@" --from stated -- "${ONE_THREAD[@]}" --max-updates 1; }
  run -2 tune pairs.{en,de} -o mine
  [[ $output == *"translates the other way: it has source de, target en"*"swap its two files"*--model-langs* && ! -e mine/run ]]
  tune pairs.{en,de} --model-langs en,de -o mine
  nmt-ckpt inspect mine --json | jq --exit-status '[.source_language, .target_language] == ["en", "de"]'
  run -0 tune pairs.{nl,en} -o related
  [[ $output == *"warning: the model has source de, target en, but is wanted for source nl, target en"* ]]
}

@test "from: an export's card has the languages, tags, base model, size of the data and scores" {
  start_hub
  rm -r hub/owner/model && cp -r "$ROOT/tests/fixtures/pretrained/nllb" hub/owner/model
  head -n 60 "$DATA/memory.tsv" >pairs.tsv
  "$PIPELINES/train.sh" pairs.tsv --from owner/model --model-langs en,de -o mine --translate '--beam 1' -- "${ONE_THREAD[@]}" --max-updates 2 --lr 0.01
  nmt-ckpt export mine -o hf
  # shellcheck disable=SC2016 # The backquotes are Markdown.
  for line in 'language: ["en", "de"]' 'base_model: "owner/model"' '- Language tags: `deu_Latn`, `eng_Latn`, `fra_Latn`' \
    "- Test: \`$(head -n 1 mine/test.score)\`"; do grep -Fx -- "$line" hf/README.md; done
  nmt-ckpt export mine/run -o hf
  grep -Ex -- "- Training data: $(wc -l <mine/text/train.tsv) pairs" hf/README.md
  grep -Ex -- '- Validation: loss [0-9.]+' hf/README.md
}

@test "reverse: a model of the wrong direction is refused, whether or not it states its languages" {
  cut -f 2 "$DATA/train.tsv" >text.de
  run -1 "$PIPELINES/train.sh" "$DATA/memory.tsv" --mono text.de --reverse "$DATA/general" -o a -- "${ONE_THREAD[@]}"
  [[ ${lines[-1]} == *"translates the same way as the corpus"* ]]
  nmt-ckpt tag "$DATA/general" --langs en,de -o stated
  cut -f 1 "$DATA/memory.tsv" >pairs.en && cut -f 2 "$DATA/memory.tsv" >pairs.de
  run -2 "$PIPELINES/train.sh" pairs.{en,de} --mono text.de --reverse stated -o b -- "${ONE_THREAD[@]}"
  [[ $output == *"translates the other way: it has source en, target de"* ]]
}

@test "from: wrong uses are refused, and the given model is never overwritten" {
  refused() { fails_with "$1" "$2" "$PIPELINES/train.sh" "$DATA/memory.tsv" "${@:3}"; }
  refused 1 "nothing.safetensors is missing" --from nothing.safetensors -o out
  refused 2 "are for the model of --from" --prefix x -o out
  refused 2 "brings its own vocabulary" --from "$DATA/general" --vocab-size 99 -o out
  "$PIPELINES/train.sh" "$DATA/memory.tsv" --from "$DATA/general" -o mine -- "${ONE_THREAD[@]}" --max-updates 1
  for model in mine mine/run mine/model.safetensors; do refused 1 "would be overwritten" --from $model -o mine; done
}

@test "download: resumes where the connection broke, and is cached" {
  start_hub
  touch break
  folder=$("$PIPELINES/fetch-model.sh" owner/model)
  [[ $(grep model.safetensors requests | xargs) == "model.safetensors 0 model.safetensors 5000" ]]
  diff -r -x README.md -x .complete hub/owner/model "$folder"
  rm requests
  [[ $("$PIPELINES/fetch-model.sh" owner/model) == "$folder" && ! -e requests ]]
}

@test "download: sends the token, and names what is wrong" {
  start_hub
  run -1 "$PIPELINES/fetch-model.sh" owner/other
  [[ ${lines[-1]} == *"has no model owner/other"* ]]
  echo secret >token
  run -1 "$PIPELINES/fetch-model.sh" owner/model
  [[ ${lines[-1]} == *"HTTP 401"*"set HF_TOKEN" ]]
  HF_TOKEN=other run -1 "$PIPELINES/fetch-model.sh" owner/model
  [[ ${lines[-1]} == *"Ask its owner first"*"account of HF_TOKEN"* ]]
  touch spoil
  HF_TOKEN=secret run -1 "$PIPELINES/fetch-model.sh" owner/model
  [[ ${lines[-1]} == *"size or checksum is wrong"* && ! -e cache/owner--model/model.safetensors ]]
  rm spoil
  HF_TOKEN=secret "$PIPELINES/fetch-model.sh" owner/model
  fails_with 2 "the name of one model" "$PIPELINES/fetch-model.sh" ../model
}

@test "download: keeps no page of a proxy, and waits as long as the hub says" {
  start_hub
  touch proxy
  run -1 "$PIPELINES/fetch-model.sh" owner/model
  [[ ${lines[-1]} == *"a web page came"* && ! -e cache/owner--model/config.json ]]
  mv proxy busy
  run -0 "$PIPELINES/fetch-model.sh" owner/model
  [[ $output == *"HTTP 429); waiting 1 s"* ]]
  diff -r -x README.md -x .complete hub/owner/model cache/owner--model
}

@test "download: takes all files from one revision, though the model changes before a resume" {
  start_hub
  old=$(printf 'a%.0s' {1..40})
  echo "$old" >commit && touch spoil
  run -1 "$PIPELINES/fetch-model.sh" owner/model
  cp -r hub "hub-$old" && cp -r hub hub-v1
  tr a b <<<"$old" >commit && rm spoil
  echo more >>hub/owner/model/model.safetensors
  diff -r -x README.md -x .complete "hub-$old/owner/model" "$("$PIPELINES/fetch-model.sh" owner/model)"
  rm commit
  diff -r -x README.md -x .complete hub-v1/owner/model "$("$PIPELINES/fetch-model.sh" owner/model@v1)"
}

@test "download: takes the shards that an index names, and none outside the folder" {
  start_hub
  mv hub/owner/model/{model,part-1}.safetensors
  echo '{"weight_map": {"a": "../x.safetensors"}}' >hub/owner/model/model.safetensors.index.json
  run -1 "$PIPELINES/fetch-model.sh" owner/model
  [[ ${lines[-1]} == *"names a file outside"* ]]
  rm -r cache
  echo '{"weight_map": {"a": "part-1.safetensors", "b": "part-1.safetensors"}}' >hub/owner/model/model.safetensors.index.json
  cmp "$("$PIPELINES/fetch-model.sh" owner/model)/part-1.safetensors" hub/owner/model/part-1.safetensors
}
