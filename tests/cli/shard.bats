#!/usr/bin/env bats
# nmt-shard, and the stored formats of the text tools.
load helpers
load corpus

segmented() {
  made_up_pairs "$1" >text
  nmt-bpe learn text --vocab-size 600 -o bpe
  nmt-bpe -m bpe text >pieces
}

@test "shard: the pairs come back, and the manifest counts them" {
  segmented 5000
  nmt-shard --vocab bpe -o shards <pieces
  nmt-shard dump shards | nmt-bpe decode -m shards | cmp - text
  nmt-shard inspect shards --json >manifest
  grep -q '"pairs": 5000,' manifest
  tokens=$(cut -f1 pieces | tr ' ' '\n' | wc -l)
  jq --exit-status ".source | .tokens == $tokens and .text_bytes == $(cut -f1 text | tr -d '\n' | wc -c) and .unknown == 0" manifest
  [[ $(nmt-shard inspect shards) == *'5,000'*'600 tokens'*SentencePiece* ]]
}

@test "shard: equal input gives equal bytes, whatever the threads, names or form" {
  segmented 9000
  nmt-bpe -m bpe text | nmt-shard --threads 4 -o a
  nmt-shard <(cut -f1 pieces) <(cut -f2 pieces | gzip) --threads 1 -o deep/b/
  diff -r a deep/b
  nmt-shard dump a | cmp - pieces
}

@test "shard: with another folder's vocabulary, new tokens are unknown and raw text is refused" {
  printf '▁a ▁b\t▁c\n' | nmt-shard -o train
  run -0 nmt-shard --vocab train -o valid < <(printf '▁c ▁d\t▁a </s>\n')
  [[ $output == *'50.000% unknown'* ]]
  [[ $(nmt-shard dump valid) == $'▁c <unk>\t▁a <unk>' ]]
  fails_with 1 'not segmented*nmt-bpe' nmt-shard --vocab train -o raw < <(printf 'a b\tc\n')
}

@test "shard: text that is raw, segmented twice or by another tokenizer is refused" {
  segmented 300
  nmt-bpe learn text --format subword-nmt --merges 40 -o codes
  nmt-bpe -m codes text | nmt-shard --vocab codes -o coded
  cmp codes coded/tokenizer.model
  made_up_pairs 3000 2 | nmt-bpe learn --vocab-size 1500 -o other
  for vocabulary in bpe coded codes; do
    fails_with 1 'text is not segmented*nmt-bpe' nmt-shard text --vocab $vocabulary -o out
    fails_with 1 'segmented twice' nmt-shard --vocab $vocabulary -o out < <(nmt-bpe -m $vocabulary text | nmt-bpe -m $vocabulary)
  done
  fails_with 1 'not segmented' nmt-shard pieces --vocab coded -o out
  fails_with 1 'line * which the tokenizer of bpe cannot make' nmt-shard --vocab bpe -o out < <(nmt-bpe -m other text)
  [[ ! -e out ]]
}

@test "shard: a fairseq dictionary gives the ids" {
  printf 'b@@ 9\na 5\n' >dict.txt
  printf 'a\tb@@ a\n' | nmt-shard --vocab dict.txt -o shards
  [[ $(tail -n +2 shards/vocabulary.txt | xargs) == 'b@@ a' ]]
  fails_with 1 'holds no tokenizer' nmt-bpe -m shards dict.txt
}

@test "shard: a line that is no pair is refused, and the earlier folder stays" {
  printf '▁a\t▁b\n\n' | nmt-shard -o shards
  fails_with 1 'line 2 has 0 tabs' nmt-shard -o shards < <(printf '▁c\t▁d\n▁e\n')
  fails_with 1 'line 1 has 2 tabs' nmt-shard -o shards < <(printf '▁c\t▁d\t▁e\n')
  fails_with 1 'line 2 is not valid UTF-8' nmt-shard -o shards < <(printf '▁c\t▁d\n▁d\351\t▁e\n')
  fails_with 1 'line 1 is not valid UTF-8' nmt-shard --vocab shards -o shards < <(printf '▁a\t▁d\351\n')
  fails_with 1 '1 line but*has 2' nmt-shard <(echo ▁a) <(printf '▁a\n▁b\n') -o shards
  [[ $(nmt-shard dump shards) == $'▁a\t▁b' && $(ls -A) == shards ]]
}

@test "shard: only a shard folder is replaced" {
  printf '▁a\t▁b\n' | nmt-shard -o shards
  ln -s shards link
  printf '▁c\t▁d\n' | tee pairs | nmt-shard -o link
  [[ -L link && $(nmt-shard dump shards) == $'▁c\t▁d' ]]
  touch shards/notes
  fails_with 1 "holds 'notes'" nmt-shard pairs -o shards
  mkdir mine
  touch mine/tokenizer.model
  fails_with 1 "holds 'tokenizer.model'" nmt-shard pairs -o mine
  fails_with 1 'is a file' nmt-shard pairs -o pairs
  [[ -e shards/notes && -e mine/tokenizer.model ]]
}

@test "shard: a killed or failed run leaves no folder, and the next one clears up" {
  segmented 20000
  mkdir out
  mkfifo pipe
  nmt-shard pipe -o out/shards 3>&- &
  exec 8>pipe
  cat pieces pieces >&8
  kill -KILL $!
  wait $! || true
  exec 8>&-
  [[ ! -e out/shards ]]
  fails_with 1 'File too large' bash -c 'ulimit -f 50; nmt-shard pieces -o out/shards'
  [[ -z $(ls -A out) ]]
}

@test "shard: damage and a swapped vocabulary are named" {
  segmented 300
  nmt-shard pieces -o shards
  printf X | dd of=shards/shard-00000.bin bs=1 seek=99 conv=notrunc
  fails_with 1 'shard-00000.bin is truncated or damaged' nmt-shard inspect shards
  sed -i '2{h;d};3G' shards/vocabulary.txt
  fails_with 1 'vocabulary.txt is not the one' nmt-shard dump shards
  fails_with 1 'not a shard folder' nmt-shard inspect .
}

@test "formats: version 1 of the tokenizer and the shards opens, and a newer one is refused" {
  printf 'the red fox\tder rote Fuchs\nthe owl\tdie Eule\n' >text
  nmt-shard dump "$ROOT/tests/formats/shards-v1" >pieces
  nmt-bpe -m "$ROOT/tests/formats/tokenizer-v1.model" text | cmp - pieces
  nmt-bpe decode -m "$ROOT/tests/formats/shards-v1" pieces | cmp - text
  cp -r "$ROOT/tests/formats/shards-v1" newer
  sed -i 's/"version": 1/"version": 2/' newer/manifest.json
  fails_with 1 'shard format 2*upgrade' nmt-shard inspect newer
  printf '\330\341\003\004' >>newer/tokenizer.model # field 7707, the version, again
  fails_with 1 'tokenizer format 4*upgrade' nmt-bpe -m newer/tokenizer.model text
}
