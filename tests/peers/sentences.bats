#!/usr/bin/env bats
# What only a real model shows. NMT_MODEL must be google-t5/t5-small, imported with --langs en,de.
load needs

setup_file() { [[ -n ${NMT_MODEL:-} ]] || skip "NMT_MODEL is not set"; }

# gives INPUT PATTERN FLAG...: with no doubt.
gives() {
  nmt-translate "$NMT_MODEL" --json "${@:3}" <<<"$1" | tee /dev/stderr |
    jq --exit-status --arg pattern "$2" '(.text | test($pattern)) and .issues == []'
}

@test "sentences: characters that were added do not take the place of other missing ones" {
  printf 'a < b × c\tȚara ‹Ä› ≥ ł\n' >new.tsv
  nmt-ckpt extend "$NMT_MODEL" new.tsv -o wider
  NMT_MODEL=wider gives 'Austria exports oil.' '^Österreich exportiert Öl\.$'
  NMT_MODEL=wider gives 'Patients aged ≥19 came from Wrocław.' '≥ ?19.*Wrocław'
  NMT_MODEL=wider gives 'The driver is tired.' '^Șoferul ' --language ro
}

@test "sentences: fine-tuning teaches new letters" {
  for word in door window file gate box menu map list page folder book shop bank bottle drawer letter; do
    for place in Łódź Berlin Łomża Paris Wrocław; do printf 'Open the %s in %s.\tÖffnen Sie %s in %s.\n' "$word" $place "$word" $place; done
  done >pairs.tsv
  "$ROOT/pipelines/train.sh" pairs.tsv --from "$NMT_MODEL" -o mine -- --max-updates 40
  [[ $(nmt-translate mine --no-protect <<<'Open the school in Łódź.') == 'Öffnen '*' Łódź.' ]]
}

@test "sentences: a capital that the vocabulary lacks is spelt, and a foreign word is carried over" {
  gives 'Open the door.' '^Öffnen Sie die Tür\.$'
  gives 'Austria exports oil.' '^Österreich exportiert Öl\.$'
  gives 'The train goes from Łódź to Москва.' 'von Łódź nach Москва'
  [[ $(nmt-translate "$NMT_MODEL" <<<'The sign says 東京.') == *東京* ]]
  gives 'The balance is −200 euros today.' ' −200 Euro'
  gives 'Take 50 µg every day.' ' 50 µg '
}

@test "sentences: an invention is searched again, or else reported" {
  [[ $(nmt-translate "$NMT_MODEL" --no-protect <<<'The front door could not be closed.') == *Hotel* ]]
  gives 'The front door could not be closed.' 'tür konnte nicht geschlossen werden'
  nmt-translate "$NMT_MODEL" --json <<<'The reception could be better.' |
    jq --exit-status '(.text | test("besser")) or .issues[0].kind == "invention"'
}

@test "sentences: a term takes the place of the model's word, and of no other" {
  printf '%s\t%s\n' file Datei project Projekt open öffnen e-mail E-Post snippet Textbaustein 'shared drive' 'geteilte Ablage' >terms.tsv
  gives 'The project file could not be saved.' '^Die Projektdatei konnte nicht gespeichert werden\.$' --glossary terms.tsv
  gives 'Close all open files.' 'geöffneten Dateien|offenen Dateien' --glossary terms.tsv
  gives 'Send me an e-mail.' ' E-Post\.$' --glossary terms.tsv
  gives 'Insert the snippet.' 'Textbaustein' --glossary terms.tsv
  gives 'The file is in the shared drive.' 'geteilten Ablage' --glossary terms.tsv
}
