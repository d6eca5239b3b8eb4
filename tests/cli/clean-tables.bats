#!/usr/bin/env bats
# nmt-clean on tables: TSV, CSV, ||| text, JSON Lines and workbooks.
load helpers
load clean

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
  fails_with 1 "'fr-FR'*choose two with --" nmt-clean named.csv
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
  fails_with 1 'say which with --delimiter' nmt-clean both.csv
  fails_with 1 'both.csv*pass it through nmt-clean, with --delimiter' nmt-clean --exclude both.csv <<<$'Go.\tGeh.'
  gives 'a,b|c/d,e|f' both.csv --delimiter ';' --header no
}

@test "table: a missing column of text is named, not made up" {
  printf 'German\nJa.\nBillig; gut.\nNein.\n' >one.csv
  fails_with 1 'has one column' nmt-clean one.csv
  printf 'id,target\n1,Ja.\n2,Nein.\n3,Gut.\n' >ids.csv
  fails_with 1 'lacks two columns of text' nmt-clean ids.csv
}

@test "table: URLs, codes, ids and numbers are never text, in one row or in many" {
  for labels in 'http://a.example/en\thttp://a.example/de' 'afr\tdeu' 'en\tde' s1 1.2e-1 'eng_Latn\t7\tzh-Hans'; do
    printf '%b\tGood day.\tGuten Tag.\n' "$labels" >one
    gives 'Good day.|Guten Tag.' one
    printf '%b\t%s\t%s\t0.9\n' "$labels" cat Katze "$labels" dog Hund "$labels" go gehen "$labels" horse Pferd >many
    gives 'cat|Katze/dog|Hund/go|gehen/horse|Pferd' many
  done
  for label in 1 s1 en http://a.example/en; do
    printf '%s\tLet us go.\n' $label >ids
    fails_with 1 'lacks two columns of text*--columns' nmt-clean ids
    gives "$label|Let us go." ids --columns 1,2
  done
  printf 'news\tSentence %s.\n' 1 2 3 4 >categories
  says 'warning: one column of categories looks like codes' categories
  printf 'cat\tdie Katze\ndog\tder Hund\n' >words
  gives 'cat|die Katze/dog|der Hund' words
}

@test "table: a third column of text is passed over only if it follows the pair, or the header explains it" {
  printf 'text,translation,source\nGo.,Geh.,bible\n' >origin.csv
  fails_with 1 "1 'text'*--columns" nmt-clean origin.csv
  gives 'Go.|Geh.' origin.csv --columns text,translation
  for name in english verse; do
    fails_with 1 '--columns' nmt-clean --format csv <<<"$name"$',translation,source\nGo.,Geh.,bible'
  done
  printf 'bible\tGo.\tGeh.\n' >first
  fails_with 1 '3 columns of text*--columns' nmt-clean first
  printf 'source,en,de\nbible,Go.,Geh.\n' >languages.csv
  gives 'Go.|Geh.' languages.csv
  printf 'source\ttarget\ttarget_text\tsource_text\nen\tde\tGeh.\tGo.\n' >codes
  gives 'Go.|Geh.' codes
}

@test "table: a first row of words is a pair, unless it has known names or stands above numbers" {
  printf 'Save,Speichern\nOpen the file.,Die Datei öffnen.\n' >words.csv
  gives 'Save|Speichern/Open the file.|Die Datei öffnen.' words.csv
  says 'line 1 is taken as a pair*--header' words.csv
  printf '"你好。","こんにちは。"\n"再见。","さようなら。"\n' >han.csv
  gives '你好。|こんにちは。/再见。|さようなら。' han.csv
  gives '你好。|こんにちは。/再见。|さようなら。' <han.csv
  for header in 'Nr,Vorlage,Fassung' ',sentence1,sentence2' $'My list,,\nExported:,2 May,\n,,\nID,SOURCE,TARGET'; do
    printf '%s\n1,Go.,Geh.\n' "$header" >named.csv
    gives 'Go.|Geh.' named.csv
  done
}

