#!/usr/bin/env bats
# nmt-score against sacreBLEU, on real outputs and references.
load needs

# same_as_sacrebleu HYPOTHESES 'OUR FLAGS' 'THEIR FLAGS' REFERENCES...
same_as_sacrebleu() {
  local ours theirs
  read -ra ours <<<"$2"
  read -ra theirs <<<"$3"
  nmt-score "${@:4}" "${ours[@]}" --json <"$1" | jq -r '"\(.bleu) \(.chrf)"' | awk '{ printf "%.6f %.6f\n", $1, $2 }' >ours
  sacrebleu "${@:4}" -i "$1" "${theirs[@]}" -m bleu chrf -b -w 6 -f text | xargs | diff - ours
}

@test "score: the published WMT17 figures come out" {
  needs_data scores
  for row in LIUM-NMT:26.6:55.9 online-A:20.8:52.0 online-B:26.7:56.3; do
    IFS=: read -r system bleu chrf <<<"$row"
    [[ $(nmt-score "$NMT_DATA/scores/ref.de" <"$NMT_DATA/scores/hyp.$system.de") == "BLEU $bleu "*"chrF2 $chrf "* ]]
  done
}

@test "score: sacreBLEU agrees to six decimals, with each tokenizer and with two references" {
  needs_data scores
  needs_peer sacrebleu
  for name in ref hyp.LIUM-NMT hyp.online-B; do head -400 "$NMT_DATA/scores/$name.de" >$name; done
  same_as_sacrebleu hyp.LIUM-NMT '' '' ref hyp.online-B
  same_as_sacrebleu hyp.LIUM-NMT '--tokenize none --lowercase' '-tok none -lc' ref
  head -qn 150 "$NMT_DATA"/scripts/* >mixed
  sed -E 's/[^ ]+ //3; s/的/了/; s/,/.,/' mixed >changed
  for tokens in 13a zh char; do same_as_sacrebleu changed "--tokenize $tokens --lowercase" "-tok $tokens -lc" mixed; done
}

@test "score: sacreBLEU agrees on all of a Chinese test set, against two references" {
  needs_data scripts
  needs_peer sacrebleu
  sed 's/的//; s/，/, /2; s/。$//' "$NMT_DATA/scripts/ntrex.zh" >hyp
  sed 's/的/之/g; s/在/于/' "$NMT_DATA/scripts/ntrex.zh" >second
  for tokens in zh char; do same_as_sacrebleu hyp "--tokenize $tokens" "-tok $tokens" "$NMT_DATA/scripts/ntrex.zh" second; done
}

@test "score: compound-split BLEU is sacreBLEU's on tokens whose hyphens a regular expression has split" {
  needs_data scores
  needs_peer sacrebleu
  python=$(dirname "$(command -v sacrebleu)")/python
  nmt-score "$NMT_DATA/scores/ref.de" --compound-split --json <"$NMT_DATA/scores/hyp.LIUM-NMT.de" >ours
  "$python" "$BATS_TEST_DIRNAME/sacrebleu_score.py" compound-split ours "$NMT_DATA"/scores/{ref,hyp.LIUM-NMT}.de
}

@test "score: the bootstrap's p and interval agree with resampling of sacreBLEU's statistics" {
  needs_data scores
  needs_peer sacrebleu
  python=$(dirname "$(command -v sacrebleu)")/python
  for name in ref hyp.LIUM-NMT hyp.online-A hyp.online-B; do sed -n 2,1001p "$NMT_DATA/scores/$name.de" >$name; done
  for other in hyp.online-A hyp.online-B; do
    nmt-score ref --compare $other --json <hyp.LIUM-NMT >ours
    "$python" "$BATS_TEST_DIRNAME/sacrebleu_score.py" bootstrap ours ref hyp.LIUM-NMT $other
  done
}

@test "score: sacreBLEU agrees on chrF++, and on each sentence" {
  needs_data scores
  needs_peer sacrebleu
  for name in ref hyp.LIUM-NMT hyp.online-B; do head -400 "$NMT_DATA/scores/$name.de" >$name; done
  awk 'NR % 4 == 0 { NF = NR % 5 } 1' hyp.LIUM-NMT >hyp
  same_as_sacrebleu hyp '--chrf-word-order 2' '--chrf-word-order 2' ref hyp.online-B
  theirs() { sacrebleu ref hyp.online-B -i hyp --chrf-word-order 2 -m "$1" --sentence-level -b -w 6 -f text; }
  nmt-score ref hyp.online-B --chrf-word-order 2 --sentences --json <hyp | jq -r '"\(.bleu) \(.chrf)"' |
    paste - <(theirs bleu) <(theirs chrf) | awk '{ worst += ($1 - $3) ^ 2 + ($2 - $4) ^ 2 } END { exit NR != 400 || worst > 1e-8 }'
}
