#!/usr/bin/env bats
# nmt-translate on PO and XLIFF files, with gettext's tools and xmllint as the judges.
# shellcheck disable=SC2154 # bats sets stderr.
load training

FILES=$ROOT/tests/fixtures/catalogues

setup_file() {
  make_number_shards
  train 1 "$DATA/run" --max-updates 400 --lr 0.01
}

translate() { nmt-translate "$DATA/run" --device cpu --threads 1 "$@"; }

# Compiles every entry, with all checks, although it is marked for review.
compiles() { msgattrib --clear-fuzzy "$1" | LC_ALL=C msgfmt --check --statistics -o /dev/null - 2>&1 | tail -n 1; }

# As xgettext makes it, from a program.
template() {
  cat >app.c <<'SOURCE'
gettext("one two six."); printf(gettext("  ten %s:\t%5.2f%% \"two\" \\ %lu\n")); gettext("\nsix <b>ten</b> & two\n\n");
printf(ngettext("%d one.", "%d two.", n)); printf(ngettext("one six.", "%d six.", n)); pgettext("menu", "one two six.");
printf(gettext("%2$s nine %1$*3$d")); printf(gettext("%s")); printf(gettext("five %" PRIu64 " four"));
SOURCE
  echo '_("six {name} two {0:>4}"); _("ten %(count)d two %(a b)s")' >app.py
  xgettext app.c app.py -o app.pot
}

@test "catalogues: a template becomes a catalogue that msgfmt accepts, with or without protection" {
  template
  run -0 translate app.pot --language de -o de.po
  [[ $output == *'filled 11 entries, marked for review'* && $(compiles de.po) == '11 translated messages.' ]]
  [[ $(LC_ALL=C msgfmt --statistics -o /dev/null de.po 2>&1) == '0 translated messages, 11 fuzzy translations.' ]]
  grep -x 'msgstr "eins zwei sechs."' de.po
  msgcmp --use-fuzzy de.po app.pot
  run -0 translate app.pot --language de --no-protect -o bare.po
  [[ $(compiles bare.po) == '11 translated messages.' ]]
  translate de.po | cmp - de.po
}

@test "catalogues: the same command again keeps what a person wrote, and a file can be filled in place" {
  template
  translate app.pot --language de -o de.po
  msgattrib --clear-fuzzy de.po | sed 's/^msgstr "eins zwei sechs."$/msgstr "Von Hand."/' >reviewed.po
  cp reviewed.po de.po
  run -0 translate app.pot --language de -o de.po
  [[ $output == *'filled 0 entries'* ]]
  cmp de.po reviewed.po
  echo 'gettext("four five.");' >>app.c
  xgettext app.c app.py -o app.pot
  translate app.pot --language de -o de.po
  [[ $(grep -c '^msgstr "Von Hand."' de.po) == 2 && $(LC_ALL=C msgfmt --statistics -o /dev/null de.po 2>&1) == '11 translated messages, 1 fuzzy translation.' ]]
  msgmerge --quiet --no-fuzzy-matching reviewed.po app.pot -o merged.po
  translate merged.po -o merged.po
  same_output grep -v POT-Creation-Date merged.po -- grep -v POT-Creation-Date de.po
  fails_with 2 "de.po holds translations into 'de'" translate app.pot --language fr -o de.po
  fails_with 2 'de.po is a gettext PO file, which the translation of plain text would replace' translate -o de.po <app.pot

  echo '<xliff version="1.2"><file><body><trans-unit id="a"><source>one two six.</source></trans-unit></body></file></xliff>' >app.xlf
  translate app.xlf --language de -o de.xlf
  sed -i 's/<target [^>]*>[^<]*/<target state="final">Von Hand./' de.xlf
  sed -i 's|</body>|<trans-unit id="b"><source>six two.</source></trans-unit>&|' app.xlf
  cp app.xlf place.xlf
  translate app.xlf --language de -o de.xlf
  translate place.xlf -o place.xlf
  [[ $(xmllint --xpath '//target/text()' de.xlf | xargs) == 'Von Hand. sechs zwei.' ]]
  [[ $(xmllint --xpath '//target/text()' place.xlf | xargs) == 'eins zwei sechs. sechs zwei.' ]]
}

