#!/usr/bin/env bats
# nmt-serve with other people's clients, unchanged, and its page in a browser.
load needs
load ../cli/serve

setup() {
  cd "$BATS_TEST_TMPDIR" || return
  PYTHON=$("$BATS_TEST_DIRNAME/clients-python.sh")
  export no_proxy='*'
  echo secret >keys
  serve "en,de=$MODEL" --state state --keys keys
}

client() { "$PYTHON" "$BATS_TEST_DIRNAME/clients.py" "$1" "$URL" secret; }

@test "clients: DeepL's library translates texts, XML and documents, with both kinds of glossary" { client deepl; }
@test "clients: libretranslatepy and deep-translator" { client libretranslate; }
@test "clients: Weblate's classes for LibreTranslate and DeepL keep placeholders, and update their glossary" { client weblate; }
@test "clients: Prometheus's parser reads the metrics" { client prometheus; }

@test "clients: DeepL's command" {
  deepl() { "$PYTHON" -m deepl --server-url "$URL" --auth-key secret "$@"; }
  [[ $(deepl text --to DE 'One two.') == 'Zwei eins.' && $(deepl languages) == *'DE: German'* && $(deepl usage) == *'Characters: 8 of'* ]]
  echo 'Four nine.' >a.txt
  deepl document --to DE a.txt out
  [[ $(<out/a.txt) == 'Neun vier.' ]]
  id=$(deepl glossary create --name g --from EN --to DE seven=acht | grep -m 1 -oE '[0-9a-f-]{36}')
  [[ $(deepl text --from EN --to DE --glossary-id "$id" 'One seven.') == *acht* && $(deepl glossary entries "$id") == *acht* ]]
  deepl glossary delete "$id"
}

@test "clients: in a browser the page translates, marks doubts, learns, keeps text as text, and takes a dropped file" {
  command -v chromium >/dev/null || skip "needs chromium"
  client browser
}