@test "table: a column that is mostly empty does not make its rows stray" {
  printf 'Hi.\tHallo.\t\nGo.\tGeh.\t\nRun.\tLauf.\tchecked\nA\tstray\ttab\t\nNo.\tNein.\t\n' >notes
  gives 'Hi.|Hallo./Go.|Geh./Run.|Lauf./No.|Nein.' notes
}

@test "table: ||| parts cells, and quotes there are text" {
  printf '"Go, now. ||| Geh.\r\n\r\nA | B|||C\r\n' >bars
  gives '"Go, now.|Geh./A | B|C' bars
  gives '"Go, now.|Geh./A | B|C' bars --delimiter '|||'
}

@test "json lines: the two texts are found by their keys, in any order" {
  printf '%s\r\n' '{"id": 7, "translation": {"en": "Go.", "de": "Geh."}, "domain": "the news"}' '' \
    '{"translation": {"de": "\u00d6l \ud83d\ude00\n", "en": "\"Oil\""}}' '{"translation": {"en": "Alone.", "de": null}}' >hub
  gives 'Go.|Geh./"Oil"|Öl 😀' hub
  gives 'Geh.|Go./Öl 😀|"Oil"' --langs de,en <hub
  gives 'the news|Go.' hub --columns domain,translation.en
  gives 'Go.|Geh.' <<<$'{"de": "Allein."}\n{"en": "Go.", "de": "Geh."}'
  for row in '{"tgt": "Geh.", "src": "Go.", "src_lang": "en"}' '["Go.", "Geh."]' '{"a": {"x": "Go."}, "b": ["Geh."]}' \
    '{"sourceLang": "eng", "targetString": "Geh.", "sourceString": "Go."}' '{"translation": {"yo": "Go.", "am": "Geh."}, "n": "a b"}'; do
    gives 'Go.|Geh.' <<<"$row"
  done
}

@test "json lines: what is ambiguous, broken or past a limit is refused" {
  fails_with 1 "'fr'*--langs" nmt-clean <<<'{"en": "Go.", "de": "Geh.", "fr": "Va."}'
  fails_with 1 'lacks two columns' nmt-clean <<<'{"id": 1, "text": "Go."}'
  fails_with 1 'line 2 is not one whole JSON' nmt-clean <<<$'{"en": "Go.", "de": "Geh."}\n{"en": "Ru'
  fails_with 1 'one JSON document*jq -c' nmt-clean <<<$'[\n  {"en": "Go.", "de": "Geh."}\n]'
  fails_with 1 'one JSON document*jq -c' nmt-clean <<<'[{"en": "Go.", "de": "Geh."}]'
  { echo '{"en": "Go."' && seq 1000 | sed 's/.*/,"key&": 1/' && echo '}'; } | paste -s >keys
  fails_with 1 'line 1 is over the limit' nmt-clean keys
}

