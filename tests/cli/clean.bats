#!/usr/bin/env bats
# nmt-clean on plain text: line ends, encodings, rules and outputs.
load helpers
load clean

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
  { head -1 clean | bzip2 -1 && tail -1 clean | bzip2; } >streams
  xz <marked >packed
  zstd --long=31 <clean >long
  iconv -f UTF-8 -t UTF-32 clean >wide
  mkdir __MACOSX && touch README __MACOSX/._clean && cp clean größe && zip -qr zipped.zip README größe __MACOSX
  fails_with 1 'unmarked *UTF-16 with no byte-order mark*--encoding UTF-16' nmt-clean unmarked
  fails_with 1 'unmarked *UTF-16 with no byte-order mark*iconv' nmt-shuffle unmarked
  nmt-clean unmarked --encoding UTF-16BE | cmp - clean
  for file in windows marked frames members streams packed long wide zipped.zip; do
    nmt-clean $file | cmp - clean
    nmt-clean <$file | cmp - clean
    dd if=$file bs=3 status=none | nmt-clean | cmp - clean
  done
}

@test "clean: unequal line counts are fatal before any output, but surplus blank lines are not" {
  seq 200000 >s
  seq 199999 >t
  fails_with 1 't has 199,999 lines but s has 200,000*line-aligned' nmt-clean s t
  run -1 --separate-stderr nmt-clean s t
  [[ -z $output ]]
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
  seq 20000 | sed 's/$/ a\tx/' >whole
  head -c 9000 <(gzip <whole) >cut.gz
  head -c 3000 <(zstd <whole) >cut.zst
  head -c 1000 <(xz <whole) >cut.xz
  : >empty
  for tool in nmt-clean nmt-shuffle 'nmt-bpe learn --vocab-size 300' 'nmt-shard --vocab dict'; do
    printf 'x 1\n' >dict
    read -ra command <<<"$tool"
    fails_with 1 'cannot open missing' "${command[@]}" missing -o out
    fails_with 1 'empty*check the step' "${command[@]}" empty -o out
    fails_with 1 'cut.gz is truncated' "${command[@]}" cut.gz -o out
    fails_with 1 'cut.zst is truncated' "${command[@]}" cut.zst -o out
    fails_with 1 'cut.xz is truncated' "${command[@]}" cut.xz -o out
    [[ ! -e out && -z $(find . -name '.nmt-*') ]]
  done
}

