#!/usr/bin/env bats
# The other ways of nmt-translate on the simulated GPU.
load cuda

@test "ensembles, samples and pair scores are the CPU's on a simulated GPU" {
  make_number_shards
  train 1 one --max-updates 300 --lr 0.01
  train 1 other --max-updates 1 --width 16 --norm post
  head -n 3 valid.tsv >pairs
  cut -f 1 pairs >source
  for flags in "source --ensemble other --n-best 2" "source --sample --n-best 2" "source --sample --top-k 3 --n-best 1" \
    "pairs --score-pairs --ensemble other"; do
    read -ra words <<<"$flags"
    for device in cpu cuda; do nmt-translate one "${words[@]}" --device $device --precision fp32 >$device.txt; done
    paste cpu.txt cuda.txt | awk -F '\t' '
      { print; half = NF / 2; score = half == 1 ? 1 : 2 }
      ($score - $(half + score)) ^ 2 > 1e-6 || $score >= 0 || (half == 3 && $3 != $6) { wrong = 1 }
      END { exit wrong || NR < 3 }'
  done
}

@test "protected translations are the CPU's on a simulated GPU" {
  load protect
  make_backward_model
  printf '%s\n' '<b>One</b> seven %s.' 'Two 407 six.' 'Ten four.' >source
  for flags in "--n-best 2" "--beam 1 --ensemble random"; do
    read -ra words <<<"$flags"
    for device in cpu cuda; do
      nmt-translate backward source --glossary glossary "${words[@]}" --device $device --precision fp32 >$device.txt
    done
    all_is_kept source cuda.txt
    same_output cut -f 1,3 cpu.txt -- cut -f 1,3 cuda.txt
  done
}

@test "decoding steps are replayed as graphs while sentences come and go, and that changes no bit" {
  number_pairs 40 1 | tee pairs | nmt-shard -o shards
  # Its first weights are the same on every processor, and so is the number of steps until a sentence ends.
  nmt-train --data shards --arch auto --layers 1 --width 8 --device cpu --lr 0 --max-updates 1 --batch-tokens 50 -o model
  head -n 5 pairs | cut -f 1 >source
  export NMT_CUDA_VERBOSE=1
  for flags in "--beam 3 --no-prune" "--sample"; do
    read -ra words <<<"$flags"
    for graphs in 0 1; do
      NMT_CUDA_GRAPHS=$graphs nmt-translate model source "${words[@]}" --n-best 2 --batch-tokens 12 --device cuda -o out$graphs 2>said
    done
    cmp out0 out1
    grep counts: said
    (($(counted replayed said) * 2 > $(counted launches said)))
  done
}
