# A teacher that is any filter: distill.sh --teacher-command. Its answers may cost money, so each is kept beside its
# question in DIR/answers/all.tsv, which no change of text or options deletes.
# shellcheck disable=SC2154 # distill.sh sets the variables.

# The command may hold a key, so only its checksum is recorded. A user who mends it after a failure keeps the answers.
open_answers() {
  local record=$dir/.teacher-command sum
  answers=$dir/answers sum=$(cksum <<<"$teacher_command")
  if [[ ! -f $record ]]; then
    [[ ! -e $answers ]] || die "$answers would be overwritten; move it, or give another folder with -o"
  elif [[ $(<"$record") != "$sum" ]]; then
    [[ ! -f $text/train.tsv ]] || die "$dir was taught by another command; give another folder with -o"
    [[ ! -s $answers/all.tsv ]] || say "warning: keeping the answers of the earlier command; to ask again, delete $answers"
  fi
  into "$record" echo "$sum"
  mkdir -p "$answers"
  touch "$answers/all.tsv"
  # A kill may have cut the last line off.
  [[ -z $(tail -c 1 "$answers/all.tsv" | tr -c '\n' x) ]] || LC_ALL=C sed -i '$d' "$answers/all.tsv"
}

# as_cells <TEXT: makes each line fit to be one side of a pair. One that is not UTF-8 becomes empty.
as_cells() { LC_ALL=C.UTF-8 sed '/^.*$/!z; s/\r$//' | tr '\t\0' '  '; }

# with_answers AWK_PROGRAM <TEXT: runs it with answer[QUESTION] filled in.
with_answers() {
  as_cells | LC_ALL=C awk -F '\t' 'BEGIN { while ((getline <"/dev/fd/3") > 0) answer[$1] = $2 }'"$1" 3<"$answers/all.tsv"
}
# shellcheck disable=SC2016 # awk expands them.
unanswered() { with_answers '/[^ ]/ && !($0 in answer) { answer[$0]; print }'; }
# shellcheck disable=SC2016 # awk expands them.
answered() { with_answers '{ print $0 "\t" answer[$0] }'; }

# check_answers [FLAG]... <PAIRS: drops echoes, other languages and lost placeholders. Real pairs tell the languages.
# shellcheck disable=SC2120 # distill.sh gives flags.
check_answers() {
  local trusted=()
  [[ ! -f $text/given.tsv && ${#valid[@]} == 0 ]] || trusted=(--trusted "$text/valid.tsv")
  [[ -z $(value_of --trusted "${filter_flags[@]}") ]] || trusted=()
  without_failures "${dedup[@]}" | nmt-filter --placeholders "${direction[@]}" "${trusted[@]}" "${filter_flags[@]}" "$@"
}

# call_teacher NAME: turns NAME.in into NAME.out. When this script ends, timeout ends all of the command's processes.
call_teacher() {
  local status=0
  setpriv --pdeathsig TERM timeout 0 bash -c -- "$teacher_command" <"$1.in" >"$1.out" &
  wait $! || status=$?
  ((status == 0)) || die "the teacher's command failed with status $status on $1.in; mend the cause, and run this again to go on"
}

last_pairs() { paste <(head -n "$1" "$answers/last.in") <(head -n "$1" "$answers/last.out" | as_cells); }

# is_of_use COUNT: a teacher that is wrong on so many lines in a row is broken, and should not be asked for the rest.
is_of_use() {
  local said
  (($1 < 20)) || said=$({ last_pairs "$1" | check_answers >/dev/null; } 2>&1) || { printf '%s\n' "$said" >&2 && false; }
}

# keep_answers COUNT: the first of the last call.
keep_answers() {
  last_pairs "$1" >>"$answers/all.tsv"
  rm "$answers"/last.{out,in}
}

# A call that was cut short may have skipped a line, which would shift all after it. So its answers count only if the
# last of them comes again, when its question is asked alone.
rescue_answers() {
  local count
  [[ -f $answers/last.in && -f $answers/last.out ]] || return 0
  count=$(wc -l <"$answers/last.out")
  ((count > 1 && count <= $(wc -l <"$answers/last.in"))) || return 0
  sed -n "${count}p" "$answers/last.in" >"$answers/again.in"
  call_teacher "$answers/again"
  if grep -q '[^[:space:]]' "$answers/again.out" && cmp -s <(sed -n "${count}p" "$answers/last.out") <(awk 1 <"$answers/again.out") &&
    is_of_use "$count" 2>/dev/null; then
    keep_answers "$count"
  else
    say "asking again for the $count answers of the last call, as they cannot be confirmed"
  fi
  rm "$answers"/again.{in,out}
}

# ask_teacher FILE: gets an answer for each of its lines that has none.
ask_teacher() {
  local left questions input count finished=0 start=$SECONDS reported=$SECONDS
  trap 'say "paused; the same command goes on from here"; exit 75' TERM INT USR1
  rescue_answers
  rm -f "$answers"/last.{out,in}
  unanswered <"$1" >"$answers/left.in"
  left=$(wc -l <"$answers/left.in")
  say "asking the teacher for $left lines of $1; $(wc -l <"$answers/all.tsv") answers are there already"
  exec {input}<"$answers/left.in"
  while mapfile -t -n "${teacher_lines:-100}" -u "$input" questions && ((${#questions[@]} > 0)); do
    printf '%s\n' "${questions[@]}" >"$answers/last.in"
    call_teacher "$answers/last"
    count=$(awk 'END { print NR }' <"$answers/last.out")
    ((count == ${#questions[@]})) ||
      die "the teacher's command gave $count lines for ${#questions[@]}, in $answers/last.out for last.in; make it answer each line with one, and run this again to go on"
    is_of_use "$count" || die "no answer in $answers/last.out is a translation of last.in; mend the teacher's command, and run this again to go on"
    keep_answers "$count"
    finished=$((finished + count))
    ((SECONDS - reported >= 10)) || continue
    reported=$SECONDS
    say "$finished of $left lines are answered; $((((SECONDS - start) * (left - finished) / finished + 59) / 60)) min left"
  done
  exec {input}<&-
  rm "$answers/left.in"
  trap - TERM INT USR1
}
