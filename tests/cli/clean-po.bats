#!/usr/bin/env bats
# nmt-clean on gettext PO.
load helpers
load clean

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
  fails_with 1 'line 3 is not valid gettext PO' nmt-clean open.po
}

# plurals FORMULA FORM...
plurals() {
  printf 'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\nPlural-Forms: nplurals=%s; plural=%s;\\n"\n' $(($# - 1)) "$1"
  printf 'msgid "one byte"\nmsgid_plural "%%u bytes"\n'
  local index=0 form
  for form in "${@:2}"; do printf 'msgstr[%s] "%s"\n' $((index++)) "$form"; done
}

@test "po: the header's formula picks the plural forms, in each of several joined catalogues" {
  plurals 'n==0 ? 0 : n==1 ? 1 : n==2 ? 2 : n%100>=3 && n%100<=10 ? 3 : n%100>=11 ? 4 : 5' zero one two '%u few' '%u many' '%u other' >'ar'
  plurals 'n%100==1 ? 1 : n%100==2 ? 2 : n%100==3 || n%100==4 ? 3 : 0' '%u bajtov' 'en bajt' '%u bajta' '%u bajti' >sl
  plurals 0 '%u バイト' >ja
  for file in ar sl ja; do msgfmt -o /dev/null $file; done
  gives 'one byte|one/%u bytes|%u few' ar
  gives 'one byte|en bajt/%u bytes|%u bajtov' sl
  gives '%u bytes|%u バイト' ja
  gives '%u bytes|%u バイト/one byte|one/%u bytes|%u few' <(cat ja ar)
  fails_with 1 'plural forms but no formula' nmt-clean <(tail -n +3 ar)
}

@test "po: Shift_JIS keeps its backslashes, and the translators' credits are left out" {
  cat >ja.po <<'END'
msgid ""
msgstr "Last-Translator: 表\nContent-Type: text/plain; charset=UTF-8\n"

msgid "translator-credits"
msgstr "A B <a@example.org>"

msgctxt "EMAIL OF TRANSLATORS"
msgid "Your emails"
msgstr "a@example.org"

msgid "Show\nthe table"
msgstr "表示\n表"
END
  msgconv -t SHIFT_JIS ja.po >shifted.po
  gives 'Show the table|表示 表' shifted.po
}

@test "po: repeated messages and unknown escapes are read, and lines are counted over any length" {
  for _ in {1..8000}; do printf '#: a.c\nmsgid "It\\%ss"\nmsgstr "Es ist ein Satz"\n\n' "'"; done >long.po
  printf 'msgid "Untranslated"\nmsgstr ""\n' >>long.po
  [[ $(nmt-clean long.po --dropped dropped | uniq -c | xargs -0) == *$'8000 It\'s\tEs ist ein Satz'* ]]
  [[ $(cut -f 1,2 dropped) == $'empty\t32001' ]]
  fails_with 1 'line 32003 is not valid gettext PO' nmt-clean <(cat long.po && echo 'msgid "Cut"')
}