@test "catalogues: a model that knows its languages labels the file, and refuses another" {
  template
  nmt-ckpt tag "$DATA/run" --langs en,de -o german
  nmt-translate german app.pot -o de.po
  grep -x '"Language: de\\n"' de.po
  fails_with 2 'translates into de, not fr' nmt-translate german app.pot --language fr -o fr.po
  [[ ! -e fr.po && $(nmt-translate german --language de-AT <<<'six two.') == 'sechs zwei.' ]]
}

@test "catalogues: the judge does refuse a fuzzy entry that has lost a format" {
  printf 'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"\n#, fuzzy, c-format\nmsgid "%%s"\nmsgstr "a"\n' >bad.po
  run -1 msgfmt --check -o /dev/null <(msgattrib --clear-fuzzy bad.po)
  [[ $output == *'number of format specifications'* ]]
}

@test "catalogues: plurals get the forms that msginit gives each language" {
  template
  for language in ja fr pt_BR ru pl cs sl lt lv ro ga; do
    msginit --no-translator --input app.pot --locale $language.UTF-8 -o theirs.po
    rm -f ours.po
    translate app.pot --language $language -o ours.po
    same_output grep -o '^msgstr\[.\]' theirs.po -- grep -o '^msgstr\[.\]' ours.po
    rule() { msgcat --no-wrap "$1" | grep Plural-Forms | tr -d ' ()'; }
    [[ $(rule ours.po) == "$(rule theirs.po)" && $(compiles ours.po) == '11 translated messages.' ]]
  done
  translate theirs.po -o filled.po
  [[ $(compiles filled.po) == '11 translated messages.' ]]
  run -0 translate app.pot -o unknown.po
  [[ $output == *'names no language'*'give --language'* && $(compiles unknown.po) == '11 translated messages.' ]]
}

@test "catalogues: a PO file with a mark, in UTF-16, with CRLF or compressed gives the clean file's entries" {
  template
  translate app.pot --language de -o clean.po
  { printf '\357\273\277' && cat app.pot; } >marked.po
  iconv -t UTF-16 app.pot >wide.POT
  sed 's/$/\r/' app.pot >windows.po
  gzip <app.pot >packed.pot.gz
  for file in marked.po wide.POT windows.po packed.pot.gz; do
    translate $file --language de -o out.po
    tr -d '\r' <out.po | same_output msgcat - -- msgcat clean.po
  done
}

@test "catalogues: XLIFF 1.2 and 2.0 stay well formed, with their inline tags, also in UTF-16" {
  cat >one.xlf <<'XML'
<?xml version="1.0"?>
<x:xliff version="1.2" xmlns:x="urn:oasis:names:tc:xliff:document:1.2"><x:file source-language="en"><x:body>
  <x:trans-unit id="a"><x:source>one two six.</x:source></x:trans-unit>
  <x:trans-unit id="b"><x:source>ten <x:g id="1">two</x:g> &amp; six &lt; <x:x id="2"/> four.</x:source><x:target/></x:trans-unit>
</x:body></x:file></x:xliff>
XML
  cat >two.xliff <<'XML'
<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="en"><file id="f"><unit id="a">
  <segment><source>one two six.</source></segment><ignorable><source> </source></ignorable>
  <segment state="initial"><source>ten <pc id="1">two</pc> &amp; six &lt; <ph id="2"/> four.</source></segment>
</unit></file></xliff>
XML
  { printf '\376\377' && iconv -t UTF-16BE one.xlf; } >wide.xlf
  target='//*[local-name() = "target"]'
  for file in one.xlf two.xliff wide.xlf; do
    translate $file --language de_AT -o out.xlf
    cmp -n 4 $file out.xlf
    [[ $(xmllint --xpath "string($target)" out.xlf) == 'eins zwei sechs.' ]]
    [[ $(xmllint --xpath "count($target/*[@id = 1 or @id = 2][namespace-uri() = namespace-uri(/*)])" out.xlf) == 2 ]]
    [[ $(xmllint --xpath 'count(//@*[contains(., "needs-review")])' out.xlf) == 2 ]]
    [[ $(xmllint --xpath 'string(//@trgLang | //@target-language)' out.xlf) == de-AT ]]
  done
}

