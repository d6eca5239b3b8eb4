#!/usr/bin/env bash
# Measures training across rate-limited links and uneven ranks. Needs root, but for `balance` and `precision`.
#
#   [NMT_DATA=DIR] tests/bench/network.sh [overlap] [bytes] [balance] [local-steps] [precision]
#
# With no argument it runs the first three, in about 4 minutes. The other two take about 10 each.
# shellcheck source=tests/bench/setting.bash
source "$(dirname "$0")/setting.bash"

cluster=$PIPELINES/bench/slow-cluster.sh

# The share of time in exposed communication does not drift with the machine's own speed, as the ratio does.
overlap() {
  local flags rate speeds shares
  for flags in "" "--wire fp32 --no-overlap"; do
    speeds=() shares=()
    for rate in 100gbit 1gbit; do
      # shellcheck disable=SC2086 # The flags are meant to be split.
      train "$cluster" 2 "$rate" -- --arch base --max-updates 7 $flags
      speeds+=("$(tokens_a_second 1)")
      shares+=("$(from_log 'records("train")[1:] | ([.[].ranks[].communication_seconds] | add) / (map(.seconds) | add) * 500 | round / 10')")
    done
    echo "base, 2 hosts, ${flags:-defaults}: ${speeds[1]} tokens/s at 1 Gbit/s, $(ratio "${speeds[1]}" "${speeds[0]}") of the" \
      "${speeds[0]} at 100 Gbit/s; exposed communication ${shares[1]}% and ${shares[0]}%"
  done
}

bytes() {
  local shape hosts host kernel logged updates=20
  for shape in 2x1 3x1 2x2; do
    hosts=${shape%x*}
    RANKS_PER_HOST=${shape#*x} train "$cluster" "$hosts" 100gbit -- --arch tiny --max-updates $updates --batch-tokens 1024
    for host in $(seq "$hosts"); do
      kernel=$(awk -v host="$host" '$1 == "host" && $2 == host { print $4 }' "$work/messages")
      logged="records(\"end\")[0].ranks[$(((host - 1) * ${shape#*x})):$((host * ${shape#*x}))]"
      echo "hosts x ranks $shape, host $host: $(from_log "records(\"start\")[0].parameters as \$parameters | $logged |
        (map(.update_network_bytes) | add) as \$updates | (map(.checkpoint_network_bytes + .startup_network_bytes) | add) as \$rest |
        \"logged / kernel \((\$updates + \$rest) / $kernel * 1000 | round / 1000); \" +
        \"\(\$updates / \$parameters / $updates * 1000 | round / 1000) bytes a parameter an update\"")" \
        "against $(ratio $((4 * (hosts - 1))) "$hosts")"
    done
  done
}

# Rank 0 has the first core to itself, and the other two share the second.
balance() {
  local flags speeds=()
  local_launcher 3
  for flags in --seed=1 --balance; do
    # shellcheck disable=SC2016 # Each rank expands it.
    train "${mpirun[@]}" bash -c 'exec taskset -c $((OMPI_COMM_WORLD_RANK > 0)) "$@"' rank -- --arch tiny --max-updates 40 "$flags"
    speeds+=("$(tokens_a_second 10)")
  done
  echo "tiny, 3 ranks on 2 cores: ${speeds[0]} tokens/s, and ${speeds[1]} with --balance: $(ratio "${speeds[1]}" "${speeds[0]}") times"
}

report_validation() {
  echo "$1: $(from_log '"validation loss \(records("valid")[-1].loss * 1000 | round / 1000) after " +
    (records("end")[0] | "\(.run_tokens) tokens and \(.run_seconds | round) s")')"
}

local-steps() {
  train "$cluster" 2 50mbit -- --arch tiny --valid "$work/valid" --valid-every 0 --max-updates 491
  report_validation "tiny, 2 hosts, 50 Mbit/s, synchronous"
  train "$cluster" 2 50mbit -- --arch tiny --valid "$work/valid" --valid-every 0 --local-steps 20 \
    --max-time "$(from_log 'records("end")[0].run_seconds * 0.47')s"
  report_validation "with --local-steps 20"
}

precision() {
  local type
  for type in fp32 bf16 fp16; do
    train -- --arch tiny --valid "$work/valid" --valid-every 0 --batch-tokens 1536 --max-epochs 1 --precision $type
    report_validation "tiny, $type"
  done
}

(($# > 0)) || set -- overlap bytes balance
for part in "$@"; do
  case $part in
    overlap | bytes | local-steps) if ((EUID == 0)); then "$part"; else say "skipping $part, which needs root"; fi ;;
    balance | precision) "$part" ;;
    *) wrong_usage "there is no benchmark named $part" ;;
  esac
done
