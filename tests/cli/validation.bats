#!/usr/bin/env bats
# What nmt-train shows at each validation, how often, and on how much text.
load training

# With a validation set that is far too large for the run.
LONG=(--max-updates 240 --batch-tokens 1500 --lr 0.02 --precision fp32 --valid "$DATA/large")

setup_file() {
  make_number_shards
  number_pairs 4000 3 | nmt-bpe -m bpe | nmt-shard --vocab bpe -o large
  number_pairs 30 4 | tee few.tsv | nmt-bpe -m bpe | nmt-shard --vocab bpe -o few
  train 1 "$DATA/long" "${LONG[@]}" 2>"$DATA/long.said"
}

# own_shards FILE: makes `shards` of its pairs, with a tokenizer of their own.
own_shards() {
  nmt-bpe learn "$1" --vocab-size 400 -o bpe
  nmt-bpe -m bpe "$1" | nmt-shard --vocab bpe -o shards
}

@test "validation: by default there are enough for a verdict, on fixed subsets that are labelled" {
  jq --exit-status --slurp 'map(select(.event == "valid")) | length >= 5 and .[-1].update == 240 and
    (map([.set_pairs, .pairs, (.samples | map(.source))]) | unique | length == 1) and
    (.[0] | .set_pairs == 4000 and .pairs < 400 and (.samples | length == 3))' "$DATA/long/log.jsonl"
  said=$(<"$DATA/long.said")
  [[ $said == *'update 240: smoothed loss '*', unsmoothed perplexity '*' of 4,000 pairs), BLEU '*' (greedy, 4,000 pairs, tok:13a)'* ]]
  [[ $said == *"$(logged "$DATA/long" valid '.samples[2] | "  source:    \(.source)\n  reference: \(.reference)\n  ours:      \(.translation)"' | tail -n 3)"* ]]
  nmt-report "$DATA/long" --json | jq --exit-status '.convergence | .validations >= 5 and .verdict != "unknown" and .best_bleu > 90 and
    (.answer | test("measured on [0-9]+ of the set.s 4,000 pairs.*greedy, all pairs, tok:13a"))'
  [[ $(nmt-ckpt inspect "$DATA/long") == *'validation  loss '*' of 4000 pairs)'* ]]
}

@test "validation: BLEU on a few pairs is not shown, and the end of the run scores the whole set" {
  [[ $(logged "$DATA/long" valid '.bleu_pairs // empty') == 4000 ]]
  train 1 whole "${LONG[@]}" --valid-every 1000
  jq --exit-status --null-input "$(logged "$DATA/long" valid '.final // empty') |
    .pairs == 4000 and (.nll - $(logged whole valid .nll) | fabs) < 1e-6 and .bleu == $(logged whole valid .bleu)"
}

@test "validation: BLEU and the samples are those of nmt-translate --beam 1 and nmt-score" {
  train 1 run --max-updates 120 --lr 0.01 --valid "$DATA/few" --precision fp32 --label-smoothing 0 2>said
  cut -f 1 "$DATA/few.tsv" | nmt-translate run --beam 1 --precision fp32 >ours
  nmt-score <(cut -f 2 "$DATA/few.tsv") --json <ours |
    jq --exit-status ".bleu > 5 and (.bleu - $(logged run valid .bleu | tail -n 1) | fabs) < 0.01"
  [[ $(logged run valid '.samples[] | [.source, .reference, .translation] | @tsv' | tail -n 3 | grep -cxFf <(paste "$DATA/few.tsv" ours)) == 3 ]]
  [[ $(<said) == *'update 120: loss '*', perplexity '*' (greedy, 30 pairs, tok:13a)'* ]]
}

@test "validation: it changes no weight, in any precision" {
  for precision in auto fp16; do
    train 1 watched-$precision --max-updates 12 --precision $precision --dropout 0.2 --valid "$DATA/valid" --valid-every 3
    train 1 blind-$precision --max-updates 12 --precision $precision --dropout 0.2
    nmt-ckpt diff {watched,blind}-$precision/ckpt-00000012.safetensors
  done
}

