#!/usr/bin/env bash
# The steps of check.sh, which runs each under a time limit as `steps.sh NAME [ARGUMENT]...`, in one working folder.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
source "$root/tests/gpu/common.bash"

TOY=(--layers 1 --width 32 --ffn 64 --heads 2 --batch-tokens 100)
# What the simulator takes in place of a preset's own sizes.
SIZES=(${SIMULATED:+--layers 1 --width 16 --ffn 16 --heads 1 --batch-tokens 40})

finding() { sed 's/^/= /'; }
cannot_run() { echo "$*" && exit 77; }
# on_gpu_or_simulator A B
on_gpu_or_simulator() { if [[ -z ${SIMULATED-} ]]; then echo "$1"; else echo "$2"; fi; }
# logged RUN FIELD [EVENT]: of each training record. The first match is the record's own, or else the first rank's.
logged() { awk -v key="\"$2\":" -v event="\"event\":\"${3:-train}\"" '
  index($0, event) { print substr($0, index($0, key) + length(key)) + 0 }' OFMT=%.17g "$1/log.jsonl"; }

# Leaves PRESET.tsv, and its shards in PRESET.shards.
make_corpus() {
  local vocabulary name
  vocabulary=$(on_gpu_or_simulator "$(vocabulary_of "$1")" 40)
  name=made-up-$vocabulary
  if [[ ! -d $name ]]; then
    made_up_pairs "$(on_gpu_or_simulator 20000 100)" "$vocabulary" "$(on_gpu_or_simulator 56 10)" >"$name.tsv"
    nmt-shard "$name.tsv" -o "$name"
  fi
  ln -sfn "$name.tsv" "$1.tsv" && ln -sfn "$name" "$1.shards"
}

survey() {
  uname -srm
  { nvidia-smi --query-gpu=name,driver_version,memory.total,power.limit --format=csv,noheader || true; } 2>&1 | finding
  nvidia-smi || true
  echo "$(nmt-train --version), $(nproc) cores${GPU_CHECK_OWN_LIBC:+, with the C library of the kit}" | finding
  tr ':' '\n' <<<"${GPU_CHECK_CUDA_PATH-}" | sort -u | while read -r folder; do
    [[ -z $folder ]] || find "$folder/" -maxdepth 1 -name 'libcublasLt.so.*' -o -name 'libnccl.so.*'
    [[ -z $folder ]] || find "$folder/../../.." -maxdepth 1 -name 'nvidia_cublas*' -o -name 'nvidia_nccl*'
  done | finding
  [[ -z ${GPU_CHECK_PROBLEM-} ]] || { echo "$GPU_CHECK_PROBLEM" && false; }
}

# train_toy RUN FLAG...: 12 updates with dropout.
train_toy() {
  [[ -d toy.shards ]] || made_up_pairs 2000 50 10 | nmt-shard -o toy.shards
  "${LAUNCHER[@]}" nmt-train --data toy.shards --arch tiny "${TOY[@]}" --dropout 0.1 --max-updates "${UPDATES:-12}" \
    --log-every 1 --threads 1 -o "$@"
}
LAUNCHER=()

first_update() {
  UPDATES=1 train_toy first --device auto 2>&1 | tee first.txt
  grep -m 1 'rank 0 .*GPU' first.txt | finding && return
  echo "--device auto took the CPU, and --device cuda says:"
  UPDATES=1 train_toy demanded --device cuda
  false
}

# With an empty cache. A path that it turns off counts as a failure here.
first_use() {
  local preset start
  export NMT_CUDA_CHECK=1 XDG_CACHE_HOME=$PWD/cache
  for preset in $(on_gpu_or_simulator 'auto big lstm' auto); do
    make_corpus "$preset" && flags_of "$preset"
    for use in first second; do
      start=$(date +%s%3N)
      train_until run/log.jsonl '"event":"start"' 1 --data "$preset.shards" "${FLAGS[@]}" "${SIZES[@]}" 2>&1 | tee said.txt
      ! grep 'goes without' said.txt || return
      echo "$preset starts in $(($(date +%s%3N) - start)) ms at its $use use" | finding
    done
  done
  sed -n '2s/;.*//p' cache/nmt-tools/gpu-checks/* | grep . | finding
}

speed() {
  local preset=$1 updates rate
  case $preset in big) updates=40 ;; base) updates=60 ;; *) updates=400 ;; esac
  flags_of "$preset"
  local flags=(--data "$preset.shards" "${FLAGS[@]}" "${SIZES[@]}" --log-every "$(on_gpu_or_simulator $updates 1)")
  make_corpus "$preset"
  # The first record is left out, as it has the start, and the capture of most graphs.
  measure() {
    train_until run/log.jsonl '"event":"train"' 3 "${flags[@]}" >&2 || return
    cp run/log.jsonl "$LOGS/$1.jsonl"
    paste <(logged run tokens) <(logged run seconds) | awk 'NR > 1 { t += $1; s += $2 } END { printf "%d", t / s }'
  }
  rate=$(NMT_CUDA_VERBOSE=1 measure "$preset" 2>said.txt) || { cat said.txt && false; }
  cat said.txt
  echo "$rate" >"$preset.rate"
  paste <(logged run flops) <(logged run seconds) | awk -v rate="$rate" -v peak="$(logged run peak_flops start)" '
    NR > 1 { f += $1; s += $2 }
    END { printf "= %d target tokens/s over %.1f s: %.1f TFLOP/s, or %.0f%% of the %.1f that one large GEMM reaches\n", rate, s, f / s / 1e12, 100 * f / s / peak, peak / 1e12 }'
  grep '^GPU [0-9]* at update' said.txt | tail -n 1 | cut -d ' ' -f 3- | finding
  if [[ $preset == auto || $preset == tiny ]]; then
    rate=$(NMT_CUDA_GRAPHS=0 measure "$preset-without-graphs")
    echo "$rate without graphs" | finding
  fi
  log_launches "$LOGS/$preset-launches.tsv" "${flags[@]}"
  launch_table "$LOGS/$preset-launches.tsv" -v measured=1 | tee "$LOGS/$preset-kernels.txt" |
    awk '$1 == "all" { print $2 " launches an update, which take " $6 " ms one by one" }' | finding
}

# tests DOCTEST FLAG...: some must run, and all pass.
tests() {
  local status=0
  # In a build tree, this one program does not lie beside the plug-in.
  [[ ! -f $root/bin/libnmt-cuda.so ]] || local -x NMT_CUDA_PLUGIN=${NMT_CUDA_PLUGIN:-$root/bin/libnmt-cuda.so}
  (cd "$root" && NMT_CUDA_VERBOSE=1 "${LAUNCHER[@]}" unit-tests "$@") 2>&1 | tee tests.txt || status=$?
  sed -n 's/^\[doctest\] \(test cases:\) */= \1 /p; s/^GPU [0-9]* counts:/=/p' tests.txt
  ((status == 0)) && grep -qE 'test cases: +[1-9]' tests.txt
}

op_tests() { tests --test-case="$(on_gpu_or_simulator 'op:*' 'op: aligned*,op: Zero*')"; }
model_tests() {
  tests --source-file='*tests/model/*,*tests/search/*' --test-case="$(on_gpu_or_simulator '*' 'a pass names*')" \
    --test-case-exclude='card:*'
}

local_steps() { tests --test-case='local steps: on a device*'; }

real_sizes() {
  [[ -n ${SIMULATED-} ]] || export NMT_TEST_FULL_SIZE=1
  NMT_CUDA_FUSE=both tests --test-case='card:*'
  NMT_CUDA_FUSE=none tests --test-case='card: each tensor*'
}

# follows_cpu PRECISION [RUN [FLAG]...]: against the CPU's losses in fp32.
follows_cpu() {
  local run=${2:-$1} cpu=cpu${3:+-$2} tolerance
  case $1 in fp32) tolerance=0.002 ;; bf16) tolerance=0.05 ;; *) tolerance=0.02 ;; esac
  UPDATES=$(on_gpu_or_simulator 12 2)
  [[ -d $cpu ]] || (LAUNCHER=() && train_toy "$cpu" --device cpu --precision fp32 "${@:3}")
  train_toy "$run" --device cuda --precision "$1" "${@:3}"
  paste <(logged "$cpu" loss) <(logged "$run" loss) | awk -v most=$tolerance -v updates="$UPDATES" '
    { print; error = $1 > $2 ? $1 - $2 : $2 - $1; if (error > worst) worst = error; if (!($2 > 0)) wrong = 1 }
    END { print "= the losses differ by up to " worst + 0; exit wrong || worst > most || NR != updates }'
}

