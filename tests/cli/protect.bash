# Shared by the tests of protection: a model that changes the order of words, random text, and a judge of what is kept.

# `backward` says English numbers in German, last first. `random` has not been trained.
# Where a tag lands depends on the weights, and training rounds differently on each machine. So `backward` is
# stored: it is `train 1 RUN --max-updates 900 --lr 0.01 --dropout 0` on these shards, after nmt-ckpt strip.
make_backward_model() {
  cd "$DATA" || return
  number_pairs 3000 1 | tr -d . | awk -F '\t' '
    function sentence(words) { return toupper(substr(words, 1, 1)) substr(words, 2) "." }
    { count = split($2, german, " "); target = german[count]; while (--count) target = target " " german[count]
      print sentence($1) "\t" sentence(target) }' >train.tsv
  nmt-bpe learn train.tsv --vocab-size 400 -o bpe
  nmt-bpe -m bpe train.tsv | nmt-shard --vocab bpe -o train
  cp "$ROOT/tests/fixtures/backward.safetensors" backward
  train 1 random --max-updates 1 --lr 1e-9
  printf 'seven\tSiebener\nnine ten\tNeunzehn-Ding\n' >glossary
}

# random_mixes COUNT SEED: words, punctuation, placeholders, numbers and nested tags.
random_mixes() {
  awk -v count="$1" -v state="$2" '
    function below(bound) { state = state * 16807 % 2147483647; return state % bound }
    function mix(size, depth, text, kind) {
      for (text = ""; size > 0; size--) {
        kind = below(10)
        if (kind < 5) text = text words[1 + below(word_count)]
        else if (kind < 8) text = text kept[1 + below(kept_count)]
        else if (kind == 8 && depth < 3) text = text "<g id=\"" (++id) "\">" mix(1 + below(3), depth + 1) "</g>"
        else text = text words[1 + below(word_count)] "<x id=\"" (++id) "\"/>"
        if (size > 1) text = text gaps[1 + below(gap_count)]
      }
      return text
    }
    BEGIN {
      word_count = split("one two Six TEN seven X1 Straße 猫 a", words, " ")
      kept_count = split("%s %d %5.2f %(n)s {name} {0} $HOME &amp; https://a.example/b?c=1 me@a.example /etc/fstab --all 😀 407 1,234.56", kept, " ")
      gap_count = split(" | | | | |, |. |? |: |   |\t| (x) ", gaps, "|")
      while (count-- > 0) print (below(4) ? "" : "  ") mix(1 + below(9), 0) (below(2) ? "." : "") (below(4) ? "" : " ")
    }'
}

# all_is_kept SOURCE TRANSLATION: for text of random_mixes(). TRANSLATION may be an n-best list.
all_is_kept() {
  LC_ALL=C awk '
    function times(text, part, found, at) { for (found = 0; at = index(text, part); found++) text = substr(text, at + length(part)); return found }
    function matches(text, pattern, all) { for (all = ""; match(text, pattern); text = substr(text, RSTART + RLENGTH)) all = all substr(text, RSTART, RLENGTH); return all }
    function wrong(what) { print what "\n  " source "\n  " text; bad = 1 }
    # Each tag, with the tag that encloses it.
    function parents(text, of, stack, depth, tag) {
      for (depth = 0; match(text, /<[^>]*>/); text = substr(text, RSTART + RLENGTH)) {
        tag = substr(text, RSTART, RLENGTH)
        if (tag == "</g>") { if (--depth < 0) return -1 } else { of[tag] = "in" stack[depth]; if (tag ~ /^<g/) stack[++depth] = tag }
      }
      return depth
    }
    BEGIN { count = split("%s %d %5.2f %(n)s {name} {0} $HOME &amp; https://a.example/b?c=1 me@a.example /etc/fstab --all 😀", kept, " ") }
    NR == FNR { sources[++lines] = $0; next }
    {
      line = FNR; text = $0
      if (match(text, /^[0-9]+\t-?[0-9]+\.[0-9][0-9][0-9][0-9]\t/)) { line = text + 0; text = substr(text, RLENGTH + 1) }
      source = sources[line]
      for (i = 1; i <= count; i++) if (times(source, kept[i]) != times(text, kept[i])) wrong(kept[i])
      for (i = split("% { < >", signs, " "); i > 0; i--) if (times(source, signs[i]) && times(source, signs[i]) != times(text, signs[i])) wrong(signs[i])
      if (matches(source, "%(s|d|5.2f)") != matches(text, "%(s|d|5.2f)")) wrong("order")
      if (matches(source, "^ +| +$") != matches(text, "^ +| +$")) wrong("white space")
      split("", before); split("", after); parents(source, before)
      if (parents(text, after) != 0) wrong("nesting")
      for (tag in before) if (before[tag] != after[tag]) wrong(tag)
    }
    END { exit bad || line != lines || lines == 0 }' "$1" "$2"
}
