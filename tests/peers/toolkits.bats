#!/usr/bin/env bats
# Models that Marian and fairseq train on Multi30k, against those toolkits. Each takes some minutes, and is kept under
# NMT_PEERS for the next time.
load needs
load toolkits

MODELS=$PEERS/toolkit-models
GREEDY=(--beam 1 --no-protect --precision fp32 --device cpu)
SMALL=(--enc-depth 2 --dec-depth 2 --dim-emb 64 --transformer-dim-ffn 128 --transformer-heads 2 --learn-rate 0.004 --lr-warmup 100
  --lr-decay-inv-sqrt 300 --after 1000u)

# Sets `model` to the folder of that kind, and writes 500 lines to `source` and `reference`.
marian_model() {
  needs_data multi30k
  install_marian || skip "pymarian cannot be installed"
  model=$MODELS/$1
  [[ -f $model/model.npz ]] || train_marian "$1" 2000 "$NMT_DATA"/multi30k/train.{en,de} "$model" "${SMALL[@]}" --mini-batch 40
  head -n 500 "$NMT_DATA/multi30k/test2016.en" >source && head -n 500 "$NMT_DATA/multi30k/test2016.de" >reference
}

# The same for an SSRU that writes English in capitals. As each line has one right answer, it has few near ties.
sure_model() {
  needs_data multi30k
  install_marian || skip "pymarian cannot be installed"
  model=$MODELS/capitals
  tr '[:upper:]' '[:lower:]' <"$NMT_DATA/multi30k/train.en" | tee lower | tr '[:lower:]' '[:upper:]' >upper
  [[ -f $model/model.npz ]] || train_marian ssru 400 lower upper "$model" "${SMALL[@]}" --mini-batch 20
  head -n 500 "$NMT_DATA/multi30k/test2016.en" | tr '[:upper:]' '[:lower:]' | tee source | tr '[:lower:]' '[:upper:]' >reference
}

fairseq_model() {
  local stack sizes=()
  needs_data multi30k-tok
  install_fairseq || skip "fairseq cannot be installed"
  model=$MODELS/$1
  for stack in --encoder --decoder; do sizes+=("$stack"-{layers=2,embed-dim=64,ffn-embed-dim=128,attention-heads=2}); done
  [[ -f $model/model.pt ]] || train_fairseq "$1" <(head -n 2001 "$NMT_DATA/bpe/multi30k.codes") "$NMT_DATA"/multi30k-tok/train.{en,de} "$model" \
    "${sizes[@]}" --lr 0.004 --warmup-updates 100 --max-tokens 800 --max-update 700
  head -n 500 "$NMT_DATA/multi30k-tok/test2016.en" >source && head -n 500 "$NMT_DATA/multi30k-tok/test2016.de" >reference
}

chrf() { cut -f "$1" both | nmt-score reference | awk '$1 ~ /^chrF/ { print $2 }'; }

# agree LABEL PERCENT MODEL: so many of its lines are those in `theirs`, and their chrF is within 0.3.
# Each toolkit ends a loop at another length, so where ours has met its limit, both are cut to the shorter.
agree() {
  nmt-translate "$3" source "${GREEDY[@]}" --json |
    jq --null-input --raw-output --rawfile theirs theirs '[[inputs], ($theirs | rtrimstr("\n") | split("\n"))] | transpose[] |
      (if any(.[0].issues[]; .message | test("limit of length")) then [.[0].text, .[1] | length] | min else null end) as $shorter |
      .[0].text[:$shorter] + "\t" + .[1][:$shorter]' >both
  awk -F '\t' -v label="$1" -v least="$2" -v ours="$(chrf 1)" -v theirs="$(chrf 2)" '{ same += $1 == $2 }
    END {
      printf "# %s: %d of %d lines agree; chrF %s, and theirs %s\n", label, same, NR, ours, theirs
      exit !(NR == 500 && same >= least * NR / 100 && theirs > 15 && (ours - theirs) ^ 2 <= 0.31 ^ 2)
    }' both >&3
}

# Marian rounds a batch's activations with one scale. That changes so many lines of a weak model that it does not agree
# with itself between batch sizes. So this prints what ours must reach there: the percentage of `theirs` that agrees with
# Marian's own `floats`, less 5, and at least 50.
like_floats() {
  paste theirs floats | awk -F '\t' '{ same += $1 == $2 }
    END { print "# the peer agrees with floats on " same >"floats.note"; least = 100 * same / NR - 5; print (least > 50 ? least : 50) }'
  cat floats.note >&3
}

@test "marian: each kind of model gives Marian's greedy output, and after fine-tuning so does its export" {
  for kind in transformer ssru split listed; do
    marian_model $kind
    nmt-ckpt import "$model/model.npz" -o imported
    marian_translate "$model/model.npz" <source >theirs
    agree $kind 98 imported
    { paste "$NMT_DATA"/multi30k/val.{en,de} && printf 'Łódź\tŁódź\n'; } >pairs.tsv
    nmt-ckpt extend imported pairs.tsv -o imported
    nmt-bpe -m imported pairs.tsv | nmt-shard --vocab imported -o shards
    nmt-train --data shards --init-from imported -o $kind --device cpu --max-updates 20
    nmt-ckpt export $kind -o exported
    marian_translate exported/model.npz <source >theirs
    agree "$kind, tuned and exported" 98 $kind
  done
}

