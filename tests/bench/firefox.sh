#!/usr/bin/env bash
# Times greedy search on one thread, in 8 bits, with a model of Firefox's `base` shape, against Marian and fxtranslate.
#
#   NMT_DATA=DIR [NMT_PEERS=DIR] [UPDATES=60] [SENTENCES=1000] [ROUNDS=3] tests/bench/firefox.sh
#
# Marian starts the model, and nmt-train teaches it just enough to write captions of a likely length. The peers get a
# shortlist of the 1,000 most common subwords. Each program is the bare model. Times are those of the processor,
# and include loading the model. Such a model ignores its source, so without --no-protect each line would be taken for
# an invention, and searched again. `unpruned` computes all logits, where the default estimates the unlikely ones.
# shellcheck source=tests/bench/setting.bash
source "$(dirname "$0")/setting.bash"
# shellcheck source=tests/peers/toolkits.bash
source "$PIPELINES/../tests/peers/toolkits.bash"

if [[ ! -d ${NMT_DATA:-}/wmt || ! -d $NMT_DATA/multi30k ]] || ! install_marian; then
  say "skipped, as NMT_DATA lacks wmt or multi30k, or pymarian cannot be installed"
  exit 0
fi
model=$work/exported

make_model() {
  cat "$NMT_DATA"/wmt/newstest201[34].{en,de} "$NMT_DATA"/multi30k/train.{en,de} >"$work/text"
  train_marian ssru 32000 "$work/text" "$work/text" "$work/start" --enc-depth 6 --dec-depth 2 --dim-emb 512 \
    --transformer-dim-ffn 2048 --transformer-heads 8 --mini-batch 1 --after 1u
  nmt-ckpt import "$work/start" -o "$work/imported"
  nmt-bpe -m "$work/imported" "$work/train.tsv" -o "$work/pieces.tsv"
  nmt-shard "$work/pieces.tsv" --vocab "$work/imported" -o "$work/shards"
  nmt-train --data "$work/shards" --init-from "$work/imported" -o "$work/run" --device cpu --batch-tokens 500 --lr 0.0005 \
    --softmax-share 0.1 --max-updates "${UPDATES:-60}"
  nmt-ckpt export "$work/run" -o "$model"
  marian convert --from "$model/model.npz" --to "$model/marian.bin" --gemm-type intgemm8
  marian_files for-firefox "$model/model.npz" "$model/firefox.bin"
  nmt-ckpt import "$model/firefox.bin" -o "$work/imported"
  nmt-ckpt strip "$work/imported" --dtype int8 -o "$work/int8"
  # Every source has </s>, and most have a full stop.
  cut -f 2 "$work/pieces.tsv" | tr ' ' '\n' | sort | uniq -c | sort -rn | awk 'NR <= 1000 { print $2, "</s> 1"; print $2, ". 1" }' >"$work/lex"
  marian convert --shortlist "$work/lex" 2 1000 0 --dump-shortlist "$work/lex.bin" --vocabs "$model"/vocab.spm{,}
}

with_ours() { nmt-translate "$work/int8" --beam 1 --no-protect --device cpu --threads 1 "$@"; }
with_unpruned() { with_ours --no-prune; }
with_marian() { marian_translate "$model/marian.bin" --shortlist "$work/lex.bin" false --skip-cost --max-length-factor 2; }
with_fxtranslate() { marian_files fxtranslate "$model/firefox.bin" "$model"/vocab.spm{,} "$work/lex.bin"; }

hushed make_model
head -n "${SENTENCES:-1000}" "$NMT_DATA/multi30k/test2016.en" >"$work/source"
words=$(wc -w <"$work/source")
TIMEFORMAT='%U %S'
programs=(ours unpruned marian fxtranslate)
declare -A speeds
for _ in $(seq "${ROUNDS:-3}"); do
  for program in "${programs[@]}"; do
    { time "with_$program" <"$work/source" >"$work/$program.out" 2>"$work/messages"; } 2>"$work/time" || die "$program: $(<"$work/messages")"
    speeds[$program]+=" $(awk -v words="$words" '{ print int(words / ($1 + $2)) }' <"$work/time")"
  done
done
for program in "${programs[@]}"; do
  read -ra own <<<"${speeds[$program]}"
  speeds[$program]=$(median "${own[@]}")
  echo "$program: ${speeds[$program]} source words/s, $(wc -w <"$work/$program.out") words written;" \
    "nmt-translate is $(ratio "${speeds[ours]}" "${speeds[$program]}") times as fast"
done
