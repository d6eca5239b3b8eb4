#!/usr/bin/env bats
# nmt-serve, as curl sees it. tests/peers/clients.bats has the real clients, and a browser.
load helpers
load serve

@test "serve: LibreTranslate's texts come as JSON, a form or a query, and the answer has their shape" {
  serve "en,de=$MODEL"
  answers '. == {translatedText: "Zwei eins."}' /translate --json '{"q": "One two.", "source": "en", "target": "de"}'
  answers '.translatedText == ["Neun vier.\r\n\nZwei eins.", ""] and (.detectedLanguage | map(.language)) == ["en", "en"]' \
    /translate --json '{"q": ["Four nine.\r\n\nOne two.", ""], "source": "auto", "target": "de", "api_key": null}'
  answers '.translatedText == "Zwei eins." and (.alternatives | length == 2 and all(. != "Zwei eins."))' \
    '/translate?q=One+two.&source=en&target=de&alternatives=2' -X POST
  answers '.translatedText == "<p title=\"1\">Zehn sechs zwei <b>eins</b>.</p><script>One two.</script>Fünf vier."' /translate \
    --form-string 'q=<p title="1"><b>One</b> two six ten.</p><script>One two.</script>Four five.' -F target=de -F format=html
  answers '.details.issues | any(.kind == "number")' /translate -d 'q=Ten 407 four.&target=de&details=true'
  [[ $(german 'One [X12X] two.') == *'[X12X]'* ]]
  answers '. == [{code: "de", name: "German", targets: []}, {code: "en", name: "English", targets: ["de"]}]' /languages
}

@test "serve: DeepL's texts keep their XML, and OPUS-CAT's paths have any letter case" {
  serve "en,de=$MODEL"
  answers '.translations == [{detected_source_language: "EN", text: "Zwei eins.", billed_characters: 8},
    {detected_source_language: "EN", text: "Neun vier.", billed_characters: 10}]' \
    /v2/translate -d 'text=One two.&text=Four nine.&target_lang=DE&auth_key=any'
  answers '.translations | map(.text) | .[0] == "Zehn sechs zwei <b>eins</b>." and .[1] == "<p>Neun vier.</p><k>One &amp; two.</k>" and
    (.[2] | contains("<x id=\"4\"></x>") and contains("&lt;i&gt;"))' /v2/translate --json '{"target_lang": "DE", "source_lang": "EN-US",
    "tag_handling": "xml", "ignore_tags": ["x", "k"],
    "text": ["<b>One</b> two six ten.", "<p>Four nine.</p><k>One &amp; two.</k>", "One <x id=\"4\"></x> two &lt;i&gt; six."]}'
  answers 'map(.language) == ["DE"]' /v2/languages -X GET -d type=target
  answers '. == {translation: "Zwei eins.", Translation: "Zwei eins."}' \
    '/MtRestService/TranslateJson?tokenCode=0&input=One+two.&srcLangCode=eng&trgLangCode=de-DE&modelTag='
  answers '. == ["en-de"]' /MTRestService/ListSupportedLanguagePairs
}

@test "serve: a file comes back as nmt-translate writes it, through either protocol" {
  serve "en,de=$MODEL"
  printf 'msgid "One two."\nmsgstr ""\n' >a.po
  printf '# One two.\n\nFour *nine*.\n' >a.md
  printf 'One two.\n\nFour nine.\n' >a.txt
  for file in a.po a.md a.txt; do
    nmt-translate "$MODEL" $file -o expected-$file "$([[ $file == a.txt ]] && echo --beam=4 || echo --language=de)"
    link=$(call /translate_file -F file=@$file -F source=en -F target=de | jq --raw-output .translatedFileUrl)
    call "${link#"$URL"}" | diff expected-$file -
    read -r id key < <(call /v2/document -F file=@$file -F target_lang=DE | jq --raw-output '"\(.document_id) \(.document_key)"')
    refused 403 "not the document's key" "/v2/document/$id/result" -d document_key=other
    answers '.status == "done"' "/v2/document/$id" -d "document_key=$key"
    call "/v2/document/$id/result" -d "document_key=$key" | diff expected-$file -
  done
  refused 400 'a.pdf is a PDF document, which cannot be translated' /translate_file -F 'file=@a.txt;filename=a.pdf' -F target=de
  refused 400 'b.docx' /translate_file -F 'file=@a.txt;filename=b.docx' -F target=de
}

