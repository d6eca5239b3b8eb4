#!/usr/bin/env bats
# What nmt-translate does with the output of a document or of an app's strings, and what it reports.
# shellcheck disable=SC2154 # bats sets stderr.
load helpers

setup_file() {
  nmt-ckpt tag "$ROOT/tests/fixtures/backward.safetensors" --langs en,de -o "$BATS_FILE_TMPDIR/german"
}

translate() { nmt-translate "$BATS_FILE_TMPDIR/german" --device cpu --threads 1 "$@"; }

@test "documents: an output that is named for another language or format is refused" {
  echo '{"a": "One two."}' >en.json
  fails_with 2 'fr.json is named for the language fr, but the model writes de' translate en.json -o fr.json
  translate en.json -o de.json
  fails_with 2 'en.json is named for the language en' translate de.json -o en.json
  fails_with 2 'give the output a name that ends as its does' translate en.json -o de.pdf
  [[ ! -e fr.json && ! -e de.pdf && $(<en.json) == '{"a": "One two."}' ]]
  translate en.json --language de -o fr.json
}

@test "documents: a second run loses neither an edit nor an original" {
  echo 'One two.' >guide.md
  translate guide.md -o guide.de.md
  translate guide.md -o guide.de.md
  [[ ! -e guide.de.md.~1~ ]]
  for number in 1 2; do
    echo "Mine $number" >guide.de.md
    run -0 translate guide.md -o guide.de.md
    [[ $output == *"is kept as guide.de.md.~$number~"* ]]
  done
  translate guide.de.md -o guide.md
  [[ $(cat guide.de.md.~[12]~ guide.md.~1~ guide.de.md | xargs) == 'Mine 1 Mine 2 One two. Zwei eins.' ]]
}

@test "documents: --json has keys, and sorts failures and outdated texts first" {
  echo '{"a": {"b": ["One two."]}, "date": "MMM D, YYYY", "c": "Six {{old}}."}' >en.json
  translate en.json -o de.json --json >report
  [[ $(jq -sc 'sort_by(.score) | [.[0].key, .[0].score, (map(.key) | sort)]' report) == '["date",null,["a.b.0","c","date"]]' ]]
  edit() { jq --arg text "$2" '.c = $text' "$1" >edited && mv edited "$1"; }
  outdated() { translate en.json -o de.json --json 2>said | jq -r 'select(.origin == "person") | .key + ": " + .issues[0].message'; }
  edit de.json 'Von Hand {{old}}.'
  [[ -z $(outdated) ]]
  edit en.json 'Six {{new}}.'
  for text in 'Von Hand {{old}}.' 'Von Hand {{old}}.' 'Anders {{old}}.'; do
    edit de.json "$text"
    [[ $(outdated) == "c: the source has changed"*"no longer has the placeholder '{{old}}'"*"'{{new}}'" ]]
    grep "keeps a person's text for 'c'" said
  done
  edit de.json 'Anders {{new}}.'
  [[ -z $(outdated) && $(<said) == *filled* && $(<said) != *"person's"* ]]
  rm .de.json.nmt
  run -0 translate en.json -o de.json
  [[ $output == *'de.json has no record .de.json.nmt'* ]]
}

@test "documents: XLIFF's ids and PO's contexts are keys" {
  echo '<xliff version="2.0"><file id="f"><unit id="u"><segment id="s"><source>One two.</source></segment></unit></file></xliff>' >app.xlf
  printf 'msgctxt "menu"\nmsgid "One two."\nmsgstr ""\n' >app.pot
  [[ $(translate app.xlf -o de.xlf --json | jq -r .key) == u && $(translate app.pot -o de.po --json | jq -r .key) == menu ]]
}
