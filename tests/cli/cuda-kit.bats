#!/usr/bin/env bats
# The kit that `make gpu-check-bundle` packs, unpacked and run as on another machine.
load cuda

KIT=$BATS_FILE_TMPDIR/gpu-check

setup_file() { [[ ! -f $ROOT/build/gpu-check.tar.gz ]] || tar -C "$BATS_FILE_TMPDIR" -xzf "$ROOT/build/gpu-check.tar.gz"; }

# kit [VARIABLE=VALUE]... COMMAND...: with none of the tests' own variables, and none of the tools on PATH.
kit() { env -i PATH=/usr/bin:/bin "$@"; }

@test "the kit is at most 28 MB, and its programs need no library from outside it" {
  (($(stat -c %s "$ROOT/build/gpu-check.tar.gz") <= 28000000))
  for program in "$KIT"/libexec/* "$KIT/lib/nmt-tools/libnmt-cuda.so"; do
    "$KIT/libc/ld.so" --inhibit-cache --library-path "$KIT/libc:$KIT/lib" --list "$program"
  done | grep '=>' >libraries
  grep -q "$KIT/lib/libdnnl" libraries
  run ! grep -v -e "=> $KIT/" -e libcublasLt libraries
}

@test "the kit passes on the simulator, with its own C library and real text, and leaves a summary and its logs" {
  number_pairs 40 1 >pairs.tsv
  kit NMT_CUDA_PLUGIN="$NMT_CUDA_PLUGIN" GPU_CHECK_OWN_LIBC=1 "$KIT/run" results pairs.tsv
  [[ $(echo results/*) == "results/logs.tar.gz results/summary.txt" ]]
  for line in '^0 steps failed' 'This is the simulator' '^ok  *speed of big' '^ok  *training and decoding' '^ok  *real sizes' \
    '^ok  *speed of auto' '^ok  *the check at first use' '^ok  *imported models' '^ok  *local steps' 'glossary terms.tsv: ' \
    'at update [0-9]*: .*graphs=' '[0-9]% of the .* GEMM' '^ok  *NCCL with one rank' 'the text is .*pairs.tsv' 'BLEU' '^skipped  PyTorch'; do grep "$line" results/summary.txt; done
  tar -tzf results/logs.tar.gz | grep logs/big-launches.tsv
}

@test "with no GPU the kit fails, says why, and has looked for cuBLASLt in PyTorch's folders" {
  mkdir -p packages/nvidia/cublas/lib
  touch "packages/nvidia/cublas/lib/$(cat "$KIT/cublas-name")"
  printf '#!/bin/sh\necho "%s/packages"\n' "$PWD" >python && chmod +x python
  run -1 kit CUDA_VISIBLE_DEVICES= GPU_CHECK_PYTHON="$PWD/python" "$KIT/run" --quick results
  grep "$PWD/packages/nvidia/cublas/lib/libcublasLt" results/summary.txt
  grep -A 15 'FAILED   a first update' results/summary.txt | grep 'this host shows no NVIDIA GPU'
  tar -tzf results/logs.tar.gz >/dev/null
}

@test "a wrong value under compute-sanitizer is a failure, and only a tool that cannot attach is skipped" {
  mkdir mock
  for choice in '1:tests/support/devices.cpp:108: ERROR: row 0, column 1 of 2 x 2 is 3, not 4' \
    '1:tests/device/gemm_test.cpp:9: FATAL ERROR: REQUIRE( false ) is NOT correct!' '77:========= Error: Device not supported'; do
    printf '#!/bin/sh\necho "%s"\nexit 1\n' "${choice#*:}" >mock/compute-sanitizer && chmod +x mock/compute-sanitizer
    PATH=$PWD/mock:$PATH run "-${choice%%:*}" "$KIT/tests/gpu/steps.sh" sanitized memcheck
  done
}

@test "the kit leaves a summary that is not its own alone" {
  mkdir results && echo mine >results/summary.txt
  run -2 kit "$KIT/run" results
  [[ $(cat results/summary.txt) == mine ]]
}