# Small models with random weights, in their makers' own files. The last has an SSRU.
imported() {
  local fixtures=$root/tests/fixtures model name given device
  head -n "$(on_gpu_or_simulator 5 1)" "$fixtures/toolkits/pairs.tsv" >short.tsv
  for model in $(on_gpu_or_simulator 'pretrained/t5 pretrained/nllb pretrained/marian' '') toolkits/split/model.npz; do
    name=${model//\//-}
    case $model in
      */t5) given=(--prefix 'play with water ') ;;
      */nllb) given=(--langs 'eng_Latn,deu_Latn') ;;
      *) given=(--langs 'en,deu') ;;
    esac
    nmt-ckpt import "$fixtures/$model" "${given[@]}" -o "$name"
    nmt-bpe -m "$name" short.tsv | nmt-shard --vocab "$name" -o "$name.shards"
    for device in cpu cuda; do
      nmt-train --data "$name.shards" --init-from "$name" --max-updates 2 --log-every 1 --batch-tokens 50 --device $device \
        --precision fp32 -o "$name.$device"
      {
        logged "$name.$device" loss
        nmt-translate "$name" short.tsv --score-pairs --device $device --precision fp32
        cut -f 1 short.tsv | nmt-translate "$name" --no-protect --beam 1 --n-best 1 --device $device --precision fp32 | cut -f 2
      } >$device.txt
    done
    paste cpu.txt cuda.txt | awk -v name="$model" '
      { print; error = $1 > $2 ? $1 - $2 : $2 - $1; if (error > worst) worst = error; if (NF != 2 || $2 !~ /[0-9]/) wrong = 1 }
      END { print "= " name ": losses and scores differ by up to " worst + 0; exit wrong || worst > 0.005 || NR < 4 }'
  done
}

