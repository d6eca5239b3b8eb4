#!/usr/bin/env bats
# nmt-clean on TMX, XLIFF, and WMT's and IWSLT's markup.
load helpers
load clean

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
  fails_with 1 'third language*en-GB, en-US, de*--langs' nmt-clean memory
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

@test "tmx: varieties of a language are mixed only when asked" {
  for codes in zh-CN,zh-TW sr-Latn,sr-Cyrl; do
    { unit en One ${codes%,*} first && unit en Two ${codes#*,} second; } | tmx >memory
    fails_with 1 "line 4 has '${codes#*,}'*'${codes%,*}'*--langs" nmt-clean memory
    gives 'Two|second' memory --langs en,${codes#*,}
    says "warning*'${codes%,*}' and '${codes#*,}'" memory --langs en,${codes%%-*}
  done
}

@test "tmx: removed placeholders are counted, breaks part words, and OmegaT's tags are tags" {
  {
    unit en 'Open <ph>%s</ph>' de '<ph>%s</ph> öffnen'
    unit en 'Name<ph type="tab"/>Age' de 'Name<ph>\tab </ph>Alter'
    unit en '&lt;g0&gt;Go&lt;/g0&gt;&lt;x1/&gt; &lt;h1>' de 'Geh&lt;br0/&gt;los &lt; 3'
  } | tmx >memory
  gives 'Open|öffnen/Name Age|Name Alter/Go <h1>|Geh los < 3' memory --tags strip
  says 'removed 6 inline codes*see --tags' memory --tags strip
  gives 'Open %s|%s öffnen/Name Age|Name\tab Alter/<g0>Go</g0><x1/> <h1>|Geh<br0/>los < 3' memory --tags keep
}

@test "tmx: a unit's srclang names the source, and units that disagree are refused" {
  unit en Go. de Geh. | sed 's/<tu>/<tu srclang="de">/' >german
  tmx <german >memory
  gives 'Geh.|Go.' memory
  { unit en Run. de Lauf. && cat german; } | tmx >both
  fails_with 1 'line 4 has another source language*--langs' nmt-clean both
  gives 'Run.|Lauf./Go.|Geh.' both --langs en,de
}

@test "tmx: characters that XML forbids become spaces, and the halves of a pair are joined" {
  unit en 'a&#x1F;b&#xB;c&#11;d' de $'e\x0Bf &#xD83D;&#xDE00; &#228;' | tmx >memory
  gives 'a b c d|e f 😀 ä' memory
  unit en 'a' ja '日本語' | tmx Shift_JIS | iconv -t SHIFT_JIS >memory
  gives 'a|日本語' memory
}

@test "xliff 1.2: sentences are paired by their marks, and drafts, suggestions and locked units left out" {
  cat >one <<'END'
<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2" xmlns:sdl="s"><file source-language="en-US" target-language="de-DE"><body>
<trans-unit id="1"><source>Click <g id="1">Save</g><x id="2" ctype="lb"/>now<ph id="3">%s</ph></source>
  <target state="translated"><g id="1">Speichern</g> <x id="4" equiv-text="{n}"/></target>
  <alt-trans><source>Other</source><target>Anderes</target></alt-trans><note>A note</note></trans-unit>
<group><trans-unit id="2"><source>Go. Run.</source>
  <seg-source><g id="5"><mrk mtype="seg" mid="1">Go.</mrk> <mrk mtype="seg" mid="2">Run.</mrk></g></seg-source>
  <target><mrk mtype="seg" mid="2">Lauf.</mrk> <mrk mtype="seg" mid="1">Geh<mrk mtype="x-sdl-deleted">e</mrk>.</mrk></target><sdl:seg-defs/></trans-unit></group>
<group translate="no"><trans-unit id="3"><source>Logo</source><target>Marke</target></trans-unit></group>
<trans-unit id="4"><source>Guess</source><target state="needs-review-translation">Falsch</target></trans-unit>
<trans-unit id="5"><source>Copy</source><target state="new">Copy</target></trans-unit>
<trans-unit id="6"><source>Untranslated</source></trans-unit>
</body></file></xliff>
END
  gives 'Click Save now|Speichern/Go.|Geh./Run.|Lauf.' one
  says '2 marked fuzzy or for review, 1 marked not to be translated, 1 with an empty side' one
  gives '<g id="1">Speichern</g> {n}|Click <g id="1">Save</g> now%s/Geh.|Go./Lauf.|Run.' one --tags keep --langs de,en
  sed 's/ target-language="de-DE"//' one | iconv -t UTF-16 >unnamed
  gives 'Speichern|Click Save now/Geh.|Go./Lauf.|Run.' unnamed --langs de,en --tags strip
  { head -n -1 one && sed 's/de-DE/fr/; s/<xliff[^>]*>/<\/body><\/file>/' one; } >two
  fails_with 1 'third language*en-US, de-DE, fr*--langs' nmt-clean two
}

@test "xliff 2: each segment is a pair" {
  cat >two <<'END'
<?xml version="1.0"?><xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" xmlns:mtc="m" version="2.0" srcLang="en" trgLang="de"><file id="f">
<unit id="1"><mtc:matches><mtc:match><source>Other</source><target>Anderes</target></mtc:match></mtc:matches>
  <originalData><data id="d">&lt;b></data></originalData>
  <segment state="initial"><source><pc id="1">Go</pc><ph id="2" dataRef="d"/>.</source><target><mrk id="m">Geh</mrk>.</target></segment>
  <ignorable><source>-</source><target>-</target></ignorable>
  <segment><source>Run<cp hex="0001"/>on.</source><target>Lauf.</target></segment></unit>
</file></xliff>
END
  gives 'Go.|Geh./Run on.|Lauf.' two
}

segments() {
  printf '<%s setid="t" srclang="en">\n<DOC sysid="ref" docid="a">\n<p>\n' "$1"
  printf '<seg id="1">%s</seg>\r\n\n<SEG id=2> %s </SEG>\n</p>\n</DOC>\n</%s>\n' "$2" "$3" "$1"
}

@test "markup: WMT's SGML and IWSLT's XML give their segments, which must match" {
  segments srcset 'Go & see.' 'It&apos;s < 3.' >en.sgm
  { echo '<?xml version="1.0" encoding="ISO-8859-1"?><mteval>' && segments refset 'Geh.' $'Unter\ndrei, sch\xF6n.'; } >de.xml
  gives "Go & see.|Geh./It's < 3.|Unter drei, schön." en.sgm de.xml
  gives "Go & see./It's < 3." --mono en.sgm
  printf 'Geh.\nUnter drei.\n\n' >plain
  gives "Go & see.|Geh./It's < 3.|Unter drei." <(cat en.sgm) plain
  gives 'Go.|Geh.' <(echo '<seg id="1">Go.</seg>') <(echo '<seg id="1">Geh.</seg>')
  fails_with 1 'holds one language*--mono' nmt-clean en.sgm
  fails_with 1 "segment '1' of document 'a'*of document 'b'" nmt-clean en.sgm <(sed 's/docid="a"/docid="b"/' de.xml)
  fails_with 1 'ends after 1 sentence, but en.sgm goes on in line 6' nmt-clean en.sgm <(head -1 plain)
  fails_with 1 'line 7 has a <seg> without its </seg>' nmt-clean en.sgm <(head -7 de.xml)
  fails_with 1 'line 4 has a </seg> without its <seg>' nmt-clean --mono <(sed 's/<seg id/<sek id/' en.sgm)
  printf 'Geh.\tkept out\nja\tyes\n' >pairs
  gives 'ja|yes' pairs --exclude de.xml
}

@test "markup: IWSLT's notes on a talk are no sentences" {
  talk() { printf '<url>http://a.example</url>\n<keywords>a, b</keywords>\n<talkid>%s</talkid>\n<title>A</title>\n%s\n' "$@"; }
  { talk 1 Go. && echo '<reviewer href="a">B</reviewer>' && talk 2 '<b>Run</b> &amp; go.'; } >en
  { talk 1 Geh. && talk 2 Lauf.; } >de
  gives 'Go.|Geh./<b>Run</b> &amp; go.|Lauf.' en de
  fails_with 1 "in talk '1'*in talk '3'" nmt-clean en <(talk 3 Geh.)
}

test_set() {
  cat <<'END'
<?xml version="1.0"?><dataset id="t"><collection id="general"><doc id="a" origlang="en">
<src lang="en"><p><seg id="1">We go home at once.</seg><seg id="2">Run.</seg></p></src>
<hyp system="x" lang="de"><p><seg id="1">Falsch.</seg></p></hyp>
<ref lang="de" translator="A"><p><seg id="1">Wir gehen sofort heim.</seg><seg id="2"/></p></ref>
<ref lang="de" translator="B"><p><seg id="2">Lauf.</seg><seg id="1">Heim.</seg></p></ref></doc>
<doc id="suite"><src lang="en"><p><seg id="1">Alone.</seg></p></src></doc></collection></dataset>
END
}

@test "markup: a WMT test set in XML gives each sentence with its first reference" {
  gives 'We go home at once.|Wir gehen sofort heim./Run.|Lauf.' <(test_set)
}

@test "markup: nmt-score scores the text alone" {
  printf 'Wir gehen sofort heim.\nLauf.\n' >plain
  printf 'Wir gehen jetzt heim.\nRun.\n' >output
  segments refset 'Wir gehen sofort heim.' Lauf. >ref.sgm
  segments tstset 'Wir gehen jetzt heim.' Run. >output.sgm
  nmt-score plain --json <output >expected
  nmt-score ref.sgm --json <output | cmp - expected
  nmt-score ref.sgm --json <output.sgm | cmp - expected
  nmt-score <(test_set) --json <output | cmp - expected
  fails_with 1 "of document 'a'*of document 'b'" nmt-score <(sed 's/docid="a"/docid="b"/' ref.sgm) <output.sgm
}

@test "markup: subtitles, web pages and other XML are refused by name" {
  printf '1\r\n00:00:01,000 --> 00:00:02,500\r\nHi.\r\n' >cues
  fails_with 1 SRT nmt-clean cues cues
  fails_with 1 SRT nmt-clean cues
  fails_with 1 SRT nmt-score cues <<<Hi.
  fails_with 1 'is HTML, not a corpus' nmt-clean --mono <<<'<!DOCTYPE html><html><p>Not found</p></html>'
  fails_with 1 "XML that begins with 'topic'" nmt-clean <<<'<?xml version="1.0"?><topic/>'
  gives '<g id="1">Go</g>/{name} left.' --mono <<<$'<g id="1">Go</g>\n{name} left.'
}

@test "xliff: what Trados and memoQ mark as drafts, rejected or locked is left out" {
  gives 'Good morning.|Guten Morgen.' "$ROOT/tests/fixtures/catalogues/locked.sdlxliff"
  cp "$ROOT/tests/fixtures/catalogues/states.mqxliff" states
  sed 's/"PreTranslated"/"ManuallyConfirmed"/' states >confirmed
  gives 'Delete the red file.|Speichern Sie die blaue Datei.' confirmed
  sed 's/"MachineTranslated"/"Proofread"/' states >proofread
  gives 'Close the window.|Roher Entwurf.' proofread
}

@test "placeholders are kept as the tokens that a model is shown, and follow their ids" {
  gives 'Removed album "X1".|Album „X1“ entfernt.' "$ROOT/tests/fixtures/catalogues/memory-angular.xlf"
  {
    unit en 'Copy <ph x="1">%s</ph> to <ph x="2">%s</ph> now' de 'Nach <ph x="2">%s</ph> jetzt <ph x="1">%s</ph> kopieren'
    unit en 'The X1 has <ph>%d</ph> <bpt i="1"/>doors<ept i="1"/>' de 'Der X1 hat <ph>%d</ph> <bpt i="1"/>Türen<ept i="1"/>'
  } | tmx >memory
  gives 'Copy X1 to X2 now|Nach X2 jetzt X1 kopieren/The X1 has X2 doors|Der X1 hat X2 Türen' memory
}

@test "tbx: each term gets the preferred translation, and never a forbidden one" {
  gives 'plugin|Erweiterung' "$ROOT/tests/fixtures/catalogues/glossary.tbx"
  cat >terms <<'END'
<tbx xmlns="urn:iso:std:iso:30042:ed-2" xml:lang="en"><text><body><conceptEntry>
<langSec xml:lang="de"><termSec><term>Schnipsel</term><termNote type="administrativeStatus">deprecatedTerm-admn-sts</termNote></termSec>
<termSec><term>Vorlage</term></termSec><termSec><term>Baustein</term><termNote type="usageStatus">preferred</termNote></termSec></langSec>
<langSec xml:lang="en"><termSec><term>snippet</term></termSec><termSec><term>block</term></termSec></langSec>
</conceptEntry></body></text></tbx>
END
  gives 'snippet|Baustein/block|Baustein' terms
}
