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
  [[ $(nmt-score ref --json <hyp) == '{"bleu":43.1941'*',"chrf":65.8360'*'"signature":"nrefs:1|case:mixed|eff:no|tok:13a|smooth:exp|'* ]]
  [[ $(nmt-score ref --lowercase <hyp) == 'BLEU 52.3 '*'case:lc'* ]]
  cp hyp second
  [[ $(nmt-score ref second <hyp) == 'BLEU 100.0 '*nrefs:2*'chrF2 100.0'* ]]
}

@test "score: chrF++ and the scores of sentences are sacreBLEU's" {
  texts
  echo 'Yes, please.' >>ref
  echo 'Yes.' >>hyp
  # sacrebleu 2.6.0: sacrebleu ref -i hyp -m chrf --chrf-word-order 2, and each metric with --sentence-level
  [[ $(nmt-score ref --chrf-word-order 2 <hyp) == *'chrF2++ 58.2 '*'|nw:2|'* ]]
  [[ $(nmt-score ref --sentences <hyp | xargs) == '32.17 62.11 54.11 68.20 26.01 19.56' ]]
  nmt-score ref --sentences --json <hyp | jq --exit-status --slurp 'map(.bleu | floor) == [32, 54, 26]'
  fails_with 2 'leave out --compare' nmt-score ref --sentences --compare ref <hyp
}

@test "score: a mark, CRLF, UTF-16 and surplus blank lines change nothing" {
  texts
  { sed 's/$/\r/' ref && echo; } | iconv -f UTF-8 -t UTF-16 >windows
  score() { nmt-score "$1" --json <hyp; }
  same_output score windows -- score ref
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
  [[ $output == *"'zh'"*--tokenize* ]]
  run -0 nmt-score ref <<<$'a small cafe\xCC\x81.'
  [[ $output == *'accents as separate characters'* ]]
  run -0 nmt-score ref <<<'a small, blue box.'
  [[ $output != *warning* ]]
}

@test "score: --tokenize auto suits the references, whatever the translations are, and the signature names it" {
  chosen() { nmt-score <(echo "$1") --tokenize auto --json <<<"${2:-A box.}" | jq -r '.signature | split("|")[3]'; }
  [[ $(chosen '一个红色的小盒子。') == tok:zh && $(chosen '无法打开 Windows 的 config 文件。') == tok:zh ]]
  [[ $(chosen '小さな赤い箱です。') == tok:char && $(chosen 'กล่องสีแดงใบเล็ก') == tok:char ]]
  [[ $(chosen '작은 빨간 상자.') == tok:13a && $(chosen 'The word 盒子 means a box.') == tok:13a ]]
  [[ $(chosen '12.' '一个盒子。') == tok:13a ]]
  # 8 of 9 characters, 6 of 8 pairs, 4 of 7 triples and 2 of 6 runs of four match: 100 * (8 / 63)^(1/4).
  echo '一个红色的小盒子。' >ref
  [[ $(nmt-score ref --tokenize auto <<<'一个红色大小盒子。' 2>&1) == 'BLEU 59.7 '* ]]
  [[ $(nmt-score ref <<<'一个红色大小盒子。' 2>/dev/null) == 'BLEU 0.0 '*tok:13a* ]]
}

@test "score: --compare scores another system and tests the difference" {
  texts
  cp hyp same
  nmt-score ref --compare same --json <hyp |
    jq --exit-status '.compare | (.bleu * 10000 | floor) == 431941 and .bleu_p == 1 and .bleu_interval == [0, 0]'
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

@test "score: --terms counts targets with an ending, in any case and in scripts without spaces" {
  printf '%s\n' 'Des ORDNERS Name.' 'Die Shell ist dunkel.' 'Nichts.' '打开文件夹。' 'Ein heller Überblick.' | tee ref >hyp
  printf 'folder\tOrdner\r\nbright\thell\r\n\r\nfolder\t文件夹\t\t\r\nbright\thell\toverview\tüberblick\r\n\r\n' >terms
  nmt-score ref --terms terms --json <hyp | jq --exit-status '.term_recall == 0.8 and .placeholders_kept == null'
  [[ $(nmt-score ref --terms terms <hyp) == *'terms found 80.0%  4 of 5; the first miss is on line 2' ]]
  printf '\n\nfolder Ordner\n\n\n' >spaces
  fails_with 1 "spaces line 3 has no translation for 'folder Ordner'" nmt-score ref --terms spaces <hyp
  fails_with 1 'must be line-aligned' nmt-score ref --terms <(head -n 2 terms) <hyp
}

# shares SOURCE TRANSLATION: placeholders kept, numbers kept and lines intact.
shares() {
  nmt-score <(echo Text.) --source <(echo "$1") --json <<<"$2" | jq -r '"\(.placeholders_kept) \(.numbers_kept) \(.lines_intact)"'
}

# shellcheck disable=SC2016 # The dollars are printf's.
@test "score: --source counts placeholders and numbers, and lines that are safe to use" {
  [[ $(shares 'Plain text.' 'Nur Text.') == '1 1 1' ]]
  [[ $(shares 'Hello {name}, {count} new.' 'Hallo {name}, neue.') == '0.5 1 0' ]]
  [[ $(shares 'No file %s.' 'Keine %s Datei %s.') == '1 1 0' ]]
  [[ $(shares '%s and %s' 'nur %s') == '0.5 1 0' ]]
  [[ $(shares '%s has %d' '%d hat %s') == '1 1 0' ]]
  [[ $(shares '%s has %d' '%2$d hat %1$s') == '1 1 1' ]]
  [[ $(shares '%s has %d' '%1$d hat %2$s') == '1 1 0' ]]
  [[ $(shares '<b>a</b><br> <i>b</i>' '<i>b<br></i> <b>a</b>') == '1 1 1' ]]
  [[ $(shares '<b>a</b> <i>b</i>' '<b>a <i></b>b</i>') == '1 1 0' ]]
  [[ $(shares '<b>a</b>' '</b>a<b>') == '1 1 0' ]]
  [[ $(shares '1,234.56 or 3.14' '1.234,56 oder 3,144') == '1 0.5 1' ]]
}
