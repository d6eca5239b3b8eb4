#!/usr/bin/env bats
# What a model states about itself, and what it keeps to itself.
load training

FIXTURES=$ROOT/tests/fixtures/pretrained

setup_file() {
  make_number_shards
  nmt-bpe -m bpe valid.tsv | nmt-shard --vocab bpe --langs en,pt_br -o labelled
  nmt-train --data labelled "${MODEL[@]}" --max-updates 2 --save-every 1 -o run
}

# shards NAME [FLAG]...: from the pairs on standard input.
shards() { nmt-bpe -m "$DATA/bpe" | nmt-shard --vocab "$DATA/bpe" -o "$@"; }
briefly() { nmt-train "${MODEL[@]}" --max-updates 1 -o "$@"; }

# states MODEL 'SOURCE,TARGET KNOWS_FORMATS KNOWS_ESCAPES'
states() {
  nmt-ckpt inspect "$1" --json --no-statistics |
    jq --raw-output '"\(.source_language),\(.target_language) \(.knows_formats) \(.knows_escapes)"' | diff - <(echo "$2")
}

@test "languages: a model has those that all its shards have, or else those of --langs" {
  [[ $(nmt-shard inspect "$DATA/labelled") == *"languages   source en, target pt-BR"* ]]
  [[ $(nmt-ckpt inspect "$DATA/run") == *"languages   source en, target pt-BR"* ]]
  shards french --langs eng,fra <"$DATA/valid.tsv"
  briefly two --data french --data "$DATA/labelled"
  states two "en, false false"
  briefly none --data "$DATA/train"
  states none ", false false"
  briefly given --data french --langs nl,de
  nmt-train --max-updates 2 -o given
  states given "nl,de false false"
  briefly tuned --data "$DATA/train" --init-from given
  states tuned "nl,de false false"
  briefly retuned --data french --init-from given
  states retuned "en,fr false false"
  sed '1~2s/^/<2de> /; 2~2s/^/<2fr> /' "$DATA/valid.tsv" | shards tagged --langs en,de
  briefly several --data tagged
  states several "en, false false"
  fails_with 2 "--langs*'German' is no language code" briefly other --data french --langs en,German
  fails_with 2 "--langs*two languages" nmt-shard /dev/null --langs en -o other
}

@test "languages: an import has those of its tags, prefix or tokenizer, and any model can be told them" {
  imports() { nmt-ckpt import "${@:2}" -o imported && states imported "$1 false false"; }
  imports en,de "$FIXTURES/nllb" --langs eng_Latn,deu_Latn
  nmt-ckpt tag imported --langs deu_Latn,fra_Latn -o imported
  states imported "de,fr false false"
  imports en,de "$FIXTURES/m2m100" --langs en,de
  imports ,fr "$FIXTURES/madlad" --prefix '<2fr>'
  imports en, "$FIXTURES/marian"
  imports en,nl "$FIXTURES/marian" --prefix '>>nld<<'
  imports en,ro "$FIXTURES/t5" --prefix 'translate English to Romanian:'
  fails_with 2 "no prefix for en,fr; give --prefix" nmt-ckpt tag imported --langs en,fr -o other
  imports , "$FIXTURES/t5" --prefix 'play:'
  nmt-ckpt tag imported --langs en,vi -o imported
  states imported "en,vi false false"
  [[ $(nmt-ckpt inspect imported) == *"prefix = play:"* ]]
  nmt-ckpt tag "$DATA/run" --langs mul,de -o own
  states own ",de false false"
}

@test "traits: formats and escapes are known if the corpus is full of them, on any ranks, and fine-tuning keeps that" {
  sed '1~10s/[.]/ %s --all./g' "$DATA/train.tsv" | shards messages
  sed '1~500s/[.]/ %s./g; 2~5s/[.]/ %d./; 3~5s/[.]/ "x"./; 4~20s/[.]/ \&quot;./' "$DATA/train.tsv" | shards prose
  sed '1~5s/[.]/ \&apos;s./' "$DATA/train.tsv" | shards escaped
  for name in messages prose escaped; do briefly run-$name --data $name; done
  states run-messages ", true false"
  states run-prose ", false false"
  states run-escaped ", false true"
  briefly tuned --data escaped --init-from run-messages
  states tuned ", true true"
  needs_mpi
  mpirun --oversubscribe --bind-to none -n 2 nmt-train "${MODEL[@]}" --max-updates 1 --data messages -o ranks
  states ranks ", true false"
}

