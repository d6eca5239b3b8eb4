#!/usr/bin/env bats
# Apps' strings and subtitles against other parsers.
load needs

judge() { "$("$BATS_TEST_DIRNAME/python.sh")" "$BATS_TEST_DIRNAME/app_files.py" "$BATS_TEST_DIRNAME/../../build/copy-document" "$@"; }

@test "apps: aapt2 reads from a translation what it reads from the source" {
  needs_peer aapt2
  cat >strings.xml <<'END'
<resources xmlns:xliff="urn:oasis:names:tc:xliff:document:1.2">
  <string name="quoted">"  It's  here "</string>
  <string name="escaped">\@home: don\'t
      say \"no\"\n&amp;\u00A0go\u0020</string>
  <string name="styled">Send <b>all <xliff:g id="n">%1$d</xliff:g></b> files</string>
  <string name="html"><![CDATA[A <i>cat\'s</i> toy & more]]></string>
  <string-array name="list"><item>First</item><item>@string/html</item></string-array>
</resources>
END
  judge strings.xml
}

@test "apps: JSON and subtitles change only in their words" {
  printf '%s' '{"a": {"b": ["Say \"caf\u00e9\"\n", "and\/or"]}, "c": "Hi {{name}}"}' >en.json
  printf '%s\r\n' 1 '00:00:01,000 --> 00:00:02,000' '<i>We came home, and</i>' '' \
    2 '00:00:02,000 --> 00:00:04,000' 'it was dark.' '- Was it?' '' >a.srt
  { printf 'WEBVTT\r\n\r\n' && sed 's/,000/.000/g' a.srt; } >a.vtt
  judge en.json a.srt a.vtt
}
