#!/usr/bin/env bats
# The text tools against outside programs and real data. NMT_DATA names the data, and NMT_PEERS the peers' folder.
load needs

@test "bpe: in four scripts spm_encode agrees, and decode undoes apply" {
  needs_data scripts
  nmt-bpe learn "$NMT_DATA"/scripts/* --vocab-size 8000 -o all
  nmt-bpe learn "$NMT_DATA/scripts/ntrex.en" --vocab-size 2000 -o english
  for model in all english; do
    for file in "$NMT_DATA"/scripts/*; do
      nmt-bpe -m $model "$file" >pieces
      spm_encode --model $model "$file" | cmp - pieces
      nmt-bpe decode -m $model pieces | cmp - "$file"
    done
  done
}

@test "bpe: published subword-nmt codes are learnt and applied byte for byte" {
  needs_data bpe
  nmt-bpe learn "$NMT_DATA/bpe/sample.en" --format subword-nmt --merges 1000 -o codes
  cmp codes "$NMT_DATA/bpe/sample.codes"
  nmt-bpe -m codes "$NMT_DATA/bpe/sample.en" | cmp - "$NMT_DATA/bpe/sample.segmented.en"
  for side in en de; do
    nmt-bpe -m "$NMT_DATA/bpe/multi30k.codes" "$NMT_DATA/multi30k-tok/test2016.$side" |
      cmp - "$NMT_DATA/bpe/multi30k-test2016.segmented.$side"
  done
}

@test "bpe: subword-nmt agrees in four scripts, and with a vocabulary threshold" {
  needs_data scripts
  needs_peer subword-nmt
  head -qn 300 "$NMT_DATA"/scripts/* | nmt-clean --mono --max-words 999 | sed 's/\xC2\xA0/ /g' >train
  tail -qn 300 "$NMT_DATA"/scripts/* >held
  nmt-bpe learn train --format subword-nmt --merges 1500 -o codes
  subword-nmt learn-bpe -s 1500 <train | cmp - codes
  nmt-bpe -m codes train | subword-nmt get-vocab >counts
  subword-nmt apply-bpe -c codes --vocabulary counts --vocabulary-threshold 8 <held >theirs
  nmt-bpe -m codes held --vocabulary counts --vocabulary-threshold 8 | cmp - theirs
}

@test "clean: a real Tatoeba export and a real TMX file are read whole" {
  needs_data formats
  nmt-clean "$NMT_DATA/formats/tatoeba-en-zh.tsv" --columns 1,2 >pairs
  [[ $(wc -l <pairs) == 3000 && $(head -1 pairs) == $'Hi.\t嗨。' ]]
  [[ $(nmt-clean "$NMT_DATA/formats/tico19.en-fr.tmx" --max-words 999 | wc -l) == 3071 ]]
}
