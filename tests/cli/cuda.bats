# shellcheck disable=SC2030,SC2031 # A test means its variables for itself alone.
load cuda

setup_file() { make_number_shards; }

# on DEVICE RANKS RUN FLAG...
on() {
  local command
  train_command "${@:2}" --dropout 0.1 --attention-dropout 0.1
  "${command[@]/#cpu/$1}"
}

@test "two simulated GPUs follow the CPU's losses" {
  on cpu 1 host --precision fp32 --max-updates 8
  on cuda 2 gpus --precision fp32 --max-updates 8 2>said
  grep 'rank 1 .*GPU 1' said
  same_losses host gpus 8 0.0002
}

@test "the default model follows the CPU's losses on simulated GPUs, which can be timed to size it" {
  on cpu 1 host --arch auto --precision fp32 --max-updates 4
  on cuda 2 gpus --arch auto --precision fp32 --max-updates 4 --max-time 1d 2>said
  grep 'at the measured [1-9]' said
  same_losses host gpus 4 0.0002
}

@test "16-bit training on simulated GPUs stays near the CPU's, with several passes an update and with local steps" {
  on cpu 1 host --precision fp32 --max-updates 4
  on cuda 2 bf16 --max-updates 4 --micro-tokens 64
  NMT_SIM_CAPABILITY=75 on auto 3 fp16 --max-updates 4 --no-overlap 2>said
  grep 'sm_75.*fp16' said
  same_losses host bf16 4 0.02
  same_losses host fp16 4 0.005
  for device in cpu cuda; do
    on $device 2 local-$device --precision fp32 --max-updates 4 --local-steps 2 --valid "$DATA/valid"
  done
  jq --exit-status --null-input "($(logged local-cpu valid .loss | tail -n 1) - $(logged local-cuda valid .loss | tail -n 1)) | fabs < 0.002"
}

@test "an int8 wire between simulated GPUs follows that between CPUs, and resumes exactly" {
  local flags=(--precision fp32 --wire int8 --max-updates 4)
  on cpu 2 host "${flags[@]}"
  on cuda 2 whole "${flags[@]}"
  same_losses host whole 4 0.005
  run -75 on cuda 2 broken "${flags[@]}" --stop-after 2
  on cuda 2 broken "${flags[@]}"
  nmt-ckpt diff whole broken
}

@test "graphs change no bit of a run, which is the CPU's on 1 to 3 simulated GPUs" {
  local flags=(--precision fp32 --max-updates 6 --width 16 --ffn 16 --batch-tokens 60)
  export NMT_CUDA_VERBOSE=1
  on cpu 1 host "${flags[@]}"
  for ranks in 1 2 3; do
    for graphs in 0 1; do NMT_CUDA_GRAPHS=$graphs on cuda $ranks run$ranks-$graphs "${flags[@]}" 2>said$graphs; done
    (($(counted replayed said0) == 0 && $(counted replayed said1) > 50))
    same_losses run$ranks-0 run$ranks-1 6 0
    same_losses host run$ranks-1 6 0.0002
  done
  NMT_SIM_BLAS_IN_GRAPHS=0 on cuda 1 refused "${flags[@]}" 2>said
  grep 'warning: going on without further CUDA graphs' said
  same_losses run1-0 refused 6 0
}

@test "the faster epilogues are found by timing, kept across a resume, and overridden by a variable" {
  export NMT_CUDA_VERBOSE=1 NMT_SIM_COUNT_ONLY=1
  # launched RUN: resumes for one update, and lists its kinds of launch after any timing.
  launched() {
    NMT_CUDA_LAUNCH_LOG=log on cuda 1 "$1" --max-updates 9 --stop-after 1 2>said || (($? == 75))
    sed -n '/^embed/,$p' log | cut -f 1 | sort -u >kinds
  }
  launched fast
  grep 'fusing both' said
  grep gemm_relu_gradient kinds
  grep gemm_bias_gradient kinds
  NMT_SIM_EPILOGUE_MICROSECONDS=50 launched slow
  run ! grep _gradient kinds
  launched slow
  run ! grep -e fusing -e _gradient said kinds
  NMT_CUDA_FUSE=bias launched slow
  [[ $(grep _gradient kinds) == gemm_bias_gradient ]]
  # Only what the model has is timed: `auto` has no biases, and dropout leaves ReLU no mask.
  on cuda 1 auto --arch auto --max-updates 1 2>said
  [[ $(grep -o 'fusing [a-z]*' said | xargs) == 'fusing none fusing relu' ]]
  on cuda 1 dropped --ffn-dropout 0.1 --max-updates 1 2>said
  [[ $(grep -o 'fusing [a-z]*' said | xargs) == 'fusing none fusing bias' ]]
  NMT_CUDA_FUSE=fast run -2 on cuda 1 other --max-updates 1
  [[ $output == *'make it none, relu, bias or both'* ]]
}

@test "a checkpoint moves from the CPU to the GPU and back" {
  local flags=(--precision fp32 --max-updates 6)
  on cpu 1 host "${flags[@]}"
  run -75 on cpu 1 moved "${flags[@]}" --stop-after 2
  run -75 on cuda 1 moved "${flags[@]}" --stop-after 2
  on cpu 1 moved "${flags[@]}"
  same_losses host moved 6 0.0002
}

@test "nmt-translate gives the CPU's output on a simulated GPU" {
  on cpu 1 model -m "$DATA/bpe" --max-updates 300
  head -n 6 "$DATA/valid.tsv" | cut -f 1 >source
  for device in cpu cuda; do nmt-translate model source --device $device --precision fp32 >$device.txt; done
  (($(sort -u cpu.txt | wc -l) > 3))
  diff cpu.txt cuda.txt
  # Two batches in flight.
  NMT_CUDA_GRAPHS=0 nmt-translate model source --device cuda --precision fp32 --batch-tokens 12 | diff cpu.txt -
}

