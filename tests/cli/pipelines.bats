#!/usr/bin/env bats
# The recipes that chain the tools.
load training

PIPELINES=$ROOT/pipelines
QUICK=(-- "${MODEL[@]}" --max-updates 20 --valid-every 10)

# corpus_folder NAME...: an English and a German file of each name.
corpus_folder() {
  local name seed=0
  mkdir corpus
  for name in "$@"; do
    number_pairs $((seed == 0 ? 300 : 20)) $((++seed)) >pairs
    cut -f 1 pairs >"corpus/$name.en"
    cut -f 2 pairs >"corpus/$name.de"
  done
}

@test "pipeline: holds out without leaks, skips what is done, and goes on when the limit is raised" {
  number_pairs 600 1 >"my pairs.tsv"
  head -n 300 "my pairs.tsv" | sed 's/\.$/ auch./' >variants
  cat variants >>"my pairs.tsv"
  run -0 "$PIPELINES/train.sh" "my pairs.tsv" -o "my model" "${QUICK[@]}"
  [[ $output == *"BLEU "*"chrF2 "* && -s "my model/model.safetensors" ]]
  for side in 1 2; do
    [[ -z $(for part in train valid test; do cut -f $side "my model/text/$part.tsv" | sort -u; done | sort | uniq -d) ]]
  done
  run -0 "$PIPELINES/train.sh" "my pairs.tsv" -o "my model" "${QUICK[@]}"
  [[ $(grep -c 'already done' <<<"$output") == 6 && $output == *"already finished"* ]]
  run -0 "$PIPELINES/train.sh" "my pairs.tsv" -o "my model" "${QUICK[@]}" --max-updates 30
  [[ $(grep -c 'already done' <<<"$output") == 4 ]]
  fails_with 1 "was trained from other text" "$PIPELINES/train.sh" variants -o "my model"
}

@test "pipeline: stops at the first failure, and leaves nothing that looks finished" {
  printf 'a\nb\n' >two
  printf 'a\n' >one
  run -1 "$PIPELINES/train.sh" two one -o out
  [[ $output == *"line-aligned"* && -z $(find out -type f -not -name input.txt -not -name .lock) ]]
  fails_with 1 "absent is missing" "$PIPELINES/train.sh" absent -o out
  fails_with 1 "holds other files" "$PIPELINES/train.sh" two two -o .
  fails_with 2 "go after --" "$PIPELINES/train.sh" two two -o out --max-time 1m
}

@test "pipeline: a short limit gets a small vocabulary, and the model that validation scores best is kept" {
  number_pairs 110000 1 | awk -F '\t' -v OFS='\t' '{ print $1 " " NR, $2 " " NR }' >pairs.tsv
  number_pairs 20 2 >valid.tsv
  run -0 "$PIPELINES/train.sh" pairs.tsv --valid valid.tsv --test valid.tsv -o out -- --device cpu --threads 1 --max-updates 4 --valid-every 2
  [[ $output == *"chose --vocab-size 8000 for a model of width 64"* ]]
  best=$(sed -n 's/.*validation BLEU is \([0-9.]*\) for.*/\1/p' <<<"$output" | sort -g | tail -n 1)
  [[ -n $best && $(awk '$1 == "BLEU" { print $2 }' out/test.score) == "$best" ]]
}

@test "pipeline: MPICH's mpirun gets none of Open MPI's flags" {
  mkdir fake
  printf '#!/bin/sh\necho "HYDRA build details:"\n' >fake/mpirun
  chmod +x fake/mpirun
  # shellcheck disable=SC2016 # The inner shell expands it.
  [[ $(PATH=$PWD/fake:$PATH bash -c 'source "$0"; local_launcher 3; echo "${mpirun[*]}"' "$PIPELINES/common.bash") == 'mpirun -n 3' ]]
}

@test "pipeline: a named architecture gets its vocabulary by the same rule" {
  number_pairs 17000 1 | awk -F '\t' -v OFS='\t' '{ print $1 " " NR, $2 " " NR }' >pairs.tsv
  number_pairs 3 2 >valid.tsv
  run -0 "$PIPELINES/train.sh" pairs.tsv --valid valid.tsv --test valid.tsv -o out -- "${MODEL[@]}" --width 48 --max-updates 1
  # The corpus would teach 8,000, but a unit of width gets 125.
  [[ $output == *"chose --vocab-size 6000 for a model of width 48"* ]]
}

@test "multi30k: takes a folder, and refuses a download that fails its checksum" {
  corpus_folder train val test2016
  gzip corpus/train.de
  "$PIPELINES/multi30k.sh" corpus -o out "${QUICK[@]}"
  [[ $(wc -l <out/test.translation) == 20 ]]
  MULTI30K_URL=file://$PWD/corpus fails_with 1 "train.de fails its checksum" "$PIPELINES/multi30k.sh" -o fetched
  [[ -z $(ls fetched/download) ]]
}

@test "wmt16: given a folder, runs the big recipe to a score" {
  corpus_folder train newstest2013 newstest2014
  zstd --quiet --rm corpus/train.??
  RECIPE=big "$PIPELINES/wmt16-en-de.sh" corpus -o out "${QUICK[@]}"
  grep -x 'norm = "post"' out/run/config.toml
  grep BLEU out/test.score
}

@test "demo: goes from gettext catalogues to samples, a score, a command that works and a report" {
  mkdir -p locale/de/LC_MESSAGES
  {
    printf 'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"\n'
    number_pairs 31000 1 | awk -F '\t' '{ printf "msgid \"%s %d\"\nmsgstr \"%s %d\"\n", $1, NR, $2, NR }'
  } | msgfmt -o locale/de/LC_MESSAGES/numbers.mo -
  LOCALE_DIRS=$PWD/locale run -0 "$PIPELINES/demo.sh" "demo dir" "${QUICK[@]/#20/400}"
  [[ $output == *"English: "*"model: "*"BLEU "* ]]
  [[ $output == *'#, fuzzy, c-format'*'msgstr[1] "'*%d*' fuzzy translation'* ]]
  [[ -n $(bash -c "$(grep '^  echo ' <<<"$output")") ]]
  [[ $output == *"Verdict: "* && -s ${lines[-1]#*: } ]]
}