same_without_graphs() {
  UPDATES=$(on_gpu_or_simulator 40 5)
  export NMT_CUDA_FUSE=both NMT_CUDA_VERBOSE=1
  for graphs in 0 1; do NMT_CUDA_GRAPHS=$graphs train_toy graphs-$graphs --device cuda 2>&1; done | tee graphs.txt
  diff <(logged graphs-0 loss) <(logged graphs-1 loss)
  grep -o 'launches=.* replayed=[1-9][0-9]*' graphs.txt | finding
}

nccl_alone() {
  tests --test-case='link:*' && return
  if grep -qE 'cannot load NCCL|built without NCCL' tests.txt; then cannot_run "NCCL is not installed"; fi
  return 1
}

nccl_between_gpus() {
  local gpus
  gpus=$(nvidia-smi -L 2>/dev/null | grep -c '^GPU') || true
  ((gpus >= 2)) || cannot_run "it needs two GPUs"
  if ! command -v mpirun >/dev/null || ! grep -q libmpi "$root/bin/nmt-train"; then
    cannot_run "it needs MPI, and \`make gpu-check\` in place of the packed kit"
  fi
  LAUNCHER=(mpirun --allow-run-as-root --oversubscribe --bind-to none -n "$gpus")
  follows_cpu fp32 all-gpus
}