@test "a simulated GPU says what it takes for int8, reads an int8 file, and resumes a CPU's int8 run" {
  run -75 on cpu 1 model --precision int8 --max-updates 302 --stop-after 300
  nmt-ckpt strip model --dtype int8 -o bytes
  head -n 3 "$DATA/valid.tsv" | cut -f 1 >source
  nmt-translate bytes source --device cuda --precision int8 -o cuda.txt 2>said
  grep 'int8 is for the CPU, so this GPU computes in bf16' said
  nmt-translate bytes source --device cpu --precision fp32 | diff - cuda.txt
  on cuda 1 model
  [[ $(logged model start .precision | xargs) == "int8 bf16" ]]
}

@test "a GPU without bf16 takes fp32 for a T5, which would overflow fp16" {
  export NMT_SIM_CAPABILITY=75 NMT_SIM_COUNT_ONLY=1
  head -n 1 "$ROOT/tests/fixtures/pretrained/pairs.tsv" >pairs
  for choice in t5:fp32 marian:fp16; do
    family=${choice%:*}
    mapfile -t given < <(jq --raw-output '.flags[]' "$ROOT/tests/fixtures/pretrained/$family.json")
    nmt-ckpt import "$ROOT/tests/fixtures/pretrained/$family" "${given[@]}" -o "$family"
    nmt-translate "$family" pairs --score-pairs --precision int8 -o out 2>&1 | grep "computes in ${choice#*:}"
    nmt-bpe -m "$family" pairs | nmt-shard --vocab "$family" -o "$family.shards"
    nmt-train --data "$family.shards" --init-from "$family" --max-updates 1 -o "$family.run"
    [[ $(logged "$family.run" start .precision) == "${choice#*:}" ]]
  done
}

@test "an LSTM on two simulated GPUs follows the CPU's losses, and translates as there" {
  on cpu 1 host --arch lstm --precision fp32 --max-updates 4
  on cuda 2 gpus --arch lstm --precision fp32 --max-updates 4
  same_losses host gpus 4 0.0002
  on cuda 1 bf16 --arch lstm --max-updates 4
  same_losses host bf16 4 0.02
  on cpu 1 model --arch lstm --max-updates 300
  head -n 4 "$DATA/valid.tsv" | cut -f 1 >source
  for device in cpu cuda; do nmt-translate model source --device $device --precision fp32 >$device.txt; done
  (($(sort -u cpu.txt | wc -l) > 2))
  diff cpu.txt cuda.txt
}

@test "the host never waits for a GPU to fall idle in an update" {
  export NMT_SIM_SHOW_STALLS=1
  for updates in 2 6; do on cuda 1 run$updates --max-updates $updates --micro-tokens 128 2>said$updates; done
  # Starting and saving do wait, and take the same waits in both runs.
  (($(grep -c 'run dry' said2) > 0))
  (($(grep -c 'run dry' said6) == $(grep -c 'run dry' said2)))
}

@test "ranks load all kernels at the start, as a later load could wait behind a transfer" {
  # All other tests of several ranks pass without the variable.
  CUDA_MODULE_LOADING=LAZY run ! on cuda 2 run --max-updates 1
  [[ $output == *'gpu-sim: a kernel was loaded at its first launch'* ]]
}

@test "a failed network ends all ranks with the cause" {
  NMT_SIM_NETWORK_GROUPS=9 run ! on cuda 2 run --max-updates 8
  [[ $output == *'NCCL: cannot reach another rank'* && $output != *gpu-sim:* ]]
}

@test "auto takes the CPU where CUDA finds no GPU, and cuda is then an error" {
  NMT_SIM_DEVICES=0 on auto 1 run --max-updates 1 2>said
  grep 'rank 0 .*CPU' said
  NMT_SIM_DEVICES=0 run -1 on cuda 1 other --max-updates 1
  [[ $output == *'finds no GPU'*'; or use --device cpu'* ]]
}

@test "a GPU that cannot be used is an error, even with auto" {
  NMT_SIM_STATUS=35 run -1 on auto 1 run --max-updates 1
  [[ $output == *'install an NVIDIA driver'* ]]
  NMT_SIM_CAPABILITY=70 NMT_SIM_CODE_CAPABILITY=75 run -1 on auto 1 run --max-updates 1
  [[ $output == *'make CUDA_ARCHS=70'*'with CUDA 12'* ]]
  NMT_SIM_DEVICES=1 run ! on auto 2 run --max-updates 1
  [[ $output == *'2 ranks but 1 GPU'* ]]
}

@test "a plug-in that is missing, foreign or from another build is refused" {
  NMT_CUDA_PLUGIN=$PWD/absent.so run -1 on auto 1 run --max-updates 1
  [[ $output == *'cannot load the CUDA back end'* ]]
  NMT_CUDA_PLUGIN=libm.so.6 run -1 on auto 1 run --max-updates 1
  [[ $output == *'is not a CUDA back end'* ]]
  LC_ALL=C sed -E 's/([0-9]\.[0-9]+\.[0-9]+)-([0-9]{5})/\1+\2/' "$NMT_CUDA_PLUGIN" >other.so
  NMT_CUDA_PLUGIN=$PWD/other.so run -1 on auto 1 run --max-updates 1
  [[ $output == *'build and install both together'* ]]
}

@test "the real plug-in loads, and says so when it has no GPU to use" {
  CUDA_VISIBLE_DEVICES='' NMT_CUDA_PLUGIN=$ROOT/bin/libnmt-cuda.so run -1 on cuda 1 run --max-updates 1
  [[ $output == *'cannot start CUDA'* || $output == *'finds no GPU'* ]]
}
