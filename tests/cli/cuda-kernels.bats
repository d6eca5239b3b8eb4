load cuda

# sanitized_tests NAMES [VARIABLE=VALUE]...: these unit tests, on the simulator under AddressSanitizer.
sanitized_tests() {
  env "${@:2}" NMT_TEST_DEVICE=cuda NMT_CUDA_PLUGIN="$SIM/sanitized/libnmt-cuda.so" \
    LD_PRELOAD="$(ldd "$SIM/sanitized/libnmt-cuda.so" | awk '/libasan/ { print $3 }') libstdc++.so.6" \
    "$ROOT/build/unit-tests" --test-case="$1" >results || { cat results && false; }
  grep -qE 'test cases: +[1-9].* 0 failed' results
}

# caught NAME PATTERN [LAUNCHER]: the program passes as it is, and fails in these words with its fault planted.
caught() {
  ASAN_OPTIONS=detect_leaks=0 "${@:3}" "$SIM/planted-faults" "$1" sound
  NMT_SIM_PATIENCE=1 ASAN_OPTIONS=detect_leaks=0 run ! "${@:3}" "$SIM/planted-faults" "$1" faulty
  echo "$output"
  [[ $output =~ $2 ]]
}

@test "every op passes in every type on a simulated sm_90, under AddressSanitizer" {
  sanitized_tests 'op:*,link:*,card:*,16-bit passes*,a batch*s loss and gradient*,softmax sample: filler*'
}

@test "ops pass on older cards, with less shared memory, fewer tensor cores and other thread orders" {
  sanitized_tests 'op: Attention and*,op: Cross*,op: Gemm matches*,op: Projection*,op: LstmSteps*' NMT_SIM_CAPABILITY=75 NMT_SIM_SEED=2
  sanitized_tests 'op: Attention and*,op: Cross*,op: AddNorm*' NMT_SIM_CAPABILITY=60 NMT_SIM_SEED=3
}

@test "a sampled softmax has the right denominator and gradients on the simulator" {
  NMT_TEST_DEVICE=cuda "$ROOT/build/unit-tests" --test-case='softmax sample: on average*,with a sampled softmax*' >results
  grep -qE 'test cases: +2 .* 0 failed' results
}

@test "gradients are right whichever epilogues cuBLASLt has" {
  for choice in NMT_SIM_EPILOGUES={-1,0,1} NMT_CUDA_FUSE={0,relu,bias}; do
    env "$choice" NMT_TEST_DEVICE=cuda "$ROOT/build/unit-tests" --test-case='op: Projection*'
  done
}

@test "a declined epilogue costs a small kernel, is counted and shown, and fails the test of aligned shapes" {
  export NMT_TEST_DEVICE=cuda
  NMT_SIM_EPILOGUES=-1 run -0 "$ROOT/build/unit-tests" --test-case='op: Gemm is right*'
  [[ $output =~ declined_epilogues=[1-9][0-9]*\ declined_gemms=0 ]]
  NMT_SIM_EPILOGUES=-1 run -1 "$ROOT/build/unit-tests" --test-case='op: aligned shapes*'
  NMT_SIM_CAPABILITY=75 run -0 "$ROOT/build/unit-tests" --test-case='op: GemmBatch*'
  [[ $output =~ declined_gemms=[1-9] ]]
}

@test "an algorithm that cuBLASLt declines only at its call gives way to another, and not to the slow kernel" {
  for refusals in 1 2; do
    NMT_SIM_REFUSALS=$refusals NMT_TEST_DEVICE=cuda "$ROOT/build/unit-tests" --test-case='op: aligned shapes*' >results
    grep -qE 'test cases: +1 .* 0 failed' results
  done
}

@test "the simulator catches a missing barrier, and one that some threads skip" {
  caught barrier 'wrong result'
  caught divergence 'do not reach the same barrier'
}

@test "the simulator catches a missing stream wait" { caught stream-wait 'wrong result'; }

@test "the simulator catches overruns, misaligned accesses and reads of fresh memory" {
  caught overrun 'outside its device memory'
  caught shared-overrun 'AddressSanitizer'
  caught alignment 'misaligned address'
  caught fresh-memory 'wrong result'
}

@test "the simulator catches launches over the limits, and a device pointer on the host" {
  caught block-size 'invalid configuration'
  caught shared-limit 'invalid argument'
  caught host-pointer 'the host used a device pointer'
}

@test "the simulator catches a wrong leading dimension" {
  caught leading-dimension 'cuBLASLt refused'
  caught long-leading-dimension 'cuBLASLt went outside'
}

@test "the simulator catches mismatched NCCL calls, and two ranks on one GPU" {
  caught counts '28 bytes were sent, and 32 expected' two_ranks
  caught order 'never answers' two_ranks
  caught same-gpu 'NCCL refused' two_ranks
}

@test "the simulator catches what a capture forbids, work that was only captured, and an unfinished NCCL group" {
  caught capture-allocation 'previous error during capture'
  caught capture-query 'previous error during capture'
  caught captured-only 'wrong result'
  caught unfinished-group 'wrong result'
}

@test "no kernel spills registers or uses a stack, on any architecture" {
  cat "$ROOT"/build/lib/device/cuda/*.ptxas >report
  grep -q 'bytes spill stores' report
  run ! grep -E '[1-9][0-9]* bytes (stack frame|spill)|warning' report
}
