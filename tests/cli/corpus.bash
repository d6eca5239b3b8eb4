# A small made-up corpus for the tests of the text tools.

# made_up_pairs COUNT [SEED]: prints pairs of sentences whose words share syllables.
made_up_pairs() {
  awk -v count="$1" -v state="${2:-1}" '
    function below(bound) { state = state * 16807 % 2147483647; return state % bound }
    function sentence(   text, words, parts) {
      for (words = 2 + below(8); words > 0; words--) {
        for (parts = 1 + below(3); parts > 0; parts--) text = text syllables[1 + below(1 + below(kinds))]
        text = text (words > 1 ? " " : ".")
      }
      return text
    }
    BEGIN {
      kinds = split("ta ne ri mo sch ung lä ver The in kö ba жи да 語 文 7", syllables)
      while (count-- > 0) print sentence() "\t" sentence()
    }'
}
