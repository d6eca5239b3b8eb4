#!/usr/bin/env bats
# nmt-score.
load helpers

texts() {
  printf 'The cat sat on the mat.\nIt costs 3.50 euros, they say.\n' >ref
  printf 'the cat sat on a mat.\nIt costs 3.50 euros, we hear.\n' >hyp
}

@test "score: the figures are sacreBLEU's, with a signature" {
  texts
  # sacrebleu 2.6.0: sacrebleu ref -i hyp -m bleu chrf -w 6, and with -lc
  [[ $(nmt-score ref --json <hyp) == '{"bleu": 43.1941'*', "chrf": 65.8360'*'"signature": "nrefs:1|case:mixed|eff:no|tok:13a|smooth:exp|'* ]]
  [[ $(nmt-score ref --lowercase <hyp) == 'BLEU 52.3 '*'case:lc'* ]]
  cp hyp second
  [[ $(nmt-score ref second <hyp) == 'BLEU 100.0 '*nrefs:2*'chrF2 100.0'* ]]
}

@test "score: a mark, CRLF, UTF-16 and surplus blank lines change nothing" {
  texts
  { sed 's/$/\r/' ref && echo; } | iconv -f UTF-8 -t UTF-16 >windows
  [[ $(nmt-score windows --json <hyp) == "$(nmt-score ref --json <hyp)" ]]
}

@test "score: unequal line counts and empty input are refused" {
  texts
  fails_with 1 'standard input has 1 line but ref has 2' nmt-score ref < <(head -1 hyp)
  fails_with 1 'standard input is empty' nmt-score ref </dev/null
}

@test "score: segmented, tokenised, decomposed or unspaced text gets a warning" {
  echo 'a small, red box.' >ref
  run -0 nmt-score ref <<<'a sm@@ all , red box .'
  [[ $output == *'standard input looks segmented'* ]]
  run -0 nmt-score ref <<<'a small , red box .'
  [[ $output == *'standard input looks tokenised'* ]]
  run -0 nmt-score ref <<<'一个红色的小盒子。'
  [[ $output == *'--tokenize zh'* ]]
  run -0 nmt-score ref <<<$'a small cafe\xCC\x81.'
  [[ $output == *'accents as separate characters'* ]]
  run -0 nmt-score ref <<<'a small, blue box.'
  [[ $output != *warning* ]]
}

@test "score: --compare scores another system and tests the difference" {
  texts
  cp hyp same
  [[ $(nmt-score ref --compare same --json <hyp) == *'"compare": {"bleu": 43.1941'*'"bleu_p": 1, '*'"bleu_interval": [0, 0]'* ]]
  # A sample of two lines is often one line twice, so the interval runs between sacreBLEU's 27.05 and 54.11, less 100.
  [[ $(nmt-score ref --compare ref <hyp) == *'compared system: BLEU 100.0; the input differs by -56.81 (95% interval -72.95 to -45.89, '* ]]
}

@test "score: several --compare files are each compared, by name" {
  texts
  cp hyp 'a "b"'
  run -0 nmt-score ref --compare 'a "b"' --compare ref <hyp
  [[ $output == *'compared system a "b": BLEU 43.2; the input differs by +0.00'*'compared system ref: BLEU 100.0; the input differs by -56.81'* ]]
  nmt-score ref --compare 'a "b"' --compare ref --json <hyp |
    jq --exit-status '(.comparisons | map([.name, (.bleu | round)])) == [["a \"b\"", 43], ["ref", 100]] and .compare == .comparisons[1]'
}
