#!/usr/bin/env bats
# What nmt-train is fed: several folders in their shares, transforms, language tags, and a tokenizer that does not fit.
load training

TRANSFORMS=(--augment all --augment words:0.1 --augment copy:0.1 --bpe-dropout 0.1 --both-directions 0.05)
RELEASE=$ROOT/tests/formats/release-3d6f524

setup_file() { make_number_shards; }

# shards NAME [TOKENIZER]: from the pairs on standard input.
shards() { nmt-bpe -m "${2:-$DATA/bpe}" | nmt-shard --vocab "${2:-$DATA/bpe}" -o "$1"; }
format_of() { grep -ao '"nmt.format_version":"[0-9]*"' "$1" | tr -dc 0-9; }

@test "feed: every update has a small folder in its share" {
  # Sources of 1 and 2 subwords, so that the tokens of an update tell the folders apart.
  head -n 200 <(yes $'one\teins') | shards small
  head -n 150000 <(yes $'two two\tzwei') | shards big
  nmt-train --data small --data big:0.004 "${MODEL[@]}" --batch-tokens 80 --log-every 1 --max-epochs 2 -o run
  [[ $(logged run train '"\(.pairs) \(.source_tokens)"' | uniq -c | xargs) == "40 40 110" ]]
}

@test "feed: with two folders and all transforms, a resume and three ranks give the same run" {
  flags=(--data "$DATA/valid:2.5" "${TRANSFORMS[@]}" --max-updates 8 --precision fp32 --optimizer adamw)
  train 1 whole "${flags[@]}"
  run -75 train 1 parts "${flags[@]}" --stop-after 2
  train 1 parts --data "$DATA/valid:2.5"
  same_losses whole parts 8 0
  needs_mpi
  run -75 train 3 ranks "${flags[@]}" --stop-after 5
  train 1 ranks "${flags[@]}"
  same_losses whole ranks 8 1e-4
}

@test "feed: a sampled softmax gives the same run on three ranks and across a resume, and validates with the whole one" {
  flags=(--valid "$DATA/valid" --max-updates 8 --precision fp32 --optimizer adamw)
  train 1 whole "${flags[@]}" --softmax-share 0.1
  run -75 train 1 parts "${flags[@]}" --softmax-share 0.1 --stop-after 2
  train 1 parts
  same_losses whole parts 8 0
  train 1 still "${flags[@]}" --lr 0
  train 1 still-sampled "${flags[@]}" --lr 0 --softmax-share 0.1
  other_output logged still train .loss -- logged still-sampled train .loss
  [[ $(logged still valid '.loss > 0') == true ]]
  same_output logged still valid .loss -- logged still-sampled valid .loss
  needs_mpi
  run -75 train 3 ranks "${flags[@]}" --softmax-share 0.1 --stop-after 5
  train 1 ranks
  same_losses whole ranks 8 1e-4
}

@test "feed: subwords in capitals learn from their twins, alike on three ranks and across a resume" {
  nmt-bpe learn "$DATA/train.tsv" --vocab-size 400 --capitals 0.5 -o cased
  shards plain cased <"$DATA/train.tsv"
  flags=(--data plain "${MODEL[@]}" --augment capitals:0.02 --batch-tokens 40 --log-every 1 --max-updates 12 --precision fp32 --optimizer adamw)
  nmt-train "${flags[@]}" -o whole
  # With no pair in capitals, the twins are all that differs.
  nmt-train "${flags[@]}" --augment capitals:1e-9 -o twins
  nmt-train "${flags[@]}" --augment capitals:0 -o apart
  same_output logged twins train .tokens -- logged apart train .tokens
  other_output logged twins train .loss -- logged apart train .loss
  needs_mpi
  run -75 mpirun --oversubscribe --bind-to none -n 3 nmt-train "${flags[@]}" --stop-after 8 -o ranks
  nmt-train "${flags[@]}" -o ranks
  same_losses whole ranks 12 1e-5
}

@test "feed: transforms change an update's tokens, but not its pairs, the validation set or the training sample" {
  flags=(--valid "$DATA/valid" --max-updates 3 --lr 0)
  train 1 plain "${flags[@]}"
  train 1 changed "${flags[@]}" "${TRANSFORMS[@]}"
  same_output logged plain train '[.pairs, .epoch]' -- logged changed train '[.pairs, .epoch]'
  other_output logged plain train .tokens -- logged changed train .tokens
  [[ $(logged plain valid '.train_loss > 0') == true ]]
  same_output logged plain valid '[.loss, .train_loss]' -- logged changed valid '[.loss, .train_loss]'
}

@test "feed: a stored run of format 4 resumes with its folders in their shares, and its transforms" {
  cp -r "$RELEASE"/shards-{codes,valid} "$ROOT/tests/formats/run-v4" .
  [[ $(format_of run-v4/ckpt-00000004.safetensors) == 4 ]]
  nmt-train --data shards-codes --data shards-valid:0.5 --device cpu --threads 1 -o run-v4
  # Its pairs come in another order now, so only their sum is as it was, within noise.
  logged run-v4 train '"\(.update) \(.pairs) \(.source_tokens) \(.tokens)"' | paste run-v4/expected - |
    awk '$1 != $5 { wrong = 1 } { was += $4; is += $8 } END { print was, is; exit wrong || NR != 12 || (was - is) ^ 2 > (was / 10) ^ 2 }'
  [[ $(logged run-v4 start '.settings | "\(.augment) \(."bpe-dropout")"' | uniq) == "all 0.1" ]]
}

