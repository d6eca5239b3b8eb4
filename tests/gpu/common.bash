# Shared by the scripts of this folder: made-up text, and ways to watch the real nmt-train without waiting for its end.

GPU_TESTS=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)

# made_up_pairs COUNT VOCABULARY [LONGEST]: sentences of 8 to LONGEST (56) tokens with their ends, whose two sides are
# about as long. Every token occurs, and otherwise they follow Zipf's law. A target spells its source in other tokens.
made_up_pairs() {
  awk -v count="$1" -v words=$(($2 - 4)) -v longest="${3:-56}" '
    function uniform() { state = state * 16807 % 2147483647; return state / 2147483647 }
    BEGIN {
      for (state = 1; count-- > 0;) {
        source_words = 7 + int(uniform() * (longest - 7))
        target_words = source_words + int(uniform() * 7) - 3
        target_words = target_words < 7 ? 7 : target_words >= longest ? longest - 1 : target_words
        source = target = ""
        for (i = 0; i < source_words || i < target_words; i++) {
          id = used < words && i < source_words ? used++ : int(words ^ uniform()) - 1
          if (i < source_words) source = source " w" id
          if (i < target_words) target = target " w" (id + 1) % words
        }
        print substr(source, 2) "\t" substr(target, 2)
      }
    }'
}

# The usual number of subwords for a preset.
vocabulary_of() { if [[ $1 == base || $1 == big ]]; then echo 32768; else echo 8000; fi; }

# flags_of PRESET: sets FLAGS. `auto` is taken at its size of width 256.
flags_of() {
  FLAGS=(--arch "$1")
  [[ $1 != auto ]] || FLAGS+=(--width 256 --layers 5 --decoder-layers 2 --batch-tokens 8192)
}

# train_until FILE PATTERN COUNT FLAG...: trains into ./run until COUNT lines of FILE match. It then kills the job,
# which spares the gigabytes of a checkpoint.
train_until() {
  local file=$1 pattern=$2 count=$3 job found
  rm -rf run "$file"
  nmt-train "${@:4}" -o run --device cuda --max-updates 1000000 --keep-last 1 &
  job=$!
  while found=$(grep -cs -- "$pattern" "$file"); ((${found:-0} < count)); do
    kill -0 $job 2>/dev/null || return 1
    sleep 0.05
  done
  kill -KILL $job
  wait $job 2>/dev/null || true
}

# log_launches FILE FLAG...: the launch log of the first few updates.
log_launches() { NMT_CUDA_LAUNCH_LOG=$1 train_until "$1" '^judge' 3 "${@:2}"; }

# launch_table FILE [AWK FLAG]...
launch_table() { awk "${@:2}" -f "$GPU_TESTS/launches.awk" "$1"; }
