#!/usr/bin/env bats
# nmt-bpe.
load helpers
load corpus

@test "bpe: spm_encode agrees, and decode undoes apply" {
  made_up_pairs 800 | tr '\t' '\n' >text
  nmt-bpe learn text --vocab-size 600 --reserve '<2de>' -o bpe
  [[ $(spm_export_vocab --model bpe | wc -l) == 600 ]]
  printf '<2de> ta<2de>ne\n\n  two  spaces \nunseen: ñ 😀\n' >>text
  nmt-bpe -m bpe text >pieces
  spm_encode --model bpe text | cmp - pieces
  [[ $(grep -o ' <2de> ' pieces | wc -l) == 2 ]]
  printf 'a@@ </s> <unk> <0x41> e\342\226\201f\tsecond field\t\n' >>text
  nmt-bpe apply -m bpe text | nmt-bpe decode -m bpe | cmp - text
}

@test "bpe: threads, line ends and marks change neither the model nor the pieces" {
  made_up_pairs 30000 >text
  nmt-bpe learn text --vocab-size 900 --threads 1 -o one
  { printf '\357\273\277' && sed 's/$/\r/' text | head -c -2; } | nmt-bpe learn --vocab-size 900 --threads 4 -o four
  cmp one four
  nmt-bpe -m one text --threads 1 >alone
  nmt-bpe -m one --threads 4 <text | cmp - alone
}

@test "bpe: dropout gives more pieces, which depend on the seed alone" {
  made_up_pairs 5000 >text
  nmt-bpe learn text --vocab-size 600 -o bpe
  nmt-bpe -m bpe text --dropout 0.2 --seed 5 --threads 1 >first
  nmt-bpe -m bpe --dropout 0.2 --seed 5 --threads 3 < <(cat text) | cmp - first
  other_output cat first -- nmt-bpe -m bpe text --dropout 0.2 --seed 6
  nmt-bpe -m bpe text >plain
  (($(wc -w <first) > $(wc -w <plain)))
  nmt-bpe decode -m bpe first | cmp - text
}

@test "bpe: learning stops when the merges run out, and says how many there were" {
  printf 'aa ab\n' >s
  run -0 nmt-bpe learn s --vocab-size 1000 -o bpe
  [[ $output == *'learnt 1 merge '*'stopped at 264 of the 1,000 tokens'* ]]
  [[ $(nmt-bpe -m bpe s) == '▁a a ▁a b' ]]
  run -0 nmt-bpe learn s --format subword-nmt --merges 10 -o codes
  [[ $output == *'stopped at 0 of the 10 merges'* ]]
}

@test "bpe: a line of a million characters without a space is learnt and applied" {
  made_up_pairs 30000 | tr -d ' \t\n.7' >line
  echo >>line
  nmt-bpe learn line --vocab-size 1000 -o bpe
  nmt-bpe -m bpe line >pieces
  (($(wc -w <pieces) < 600000))
  head -c 3000000 pieces | sed 's/ [^ ]*$//' | nmt-bpe decode -m bpe >decoded
  cmp --bytes 100000 decoded line
}

@test "bpe: beyond --memory the rarest words are forgotten, whatever the threads" {
  { made_up_pairs 20000 && seq 300000; } >text
  run -0 nmt-bpe learn text --vocab-size 400 --memory 1M --threads 1 -o one
  [[ $output == *'rarest words were left out'* ]]
  nmt-bpe learn text --vocab-size 400 --memory 1M --threads 3 -o three
  cmp one three
  [[ $(echo tane | nmt-bpe -m one) == '▁tane' ]]
}

@test "bpe: codes honour a vocabulary threshold and reserved words" {
  printf '#version: 0.2\nl o\nlo w</w>\n' >codes
  printf 'low 1\nlo@@ 5\nw 5\n' >counts
  [[ $(echo 'low <2de>' | nmt-bpe -m codes --reserve '<2de>' --vocabulary counts) == 'low <2de>' ]]
  [[ $(echo low | nmt-bpe -m codes --vocabulary counts --vocabulary-threshold 2) == 'lo@@ w' ]]
  [[ $(echo 'lo@@ w l@@ o@@' | nmt-bpe decode -m codes) == 'low lo' ]]
}

@test "bpe: models from spm_train give spm_encode's pieces" {
  made_up_pairs 400 | tr '\t' '\n' >text
  printf 'ｆｕｌｌ  width ñ\n\n' | cat text - >input
  for flags in --model_type=unigram --model_type=bpe \
    '--model_type=bpe --byte_fallback --normalization_rule_name=identity --remove_extra_whitespaces=false'; do
    read -ra options <<<"$flags"
    [[ $flags == *byte* ]] && size=400 || size=100
    spm_train --input text --model_prefix theirs --vocab_size "$size" --hard_vocab_limit=false --num_threads 1 "${options[@]}" 2>/dev/null
    nmt-bpe -m theirs.model input >pieces
    spm_encode --model theirs.model input | cmp - pieces
    same_output nmt-bpe decode -m theirs.model pieces -- spm_decode --model theirs.model pieces
    if [[ $flags == *unigram ]]; then
      fails_with 1 'not a BPE model' nmt-bpe -m theirs.model input --dropout 0.1
    else
      nmt-bpe -m theirs.model input --dropout 1e-12 | cmp - pieces
    fi
  done
}

@test "bpe: a line is answered before the next one comes" {
  printf '#version: 0.2\na b</w>\n' >codes
  mkfifo in out
  nmt-bpe -m codes <in >out 3>&- &
  exec 7>in 8<out
  echo 'ab ba' >&7
  read -r -u 8 answer
  exec 7>&- 8<&-
  wait $!
  [[ $answer == 'ab b@@ a' ]]
}

@test "bpe: bad text, models and flags get one line" {
  printf 'fine\nd\351j\340 vu\n' >latin
  echo 'some plain words here' >text
  fails_with 1 'latin line 2 is not valid UTF-8*iconv' nmt-bpe learn latin --vocab-size 300 -o bpe
  [[ ! -e bpe ]]
  nmt-bpe learn text --vocab-size 300 -o bpe
  fails_with 1 'latin line 2 is not valid UTF-8' nmt-bpe -m bpe latin
  head -c 2000 bpe >short
  fails_with 1 'short is a truncated or damaged' nmt-bpe -m short text
  fails_with 1 'text line 1 is not a merge' nmt-bpe -m text text
  fails_with 2 'at least 261' nmt-bpe learn text --vocab-size 100 -o small
  fails_with 2 'every model has' nmt-bpe learn text --vocab-size 300 --reserve '</s>' -o small
}
