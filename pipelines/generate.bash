# The long translation that writes training text. It goes in parts, which the ranks share, and a rerun keeps those done.
# shellcheck disable=SC2154 # The recipes set the variables.

PARTS=.nmt-parts

# The device and threads that were given for training, for nmt-translate. Sets `machine`.
choose_machine() {
  local flag value
  machine=()
  for flag in --device --threads; do
    value=$(train_flag $flag)
    [[ -z $value ]] || machine+=("$flag" "$value")
  done
}

# cut_into_parts FILE MOST: about a hundred, but none so small that loading the model would take most of its time.
# Their size does not depend on the ranks, so neither does the translation.
cut_into_parts() {
  local lines size folder=$dir/${PARTIAL}parts
  lines=$(head -n "$2" "$1" | wc -l)
  size=$((lines / 100 < 500 ? 500 : lines / 100 > 50000 ? 50000 : lines / 100))
  rm -rf "$folder" && mkdir "$folder"
  head -n "$2" "$1" | split -l "$size" -d -a 6 --additional-suffix .in - "$folder/"
  mv -T "$folder" "$dir/$PARTS"
}

# translate_part RANK PART MODEL FLAG...: to be run in the background. A rank has its own GPU, or its share of the cores.
translate_part() {
  local gpus cores threads=()
  if ((ranks > 1)); then
    IFS=, read -ra gpus <<<"${CUDA_VISIBLE_DEVICES-$(seq -s , 0 "$ranks")}"
    export CUDA_VISIBLE_DEVICES=${gpus[$1]-${gpus[0]-}}
    cores=$(nproc)
    threads=(--threads $(((cores + ranks - 1) / ranks)))
  fi
  # On standard input, a sentence that looks like the start of a document is still a sentence.
  exec setpriv --pdeathsig KILL nmt-translate "$3" --skip-failed --seed $((10#${2##*/} + 1)) "${threads[@]}" "${machine[@]}" "${@:4}" \
    -o "$2.out" <"$2.in" 2>"$2.log"
}

# generate MODEL FILE MOST FLAG...: translates the first MOST lines of FILE. `generated` then prints the pairs.
generate() {
  local parts=() left=() workers machine part size first rank status start=$SECONDS finished
  [[ -d $dir/$PARTS ]] || cut_into_parts "$2" "$3"
  for part in "$dir/$PARTS"/*.in; do
    parts+=("${part%.in}")
    [[ -f ${part%.in}.out ]] || left+=("${part%.in}")
  done
  say "translating $(cat "$dir/$PARTS"/*.in | wc -l) lines with ${*:4}; $((${#parts[@]} - ${#left[@]})) of ${#parts[@]} parts are done"
  size=$(wc -l <"${parts[0]}.in")
  choose_machine
  trap 'say "paused; the same command goes on from here"; exit 75' TERM INT USR1
  for ((first = 0; first < ${#left[@]}; first += ranks)); do
    workers=()
    for part in "${left[@]:first:ranks}"; do
      translate_part ${#workers[@]} "$part" "$1" "${@:4}" &
      workers+=($!)
    done
    for rank in "${!workers[@]}"; do
      part=${left[first + rank]}
      status=0
      wait "${workers[rank]}" || status=$?
      say "in the part that begins at line $((10#${part##*/} * size + 1)) of $2:"
      cat "$part.log" >&2 || true
      ((status == 0)) || exit "$status"
      (($(wc -l <"$part.in") == $(wc -l <"$part.out"))) || { rm "$part.out" && die "--generate must give one line for each; leave out --n-best"; }
    done
    finished=$((first + ${#workers[@]}))
    say "$((${#parts[@]} - ${#left[@]} + finished)) of ${#parts[@]} parts are done; $((((SECONDS - start) * (${#left[@]} - finished) / finished + 59) / 60)) min left"
  done
  trap - TERM INT USR1
  count_failures
}

# --skip-failed answers a line that the model fails on with an empty one.
count_failures() {
  local all failed
  read -r all failed < <(cat "$dir/$PARTS"/*.out | awk '$0 == "" { failed++ } END { print NR, failed + 0 }')
  ((failed < all)) || die "the model failed on all $all lines; check that it translates from their language, or give another"
  ((failed == 0)) || say "warning: left out $failed of $all lines, as the model failed to translate them"
}

# Prints each line, a tab, and its translation. A tab in a translation would make a third column.
generated() {
  local part
  for part in "$dir/$PARTS"/*.in; do tr '\t' ' ' <"${part%.in}.out" | paste "$part" -; done
}

# Drops the pairs whose translation is empty, or far longer or shorter than its source.
without_failures() { reread_pairs --max-ratio 9 "$@"; }

forget_parts() { rm -r "${dir:?}/$PARTS"; }
