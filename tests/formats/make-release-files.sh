#!/usr/bin/env bash
# Writes a tiny file of every kind with the programs of a release, and records what those programs make of them.
#
#   tests/formats/make-release-files.sh RELEASE_BIN tests/formats/release-NAME
#
# Run it once for each release, and commit the folder. tests/cli/release.bats checks today's programs against it.
# It needs mpirun, jq, and spm_train from SentencePiece.
# shellcheck source=pipelines/common.bash
source "$(dirname "$0")/../../pipelines/common.bash"
# shellcheck source=tests/formats/runs.bash
source "$(dirname "$0")/runs.bash"

[[ ${1-} != --help ]] || show_help
(($# == 2)) || wrong_usage "give the release's bin folder, and a new folder to write"
[[ -x $1/nmt-train ]] || die "$1 has no nmt-train; give the bin folder of a built release"
PATH=$(realpath "$1"):$PATH
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
pretrained=$(realpath "$(dirname "$0")/../fixtures/pretrained")
mkdir "$2"
cd "$2"
mkdir expected

# pairs COUNT FIRST: a few English numbers, and the same in German.
pairs() {
  awk -v count="$1" -v first="$2" 'BEGIN {
    split("one two three four five", english); split("eins zwei drei vier fünf", german)
    for (n = first; n < first + count; n++) {
      source = target = ""
      for (w = 0; w <= n % 4; w++) {
        word = 1 + (n * n + int(n / 5) + w * (n % 7 + 1)) % 5
        source = source " " english[word]; target = target " " german[word]
      }
      print substr(source, 2) "\t" substr(target, 2)
    } }'
}

step "tokenizers and shards"
pairs 100 0 >train.tsv
pairs 12 100 >valid.tsv
{ head -n 4 valid.tsv && printf '<2de> fine tower\tzwölf 語\n'; } >unseen.tsv
nmt-bpe learn train.tsv --vocab-size 300 --reserve '<2de>' -o tokenizer-bpe
nmt-bpe learn train.tsv --format subword-nmt --merges 26 -o tokenizer-codes
# The other kinds are only read by the tools.
sed '1d; s/$/ 9/' tokenizer-codes >tokenizer-fastbpe
printf 'e </w>\nn e</w>\no ne</w>\ne i\ne r\n' >tokenizer-old-codes
tr '\t' '\n' <train.tsv >lines
spm_train --input lines --model_prefix unigram --vocab_size 25 --normalization_rule_name identity --minloglevel 1
mv unigram.model tokenizer-unigram
rm lines unigram.vocab
for kind in bpe codes fastbpe old-codes unigram; do nmt-bpe -m tokenizer-$kind unseen.tsv >expected/subwords-$kind; done
for kind in bpe codes unigram; do nmt-bpe -m tokenizer-$kind train.tsv | nmt-shard --vocab tokenizer-$kind -o shards-$kind; done
nmt-bpe -m tokenizer-codes valid.tsv | nmt-shard --vocab shards-codes -o shards-valid
nmt-shard train.tsv -o shards-words

step "imported models"
nmt-ckpt import "$pretrained/t5" --prefix "translate English to German:" -o model-t5.safetensors
nmt-ckpt import "$pretrained/nllb" --langs eng_Latn,deu_Latn -o model-nllb.safetensors
nmt-bpe -m model-t5.safetensors train.tsv | nmt-shard --vocab model-t5.safetensors -o shards-t5
cp shards-t5/tokenizer.model tokenizer-imported
nmt-bpe -m tokenizer-imported valid.tsv >expected/subwords-imported

step "runs that are paused half way, and their ends"
for name in "${DEFAULT_RUNS[@]}"; do
  default_run "$name" "run-$name" --stop-after 80 || (($? == 75))
  rm "run-$name/.lock"
  cp -r "run-$name" ended
  default_run "$name" ended
  jq --compact-output 'select(.event | test("train|valid")) | del(.time, .ranks, .seconds, .step_seconds, .run_seconds)' \
    ended/log.jsonl >"expected/$name.jsonl"
  [[ $name != local ]] || cp ended/log.jsonl finished.jsonl
  rm -r ended
done
for run in run-auto finished.jsonl; do
  nmt-report $run --json | jq --compact-output '.prediction.steps |= .[:3]' >expected/report-$run.json
done

step "stripped, averaged and exported models"
for kind in bpe unigram; do
  nmt-train --data shards-$kind --arch lstm --layers 1 --width 12 --ffn 0 --heads 1 --batch-tokens 200 --lr 0.03 \
    --dropout 0 --max-updates 300 --save-every 10 --precision fp32 --device cpu --threads 1 -o trained-$kind
done
nmt-ckpt strip trained-bpe --dtype bf16 -o model-bf16.safetensors
nmt-ckpt strip trained-unigram --dtype fp16 -o model-fp16.safetensors
nmt-avg --last 3 trained-unigram -o model-averaged.safetensors
nmt-ckpt strip run-auto --dtype int8 -o model-int8.safetensors
nmt-ckpt export run-auto -o export-own
nmt-ckpt export model-nllb.safetensors -o export-nllb
sed 's/\t\|$/ "%s" \&apos; \&quot;&/g' train.tsv >messages
nmt-bpe learn messages --vocab-size 320 -o trained-tokenizer
nmt-bpe -m trained-tokenizer messages | nmt-shard --vocab trained-tokenizer -o trained-shards
nmt-train --data trained-shards --arch lstm --layers 1 --width 4 --ffn 0 --heads 0 --max-updates 1 --device cpu -o trained-messages
nmt-ckpt strip trained-messages -o model-messages.safetensors
rm -r messages trained-*
for kind in bf16 fp16 averaged; do
  nmt-translate model-$kind.safetensors <(cut -f 1 valid.tsv) --precision fp32 --n-best 1 >expected/translations-$kind
done
for kind in bf16 fp16 averaged int8 t5 nllb; do
  nmt-ckpt inspect model-$kind.safetensors --json | jq --compact-output '.tensors |= .[:2]' >expected/inspect-$kind.json
done