@test "text tools: a full disk is an error, and a closed pipe is not" {
  seq 200000 | sed 's/$/ a\tx/' >in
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

@test "text tools: damaged compressed data is never taken for text" {
  seq 20000 | sed 's/$/ a\tx/' >whole
  for packer in gzip zstd xz bzip2 'zip -q'; do
    $packer <whole >packed
    for place in 1000 2000 3000; do
      cp packed damaged
      printf '\125\252' | dd of=damaged bs=1 seek=$place conv=notrunc status=none
      run -1 nmt-shuffle damaged -o out
    done
  done
  { bzip2 <whole && bzip2 <whole | tr B b; } >second
  fails_with 1 'damaged after a whole stream' nmt-clean second
}

@test "text tools: data that expands hugely is refused" {
  printf '%04000d\n' 0 | sed 's/0/a/g; s/a/a\t/' >line
  head -c 10000000 <(yes "$(<line)") >part
  for packer in zstd 'xz -0'; do
    $packer <part >packed
    for _ in {1..100}; do cat packed; done >huge
    fails_with 1 'beyond the limit of 200 times' nmt-clean huge
  done
}

@test "clean: a zip of two languages needs --langs, and Parquet is named with a cure" {
  echo Go. >books.de-en.en && echo Geh. >books.de-en.de && echo 1 >books.de-en.ids && echo Free. >LICENSE
  zip -q opus.zip books.* LICENSE
  gives 'Go.|Geh.' opus.zip --langs en,de
  fails_with 1 'holds books.de-en.de, books.de-en.en, books.de-en.ids;*--langs' nmt-clean opus.zip
  fails_with 1 'holds books*unzip -p' nmt-shuffle opus.zip
  printf 'PAR1\25\4\25\0\0\0PAR1' >table
  fails_with 1 'Parquet*read_parquet' nmt-clean table
}

@test "clean: another encoding is never guessed, and --encoding reads it" {
  for sample in 'WINDOWS-1251:Привет, мир.' 'GB18030:你好，世界😀。' 'Shift_JIS:表示します。'; do
    printf 'Hello.\t%s\n' "${sample#*:}" | iconv -t "${sample%%:*}" >pairs
    fails_with 1 'not valid UTF-8*--encoding NAME' nmt-clean pairs
    run -1 nmt-clean pairs
    [[ $output != *1252* ]]
    gives "Hello.|${sample#*:}" pairs --encoding "${sample%%:*}"
    gives "Hello.|${sample#*:}" <(printf '\357\273\277Hello.\n') <(cut -f 2 pairs) --encoding "${sample%%:*}"
  done
  fails_with 2 'iconv -l' nmt-clean pairs --encoding klingon
}

@test "clean: files of pairs are not taken for one language's, here or by nmt-score" {
  printf 'Go.\tGeh.\nRun.\tLauf.\n' >pairs
  printf '1\tGeh.\n2\tLauf.\n' >ids
  cut -f 2 pairs >plain
  fails_with 1 'pairs has a tab*cut*cat' nmt-clean pairs pairs
  fails_with 1 'ids has a tab*cut' nmt-clean plain ids
  fails_with 1 'pairs has a tab*cut' nmt-clean --mono pairs
  fails_with 1 'pairs has a tab*cut' nmt-score pairs <plain
  gives 'Go. Geh./Run. Lauf.' --mono pairs --format text
  tr '\t' , <pairs >pairs.csv
  sed 's/\t/ ||| /' pairs >bars
  sed 's/\(.*\)\t\(.*\)/{"en": "\1", "de": "\2"}/' pairs >json
  for file in pairs.csv bars json; do
    fails_with 1 "$file*name it alone" nmt-clean plain $file
    fails_with 1 "$file*cut -f 2" nmt-score $file <plain
  done
}

@test "clean: each kind of damage is counted, and repaired or dropped only when asked" {
  printf '%s\t%s\n' 'It &apos;s' 'Es ist' Green 'GrÃ¼n' Hello '??????' Go. '#N/A' 'The same.' 'The same.' Space $'\xE2\x80\x8B' Fine. Gut. >in
  nmt-clean in | cmp - <(grep -v Space in)
  says '1 pair with garbled*line 2*1 pair with characters lost*line 3*1 pair with a spreadsheet*line 4*1 pair with escapes*line 1*--unescape*1 pair whose target is a copy*line 5*1 with a side of invisible' in
  gives "It 's|Es ist/Fine.|Gut." in --unescape --drop-damaged --dropped dropped
  [[ $(cut -f 1,2 dropped | xargs) == 'damaged 2 damaged 3 damaged 4 damaged 5 invisible 6' ]]
  gives 'a b|c' --unescape <<<$'a&#9;b\tc&#10;'
}

@test "clean: --exclude finds held-out pairs that are reversed or tagged" {
  printf '<2de> Go.\tGeh.\nRun.\tLauf.\n<b>Stop</b>\t<b>Halt</b>\n' >held
  printf '%s\t%s\n' '<2en> Geh.' Go. '<2fr> Go.' Va. '>>en<< <bt> Lauf.' Hurry. Geh. Walk. '<2de> <b>Stop</b>' Stopp \
    'Stop</b>' Aus '<2de> Go on.' 'Geh weiter.' >in
  gives 'Stop</b>|Aus/<2de> Go on.|Geh weiter.' in --exclude held
}
