#!/usr/bin/env bats
# Exported models in stock transformers and CTranslate2. NMT_MODEL may name a model that was trained on Multi30k.
load ../cli/training

setup_file() {
  PYTHON=$("$ROOT/tests/peers/python.sh")
  export PYTHON HF_HUB_OFFLINE=1 PYTHONUTF8=1
  make_number_shards
  for norm in pre post; do
    train 1 $norm --norm $norm --decoder-layers 2 --max-updates 400 --lr 0.01
    nmt-ckpt export $norm -o $norm.hf
  done
  nmt-train --data train --arch auto --layers 2 --width 32 --heads 2 --batch-tokens 200 --device cpu --max-updates 400 -o auto
  nmt-ckpt export auto -o auto.hf
  nmt-ckpt export post --format marian -o marian.hf
  cp -r post marian
}

exported() { "$PYTHON" "$ROOT/tests/peers/exported.py" "$@"; }

# export_tokenizer_of FILE FLAG...: sets up hf/ with a tokenizer learnt from the text, and bpe.
export_tokenizer_of() {
  nmt-bpe learn "$@" -o bpe
  printf 'a\tb\n' | nmt-bpe -m bpe | nmt-shard --vocab bpe -o shards
  nmt-train --data shards "${MODEL[@]}" --max-updates 1 -o run
  nmt-ckpt export run -o hf
}

# our_pieces FILE: the line number, the text as training sees it, and its pieces.
our_pieces() {
  nmt-clean <(seq "$(wc -l <"$1")") "$1" --max-words 9999 --max-ratio 9999 >tidied
  cut -f 2 tidied | nmt-bpe -m bpe | paste tidied -
}

@test "export: the tokenizer gives our pieces for awkward text and four scripts, and decodes them again" {
  exported noise 3000 >text
  [[ ! -d ${NMT_DATA:-}/scripts ]] || cat "$NMT_DATA"/scripts/* >>text
  grep -av ☃ text >seen
  export_tokenizer_of seen --vocab-size 8000 --reserve '<2de>' --reserve '<2de>x' --reserve __fr__
  our_pieces text >pieces
  exported tokens hf text pieces
}

@test "export: transformers gives our scores, for both norms, relative positions, and segmented text" {
  paste <(cut -f 1 "$DATA/valid.tsv") <(cut -f 2 "$DATA/valid.tsv" | tac) | cat - "$DATA/valid.tsv" >pairs
  for norm in pre post auto; do
    nmt-translate "$DATA/$norm" pairs --score-pairs --length-penalty 0 --precision fp32 >$norm.scores
  done
  nmt-ckpt export "$DATA/pre" --segmented -o segmented
  nmt-bpe -m "$DATA/bpe" pairs >pieces
  exported scores "$DATA/pre.hf" pairs pre.scores "$DATA/post.hf" pairs post.scores segmented pieces pre.scores \
    "$DATA/marian.hf" pairs post.scores "$DATA/auto.hf" pairs auto.scores
}

@test "export: every block of the usage note runs, and translates as we do" {
  PATH=${PYTHON%/*}:$PATH
  head -n 10 "$DATA/valid.tsv" | cut -f 1 >source
  for norm in pre post marian auto; do
    nmt-translate "$DATA/$norm" source --no-protect --no-prune --precision fp32 >expected
    cp -r "$DATA/$norm.hf" $norm
    awk -v folder=$norm '/^```./ { file = folder "/block" ++count "." substr($0, 4); next } /^```/ { file = "" } file { print >file }' \
      $norm/README.md
    for block in "$norm"/block*; do
      case $block in
        *.sh) (cd $norm && bash -e "../$block") ;;
        *) (cd $norm && "$PYTHON" "../$block") <source | diff expected - ;;
      esac
    done
  done
  [[ $(echo pre/block* post/block*) == "pre/block1.python pre/block2.sh pre/block3.python post/block1.python" ]]
  [[ $(echo marian/block*) == "marian/block1.python marian/block2.sh marian/block3.python" ]]
}

@test "export: transformers and CTranslate2 give our greedy output on 99% of Multi30k test2016" {
  corpus=${NMT_DATA:-}/multi30k trained=${NMT_MODEL:-run}
  [[ -d $corpus ]] || skip "NMT_DATA has no multi30k folder"
  if [[ ! -e $trained ]]; then
    nmt-clean "$corpus"/train.{en,de} | nmt-shuffle -o train.tsv
    nmt-bpe learn train.tsv --vocab-size 8000 -o bpe
    nmt-bpe -m bpe train.tsv | nmt-shard --vocab bpe -o shards
    nmt-train --data shards -o run --max-epochs 4
  fi
  nmt-translate "$trained" "$corpus/test2016.en" --no-protect --beam 1 --precision fp32 >ours
  nmt-score "$corpus/test2016.de" --json <ours | jq --exit-status '.bleu > 15'
  nmt-ckpt export "$trained" -o hf
  exported greedy hf "$corpus/test2016.en"
  for peer in transformers ctranslate2; do
    same=$(paste ours $peer.txt | awk -F '\t' '$1 == $2' | wc -l)
    echo "# $peer: $same of 1000 lines are the same" >&3
    ((same >= 990))
  done
}