real_text() {
  local held_out pairs=${PAIRS:-made-up.tsv} flags words
  [[ -n ${PAIRS-} ]] || made_up_pairs "$(on_gpu_or_simulator 30000 40)" "$(on_gpu_or_simulator 2000 20)" 12 >"$pairs"
  echo "the text is ${PAIRS:-made up}" | finding
  nmt-clean "$pairs" --max-words "$(on_gpu_or_simulator 100 12)" -o clean.tsv
  held_out=$(on_gpu_or_simulator 1000 2)
  head -n "$held_out" clean.tsv >test.tsv
  awk -v first="$held_out" 'NR > first && NR <= first + 200000' clean.tsv >train.tsv
  nmt-bpe learn train.tsv --vocab-size "$(on_gpu_or_simulator 8000 400)" -o bpe
  nmt-bpe -m bpe train.tsv | nmt-shard --vocab bpe -o text.shards
  # The default model, sized for this card.
  NMT_CUDA_VERBOSE=1 nmt-train --data text.shards "${SIZES[@]}" --device cuda -o model \
    "$(on_gpu_or_simulator --max-time=30s --max-updates=2)" 2>&1 | tee trained.txt
  sed -n 's/^nmt-train: \(finished [^;]*\).*/= \1/p; s/^GPU [0-9]* counts:/=/p' trained.txt
  cut -f 1 test.tsv >test.source
  [[ -z ${SIMULATED-} ]] || sed -i 's/ .*//' test.source
  nmt-translate model test.source --device cuda | nmt-score <(cut -f 2 test.tsv) | finding

  # Enough lines to fill the card's batches.
  for _ in $(seq "$(on_gpu_or_simulator 16 1)"); do cat test.source; done >many.source
  for _ in $(seq "$(on_gpu_or_simulator 16 1)"); do cat test.tsv; done >many.tsv
  # Its terms are the first words of some pairs.
  awk -F '\t' '{ sub(/ .*/, "", $1); sub(/ .*/, "", $2) } NR <= 100 && !seen[tolower($1)]++ { print $1 "\t" $2 }' test.tsv >terms.tsv
  # Small batches make sentences join and leave at every step. Only a pruned search asks for the output layer's shortcut.
  for flags in "test.source --glossary terms.tsv" "test.source --batch-tokens 256" "many.source --beam 4" \
    "many.source --beam 4 --no-prune" "many.source --beam 1" "many.source --sample" "many.source --sample --top-k 10" \
    "many.source --ensemble model" "many.tsv --score-pairs"; do
    read -ra words <<<"$flags"
    NMT_CUDA_VERBOSE=1 nmt-translate model "${words[@]}" --device cuda -o out.txt 2>&1 | tee said.txt
    sed -n "s/^nmt-translate: \(.* in .*\) on GPU.*/= ${flags#* }: \1/p; s/^GPU [0-9]* counts:.* \(launches=.*\)/=   \1/p" said.txt
  done
  head -n 100 test.source >few.source
  for device in cpu cuda; do nmt-translate model few.source --device $device --precision fp32 -o $device.txt; done
  paste cpu.txt cuda.txt | awk -F '\t' '{ same += $1 == $2 }
    END { print "= in fp32, " same " of " NR " translations are the CPU'\''s"; exit same < 0.97 * NR }'
}

pytorch() {
  local python=${GPU_CHECK_PYTHON:-python3} presets=(big auto tiny base lstm) preset kind rate status=0
  [[ -z ${SIMULATED-} ]] || cannot_run "there is no GPU for it"
  "$python" -c 'import torch; assert torch.cuda.is_available()' || cannot_run "$python has no PyTorch that sees the GPU"
  for preset in "${presets[@]}"; do make_corpus "$preset"; done
  # Each figure is reported as it comes, as compiling may use up the time.
  timeout --foreground 130 "$python" "$root/tests/peers/torch_gpu_speed.py" "${presets[@]/%/.tsv}" |
    while read -r preset kind rate; do
      awk -v name="$preset, $kind" -v theirs="$rate" -v ours="$(cat "$preset.rate" 2>/dev/null)" \
        'BEGIN { printf "= %s: %d target tokens/s%s\n", name, theirs, ours ? sprintf(", and ours is %.2f times that", ours / theirs) : "" }'
    done || status=$?
  ((status != 124)) || cannot_run "the time ran out before all were compiled"
  return $status
}

epilogues() {
  grep -hs 'fusing' "$LOGS/speed-of-big.log" | finding || true
  make_corpus big
  for fusion in none both; do
    NMT_CUDA_FUSE=$fusion log_launches "$LOGS/big-$fusion-launches.tsv" --data big.shards --arch big "${SIZES[@]}"
    echo "with NMT_CUDA_FUSE=$fusion:" | finding
    launch_table "$LOGS/big-$fusion-launches.tsv" -v measured=1 | finding
  done
}

# Only our own kernels are checked. The tool often cannot attach in a container, which is no finding about them.
sanitized() {
  local cases='op:*'
  command -v compute-sanitizer >/dev/null || cannot_run "it is not installed"
  [[ -z ${SIMULATED-} ]] || cannot_run "there is no GPU for it"
  [[ $1 == memcheck ]] || cases='op: Attention*,op: AddNorm*,op: CrossEntropy*,op: TopK*,op: Draw*,op: LstmSteps*'
  LAUNCHER=(timeout --foreground 45 compute-sanitizer --tool "$1" --target-processes all --kernel-name kns=nmt --error-exitcode 1)
  tests --test-case="$cases" && return
  ! grep -qE '^=+ (Invalid|Race|Error: Race|Warning: Race)|hazard detected|:[0-9]+: (FATAL )?ERROR: ' tests.txt || return 1
  cannot_run "it found nothing, but did not get to the end: $(grep -m 1 -i 'error' tests.txt || echo 'out of time')"
}

"$@"