@test "serve: the languages choose the model, its memory and its glossary, and the source is detected" {
  printf 'de\ten\nAus dem Speicher.\tFrom the memory.\n' >both.tsv
  printf 'Ceci est une longue phrase que le serveur doit reconnaître.\tErkannt.\n' >french.tsv
  printf 'seven\tacht\n' >terms.tsv
  fails_with 2 'french.tsv*as in en,de=FILE' nmt-serve --port 0 {en,fr}",de=$MODEL" --memory french.tsv
  serve {en,fr}",de=$MODEL" "de,en=$MODEL" --memory both.tsv --memory fr,de=french.tsv --glossary en,de=terms.tsv
  [[ $(german 'From the memory.') == 'Aus dem Speicher.' && $(german 'One seven.') == *acht* ]]
  answers '.translatedText == "From the memory."' /translate -d 'q=Aus dem Speicher.&source=de&target=en'
  refused 400 "no model translates 'en' to 'ja'; the server has en to de, fr to de, de to en" /translate -d 'q=a&source=en&target=ja'
  [[ ${CLD2-} != 0 ]] || return 0
  answers '.translatedText == "Erkannt." and .detectedLanguage.language == "fr"' /translate -d target=de --data-urlencode "q=$(cut -f 1 french.tsv)"
  answers '.[0].language == "es"' /detect -d 'q=Esta es una frase bastante larga que el servidor tiene que reconocer.'
}