@test "catalogues: bad files and flags are refused with the cure, and nothing is written" {
  template
  head -n -1 app.pot >cut.po
  fails_with 1 'cut.po line * is not valid gettext PO' translate cut.po -o out.po
  printf 'msgid "a"\nmsgstr ""\n\nmsgid "a"\nmsgstr ""\n' >twice.po
  fails_with 1 'twice.po line 4 *duplicate' translate twice.po -o out.po
  printf '<xliff version="1.2">\n<file>\n</xliff>' >open.xlf
  fails_with 1 'open.xlf line 3 is not well-formed' translate open.xlf -o out.xlf
  echo 'a: one' >en.yaml
  fails_with 1 'en.yaml is YAML' translate en.yaml -o out.yaml
  fails_with 1 'cannot open missing.po' translate missing.po -o out.po
  fails_with 2 'compile that with msgfmt' translate app.pot -o out.mo
  fails_with 2 'app.pot' translate app.pot --language de -o app.pot
  fails_with 2 'needs a code' translate app.pot --language 'de"' -o out.po
  fails_with 2 '--n-best' translate app.pot --language de --n-best 2 -o out.po
  fails_with 2 'names no target language' translate --language de -o out.txt <<<one
  translate app.pot --language de -o de.po
  fails_with 2 "is for the language 'de', not fr" translate de.po --language fr -o out.po
  [[ -z $(find . -name 'out.*') ]]
}

@test "catalogues: the language chooses a multilingual model's tag, from the flag or the file" {
  awk -F '\t' '{ print "<2de> " $0; print "<2en> " $1 "\t" $1 }' "$DATA/train.tsv" >pairs
  nmt-bpe learn pairs --vocab-size 400 -o bpe
  nmt-bpe -m bpe pairs | nmt-shard --vocab bpe -o shards
  nmt-train --data shards "${MODEL[@]}" --max-updates 800 --lr 0.01 -o both
  printf 'msgid "six two."\nmsgstr ""\n' >app.pot
  nmt-translate both app.pot --language de -o de.po
  grep -x 'msgstr "sechs zwei."' de.po
  nmt-translate both app.pot --language en_GB -o en.po
  grep -x 'msgstr "six two."' en.po
  sed 's/^msgstr "sechs.*/msgstr ""/' de.po >empty.po
  nmt-translate both empty.po | cmp - de.po
  fails_with 2 'the model has no tag for fr' nmt-translate both app.pot --language fr -o fr.po
  fails_with 2 'the model writes several languages, and app.pot names none; give --language' nmt-translate both app.pot
}

@test "catalogues: the files of other tools stay valid, and a second run changes nothing" {
  for file in "$FILES"/*.{xlf,*xliff,po,pot}; do
    out=out-${file##*/} out=${out%t}
    translate "$file" --language de -o "$out"
    if [[ $file == *.po?(t) ]]; then compiles "$out"; else xmllint --noout "$out"; fi
    cp "$out" once
    translate "$file" --language de -o "$out"
    cmp once "$out"
  done
  count() { xmllint --xpath "count(//*[local-name() = '$2']$3)" "out-$1"; }
  [[ $(count xcode-template.xliff file "[@target-language = 'de']") == 1 && $(count states.mqxliff target "[. = '']") == 1 ]]
  [[ $(count tag-outside-segment.sdlxliff target "//*[@id = 'p1']") == 1 ]]
  [[ $(compiles out-dates.po) == '0 translated messages, 5 untranslated messages.' ]]
  [[ $(compiles out-keys.po) == '0 translated messages, 3 untranslated messages.' ]]
  grep -x '"Language: de\\n"' out-template-en.po
}

@test "catalogues: a glossary may be a termbase or have notes, and its errors have cures that work" {
  glossary() { translate --glossary "$1" <<<'one two.'; }
  glossary "$FILES/glossary.tbx"
  run -0 glossary "$FILES/glossary-some-notes.txt"
  [[ $output != *'left out'* ]]
  printf 'one\teins\ntwo\tzwei\nsix\t\n' >gap
  run -0 glossary gap
  [[ $output == *'line 3 lacks a term or its translation'* ]]
  printf 'msgid "one"\nmsgstr "eins"\n' | msgattrib --set-fuzzy >fuzzy.po
  fails_with 1 'fuzzy.po has no terms: line * is marked fuzzy' glossary fuzzy.po
  printf 'en,de,fr\none,eins,un\n' >three.csv
  fails_with 1 'nmt-clean, with --langs' glossary three.csv
  nmt-clean three.csv --langs en,de -o two.tsv
  glossary two.tsv
}
