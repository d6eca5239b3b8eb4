#!/usr/bin/env bats
# nmt-clean on plain text: line ends, encodings, rules and outputs.
load helpers

@test "clean: stray separators become spaces, and shift nothing" {
  printf 'red\rfox\nowl\0eye\342\200\250s\n' >s
  printf 'Fuchs\nEu\tle\n' >t
  nmt-clean s t >out
  printf 'red fox\tFuchs\nowl eye s\tEu le\n' | cmp - out
}

@test "clean: CRLF, marks, UTF-16 and compression give the clean file's result" {
  printf 'go on\tweiter\ndéjà vu\tschön\n' >clean
  printf '\357\273\277go on\r\tweiter\r\n\357\273\277déjà vu\tschön' >windows
  iconv -f UTF-8 -t UTF-16 clean >marked
  iconv -f UTF-8 -t UTF-16BE clean | gzip >unmarked
  { head -1 clean | zstd && tail -1 clean | zstd; } >frames
  { head -1 clean | gzip && tail -1 clean | gzip; } >members
  for file in windows marked unmarked frames members; do
    nmt-clean $file | cmp - clean
    nmt-clean <$file | cmp - clean
  done
}

@test "clean: unequal line counts are fatal before any output, but surplus blank lines are not" {
  seq 200000 >s
  seq 199999 >t
  fails_with 1 't has 199,999 lines but s has 200,000*line-aligned' nmt-clean s t
  [[ -z $(nmt-clean s t) ]]
  fails_with 1 '199,999*200,000' nmt-clean <(cat s) <(cat t) -o out
  [[ ! -e out ]]
  printf '200000\n\n \r\n' >>t
  nmt-clean s t | cmp - <(paste s s)
}

@test "clean: a few invalid lines are dropped and counted, and many stop the run" {
  printf 'fine\nd\351j\340 vu\n' >s
  printf 'gut\nschon\n' >t
  fails_with 1 's line 2 is not valid UTF-8*iconv' nmt-clean t s
  seq 50 | tee -a s >>t
  run -0 nmt-clean s t -o out
  [[ $output == *'s line 2'*'kept 51 of 52 pairs; dropped 1 with invalid UTF-8'* ]]
}

@test "clean: each rule drops its pairs, and --dropped lists them" {
  printf 'a b\tc d\n\tx\na\tb c\na b c d e f\tg h i\na b\tc d e f g\nabcdefg h\ti j\na  b\tc d\nheld out\tx y\nu v\tauch das\na\tb\tc\n' >in
  printf 'held  out\r\n' >test.en
  printf 'other\tauch das\n' >valid.tsv
  nmt-clean in --min-words 2 --max-words 5 --max-ratio 2 --max-word-chars 6 --dedup --exclude test.en \
    --exclude valid.tsv --dropped dropped >out
  [[ $(<out) == $'a b\tc d' ]]
  [[ $(cut -f1,2 dropped | xargs) == 'empty 2 too-short 3 too-long 4 ratio 5 long-word 6 duplicate 7 excluded 8 excluded 9 columns 10' ]]
}

@test "clean: a sentence without spaces is not one word" {
  printf 'We are going to Shanghai tomorrow to see some of our old friends.\t我们明天去上海看一些老朋友。\n' >in
  nmt-clean in --max-ratio 2 | cmp - in
}

@test "clean: keeping nothing is an error that names the limit" {
  printf '%070000d\n' 7 >s
  fails_with 1 'nothing*1 over --max-word-chars 1000' nmt-clean s s -o out
  [[ ! -e out ]]
}

@test "clean: --mono takes one language" {
  printf ' a\tb \n\na b\nc\n' | nmt-clean --mono --dedup >out
  printf 'a b\nc\n' | cmp - out
  printf 'Hello, you.\nSo, here we are.\n' >plain
  fails_with 1 'no tab*--mono' nmt-clean plain
}

@test "clean: threads change nothing" {
  seq 150000 | awk '{ print "a " $1 % 100000 "\tb" }' >in
  nmt-clean in --dedup --threads 5 | cmp - <(head -100000 in)
}

@test "text tools: a missing, empty, truncated or foreign file gets one line" {
  seq 20000 | sed 's/$/\tx/' >whole
  gzip <whole | head -c 9000 >cut.gz
  zstd <whole | head -c 3000 >cut.zst
  printf '\3757zXZ\0rest' >other.xz
  : >empty
  for tool in nmt-clean nmt-shuffle 'nmt-bpe learn --vocab-size 300' 'nmt-shard --vocab dict'; do
    printf 'x 1\n' >dict
    read -ra command <<<"$tool"
    fails_with 1 'cannot open missing' "${command[@]}" missing -o out
    fails_with 1 'empty*check the step' "${command[@]}" empty -o out
    fails_with 1 'cut.gz is truncated' "${command[@]}" cut.gz -o out
    fails_with 1 'cut.zst is truncated' "${command[@]}" cut.zst -o out
    fails_with 1 'xzcat' "${command[@]}" other.xz -o out
    [[ ! -e out && -z $(find . -name '.nmt-*') ]]
  done
}

@test "text tools: a full disk is an error, and a closed pipe is not" {
  seq 200000 | sed 's/$/\tx/' >in
  nmt-bpe learn in --vocab-size 300 -o bpe
  for tool in nmt-clean nmt-shuffle 'nmt-bpe -m bpe'; do
    fails_with 1 'No space left' sh -c "$tool in >/dev/full"
    run -0 bash -o pipefail -c "$tool in | head -c 1 >/dev/null"
    [[ -z $output ]]
  done
}

@test "text tools: an endless line is refused in bounded memory" {
  for tool in nmt-clean nmt-shuffle 'nmt-bpe learn --vocab-size 300 -o out' 'nmt-shard -o out'; do
    fails_with 1 'line 1 is over the limit of 4 MiB' sh -c "tr '\0' a </dev/zero 2>/dev/null | $tool"
  done
}

@test "text tools: the help ends with an example, and wrong usage is status 2" {
  for tool in nmt-{clean,shuffle,bpe,shard,score}; do
    [[ $("$tool" --help | tail -2) == Example:*"$tool"* ]]
    fails_with 2 "see $tool --help" "$tool" --no-such-flag
  done
}

@test "clean: --header yes is refused for aligned files, whose first line would be kept" {
  echo English >en
  echo German >de
  fails_with 2 'tail -n +2' nmt-clean en de --header yes
}
