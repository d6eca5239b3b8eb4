#!/usr/bin/env bash
# Measures training across rate-limited links and uneven ranks. Needs root, but for `balance` and `precision`.
#
#   [NMT_DATA=DIR] tests/bench/network.sh [overlap] [bytes] [balance] [growth] [int8] [precision]
#
# With no argument it runs the first three, in about 4 minutes. The others take about 10 each.
# shellcheck source=tests/bench/setting.bash
source "$(dirname "$0")/setting.bash"

cluster=$PIPELINES/bench/slow-cluster.sh

waiting_share() { from_log 'records("train")[1:] | ([.[].ranks[].communication_seconds] | add) / (map(.seconds) | add) * 500 | round / 10'; }

# The share of time in exposed communication does not drift with the machine's own speed, as the speed does.
overlap() {
  local rate trip flags
  while read -r rate trip flags; do
    # shellcheck disable=SC2086 # The flags are meant to be split.
    ROUND_TRIP=${trip#none} train "$cluster" 2 "$rate" -- --arch base --max-updates 7 $flags </dev/null
    echo "base, 2 hosts, $rate, delay $trip, ${flags:-defaults}: $(tokens_a_second 1) tokens/s, waiting for the network $(waiting_share)%"
  done <<CASES
1gbit none --wire fp32 --no-overlap
1gbit none
1gbit none --wire int8
300mbit 20ms
300mbit 20ms --wire int8
CASES
}

# Two cores cannot show the speed of so many ranks, but they can count.
growth() {
  local shape hosts each updates=6
  echo "| hosts x ranks | MB a host sends | predicted | messages a rank | sockets of a rank | MB a rank | start-up, s |"
  for shape in 2x1 8x1 32x1 8x4 32x4; do
    hosts=${shape%x*} each=${shape#*x}
    # shellcheck disable=SC2016 # Each rank expands it.
    RANKS_PER_HOST=$each train "$cluster" "$hosts" 10gbit bash -c '"$@" & while kill -0 $! 2>/dev/null; do sleep 2
        ((OMPI_COMM_WORLD_RANK == OMPI_COMM_WORLD_SIZE - 1)) || break; find /proc/$!/fd -lname "socket:*" | wc -l >>"$0"; done 2>/dev/null; wait $!' \
      "$work/sockets-$shape" -- --arch tiny --max-updates $updates
    echo "| $shape | $(from_log "records(\"end\")[0].ranks | [_nwise($each) | map(.update_network_bytes) | add] | max / $updates / 1e4 | round / 100") |" \
      "$(nmt-report "$work/run" --json --hosts "$hosts" | jq '.prediction.steps[0].host_bytes / 1e4 | round / 100') |" \
      "$(from_log "records(\"end\")[0].ranks | map(.update_messages) | add / length / $updates | round") |" \
      "$(sort -n "$work/sockets-$shape" | tail -n 1) |" \
      "$(from_log 'records("train")[-1].ranks | map(.peak_memory_bytes) | max / 1e6 | round') |" \
      "$(from_log 'records("start")[0].startup_seconds * 10 | round / 10') |"
  done
}

# The default recipe, with each wire.
int8() {
  local wire
  for wire in bf16 int8; do
    rm -rf "$work/run"
    hushed "$cluster" 2 10gbit "$(command -v nmt-train)" --data "$work/train" --valid "$work/valid" -o "$work/run" --device cpu \
      --arch tiny --max-updates "${UPDATES:-1500}" --valid-every 500 --wire $wire
    echo "--wire $wire: the kernel saw $(awk '$1 == "host" { sum += $4 } END { printf "%.0f", sum / 1e6 }' "$work/messages") MB;" \
      "validation loss every 500 updates $(from_log 'records("valid") | map(.loss * 1e4 | round / 1e4) | join(", ")')"
    [[ ! -d ${NMT_DATA:-}/multi30k ]] || nmt-translate "$work/run" "$NMT_DATA/multi30k/test2016.en" 2>/dev/null | nmt-score "$NMT_DATA/multi30k/test2016.de"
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
    overlap | bytes | growth | int8) if ((EUID == 0)); then "$part"; else say "skipping $part, which needs root"; fi ;;
    balance | precision) "$part" ;;
    *) wrong_usage "there is no benchmark named $part" ;;
  esac
done
