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
  sanitized_tests 'op:*,link:*,16-bit passes*,a batch*s loss and gradient*'
}

@test "ops pass on older cards, with less shared memory, fewer tensor cores and other thread orders" {
  sanitized_tests 'op: Attention and*,op: Cross*,op: Gemm matches*,op: Projection*' NMT_SIM_CAPABILITY=75 NMT_SIM_SEED=2
  sanitized_tests 'op: Attention and*,op: Cross*,op: AddNorm*' NMT_SIM_CAPABILITY=60 NMT_SIM_SEED=3
}

@test "gradients are right whichever epilogues cuBLASLt has" {
  for choice in NMT_SIM_EPILOGUES=0 NMT_SIM_EPILOGUES=1 NMT_CUDA_FUSE=0; do sanitized_tests 'op: Projection*' $choice; done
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

@test "no kernel spills registers or uses a stack, on any architecture" {
  cat "$ROOT"/build/lib/device/cuda/*.ptxas >report
  grep -q 'bytes spill stores' report
  run ! grep -E '[1-9][0-9]* bytes (stack frame|spill)|warning' report
}

@test "the count of a big update has all its arithmetic, and little traffic beside it" {
  NMT_CUDA_LAUNCH_LOG=$PWD/log "$ROOT/tests/gpu/count.sh" big pre | tee counted
  # Six operations for each token and each weight of a matrix: 6 (12 + 16) 1024^2 in the layers, and 32768 x 1024.
  awk '/^gemm/ { sum += $3 } END { wanted = 6 * 16384 * (168 + 32) * 1024 * 1024 / 1e9; exit (sum - wanted) ^ 2 > 1 }' counted
  # This guards the figure in nmt-figures(7), which is 0.3% short of the goal of 460,000.
  awk '/^upper bound/ { found = $6 } END { exit found < 458000 }' counted
}
