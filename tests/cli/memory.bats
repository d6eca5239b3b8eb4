#!/usr/bin/env bats
# nmt-translate --memory.
# shellcheck disable=SC2154,SC2016 # bats sets stderr, and printf formats have dollars.
load helpers

MODEL=$ROOT/tests/fixtures/backward.safetensors

@test "memory: a match is marked so, and other lines are the model's" {
  printf '%s\t%s\n' 'Send 3 files to {name}.' '{name} bekommt 3 Dateien.' 'One two.' Alt. 'One two.' Neu. >memory.tsv
  printf '%s\n' 'Send 12 files to %s.' 'Four nine.' 'One two.' >source
  run -0 --separate-stderr nmt-translate "$MODEL" source --memory memory.tsv --json
  [[ $stderr == *'took 2 translations from the memory'* ]]
  jq --slurp --exit-status 'map([.text, .origin]) ==
    [["%s bekommt 12 Dateien.", "memory"], ["Neun vier.", "model"], ["Neu.", "memory"]]' <<<"$output"
}

@test "memory: a catalogue is the memory of a page, whose tags it takes, and of another catalogue" {
  printf 'msgid "%s"\nmsgstr "%s"\n\n' '' 'Content-Type: text/plain; charset=UTF-8\n' \
    'Press <b>Save</b> now.\n' 'Jetzt <b>Sichern</b> wählen.\n' >memory.po
  echo '<meta charset="utf-8"><p>Press <a href="s">Save</a> now.</p><p>Four nine.</p>' >page.html
  nmt-translate "$MODEL" page.html --memory memory.po -o out.html --json | jq --slurp --exit-status 'map(.origin) == ["memory", "model"]'
  [[ $(<out.html) == '<meta charset="utf-8"><p>Jetzt <a href="s">Sichern</a> wählen.</p><p>Neun vier.</p>' ]]
  printf 'msgid "Press Save now."\nmsgstr ""\n' >app.pot
  nmt-translate "$MODEL" app.pot --memory memory.po --language de -o de.po
  grep -Fx 'msgstr "Jetzt Sichern wählen."' de.po
}

@test "memory: a sentence of a paragraph is found, and gets the paragraph's tags" {
  printf 'One two six ten.\tZehn sechs zwei eins!\n' >memory.tsv
  printf '%s\n' 'Four nine. One two six ten.' '<b>One</b> two six ten.' | nmt-translate "$MODEL" --memory memory.tsv --json |
    jq --slurp --exit-status 'map([.text, .origin]) == [["Neun vier. Zehn sechs zwei eins!", "model"], ["Zehn sechs zwei <b>eins</b>!", "memory"]]'
}

@test "memory: a near pair gives its wording where the sources agree, and one that is far or negated changes nothing" {
  printf 'One two six ten.\tZehn sechs drei eins.\n' >memory.tsv
  printf '%s\n' 'One two six four.' 'One seven six ten.' >near
  [[ $(nmt-translate "$MODEL" near --memory memory.tsv) == $'Vier sechs drei eins.\nZehn sechs sieben eins.' ]]
  echo 'One two not six ten.' >far
  echo 'Three eight five seven.' >>far
  same_output nmt-translate "$MODEL" far --json -- nmt-translate "$MODEL" far --json --memory memory.tsv
}

@test "memory: a match with a wrong placeholder or number is used, and doubted" {
  printf '%s\t%s\n' 'Hello {name}!' 'Servus {nom}!' 'Pay 100 euros.' 'Zahle 1000 Euro.' 'Copy %s to %s' 'Nach %2$s: %1$s' >memory.tsv
  cut -f 1 memory.tsv | nmt-translate "$MODEL" --memory memory.tsv --json |
    jq --slurp --exit-status 'all(.origin == "memory") and map(.issues | map(.kind)) == [["code"], ["number"], []]'
}

@test "memory: a glossary gives way only to the very same text" {
  printf 'One seven 3.\tDrei sieben eins 3.\nOne two six ten.\tZehn sechs drei eins.\n' >memory.tsv
  printf 'seven\tacht\nsix\tsieben\n' >terms.tsv
  run -0 --separate-stderr nmt-translate "$MODEL" --memory memory.tsv --glossary terms.tsv <<<$'One seven 3.\nOne seven 4.\nOne two six four.'
  [[ ${lines[0]} == 'Drei sieben eins 3.' && ${lines[1]} != Drei* && ${lines[2]} == 'Vier sieben '* ]]
}

@test "memory: one that is missing or empty, is the output, or has no use is refused" {
  printf 'One two.\tZwei.\n' >memory.tsv
  touch empty.tsv
  fails_with 1 'cannot open none.tmx' nmt-translate "$MODEL" /dev/null --memory none.tmx
  fails_with 1 'empty.tsv has no texts' nmt-translate "$MODEL" /dev/null --memory empty.tsv
  fails_with 2 'memory.tsv' nmt-translate "$MODEL" /dev/null --memory memory.tsv -o memory.tsv
  fails_with 2 '--memory does not go with' nmt-translate "$MODEL" /dev/null --memory memory.tsv --sample
}
