#!/usr/bin/env bats
# What the real tools launch and copy at their real sizes, on a simulated H100 that only counts.
load cuda
load ../gpu/common

export NMT_SIM_COUNT_ONLY=1 NMT_SIM_MULTIPROCESSORS=132

setup_file() { made_up_pairs 6000 8000 | nmt-shard -o "$DATA/shards"; }

@test "an update of each preset has few launches, and big's has all its arithmetic and little traffic beside it" {
  "$ROOT/tests/gpu/count.sh" | tee counts
  launches() { awk -v name="$1" '$1 == "launches" && $2 == name { print $3 }' counts | grep .; }
  (($(launches auto) <= 350 && $(launches tiny) <= 350 && $(launches base) <= 700 && $(launches big) <= 700))
  # An update of big is one micro-batch.
  sed -n '/^launches base/,$p' counts | grep -E '^embed +2 '
  # The whole update, with sentences of up to 56 tokens, is within 8 for each time step of a single layer.
  (($(launches lstm) <= 8 * 56))
  # Six operations for each token and each weight of a matrix: 6 (12 + 16) 1024^2 in the layers, and 32768 x 1024.
  sed -n '/^launches base/,$p' counts | awk '
    /^gemm/ { flops += $3 } $1 == "all" { bytes = $4 }
    END { wanted = 6 * 28672 * (168 + 32) * 1024 * 1024 / 1e9; exit flops < 0.99 * wanted || flops > 1.04 * wanted || bytes > 3.4 * 28672 }'
}

@test "a wide LSTM takes two launches for each time step and layer, each way, for both directions" {
  log_launches log --data "$DATA/shards" --arch lstm --width 512 --layers 1 --heads 0 --ffn 0 --optimizer adamw
  launch_table log | tee table
  # One layer of the encoder and one of the decoder, with the longest sentence at most 56 tokens.
  awk '/^lstm_cell/ { cells += $2 } $1 == "all" { all = $2 } END { exit cells < 4 * 50 || cells > 4 * 56 || all > 2 * cells + 70 }' table
}

@test "after 50 ragged batches there is no heuristic query, and the small presets' updates are replayed" {
  for arch in tiny lstm; do
    for updates in 50 300; do
      NMT_CUDA_VERBOSE=1 nmt-train --data "$DATA/shards" --arch $arch --device cuda --max-updates $updates \
        -o $arch-$updates 2>said$updates
      grep counts: said$updates
    done
    later() { echo $(($(counted "$1" said300) - $(counted "$1" said50))); }
    (($(counted heuristic_queries said50) > 0 && $(later heuristic_queries) == 0))
    (($(later replayed) * 100 > $(later launches) * 88))
    (($(counted declined_epilogues said300) + $(counted declined_gemms said300) == 0))
  done
}

@test "a vocabulary that is no multiple of 8 leaves almost nothing to cuBLASLt's slow kernels" {
  made_up_pairs 1000 8003 | nmt-shard -o shards
  log_launches log --data shards --arch tiny
  # Each of the three GEMMs of the logits has a part for 8,000 subwords, and a part for 3.
  awk -F '\t' '$1 == "# output layer" && ++seen == 1 { inside = 1; next } /^#/ { inside = 0 }
    inside && $1 == "gemm" { flops[++count] = $2 }
    END { for (i = 1; i <= 6; i += 2) { ratio = flops[i] / flops[i + 1]; if (ratio < 1) ratio = 1 / ratio; if ((ratio - 8000 / 3) ^ 2 > 1) exit 1 } exit count != 6 }' log
}

@test "a decoding step brings under 100 kB to the host in every mode, with the card's batches full" {
  nmt-train --data "$DATA/shards" --arch tiny --layers 1 --width 32 --device cpu --max-updates 1 --batch-tokens 50 -o model
  seq 7000 | sed 's/^/w/' >source
  head -n 100 source >few
  made_up_pairs 3000 8000 >pairs
  for flags in "source --beam 1" "source --beam 4" "few --beam 256" "source --beam 1 --batch-tokens 1000000" \
    "source --sample" "source --sample --top-k 5000" "source --ensemble model" "source --sample --ensemble model" \
    "pairs --score-pairs" "pairs --score-pairs --ensemble model --ensemble model"; do
    read -ra words <<<"$flags"
    NMT_CUDA_LAUNCH_LOG=log nmt-translate model "${words[@]}" --device cuda -o out
    # A step begins with its embedding.
    awk -F '\t' -v flags="$flags" '$1 == "embed" { bytes = 0 } $1 == "download" && (bytes += $3) > most { most = bytes }
      END { print flags ": " most " bytes"; exit most >= 100000 || most < 20000 }' log
  done
}
