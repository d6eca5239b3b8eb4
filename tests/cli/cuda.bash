# Shared by the tests of the CUDA back end, which run it on the simulator.
load training

SIM=$ROOT/build/gpu-sim
export NMT_CUDA_PLUGIN=$SIM/libnmt-cuda.so
# The check at first use has tests of its own.
export NMT_CUDA_CHECK=0

setup() {
  [[ -f $NMT_CUDA_PLUGIN && ${CUDA-} != 0 && ${MPI-} != 0 ]] || skip "the simulator needs nvcc, nccl.h and MPI"
  cd "$BATS_TEST_TMPDIR" || return
}

two_ranks() { mpirun --oversubscribe --bind-to none -n 2 "$@"; }

# counted NAME FILE: one of the first GPU's closing counts, among a tool's messages.
counted() { sed -n "s/^GPU 0 counts:.* $1=\([0-9]*\).*/\1/p" "$2" | grep .; }