@test "validation: a pause changes nothing of it, and nor do the ranks" {
  records() { logged "$1" valid "$2 | tojson"; }
  run -75 train 1 run "${LONG[@]}" --stop-after 130
  cp -r run wider
  train 1 run "${LONG[@]}"
  same_output records run 'del(.time)' -- records "$DATA/long" 'del(.time)'
  needs_mpi
  train 2 wider "${LONG[@]}"
  same='[.update, .pairs, .bleu_pairs, .samples]'
  same_output records wider "$same" -- records run "$same"
}

@test "validation: a run with only a limit of time has some on the way, and a very short one only the last" {
  train 1 timed --max-time 2s --batch-tokens 1500 --valid "$DATA/few"
  # A slow machine may afford few, but never one for each update.
  jq --exit-status --slurp '.[-1] as $last | map(select(.event == "valid")) |
    length >= ([$last.run_tokens / 100000, 4] | min) and .[-1].update == $last.last_update and
    length <= 1 + $last.run_tokens / 20000' timed/log.jsonl
  train 1 short --max-updates 20 --valid "$DATA/valid"
  [[ $(logged short valid '[.update, .pairs] | @csv') == 20,60 ]]
}

@test "validation: a given interval measures the whole set, and losses of another subset are not ranked with it, but kept" {
  flags=(--valid "$DATA/large" --keep-last 1 --keep-best 1 --schedule constant --warmup 0)
  train 1 run "${flags[@]}" --max-updates 30
  # This rate makes the loss worse.
  run -0 train 1 run "${flags[@]}" --max-updates 31 --valid-every 31 --lr 0.1
  [[ $output == *'are kept beside'*'(best)'* && $(echo run/ckpt-*) == "run/ckpt-00000030.safetensors run/ckpt-00000031.safetensors" ]]
  run -0 nmt-avg --best 2 run -o mean
  [[ $output == *'mean of run/ckpt-00000031.safetensors, run/ckpt-00000030.safetensors to'* ]]
  jq --exit-status --slurp 'map(select(.event == "valid")) | .[0].pairs < 400 and .[1].pairs == 4000 and .[1].loss > .[0].loss' run/log.jsonl
}

@test "validation: BLEU of Chinese counts characters, says so, and ranks the checkpoints across a resume" {
  sed 's/eins/一/g; s/zwei/二/g; s/drei/三/g; s/vier/四/g; s/fünf/五/g; s/sechs/六/g; s/sieben/七/g; s/acht/八/g; s/neun/九/g; s/zehn/十/g' \
    "$DATA/valid.tsv" | awk -F '\t' -v OFS='\t' '{ gsub(" ", "", $2); sub("[.]", "。", $2) } 1' >pairs.tsv
  own_shards pairs.tsv
  command=(nmt-train --data shards --valid shards "${MODEL[@]}" -o run --max-updates 300 --lr 0.01 --precision fp32 --valid-every 100
    --valid-metric bleu)
  run -75 "${command[@]}" --stop-after 120
  run -0 "${command[@]}"
  [[ $output == *'update 300: '*'(beam 4, 60 pairs, tok:zh) (best)'* ]]
  [[ $(logged run valid .bleu_tokenize | xargs) == 'zh zh zh' && $(nmt-ckpt inspect run) == *'validation  bleu '*'(tok:zh)'* ]]
  cut -f 1 pairs.tsv | nmt-translate run --precision fp32 | nmt-score <(cut -f 2 pairs.tsv) --tokenize zh --json |
    jq --exit-status ".bleu > 20 and (.bleu - $(logged run valid .bleu | tail -n 1) | fabs) < 0.01"
}

@test "validation: a sample stays text, in a terminal and in the report" {
  printf '<img src=x> "a" \\n {}\t<script>b&amp; \302\2332J \033[31m\n' | nmt-shard -o shards
  nmt-train --data shards --valid shards "${MODEL[@]}" -o run --max-updates 1 2>said
  nmt-report run --html page.html >report
  nmt-report run --json | jq --exit-status '.convergence.samples[0].source == "<img src=x> \"a\" \\n {}"'
  for file in said report; do grep -F 'reference: <script>b&amp;' $file; done
  grep -F '&lt;script&gt;b&amp;amp;' page.html
  run -1 grep -e '<img' -e '<script' page.html
  LC_ALL=C run -1 grep -e $'\e' -e $'\302\233' said report page.html
}
