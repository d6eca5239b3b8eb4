#!/usr/bin/env bats
# The check of a GPU against the CPU at its first use, with faults planted in the simulator.
# shellcheck disable=SC2030,SC2031 # A test means its variables for itself alone.
load cuda

unset NMT_CUDA_CHECK
SMALL=(--width 16 --ffn 16 --heads 1 --batch-tokens 40 --max-updates 1)

setup_file() {
  make_number_shards
  train 1 "$DATA/model" "${SMALL[@]}" --max-updates 20 --lr 0.02
  echo one. >"$DATA/source"
}

# checked RUN FLAG...: one update on the GPU, with the cache folder of this test.
checked() { XDG_CACHE_HOME=$PWD/cache train 1 "$1" "${SMALL[@]}" --device cuda "${@:2}"; }
translated() { XDG_CACHE_HOME=$PWD/cache nmt-translate "$DATA/model" "$DATA/source" --beam 1 --n-best 1 --device cuda "$@"; }
records() { find cache/nmt-tools/gpu-checks -type f | wc -l; }

@test "a sound GPU passes, in each type and with each kind of model, and says nothing" {
  checked auto --arch auto 2>said
  checked lstm --arch lstm --precision fp32 2>>said
  NMT_SIM_CAPABILITY=75 translated 2>>said
  run ! grep -e 'goes without' -e 'wrong results' said
  (($(records) == 3))
}

@test "a check is remembered for one card, driver and build, unless its record cannot be read or written" {
  translated
  # A fault that came later shows that no check was made.
  export NMT_SIM_WRONG=gemm
  translated
  NMT_SIM_DRIVER=14000 run -1 translated
  NMT_SIM_CAPABILITY=80 run -1 translated
  cat "$NMT_CUDA_PLUGIN" - <<<'another build' >other.so
  NMT_CUDA_PLUGIN=$PWD/other.so run -1 translated
  [[ $output == *'gives wrong results'* ]]
  (($(records) == 1))
  sed -i '1s/1$/2/' cache/nmt-tools/gpu-checks/*
  run -1 translated
  rm -r cache && touch cache
  NMT_SIM_WRONG='' translated
}

@test "each faulty path of the backward pass is turned off, with a line that says so, and the gradient is then the CPU's" {
  local flags=(--precision fp32 --dropout 0)
  train 1 host "${SMALL[@]}" "${flags[@]}"
  for fault in 'graphs:CUDA graphs' "relu-mask:epilogues for ReLU's gradient" "bias-gradient:epilogues for biases' gradients"; do
    rm -rf cache run
    NMT_SIM_WRONG=${fault%%:*} run -0 checked run "${flags[@]}"
    [[ $output == *'warning: GPU 0 '*" goes without ${fault#*:}, as its results"* ]]
    close <(logged host train .grad_norm) <(logged run train .grad_norm) 0.00002
  done
}

@test "each faulty path of the forward pass is turned off too, and the scores are then the CPU's" {
  number_pairs 4 5 >pairs
  nmt-translate "$DATA/model" pairs --score-pairs --device cpu --precision fp32 -o cpu.txt
  for fault in 'epilogue:epilogues for biases and ReLU' 'shared:shared GEMM algorithms' \
    'split:GEMM algorithms with split sums' 'fragments:tensor cores in attention'; do
    rm -rf cache
    XDG_CACHE_HOME=$PWD/cache NMT_SIM_WRONG=${fault%%:*} \
      nmt-translate "$DATA/model" pairs --score-pairs --device cuda --precision fp16 >cuda.txt 2>said
    grep "warning: GPU 0 .* goes without ${fault#*:}, as its results" said
    close cpu.txt cuda.txt 0.002
  done
}

@test "two faulty paths are both found, and stay off, in translation too" {
  export NMT_SIM_WRONG=graphs,split NMT_CUDA_VERBOSE=1
  translated --precision fp32 --device cpu | cut -f 1,3 >cpu.txt
  for _ in first second; do
    translated --precision fp32 2>said | cut -f 1,3 | diff cpu.txt -
    grep 'goes without CUDA graphs and without GEMM algorithms with split sums, as' said
  done
  (($(counted replayed said) == 0))
}

@test "faulty graphs are found with an LSTM too, whose decoding steps repeat their arguments" {
  train 1 lstm "${SMALL[@]}" --arch lstm
  XDG_CACHE_HOME=$PWD/cache NMT_SIM_WRONG=graphs run -0 nmt-translate lstm "$DATA/source" --beam 1 --device cuda
  [[ $output == *'goes without CUDA graphs'* ]]
}

@test "a fault that no path avoids stops the tool before any result, and says what to report" {
  for fault in gemm exponential once; do
    NMT_SIM_WRONG=$fault run -1 checked run
    [[ $output == *'GPU 0 '*' gives wrong results'*'driver '*'cuBLASLt '*'report this line'*'or use --device cpu' ]]
    run ! has_trained run
    NMT_SIM_WRONG=$fault run -1 --separate-stderr translated
    [[ -z $output ]]
  done
  [[ ! -e cache ]]
}