@test "xlsx: shared, styled, inline and computed strings are read, from a file or a pipe" {
  echo '<sst><si><t>Source</t></si><si><t>Target</t></si><si><r><t xml:space="preserve">Go </t></r><r><rPr/><t>on.</t></r>
    <rPh><t>ゴー</t></rPh></si><si><t>Geh_x000D_weiter _x005F_x0041_.</t></si></sst>' >'strings'
  sheet >Pairs <<'END'
<row r="1"><c r="A1" t="inlineStr"><is><t>A title</t></is></c></row><row r="2"><c r="A2" s="1"/></row>
<row r="3"><c r="B3" t="s"><v>1</v></c><c r="AA3" t="s"><v>0</v></c></row>
<row r="5"><c r="A5"><v>1</v></c><c t="s"><v>3</v></c><c r="AA5" t="s"><v>2</v></c></row>
<row><c r="B6" t="str"><f>LOWER("JA")</f><v>ja</v></c><c r="AA6" t="inlineStr"><is><t>yes &amp; no</t></is></c></row>
END
  sheet </dev/null >Empty
  echo '<row><c t="s"><v>2</v></c><c t="e"><v>#N/A</v></c></row>' | sheet | tee hidden >Other
  workbook one.xlsx strings Empty Pairs hidden
  gives 'Go on.|Geh weiter _x0041_./yes & no|ja' one.xlsx
  gives 'Go on.|Geh weiter _x0041_./yes & no|ja' <(cat one.xlsx)
  workbook two.xlsx strings Pairs Other
  fails_with 1 "several sheets*'Pairs', 'Other'*--sheet" nmt-clean two.xlsx
  gives 'Go on.|#N/A' two.xlsx --sheet other
  gives 'Go on.|#N/A' two.xlsx --sheet 2
  fails_with 1 "no sheet 'Third'" nmt-clean two.xlsx --sheet Third
  fails_with 1 'workbook*nmt-clean' nmt-shuffle one.xlsx
  fails_with 2 'overwrite' nmt-clean one.xlsx -o one.xlsx
  fails_with 1 'is compressed*unpack it' nmt-clean <(gzip <one.xlsx)
}

@test "xlsx: a truncated workbook, a missing string and text that multiplies are refused" {
  printf '<sst><si><t>%03000000d</t></si></sst>' 0 | tr 0 a >'strings'
  echo '<row><c t="s"><v>1</v></c></row>' | sheet >Missing
  workbook missing.xlsx strings Missing
  fails_with 1 'row 1 points to a missing string' nmt-clean missing.xlsx
  head -c -30 missing.xlsx >cut.xlsx
  fails_with 1 'truncated or damaged' nmt-clean cut.xlsx
  { echo '<row><c t="str"><v>Go.</v></c><c t="str"><v>Geh.</v></c><c t="s"><v>0</v></c></row>' &&
    printf '<row>%s</row>' "$(printf '<c t="s"><v>0</v></c>%.0s' {1..200})"; } | sheet >Many
  workbook many.xlsx strings Many
  fails_with 1 'limit of 512 MiB' nmt-clean many.xlsx --columns 1,2
}

@test "joined tables are turned where their header is, and refused where it has another language" {
  printf 'en\tde\nGo home.\tGeh heim.\nde\ten\nLauf weg.\tRun away.\nEnglish\tGerman\nSit down.\tSetz dich.\n' >joined
  gives 'Go home.|Geh heim./Run away.|Lauf weg./Sit down.|Setz dich.' joined
  says 'first on line 3; they are turned' joined
  printf 'en\tfr\nGo on.\tContinue donc.\n' >>joined
  fails_with 1 "line 7 is a header of 'en' and 'fr'" nmt-clean joined
}

@test "rows that state their languages are turned, and those of others are refused or left out" {
  row() { printf '{"source_lang":"%s","target_lang":"%s","source":"%s","target":"%s"}\n' "$@"; }
  row en de 'Go home.' 'Geh heim.' de en 'Lauf weg.' 'Run away.' >rows
  gives 'Go home.|Geh heim./Run away.|Lauf weg.' rows
  row en fr 'Go on.' 'Continue donc.' >>rows
  fails_with 1 "line 3 is from 'en' to 'fr'*--langs" nmt-clean rows
  gives 'Geh heim.|Go home./Lauf weg.|Run away.' rows --langs de,en
  printf 'lp,src,ref\nen-de,Go home.,Geh heim.\nde-en,Lauf weg.,Run away.\n' >rows.csv
  gives 'Go home.|Geh heim./Run away.|Lauf weg.' rows.csv
}

@test "xlsx: a compressed workbook is refused with the true cause" {
  echo '<sst/>' >shared.xml
  sheet </dev/null >one
  workbook book.xlsx shared.xml one
  gzip book.xlsx
  fails_with 1 'book.xlsx.gz is compressed, and what it holds is packed too; unpack it' nmt-clean book.xlsx.gz
}
