#!/usr/bin/env bats
# The models of Marian and fairseq in their own files. tests/peers/toolkit-fixtures.sh made the fixtures with those
# toolkits, and recorded their scores for pairs.tsv.
load training

FIXTURES=$ROOT/tests/fixtures/toolkits
PAIRS=$FIXTURES/pairs.tsv
EXACT=(--precision fp32 --length-penalty 0 --device cpu --threads 1)

scores() { nmt-translate "$1" "${2:-$PAIRS}" --score-pairs "${EXACT[@]}"; }

# with_setting OLD NEW: a copy of Marian's fixture in `changed`, with a text of the same length replaced.
with_setting() {
  rm -rf changed && cp -r "$FIXTURES/transformer" changed
  LC_ALL=C sed -i "s/$1/$2/" changed/model.bin
}

@test "toolkits: each kind of file has its toolkit's scores" {
  for file in {transformer,split,listed}/model.npz transformer/model.bin {joined,apart}/model.pt; do
    nmt-ckpt import "$FIXTURES/$file" -o model
    close <(scores model) "$FIXTURES/${file%/*}.scores" 0.002
  done
  nmt-ckpt import "$FIXTURES/apart" -o model 2>&1 | grep 'tokenised text'
  nmt-ckpt inspect model --json | jq --exit-status '[.source_language, .target_language] == ["en", "de"]'
  nmt-ckpt import "$FIXTURES/split/model.ende.intgemm.alphas.bin" -o model
  close <(scores model) "$FIXTURES/split.scores" 0.3
  nmt-ckpt inspect model --json | jq --exit-status '.config.architecture == "ssru" and .target_language == "de"'
}

@test "toolkits: Marian's own intgemm8, of the type 0x10001, has the scores of its floats but for rounding" {
  od -An -tx8 -j16 -N800 "$FIXTURES/intgemm8/model.bin" | grep 0000000000010001
  nmt-ckpt import "$FIXTURES/intgemm8/model.bin" -o model
  close <(scores model) "$FIXTURES/intgemm8.scores" 0.3
}

# Only the English side has "y", and neither has "ß". To fairseq and Marian, both are <unk> in a target.
@test "toolkits: a subword of the source alone is unknown in a target and never said, until extend lets it be learnt" {
  printf 'a play.\tHaus y über.\n' >new.tsv && sed 's/ y / ß /' new.tsv >unknown.tsv
  for file in apart/model.pt split/model.npz; do
    nmt-ckpt import "$FIXTURES/$file" -o model
    nmt-ckpt extend model new.tsv -o wider
    close <(scores wider new.tsv) <(scores model unknown.tsv) 0.5
    close <(scores wider) "$FIXTURES/${file%/*}.scores" 0.5
    close <(scores model new.tsv) <(scores model unknown.tsv | awk '{ print $1 - 50 }') 0.5
    nmt-bpe -m wider new.tsv | nmt-shard --vocab wider -o shards
    nmt-train --data shards --init-from wider -o "${file%/*}" --device cpu --threads 1 --lr 0.02 --dropout 0 --max-updates 100
    [[ $(nmt-translate "${file%/*}" --no-protect "${EXACT[@]}" <<<'a play.') == 'Haus y über.' ]]
  done
}

@test "toolkits: a new character does not start near a letter that only the source has" {
  printf 'a play.\tHaus ý über.\n' >new.tsv && sed 's/ý/ß/' new.tsv >unknown.tsv
  nmt-ckpt import "$FIXTURES/apart" -o model
  nmt-ckpt extend model new.tsv -o wider
  close <(scores wider new.tsv) <(scores model unknown.tsv) 3
}

@test "toolkits: an SSRU trains alike on two ranks, and beam search finds the pairs that it has learnt" {
  needs_mpi
  nmt-ckpt import "$FIXTURES/split/model.npz" -o model
  nmt-bpe -m model "$PAIRS" | nmt-shard --vocab model -o shards
  given=(--data shards --init-from model --precision fp32 --device cpu --threads 1 --log-every 1 --lr 0.02 --dropout 0)
  nmt-train "${given[@]}" -o short --max-updates 5
  mpirun --oversubscribe --bind-to none -n 2 nmt-train "${given[@]}" -o two --max-updates 5
  same_losses short two 5 0.001
  nmt-train "${given[@]}" -o one --max-updates 300
  cut -f 1 "$PAIRS" | nmt-translate one --no-protect --n-best 1 "${EXACT[@]}" >found
  cut -f 3 found | diff <(cut -f 2 "$PAIRS") -
  close <(cut -f 2 found) <(scores one) 0.002
}

