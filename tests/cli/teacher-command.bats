#!/usr/bin/env bats
# distill.sh with a teacher that is a command.
# shellcheck disable=SC2016 # The commands expand their own variables.
load training

DISTILL=$ROOT/pipelines/distill.sh

# 120 pairs, and ./teacher, which knows them and notes what it is asked.
setup() {
  cd "$BATS_TEST_TMPDIR" || return
  for who in 'The teacher=Der Lehrer' 'My sister=Meine Schwester' 'Our neighbour=Unser Nachbar' 'Your friend=Dein Freund'; do
    for what in 'buys fresh bread=kauft frisches Brot' 'writes a long letter=schreibt einen langen Brief' 'drinks cold water=trinkt kaltes Wasser' \
      'cannot open the window=kann das Fenster nicht öffnen' 'waits for the train=wartet auf den Zug'; do
      for when in 'every morning=jeden Morgen' 'after work=nach der Arbeit' 'during the summer=während des Sommers' \
        'in the library=in der Bibliothek' 'with the children=mit den Kindern' 'before the meeting=vor der Sitzung'; do
        printf '%s %s %s.\t%s %s %s.\n' "${who%=*}" "${what%=*}" "${when%=*}" "${who#*=}" "${what#*=}" "${when#*=}"
      done
    done
  done >known
  cut -f 1 known >text
  cat >teacher <<'SCRIPT'
#!/bin/sh
tee -a asked | LC_ALL=C awk -F '\t' 'NR == FNR { answer[$1] = $2; next } { print answer[$0] }' known -
SCRIPT
  chmod +x teacher
}

# distill COMMAND [OPTION]...: as far as the training.
distill() { "$DISTILL" --teacher-command "$1" text --teacher-lines 50 -o out "${@:2}" -- "${MODEL[@]}" --dry-run; }
has_all_pairs() { cmp <(sort out/text/{train,valid,test}.tsv) <(sort known); }

@test "command: the student learns its answers, and is compared with them; nothing is asked twice" {
  printf 'Good evening.\tGuten Abend.\n' | tee -a known >test.tsv
  head -n 3 known >>test.tsv
  command=("$DISTILL" text --teacher-command './teacher | head -c -1' --test test.tsv -o "it's \$(out)" -- "${MODEL[@]}" --max-updates 3)
  "${command[@]}" >table
  cmp <(sort -u "it's \$(out)"/text/{train,valid,test}.tsv) <(sort known)
  grep -E '^\| teacher \| +\| 100.0 \| 100.0 \|' table
  [[ $(grep -c '^| student' table) == 2 ]]
  "${command[@]}" | cmp - table
  cmp <(sort asked) <(cut -f 1 known | sort)
}

@test "command: echoes, other languages, lost placeholders and empty answers are dropped and counted" {
  cp known good
  printf '%b\t%b\n' 'The dog sleeps in the garden.' 'The dog sleeps in the garden.' \
    'The children are playing with a ball on the beach.' 'Les enfants sont en train de jouer avec un ballon sur la plage.' \
    'My sister writes {count} letters.' 'Meine Schwester schreibt Briefe.' 'No answer comes.' '' 'The bytes are bad.' 'Die \xff Bytes.' >>known
  cut -f 1 known >text
  run -0 distill "./teacher | sed 's/ Brot /\tBrot /; s/\$/\r/'"
  [[ $output == *"kept 123 of 125 pairs"*"dropped 1 untranslated, 1 in the wrong language, 1 with mismatched placeholders"* ]]
  [[ $(cut -f 1 out/text/dropped.tsv | sort | xargs) == 'copy language placeholders' ]]
  cmp <(sort out/text/{train,valid,test}.tsv) <(sort good)
  # Other options use the same answers.
  run -0 distill "./teacher | sed 's/ Brot /\tBrot /; s/\$/\r/'" --filter-with '--skip placeholders,misaligned'
  grep -F '{count}' out/text/{train,valid,test}.tsv
  [[ $(wc -l <asked) == 125 ]]
}

@test "command: one that only echoes, or answers in another language, is stopped after one call" {
  run -1 distill 'tee -a asked'
  [[ $output == *"50 untranslated"* && ${lines[-1]} == *"no answer in out/answers/last.out is a translation"* && $(wc -l <asked) == 50 ]]
  distill ./teacher
  has_all_pairs
  rm -r out
  run -1 distill ./teacher --model-langs en,fr
  [[ $output == *"seem to be in de, not fr"* && ! -s out/answers/all.tsv ]]
}

@test "command: after a failure, or too few or too many lines, no answer is shifted and none that is sure is asked for again" {
  # FAULT on the second call, the lines that are asked for twice, and the error.
  while IFS='#' read -r fault twice error; do
    rm -rf out asked
    run -1 distill "if [ -e asked ]; then $fault; else ./teacher; fi" </dev/null
    [[ ${lines[-1]} == *"$error"* ]]
    run -0 distill ./teacher </dev/null
    [[ $output == *"keeping the answers of the earlier command"* && $(wc -l <asked) == $((120 + twice)) ]]
    has_all_pairs
  done <<'FAULTS'
no-such-program#0#failed with status 127
head -n 30 | ./teacher; exit 3#1#failed with status 3
head -n 30 | ./teacher; echo Out of credit; exit 3#31#failed with status 3
head -n 30 | ./teacher#1#gave 30 lines for 50
./teacher | sed 7d#51#gave 49 lines for 50
echo Here you are:; ./teacher#50#gave 51 lines for 50
FAULTS
}

@test "command: a kill or a pause ends all of its processes, and keeps the answers that have come" {
  for stop in KILL=137 TERM=75; do
    rm -rf out asked sleeper
    stalling='if [ -e asked ] && [ ! -e sleeper ]; then head -n 30 | ./teacher; sleep 600 & echo $! >sleeper; wait; else ./teacher; fi'
    "$DISTILL" --teacher-command "$stalling" text --teacher-lines 50 -o out 3>&- &
    job=$! status=0
    eventually test -s sleeper
    kill -"${stop%=*}" $job
    wait $job || status=$?
    ((status == ${stop#*=}))
    eventually has_ended "$(<sleeper)"
    # As if the kill had come while an answer was being stored.
    printf '%s\tHalb' "$(tail -n 1 out/text/train.source)" >>out/answers/all.tsv
    distill "$stalling"
    has_all_pairs
    [[ $(wc -l <asked) == 121 ]]
  done
}

@test "command: what cannot work is refused, and the user's files are left" {
  fails_with 2 "speed of a command is not known" "$DISTILL" --teacher-command cat text --speedup 5 -o out
  fails_with 2 "are for a model" distill cat --prefix translate:
  fails_with 2 "take a count" distill cat --teacher-lines 0
  fails_with 2 "is for --teacher-command" "$DISTILL" model text --teacher-lines 5 -o out
  distill './teacher # secret'
  run -1 grep -r secret out
  fails_with 1 "taught by another command" distill cat
  rm out/.teacher-command
  fails_with 1 "out/answers would be overwritten" distill cat
}
