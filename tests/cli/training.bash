# Shared by the tests of training: shards of a made-up language, a very small model, and ways to read a run.
load ../cli/helpers

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
# Shared memory and loopback only, which also starts much faster than a search for fabrics.
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_btl_vader_single_copy_mechanism=none OMPI_MCA_oob_tcp_if_include=lo
export HWLOC_COMPONENTS=-opencl,-gl,-cuda,-nvml

DATA=$BATS_FILE_TMPDIR
MODEL=(--arch tiny --layers 1 --width 32 --ffn 64 --heads 2 --batch-tokens 200 --device cpu --threads 1)

# number_pairs COUNT SEED: a few English numbers, and the same in German.
number_pairs() {
  awk -v count="$1" -v state="$2" '
    function below(bound) { state = state * 16807 % 2147483647; return state % bound }
    BEGIN {
      split("one two three four five six seven eight nine ten", english)
      split("eins zwei drei vier fünf sechs sieben acht neun zehn", german)
      while (count-- > 0) {
        source = target = ""
        for (words = 2 + below(4); words > 0; words--) {
          word = 1 + below(10)
          source = source english[word] (words > 1 ? " " : ".")
          target = target german[word] (words > 1 ? " " : ".")
        }
        print source "\t" target
      }
    }'
}

make_number_shards() {
  cd "$DATA" || return
  number_pairs 1500 1 >train.tsv
  number_pairs 60 2 >valid.tsv
  nmt-bpe learn train.tsv --vocab-size 400 -o bpe
  for name in train valid; do nmt-bpe -m bpe $name.tsv | nmt-shard --vocab bpe -o $name; done
}

needs_mpi() { [[ ${MPI-} != 0 ]] || skip "built with MPI=0"; }

# train_command RANKS RUN FLAG...: sets `command`.
train_command() {
  command=(nmt-train --data "$DATA/train" "${MODEL[@]}" --log-every 1 -o "${@:2}")
  (($1 == 1)) || command=(mpirun --oversubscribe --bind-to none -n "$1" "${command[@]}")
}

# train RANKS RUN FLAG...
train() {
  train_command "$@"
  "${command[@]}"
}

# unlike_ranks RANKS CODE COMMAND...: runs it on each rank after this shell code, which sees $rank and may change "$@".
# mpirun's own syntax for that, with colons, crashes Open MPI 5.0.
unlike_ranks() {
  # shellcheck disable=SC2016 # The inner shell expands it.
  mpirun --oversubscribe --bind-to none -n "$1" bash -c 'rank=$OMPI_COMM_WORLD_RANK; '"$2"'; exec "$@"' rank "${@:3}"
}

# logged RUN EVENT FIELD: one line for each such record.
logged() { jq --raw-output "select(.event == \"$2\") | $3" "$1/log.jsonl"; }

# same_losses RUN RUN UPDATES TOLERANCE
same_losses() {
  paste <(logged "$1" train '"\(.update) \(.loss)"') <(logged "$2" train '"\(.update) \(.loss)"') | awk -v updates="$3" -v tolerance="$4" '
    { error = $2 > $4 ? $2 - $4 : $4 - $2; if (error > worst) worst = error; if ($1 != NR || $3 != NR || !($2 > 0)) gap = 1 }
    END { print NR " updates, largest difference " worst + 0; exit gap || NR != updates || worst > tolerance }'
}

# eventually COMMAND...: waits until it succeeds. The limit only keeps a fault from hanging the suite.
eventually() {
  local attempt
  for ((attempt = 0; attempt < 2400; attempt++)); do
    ! "$@" || return 0
    sleep 0.025
  done
  return 1
}

has_trained() { grep -qs '"event":"train"' "$1/log.jsonl"; }
has_ended() { [[ $(ps -o stat= -p "$1") != [^Z]* ]]; }

flip_bit() {
  local byte
  byte=$(od -An -tu1 -j "$2" -N 1 "$1")
  printf '%b' "\\$(printf %o $((byte ^ 16)))" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}