@test "marian: a .bin file gives Marian's greedy output in float32, and its quality in intgemm8" {
  for kind in transformer ssru split; do
    marian_model $kind
    cp -r "$model" $kind
    for type in float32 intgemm8; do
      marian convert --from $kind/model.npz --to $kind/model.bin --gemm-type $type 2>/dev/null
      nmt-ckpt import $kind/model.bin -o imported
      marian_translate $kind/model.bin <source >theirs
      if [[ $type == float32 ]]; then cp theirs floats && least=98; else least=$(like_floats); fi
      agree "$kind in $type" "$least" imported
    done
    BATCH=1 marian_translate $kind/model.bin <source | paste - theirs |
      awk -F '\t' '{ same += $1 == $2 } END { print "# one line at a time, the peer agrees with itself on " same }' >&3
    marian_files round-weights $kind/{model,rounded}.npz
    marian_translate $kind/rounded.npz <source >theirs
    agree "$kind in intgemm8, against floats with the same weights" 98 imported
  done
}

@test "marian: a model that is sure of itself gives the peers' greedy output from 8 bits too" {
  sure_model
  cp -r "$model" sure
  marian convert --from sure/model.npz --to sure/model.bin --gemm-type intgemm8 2>/dev/null
  nmt-ckpt import sure/model.bin -o imported
  marian_translate sure/model.bin <source >theirs
  agree "capitals in intgemm8" 90 imported
  marian_files for-firefox sure/model.npz sure/firefox.bin
  nmt-ckpt import sure/firefox.bin -o imported
  marian_files fxtranslate sure/firefox.bin sure/vocab.spm{,} <source >theirs
  agree "capitals for Firefox" 90 imported
}

@test "marian: a file in Firefox's form has the quality that fxtranslate gets from it" {
  for kind in ssru split; do
    marian_model $kind
    pieces=("$model"/*vocab.spm)
    marian_files for-firefox "$model/model.npz" model.bin
    nmt-ckpt import model.bin --vocab "${pieces[0]}" --vocab "${pieces[-1]}" -o imported
    marian_files fxtranslate model.bin "${pieces[0]}" "${pieces[-1]}" <source >theirs
    marian_translate "$model/model.npz" <source >floats
    agree "$kind for Firefox" "$(like_floats)" imported
  done
}

@test "fairseq: each kind of model gives fairseq's greedy output, as it is saved now and as it was" {
  for choice in joined:as-2018 apart:as-2021; do
    fairseq_model "${choice%:*}"
    nmt-ckpt import "$model/model.pt" -o imported
    rm -rf copy && cp -r "$model" copy
    fairseq_files "${choice#*:}" "$model/model.pt" copy/model.pt
    nmt-bpe -m "$model/bpecodes" source | fairseq_files translate copy/model.pt >theirs
    agree "$choice" 98 imported
    nmt-ckpt import copy -o earlier
    cmp imported earlier
  done
}

@test "opus-mt: with the real tokenizers, no quote or dash of TICO-19 is unknown, and after extend nothing is" {
  [[ -f ${NMT_DATA:-}/opus-mt.tar.zst ]] || skip "NMT_DATA has no opus-mt.tar.zst"
  install_marian || skip "pymarian cannot be installed"
  tar -xf "$NMT_DATA/opus-mt.tar.zst"
  nmt-clean "$NMT_DATA/formats/tico19.en-fr.tmx" -o pairs.tsv
  awk -F '\t' -v OFS='\t' '{ print $2, $1 }' pairs.tsv >swapped && cat swapped >>pairs.tsv
  for model in opus-mt/*; do
    # Marian lists the real tokens in its own YAML, and starts a tiny model for them.
    jq --raw-output 'keys[]' "$model/vocab.json" >tokens && rm "$model"/*.json
    marian vocab <tokens >"$model/vocab.yml"
    head -n 9 tokens >few
    marian train --type transformer --train-sets few few --vocabs "$model"/vocab.yml{,} --model "$model/model.npz" --overwrite --quiet \
      --tied-embeddings-all --enc-depth 1 --dec-depth 1 --dim-emb 8 --transformer-dim-ffn 8 --cpu-threads 1 --workspace 200 --after 1u
    nmt-ckpt import "$model/model.npz" -o imported
    nmt-bpe -m imported pairs.tsv | tr ' \t' '\n' | grep -vxFf tokens | sort | uniq -c >unknown
    echo "# $model: unknown are $(tr -s ' \n' ' ' <unknown)" >&3
    run -1 env LC_ALL=C.UTF-8 grep -P '[\p{Pi}\p{Pf}\p{Pd}„]' unknown
    nmt-ckpt extend imported pairs.tsv -o wider
    nmt-bpe -m wider pairs.tsv | nmt-shard --vocab wider -o shards
    nmt-shard dump shards >dumped
    run -1 grep '<unk>' dumped
  done
}
