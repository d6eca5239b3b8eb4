#!/usr/bin/env bash
# Runs one fuzzer for FUZZ_SECONDS (600), from seeds made of our own files. A finding is left beside the program.
#
#   tests/fuzz/run.sh build/fuzz/NAME-fuzzer
set -euo pipefail

fuzzer=$(realpath "$1")
formats=$(realpath "$(dirname "$0")/../formats")
corpus=$fuzzer-corpus
mkdir -p "$corpus"
largest_block_mb=512
case $fuzzer in
  */checkpoint-fuzzer) cp "$formats"/run-v1/*.safetensors "$formats"/imported-v2.safetensors "$corpus" ;;
  */corpus-fuzzer)
    cp "$(dirname "$0")"/corpora/* "$corpus"
    largest_block_mb=2100 # A file from zstd --long=31 reserves a window of 2 GiB.
    # libgettextpo does not free what it has parsed when it meets an error.
    echo leak:libgettextpo >"$fuzzer.leaks"
    export LSAN_OPTIONS=suppressions=$fuzzer.leaks
    for packer in gzip zstd xz bzip2 'zip -q'; do { printf 0 && printf 'Go.\tGeh.\n' | $packer; } >"$corpus/${packer% *}"; done
    ;;
  */document-fuzzer)
    cp "$(dirname "$0")"/documents/* "$corpus"
    echo leak:libgettextpo >"$fuzzer.leaks"
    export LSAN_OPTIONS=suppressions=$fuzzer.leaks:print_suppressions=0
    ;;
  */import-fuzzer)
    pack() { for file in "$@"; do printf '\n==> %s\n' "${file##*/}" && cat "$file"; done; }
    for seed in t5: madlad:en,de marian:en,deu m2m100:en,de nllb:eng_Latn,deu_Latn; do
      folder=$formats/../fixtures/pretrained/${seed%:*}
      pack "$folder"/* >"$corpus/${seed%:*}"
      [[ $seed == *: ]] || printf '\n==> langs\n%s' "${seed#*:}" >>"$corpus/${seed%:*}"
      pack "$folder"/*model[.-]* >"$corpus/${seed%:*}-weights"
    done
    toolkits=$formats/../fixtures/toolkits
    for seed in listed joined apart; do pack "$toolkits/$seed"/* >"$corpus/$seed"; done
    pack "$toolkits"/transformer/{model.bin,vocab.spm} >"$corpus/bin"
    { pack "$toolkits"/split/*.spm && printf '\n==> model.bin\n' && cat "$toolkits"/split/*.bin; } >"$corpus/intgemm"
    ;;
  */tokenizer-fuzzer)
    cp "$formats"/tokenizer-v1.model "$formats"/shards-v1/vocabulary.txt "$corpus"
    printf '#version: 0.2\nT h\nTh e</w>\nf o\n' >"$corpus/codes"
    printf 'T h 9\nTh e</w> 7\n' >"$corpus/counted-codes"
    printf 'The 9\nfo@@ 3\n' >"$corpus/dictionary"
    ;;
  */shards-fuzzer)
    cp "$formats"/shards-v1/manifest.json "$corpus"
    printf '\1\1\1\1\0\1\1\0\0\0\0\4\5\0\0\0\0' >"$corpus/one-pair"
    ;;
esac

scratch=$(mktemp -d -p /dev/shm)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
status=0
"$fuzzer" "$corpus" -max_total_time="${FUZZ_SECONDS:-600}" -max_len=131072 -malloc_limit_mb=$largest_block_mb \
  -artifact_prefix="$fuzzer-" 2>"$fuzzer.log" || status=$?
tail -n $((status == 0 ? 2 : 60)) "$fuzzer.log"
exit $status
