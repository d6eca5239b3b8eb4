#!/usr/bin/env bats
# The scaling and ablation tables.
load training

PIPELINES=$ROOT/pipelines
SMALL=(--arch tiny --layers 1 --width 32 --ffn 64 --heads 2 --device cpu)

setup_file() { make_number_shards; }

# cell ROW COLUMN: of the file `table`, counted from 1 below its head.
cell() { grep '^| ' table | awk -F ' *[|] *' -v row="$1" -v column="$2" 'NR == row + 1 { print $(column + 1) }'; }

# near A B TOLERANCE: A and B are arithmetic, on numbers that may have commas or a percent sign.
near() { awk "BEGIN { a = ${1//[,%]/}; b = ${2//[,%]/}; print a, b; exit a - b > $3 || b - a > $3 }"; }

# study_words FILTER: applies it to the array on standard input.
study_words() { jq --compact-output -L "$PIPELINES" "include \"study\"; $1"; }

@test "scaling: times the batches after the warm-up, and marks the rows that oversubscribe" {
  needs_mpi
  core=$(taskset -cp $$ | sed -E 's/.*: ([0-9]+).*/\1/')
  taskset -c "$core" "$PIPELINES/scaling.sh" --synthetic 10 --vocab-size 50 --ranks 1,2 --batch-tokens 100 --batches 5 --warm-up 2 \
    -o 'my logs' -- "${SMALL[@]}" >table
  cat table
  [[ $(logged 'my logs/100x2' train '"\(.tokens) \(.source_tokens) \(.pairs)"' | uniq -c | xargs) == '7 200 200 20' ]]
  [[ $(logged 'my logs/100x2' start '.settings["no-shuffle"]') == true ]]
  seconds=$(logged 'my logs/100x2' train .seconds | tail -n 5 | awk '{ sum += $1 } END { print sum }')
  near "$(cell 2 3)" "$seconds" 0.006
  near "$(cell 2 4) * $seconds" 1000 10
  near "$(cell 2 5)" "$(cell 2 4) / $(cell 1 4)" 0.02
  near "$(cell 2 6)" "50 * $(cell 2 5)" 1
  [[ $(cell 1 6) == 100% && -z $(cell 1 8) && $(cell 2 8) == oversubscribed ]]
  [[ -z $(find . -name '*.safetensors') ]]
}

@test "scaling: uses a given launcher, notes short batches, and refuses what would spoil the table" {
  study=("$PIPELINES/scaling.sh" --data "$DATA/valid" --batch-tokens 5000 --batches 1 --warm-up 1)
  "${study[@]}" --ranks 1 --launcher 'env RANKS={}' -- "${SMALL[@]}" >table
  [[ $(cell 1 8) == 'batches held '* ]]
  fails_with 1 'did not start one job of 2 ranks' "${study[@]}" --ranks 2 --launcher 'env RANKS={}' -- "${SMALL[@]}"
  fails_with 2 'needs {}' "${study[@]}" --launcher mpirun
  fails_with 2 '--max-time is set for each row' "${study[@]}" -- --max-time=1m
  fails_with 2 "--ranks takes a count*not 'x'" "${study[@]}" --ranks 1,x
  fails_with 2 'give either' "${study[@]}" --synthetic 10
  fails_with 1 'absent does not exist' "$PIPELINES/scaling.sh" --data absent
}

@test "scaling: runs across test hosts" {
  needs_mpi
  ip netns add "nmt-study-$$" || skip "cannot make a network namespace"
  ip netns del "nmt-study-$$"
  OMPI_MCA_oob_tcp_if_include=eth0 "$PIPELINES/scaling.sh" --data "$DATA/train" --ranks 2 --batch-tokens 100 --batches 2 --warm-up 1 \
    --link 1gbit -o logs -- "${SMALL[@]}" >table
  [[ $(logged logs/100x2 start '.ranks[].host' | sort -u | wc -l) == 2 && $(cell 1 2) == 2 ]]
}

@test "ablation: a row changes only what it names, and goes on until it reaches the target" {
  "$PIPELINES/ablation.sh" --data "$DATA/train" --valid "$DATA/valid" --ranks 1 --updates 24 --checks 4 --passes 3 --legs 2 -o logs -- \
    "${SMALL[@]}" --optimizer adamw --batch-tokens 50 --lr 0.005 >table
  cat table
  for run in baseline 16-bit large-batch higher-rate accumulation overlap layered-{2..5}; do
    logged "logs/$run" start 'select(.from_update == 0).settings
      | "\(.precision) \(.wire) \(.["batch-tokens"]) \(.["micro-tokens"] | tonumber / 60 | floor) \(.lr) \(.["no-overlap"] // false)"'
  done | diff - <(printf '%s\n' 'fp32 fp32 50 1 0.005 true' 'auto bf16 50 1 0.005 true' 'fp32 fp32 100 2 0.005 true' \
    'fp32 fp32 50 1 0.01 true' 'fp32 fp32 150 1 0.005 true' 'fp32 fp32 50 1 0.005 false' 'auto bf16 100 2 0.005 true' \
    'auto bf16 100 2 0.01 true' 'auto bf16 300 2 0.01 true' 'auto bf16 300 2 0.01 false')
  grep "auto\` chose $(logged logs/16-bit start .precision | head -n 1)" table
  [[ $(cell 1 6) == 1[78] && $(cell 1 8) == 1.00 && $(cell 6 6) == "$(cell 1 6)" && $(cell 10 1) == '... + overlap' ]]
  [[ $(logged logs/overlap end .last_update) == 24 && $(logged logs/accumulation end .last_update | xargs) == '8 16' ]]
  fails_with 2 '--precision is set for each row' "$PIPELINES/ablation.sh" --data a --valid b -- --precision fp32
}

@test "ablation: a row that diverges or misses the target says so" {
  "$PIPELINES/ablation.sh" --data "$DATA/train" --valid "$DATA/valid" --ranks 1 --updates 10 --checks 1 --legs 1 --perplexity 1.5 \
    --rate-factor 1000000 -- "${SMALL[@]}" --batch-tokens 50 --lr 0.005 >table
  cat table
  [[ $(cell 1 6) == 'over 10' && $(cell 1 7) == 'over '*', at '* && $(cell 4 7) == diverged && -z $(cell 4 8) ]]
}

@test "ablation: the time to a perplexity leaves validation out, and lies between two validations" {
  log='[{"event": "train", "seconds": 2}, {"event": "valid", "set": "a", "update": 10, "nll": 3},
    {"event": "train", "seconds": 1}, {"event": "train", "seconds": 3}, {"event": "valid", "set": "a", "update": 30, "nll": 1},
    {"event": "valid", "set": "b", "update": 30, "nll": 0}]'
  [[ $(study_words 'reaching(1.5 | exp) | [.seconds, .update | decimals(2)]' <<<"$log") == '["5.00","25.00"]' ]]
  [[ $(study_words '[reaching(2), reaching(30).bound]' <<<"$log") == '[null,true]' ]]
  [[ $(study_words '[(.[0] | grouped), (.[1] | decimals(2))]' <<<'[1002003.4, 0.049]') == '["1,002,003","0.05"]' ]]
}