@test "toolkits: an export for Marian comes back the same, also with new characters and a tag" {
  printf 'the Łódź\tder Ö\n' >new.tsv
  for kind in transformer split listed; do
    nmt-ckpt import "$FIXTURES/$kind/model.npz" --langs en,de -o model
    nmt-ckpt export model -o exported
    nmt-ckpt import exported -o again
    cmp model again
    nmt-ckpt extend model new.tsv -o wider
    nmt-ckpt tag wider --add '<bt>' -o tagged
    for changed in wider tagged; do
      nmt-ckpt export $changed -o exported
      nmt-ckpt import exported -o again
      close <(scores again new.tsv) <(scores $changed new.tsv) 0.002
    done
  done
  fails_with 1 "Marian's own files*leave out --format" nmt-ckpt export model --format hf -o other
  nmt-ckpt export model --format marian -o other
  [[ -f other/model.npz ]]
  nmt-ckpt import "$FIXTURES/apart" -o model
  fails_with 1 "an embedding of its own" nmt-ckpt export model --segmented -o other
}

@test "toolkits: an unknown setting, type or tensor is refused by name" {
  refused() {
    with_setting "$1" "$2"
    fails_with 1 "$3" nmt-ckpt import changed/model.bin -o out
  }
  refused 'right-left: false' 'right-left: true ' 'right-left = *true*must be false'
  refused 'ffn-activation: swish' 'ffn-activation: gelu ' 'transformer-ffn-activation = *gelu'
  refused 'postprocess: dan' 'postprocess: dhn' 'transformer-postprocess = *dhn'
  refused 'dim-rnn' 'dim-new' 'dim-new*does not know that setting'
  refused 'dec-depth: 2' 'dec-depth: 1' 'has the tensor*decoder_l2'
  refused 'enc-depth: 1' 'enc-depth: 2' 'lacks the tensor encoder_l2'
  refused 'dim-ffn: 16' 'dim-ffn: 32' 'ffn_W1 of 8 x 16*calls for 8 x 32'
  refused 'skip: false' 'skip: {a:b}' 'model.yml line*not a name with a value'
  refused '\x04\x04\x00\x00\x00\x00\x00\x00' '\x02\x08\x00\x00\x00\x00\x00\x00' 'type*0x802*only float32, float16 and intgemm8'
  cp -r "$FIXTURES/joined" fairseq
  LC_ALL=C sed -i 's/relu/tanh/' fairseq/model.pt
  fails_with 1 'activation_fn = *tanh' nmt-ckpt import fairseq -o out
  [[ ! -e out ]]
}

@test "toolkits: vocabularies are found beside the model, or named; wrong ones are refused" {
  cp "$FIXTURES/split/model.npz" "$FIXTURES/apart/model.pt" .
  for lost in split/trgvocab.spm listed/source.spm apart/dict.de.txt; do
    cp -r "$FIXTURES/${lost%/*}" part && rm -f "part/${lost#*/}" part/*.bin
    fails_with 1 "side*--vocab" nmt-ckpt import part -o out
    rm -r part
  done
  fails_with 2 "give the source's first" nmt-ckpt import "$FIXTURES/split/model.npz" --vocab "$FIXTURES"/split/trgvocab.spm \
    --vocab "$FIXTURES"/split/srcvocab.spm -o out
  fails_with 1 "has several models" nmt-ckpt import . -o out
  fails_with 1 "no .spm or vocab.yml*--vocab" nmt-ckpt import model.npz -o out
  fails_with 1 "no dict.*.txt*--vocab" nmt-ckpt import model.pt -o out
  cp "$FIXTURES/split/srcvocab.spm" b.spm && cp "$FIXTURES/split/trgvocab.spm" a.spm
  fails_with 1 "sides are not clear" nmt-ckpt import model.npz -o out
  fails_with 1 "has 40 pieces, but the model has 24" nmt-ckpt import model.npz --vocab "$FIXTURES/transformer/vocab.spm" -o out
  fails_with 1 "embed_tokens.weight of*calls for" nmt-ckpt import model.pt --vocab "$FIXTURES/joined/dict.en.txt" -o out
  [[ ! -e out ]]
  nmt-ckpt import model.npz --vocab b.spm --vocab a.spm -o model
  close <(scores model) "$FIXTURES/split.scores" 0.002
  fails_with 2 a.spm nmt-ckpt import model.npz --vocab b.spm --vocab a.spm -o a.spm
}

@test "formats: a checkpoint with an SSRU, two embeddings and a tokenizer of version 3 opens" {
  close <(scores "$ROOT/tests/formats/ssru-v5.safetensors") "$FIXTURES/split.scores" 0.002
}

@test "toolkits: train.sh fine-tunes the model in a folder of Marian's" {
  number_pairs 60 1 >pairs.tsv
  "$ROOT/pipelines/train.sh" pairs.tsv --from "$FIXTURES/listed" -o mine -- --device cpu --threads 1 --max-updates 1
  nmt-ckpt import "$FIXTURES/listed" -o listed
  nmt-ckpt diff listed mine/original.safetensors
}
