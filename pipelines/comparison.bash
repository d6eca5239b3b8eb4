# The table that distill.sh ends with: the teacher and the student on the test pairs, under the same conditions.
# shellcheck disable=SC2154 # distill.sh sets the variables.

microseconds() { echo "${EPOCHREALTIME//[^0-9]/}"; }

# measure NAME MODEL SEARCH OUTPUT FLAG...: prints a row, and writes OUTPUT.translation and OUTPUT.score.
# The time of a run with no input, which is that of loading the model, does not count.
measure() {
  local command=(nmt-translate "$2" "${machine[@]}" "${translate_flags[@]}" "${@:5}") start loaded end said parameters
  start=$(microseconds)
  "${command[@]}" </dev/null 2>/dev/null || true
  loaded=$(microseconds)
  said=$("${command[@]}" "$source" -o "$4.translation" 2>&1) || { printf '%s\n' "$said" >&2 && exit 1; }
  end=$(microseconds)
  printf '%s\n' "$said" >&2
  into "$4.score" score_translation <"$4.translation" || return
  parameters=$(nmt-ckpt inspect "$2" --json --no-statistics | sed -n 's/^  "parameters": \([0-9]*\).*/\1/p')
  awk -v name="$1" -v search="$3" -v scores="$(scores "$4.score")" -v words="$words" -v whole=$((end - loaded)) \
    -v loading=$((loaded - start)) -v parameters="$parameters" -v bytes="$(wc -c <"$2")" \
    -v device="$(sed -n 's/^nmt-translate: translated .* on //p' <<<"$said")" 'BEGIN {
      split(scores, score, " ")
      printf "| %-7s | %-6s | %5s | %5s | %7.0f | %9.2fM | %7.1f | %s |\n", name, search, score[1], score[2],
        words * 1e6 / (loading < whole ? whole - loading : whole), parameters / 1e6, bytes / 1e6, device
    }'
}

# The row of a teacher that is a command, from the answers that it has given.
score_answers() {
  local bleu chrf
  answered <"$source" | cut -f 2 >"$dir/teacher.test.translation"
  into "$dir/teacher.test.score" score_translation <"$dir/teacher.test.translation" || return
  read -r bleu chrf <<<"$(scores "$dir/teacher.test.score")"
  printf '| teacher | %6s | %5s | %5s | %7s | %10s | %7s | its command |\n' '' "$bleu" "$chrf" '' '' ''
}

compare_models() {
  local machine words beam greedy=$dir/${PARTIAL}greedy
  find_set test
  choose_machine
  words=$(wc -w <"$text/test.source")
  beam=$(value_of --beam "${translate_flags[@]}")
  echo "| model   | search |  BLEU |  chrF | words/s | parameters | file MB | run on |"
  echo "|---------|--------|------:|------:|--------:|-----------:|--------:|--------|"
  if [[ -n $teacher_command ]]; then score_answers; else measure teacher "$teacher" "beam ${beam:-4}" "$dir/teacher.test"; fi || return
  measure student "$student" "beam ${beam:-4}" "$dir/test" || return
  [[ -n $teacher_command ]] || measure teacher "$teacher" greedy "$greedy" --beam 1 || return
  measure student "$student" greedy "$greedy" --beam 1 || return
  rm "$greedy".{translation,score}
  echo
  echo "On $(wc -l <"$dir/test.translation") test lines with $words source words${machine[*]:+, with ${machine[*]}}. Loading a model is not timed."
  [[ -f $text/given.tsv || ${#test[@]} != 0 ]] || echo "The references are the teacher's own translations; for real scores, give pairs with --test."
}