@test "traits: every model that is made of another keeps them, and holds no path" {
  mkdir secret
  sed '1~2s/[.]/ %s./g' "$DATA/valid.tsv" | shards secret/shards --langs en,de
  nmt-train "${MODEL[@]}" --data "$PWD/secret/shards" --valid secret/shards --max-updates 2 --save-every 1 -o secret/run
  grep -qa secret secret/run/ckpt-00000002.safetensors
  mkdir shared
  nmt-ckpt strip secret/run --dtype int8 -o shared/stripped
  nmt-avg --last 2 secret/run -o shared/mean
  nmt-ckpt trim secret/run "$DATA/valid.tsv" -o shared/trimmed
  nmt-ckpt tag secret/run --add '<2de>' -o shared/tagged
  nmt-ckpt export secret/run -o shared/hf
  nmt-ckpt import shared/hf -o shared/imported
  for name in stripped mean trimmed tagged imported; do states shared/$name "en,de true false"; done
  run -1 grep -ra --files-with-matches -e secret -e "$DATA" shared
}

@test "paths: those that spm_train put into a tokenizer are left out of a model, which still goes with that tokenizer" {
  cp -r "$ROOT"/tests/formats/release-51f65bc/{tokenizer-unigram,shards-unigram,model-fp16.safetensors} .
  # It was made with --input lines.
  grep -qa lines tokenizer-unigram
  briefly run --data shards-unigram
  nmt-ckpt strip run -o new
  nmt-ckpt strip model-fp16.safetensors -o old
  run -1 grep -a --files-with-matches -e lines -e shards- new old
  briefly tuned --data shards-unigram --init-from new -m tokenizer-unigram
  same_output nmt-bpe -m tokenizer-unigram "$DATA/valid.tsv" -- nmt-bpe -m new "$DATA/valid.tsv"
}

@test "traits: a file of an earlier format has those that its tokenizer shows" {
  release=$ROOT/tests/formats/release-51f65bc
  for name in t5 nllb; do states "$release/model-$name.safetensors" "en,de false false"; done
  states "$release/model-bf16.safetensors" ", false false"
  states "$release/model-messages.safetensors" ", true true"
  nmt-ckpt import "$release/export-nllb" -o again
  states again "en,de false false"
}

@test "formats: a run of format 5 states what it did, and resumes" {
  cp -r "$ROOT"/tests/formats/{run-v5,release-51f65bc/shards-codes} .
  grep -qa '"nmt.format_version":"5"' run-v5/ckpt-00000004.safetensors
  states run-v5 "en,de false false"
  nmt-train --device cpu -o run-v5
  [[ $(logged run-v5 start .from_update | xargs) == "0 4" && $(logged run-v5 end .reason | tail -n 1) == limit ]]
}

@test "languages: train.sh passes on those of the files' endings, or of its --langs" {
  cut -f 1 "$DATA/train.tsv" | tee corpus.src >corpus.en
  cut -f 2 "$DATA/train.tsv" | tee corpus.tgt | gzip >corpus.de.gz
  sed '1i en\tfr' "$DATA/train.tsv" >table.tsv
  recipe() { "$ROOT/pipelines/train.sh" "${@:2}" --valid "$DATA/valid.tsv" --test "$DATA/valid.tsv" -o "$1" -- "${MODEL[@]}" --max-updates 2; }
  recipe endings corpus.en corpus.de.gz
  states endings/model.safetensors "en,de false false"
  run -1 grep -a --files-with-matches -e endings -e "$PWD" endings/model.safetensors
  recipe others corpus.src corpus.tgt
  states others/model.safetensors ", false false"
  "$ROOT/pipelines/train.sh" table.tsv --langs fr,en -o named -- "${MODEL[@]}" --max-updates 2
  states named/model.safetensors "fr,en false false"
}
