#!/usr/bin/env bash
# Makes the tiny models of tests/fixtures/toolkits with Marian and fairseq, and records their scores for pairs.tsv.
#
#   tests/peers/toolkit-fixtures.sh DIR
# shellcheck source=pipelines/common.bash
source "$(dirname "$0")/../../pipelines/common.bash"
# shellcheck source=tests/peers/toolkits.bash
source "$(dirname "$0")/toolkits.bash"

(($# == 1)) || show_help
install_marian && install_fairseq
mkdir -p "$1" && cd "$1"
head -n 5 "$PEER_SCRIPTS/../fixtures/pretrained/pairs.tsv" >pairs.tsv
cut -f 1 pairs.tsv >text.en && cut -f 2 pairs.tsv >text.de

for choice in transformer:40 split:24 listed:24; do
  kind=${choice%:*}
  train_marian "$kind" "${choice#*:}" text.{en,de} "$kind" --enc-depth 1 --dec-depth 2 --dim-emb 8 --transformer-dim-ffn 16 \
    --transformer-heads 2 --learn-rate 0.02 --after 20u
  marian_scores "$kind/model.npz" pairs.tsv >"$kind.scores"
done
marian convert --from transformer/model.npz --to transformer/model.bin 2>/dev/null
marian_files for-firefox split/model.{npz,ende.intgemm.alphas.bin}

# Marian's converter garbles a matrix whose sizes are no multiples of 16.
train_marian ssru 40 text.{en,de} intgemm8 --enc-depth 1 --dec-depth 1 --dim-emb 16 --transformer-dim-ffn 32 \
  --transformer-heads 2 --learn-rate 0.01 --after 20u
marian_scores intgemm8/model.npz pairs.tsv >intgemm8.scores
marian convert --from intgemm8/model.npz --to intgemm8/model.bin --gemm-type intgemm8 2>/dev/null
rm intgemm8/model.npz

printf '#version: 0.2\ne r</w>\nt h\nth e</w>\nK a\n' >codes
for kind in joined apart; do
  sizes=()
  for stack in --encoder --decoder; do sizes+=("$stack"-{layers=1,embed-dim=8,ffn-embed-dim=16,attention-heads=2}); done
  train_fairseq $kind codes text.{en,de} $kind "${sizes[@]}" --lr 0.02 --warmup-updates 1 --batch-size 5 --max-update 20 --no-save-optimizer-state
  nmt-bpe -m codes pairs.tsv | fairseq_files scores $kind/model.pt >$kind.scores
done
fairseq_files as-2018 joined/model.pt joined/model.pt
rm text.{en,de} codes