@test "feed: transforms keep the text and the prefix or tags of each imported family, and work with codes" {
  local fixtures=$ROOT/tests/fixtures/pretrained
  for family in t5 madlad marian m2m100 nllb; do
    mapfile -t given < <(jq --raw-output '.flags[]' "$fixtures/$family.json")
    nmt-ckpt import "$fixtures/$family" "${given[@]}" -o $family.model
    shards shards-$family $family.model <"$DATA/valid.tsv"
  done
  nmt-bpe learn "$DATA/train.tsv" --format subword-nmt --merges 12 -o codes
  shards shards-codes codes <"$DATA/valid.tsv"
  for kind in t5 madlad marian m2m100 nllb codes; do
    echo "$kind"
    folder=shards-$kind
    nmt-shard dump $folder >stored
    nmt-bpe decode -m $folder stored >text
    # A pair becomes what nmt-bpe makes of its text without the stops, unless <unk> has taken a part of that text.
    sed 's/\.//g' "$DATA/valid.tsv" | nmt-bpe -m $folder | paste -d '\n' stored - |
      awk 'NR % 2 { stored = $0; next } { print stored ~ /<unk>/ ? stored : $0 }' >expected
    run -1 cmp -s stored expected
    nmt-shard dump $folder --augment punctuation:1 | diff - expected
    if [[ $kind == m2m100 || $kind == nllb || $kind == codes ]]; then
      nmt-shard dump $folder --bpe-dropout 0.5 >dropped
      (($(wc -w <dropped) > $(wc -w <stored)))
      nmt-bpe decode -m $folder dropped | diff - text
    else
      fails_with 2 'not a BPE model' nmt-shard dump $folder --bpe-dropout 0.5
    fi
  done
}

@test "feed: a transform that cannot work is refused with the cause" {
  refused() { fails_with 2 "$1" nmt-train "${MODEL[@]}" --max-updates 1 -o run "${@:2}"; }
  refused 'capitals*' --data "$DATA/train" --augment shouting
  refused '--augment*2' --data "$DATA/train" --augment typos:2
  refused 'takes no rate' --data "$DATA/train" --augment all:0.5
  refused 'not a BPE model' --data "$RELEASE/shards-unigram" --bpe-dropout 0.1
  refused 'no tokenizer*-m BPE' --data "$RELEASE/shards-words" --augment all
  sed 's/^/<2de> /' "$DATA/valid.tsv" | shards tagged
  refused '<2de>*wrong tag' --data tagged --both-directions 1
  nmt-ckpt import "$ROOT/tests/fixtures/pretrained/t5" --prefix 'translate:' -o t5
  shards prefixed t5 <"$DATA/valid.tsv"
  refused 'imported model*prefix' --data prefixed --both-directions 1
  [[ ! -e run ]]
}

@test "feed: language tags stay whole from nmt-bpe to nmt-translate, and choose the language" {
  number_pairs 600 4 | awk -F '\t' '{ print "<2de> " $1 "\t" $2; print "<2en> " $1 "\t" $1 }' >tagged.tsv
  run -0 nmt-bpe learn tagged.tsv --vocab-size 400 -o bpe
  [[ $output == *"2 language tags whole: <2de> <2en>"* ]]
  [[ $(echo '<2en> one' | nmt-bpe -m bpe) == '▁ <2en> ▁one' ]]
  shards tagged bpe <tagged.tsv
  nmt-train --data tagged "${MODEL[@]}" --max-updates 300 --lr 0.02 --augment all -o run
  for protection in --no-protect --no-split; do
    printf '<2%s> two two.\n' de en | nmt-translate run $protection --device cpu >out
    grep -Eq '^(eins|zwei|drei|vier|fünf|sechs|sieben|acht|neun|zehn| )+\.$' <(head -n 1 out)
    grep -Eq '^(one|two|three|four|five|six|seven|eight|nine|ten| )+\.$' <(tail -n 1 out)
  done
  run -0 nmt-bpe -m "$DATA/bpe" tagged.tsv -o cut
  [[ $output == *"warning: the tag <2de> is cut"* ]]
}

@test "feed: text in a script that the tokenizer lacks is counted in bytes, with a warning before training" {
  # Each source is a mark of a space, and six letters of two bytes; each target is one subword.
  head -n 20 <(yes $'привет\teins') >russian.tsv
  run -0 shards russian <russian.tsv
  [[ $output == *"85.714% single bytes"*"warning: 92% of the source tokens are single bytes, at 13 tokens a sentence"* ]]
  [[ $(nmt-shard inspect russian --json | jq -c '[.source, .target] | map(.byte_tokens)') == '[240,0]' ]]
  run -0 nmt-train --data russian "${MODEL[@]}" --max-updates 1 -o run
  [[ $output == *"warning: in russian, 92% of the source tokens are single bytes"*"recipe:"* ]]
  run -0 train 1 fitting --max-updates 1
  [[ $output != *bytes* ]]
}

@test "feed: nmt-bpe learn --capitals learns words in capitals too" {
  [[ $(echo 'FÜNF fünf' | nmt-bpe -m "$DATA/bpe" | wc -w) -gt 5 ]]
  nmt-bpe learn "$DATA/train.tsv" --vocab-size 500 --capitals 0.1 -o bpe
  [[ $(echo 'FÜNF fünf' | nmt-bpe -m bpe) == '▁FÜNF ▁fünf' ]]
}
