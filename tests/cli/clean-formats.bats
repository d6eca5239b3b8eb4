#!/usr/bin/env bats
# nmt-clean on tables, TMX and gettext PO.
load helpers

# gives EXPECTED ARGUMENTS...: nmt-clean prints these pairs, written with | between the sides and / between pairs.
gives() {
  local got
  got=$(nmt-clean "${@:2}" | tr '\t' '|' | paste -sd/)
  echo "got: $got"
  [[ $got == "$1" ]]
}

unit() {
  printf '<tu>'
  printf '<tuv xml:lang="%s"><seg>%s</seg></tuv>' "$@"
  printf '</tu>\n'
}

tmx() {
  printf '<?xml version="1.0" encoding="%s"?>\n<tmx version="1.4"><header srclang="en-US"/><body>\n' "${1:-UTF-8}"
  cat
  printf '</body></tmx>\n'
}

@test "table: columns are chosen by number, name or language, and a guess is said" {
  printf 'Hi.\tHallo.\tCC-BY\nGo!\tGeh!\tCC-BY\n' >three.tsv
  gives 'Hallo.|Hi./Geh!|Go!' three.tsv --columns 2,1
  run -0 nmt-clean three.tsv
  [[ $output == *'3 columns, and 1 and 2 are taken'* ]]
  fails_with 1 "no column '4'" nmt-clean three.tsv --columns 1,4
  printf '1\tHi.\t7\tHallo.\n2\tGo!\t8\tGeh!\n' >numbered.tsv
  gives 'Hi.|Hallo./Go!|Geh!' numbered.tsv
  printf 'id,English,fr-FR,German\n1,Hi.,Salut.,Hallo.\n' >named.csv
  gives 'Hi.|Hallo.' named.csv --columns english,German
  gives 'Salut.|Hallo.' named.csv --langs fr,de
  fails_with 1 "choose two with --columns*'fr-FR'" nmt-clean named.csv
}

@test "table: quoted CSV is read with commas or semicolons, from a file or a pipe" {
  printf 'source,target\r\n"Yes, ""now"".","Ja;\r\njetzt."\r\nNo.,Nein.\r\n' >commas.csv
  printf 'sep=;\nMy export;\n\nTarget;Source;\n"Ja; jetzt.";"Yes, ""now"".";\n;;\nTarget;Source;\nNein.;No.;\n' >excel.csv
  for file in commas.csv excel.csv; do
    gives 'Yes, "now".|Ja; jetzt./No.|Nein.' $file
    gives 'Yes, "now".|Ja; jetzt./No.|Nein.' <$file
  done
}

@test "table: a first row of sentences is no header, unless --header says so" {
  printf 'Good day.,Guten Tag.\nNo.,Nein.\n' >bare.csv
  gives 'Good day.|Guten Tag./No.|Nein.' bare.csv
  gives 'No.|Nein.' bare.csv --header yes
  printf 'en\tde\nno\tnein\n' >named.tsv
  gives 'no|nein' named.tsv
  gives 'en|de/no|nein' named.tsv --header no
}

@test "table: quotes in TSV are text, unless a spreadsheet wrote them" {
  printf '"Go\t"Geh\nhome."\theim."\n"Yes," I said.\t"Ja."\n' >raw.tsv
  nmt-clean raw.tsv | cmp - raw.tsv
  printf '"Say ""hi"""\tGrüß\nNo\tNein\n' >excel.tsv
  gives 'Say "hi"|Grüß/No|Nein' excel.tsv
  nmt-clean excel.tsv --quotes no | cmp - excel.tsv
}

@test "table: a broken quote or an ambiguous delimiter is refused" {
  printf 'en,de\na,b\n"open,c\nd,e\n' >open.csv
  fails_with 1 'line 3 opens a quote' nmt-clean open.csv -o out
  printf 'en,de\na,b\n"say \\"hi\\"",c\n' >backslash.csv
  fails_with 1 'line 3 has text after a closing quote' nmt-clean backslash.csv
  printf 'a,b;c\nd,e;f\n' >both.csv
  fails_with 1 '--delimiter' nmt-clean both.csv
  gives 'a,b|c/d,e|f' both.csv --delimiter ';' --header no
}