@test "serve: a multilingual model serves all its pairs, as nmt-translate does each" {
  nmt-ckpt import "$ROOT/tests/fixtures/pretrained/nllb" -o nllb
  serve nllb --precision fp32
  answers 'map([.code, .targets]) == [["de", ["en", "fr"]], ["en", ["de", "fr"]], ["fr", ["de", "en"]]]' /languages
  for pair in en,de fr,en; do
    nmt-translate nllb --source-language ${pair%,*} --language ${pair#*,} --precision fp32 <<<'a man' >expected-$pair
    call /translate -d "q=a man&source=${pair%,*}&target=${pair#*,}" | jq --raw-output .translatedText | diff expected-$pair -
  done
}

@test "serve: a paragraph's correction teaches its sentences, and one for a variety serves that alone" {
  serve "en,de=$MODEL" --state state
  answers .success /suggest -d 'q=One two. Four nine.&s=Zwei eins! Neun vier!&source=en&target=de-DE'
  answers .success /suggest -d 'q=One two. Six ten.&s=Zehn sechs. Zwei eins.&source=en&target=de'
  answers .success /suggest -d 'q=Four nine.&s=Schweizer Satz.&source=en&target=de-CH'
  answers .success /suggest -d 'q=Wait 3 days.&s=Warte 3 Tage.&source=en&target=de-CH'
  answers .success /suggest -d 'q=Wait 7 days.&s=Warte eine Woche.&source=en&target=de'
  for _ in before after; do
    answers '.translatedText == "Neun vier! Zwei eins!"' /translate -d 'q=Four nine. One two.&source=en&target=de'
    answers '.translatedText == "Schweizer Satz. Zwei eins! Warte eine Woche."' /translate -d 'q=Four nine. One two. Wait 7 days.&source=en&target=DE_ch'
    kill_server
    serve "en,de=$MODEL" --state state
  done
  [[ $(call '/corrections.tmx?source=en&target=de') != *Schweizer* ]]
  call /corrections.tmx >all.tmx
  nmt-ckpt tag "$MODEL" --langs en,de -o model
  for wanted in 'de:Neun vier!' 'de-CH:Schweizer Satz.'; do
    [[ $(nmt-translate model --memory all.tmx --language "${wanted%:*}" <<<'Four nine.') == "${wanted#*:}" ]]
  done
}

@test "serve: corrections and glossaries count at once, survive a kill, and are exported for training" {
  serve "en,de=$MODEL" --state state
  for correction in Alt. 'Neu <&> 4.'; do
    answers .success /suggest -d 'q=One 4.&source=en&target=de' --data-urlencode "s=$correction"
    [[ $(german 'One 4.') == "$correction" ]]
  done
  answers .success /suggest --json '{"q": "Two\nlines.", "s": "Eine Zeile.", "source": "en", "target": "de"}'
  id=$(call /v2/glossaries -d 'name=g&source_lang=en&target_lang=de&entries_format=csv&entries=seven,"acht"' | jq --raw-output .glossary_id)
  answers '.name == "g" and .dictionaries[0].entry_count == 2' "/v3/glossaries/$id" -X PATCH \
    --json '{"dictionaries": [{"source_lang": "EN", "target_lang": "DE", "entries": "two\tdrei"}]}'
  refused 400 'the glossary line 2 ' /v2/glossaries -d $'name=g&source_lang=en&target_lang=de&entries=a\tb\nc'
  fails_with 1 'in use by another server' nmt-serve --port 0 "en,de=$MODEL" --state state
  kill_server
  serve "en,de=$MODEL" --state state
  [[ $(german 'One 12.') == 'Neu <&> 12.' && $(german $'Two\nlines.') == 'Eine Zeile.' && $(stat -c %a state/state.sqlite) == 600 ]]
  answers '.translations[0].text | contains("acht")' /v2/translate -d "text=One seven.&target_lang=DE&glossary_id=$id"
  [[ $(call "/v2/glossaries/$id/entries") == $'seven\tacht\ntwo\tdrei' ]]
  call "/v3/glossaries/$id" -X DELETE
  refused 404 'no such glossary' /v2/translate -d "text=One.&target_lang=DE&glossary_id=$id"
  call /corrections.tmx -o out.tmx
  xmllint --noout out.tmx
  [[ $(nmt-clean out.tmx) == $'One 4.\tNeu <&> 4.\nTwo lines.\tEine Zeile.' ]]
}

@test "serve: the state of format 1 opens, a newer one is refused, and with none nothing is acknowledged" {
  cp -r "$ROOT/tests/formats/state-v1" state
  serve "en,de=$MODEL" --state state
  [[ $(german 'One two.') == 'Eins, zwei.' ]]
  answers '.glossaries | map([.name, .entry_count]) == [["numbers", 1]]' /v2/glossaries
  kill "$SERVER" && wait "$SERVER"
  printf '\2' | dd of=state/state.sqlite bs=1 seek=63 conv=notrunc status=none
  fails_with 1 'state.sqlite*format 2' nmt-serve --port 0 "en,de=$MODEL" --state state
  serve "en,de=$MODEL"
  refused 403 'start it with --state' /suggest -d 'q=a&s=b&source=en&target=de'
}

@test "serve: a page elsewhere can neither read nor teach, and no text is logged" {
  serve "en,de=$MODEL" --state state
  teach=(/suggest -d 'q=One+two.&s=Secret.&source=en&target=de')
  for header in 'Origin: http://other.example' 'Origin: null' "Origin: ${URL}1" 'Sec-Fetch-Site: same-site'; do
    refused 403 'other sites' "${teach[@]}" -H "$header"
  done
  for name in other.example 127.0.0.1.example localhost.example:80; do refused 403 '--keys' /corrections.tmx -H "Host: $name"; done
  refused 405 'another method' "${teach[@]}" --get
  [[ $(german 'One two.') == 'Zwei eins.' ]]
  answers .success "${teach[@]}" -H "Origin: $URL"
  call / --dump-header head -H 'Sec-Fetch-Site: cross-site' | grep -F '<title>'
  grep -i "^content-security-policy: default-src 'none'" head
  run -1 grep -i access-control head
  printf 'msgid "Secret' >bad.po
  refused 400 'bad.po' /translate_file -F file=@bad.po -F target=de
  [[ $(<server.log) == "nmt-serve: translating en to de at $URL" ]]
}

@test "serve: another address needs keys, and each protocol has its place for one" {
  fails_with 2 'give --keys' nmt-serve "en,de=$MODEL" --host 0.0.0.0 --port 0
  fails_with 1 'has no keys' nmt-serve "en,de=$MODEL" --keys /dev/null
  printf 'first\r\n\n second \n' >keys
  serve "en,de=$MODEL" --keys keys
  fails_with 1 'another --port' nmt-serve "en,de=$MODEL" --port "${URL##*:}"
  for key in '' firs first2; do refused 403 'API key' /translate -d "q=One.&target=de&api_key=$key"; done
  for path in /metrics /corrections.tmx /v2/glossaries; do refused 403 'API key' $path; done
  answers .translatedText /translate -d 'q=One.&target=de&api_key=first' -H 'Host: other.example'
  answers .translations /v2/translate -d 'text=One.&target_lang=DE' -H 'Authorization: DeepL-Auth-Key second'
  answers .translation '/MTRestService/TranslateJson?tokenCode=first&input=One.&srcLangCode=en&trgLangCode=de'
  answers '.status == "ok"' /health
  call /metrics -H 'Authorization: Bearer first' | grep -Fx 'nmt_requests_total{protocol="libretranslate",status="403"} 3'
}

@test "serve: an answer is sent as soon as it is ready" {
  serve "en,de=$MODEL"
  call '/translate?try=[1-20]' -d 'q=One.&source=en&target=de' --write-out '%{stderr}%{time_total}\n' 2>seconds
  sort -n seconds | awk '{ print } NR == 3 { is_quick = $1 < 0.05 } END { exit !is_quick }'
}

@test "serve: a bad request is told why, and the next is answered" {
  serve "en,de=$MODEL"
  refused 400 "lacks 'q'" /translate -d target=de
  refused 400 'no valid JSON*byte 7' /translate --json '{"q": }'
  refused 400 "'q' must be a text" /translate --json '{"q": [["a"]], "target": "de"}'
  refused 400 "'q' is not valid UTF-8" /translate -d 'q=%FF&target=de'
  refused 400 '16 levels' /translate --json "$(printf '[%.0s' {1..99})"
  refused 404 'no such path' /other
  [[ $(german 'One two.') == 'Zwei eins.' ]]
}