@test "table: a missing column of text is named, not made up" {
  printf 'German\nJa.\nBillig; gut.\nNein.\n' >one.csv
  fails_with 1 'has one column' nmt-clean one.csv
  printf 'id,target\n1,Ja.\n2,Nein.\n3,Gut.\n' >ids.csv
  fails_with 1 'lacks two columns of text' nmt-clean ids.csv
}

@test "tmx: formatting codes are stripped or kept, and the header names the source" {
  {
    unit de-DE 'Fett &amp; gut' en-US '<bpt i="1">&lt;b></bpt>Bold<ept i="1">&lt;/b></ept> <hi>and</hi><ph>&lt;br/></ph>good'
    unit EN-gb 'Alone'
    unit en 'Two' de '<![CDATA[<Zwei>]]>'
  } | tmx >memory
  gives 'Bold and good|Fett & gut/Two|<Zwei>' memory
  gives 'Fett & gut|<b>Bold</b> and<br/>good/<Zwei>|Two' memory --tags keep --langs de,en
  fails_with 1 'no pairs of en and fr*de-DE, en-US, EN-gb' nmt-clean memory --langs en,fr
  fails_with 1 'TMX*name it alone' nmt-clean memory memory
}

@test "tmx: a third language must be settled with --langs" {
  unit en-GB colour en-US color de Farbe | tmx >memory
  fails_with 1 'third language*--langs from en-GB, en-US, de' nmt-clean memory
  gives 'color|Farbe' memory --langs en-us,de
  gives 'color|colour' memory --langs en,en-GB
}

@test "tmx: declared encodings are honoured" {
  for encoding in UTF-16 ISO-8859-1 WINDOWS-1252; do
    unit en size de Größe | tmx $encoding | iconv -f UTF-8 -t $encoding >memory
    gives 'size|Größe' memory
  done
  unit en size de Größe | tmx UTF-16 >resaved
  gives 'size|Größe' resaved
}

@test "tmx: truncated, deep, endless or entity-laden XML is refused" {
  unit en a de b | tmx | head -c -9 >truncated
  fails_with 1 'line 4 is not well-formed*truncated' nmt-clean truncated
  fails_with 1 'deeper than the limit' sh -c "{ echo '<tmx>'; yes '<a>'; } 2>/dev/null | nmt-clean"
  fails_with 1 'limit of 4 MiB' sh -c "{ echo '<tmx><a b=\"'; yes; } 2>/dev/null | nmt-clean"
  fails_with 1 'limit of 4 MiB' sh -c "{ echo '<tmx><tu><tuv><seg>'; yes; } 2>/dev/null | nmt-clean"
  printf '<?xml version="1.0"?><!DOCTYPE tmx [<!ENTITY a "aaa">]><tmx>&a;</tmx>' >entities
  fails_with 1 'entity' nmt-clean entities
}

@test "po: strings are joined, plurals paired, and fuzzy or obsolete entries left out" {
  iconv -f UTF-8 -t ISO-8859-1 >de.po <<'END'
# A comment.
msgid ""
msgstr "Content-Type: text/plain; charset=ISO-8859-1\n"

msgctxt "menu"
msgid "Si" "ze\n"
"of \"%s\""
msgstr "Größe\tvon \042%s\""

#, c-format, fuzzy
msgid "Guess"
msgstr "Falsch"

#, fuzzy
#~ msgid "Old"
#~ msgstr "Alt"

msgid "%d file"
msgid_plural "%d files"
msgstr[0] "%d Datei"
msgstr[1] "%d Dateien"
msgid "Untranslated"
msgstr ""
END
  gives 'Size of "%s"|Größe von "%s"/%d file|%d Datei/%d files|%d Dateien' de.po
  printf '%%d files\tx\nkept\ty\n' >pairs
  gives 'kept|y' pairs --exclude de.po
  printf 'msgid "a"\nmsgstr "b\n' >open.po
  fails_with 1 'line 2 is not gettext PO' nmt-clean open.po
}
