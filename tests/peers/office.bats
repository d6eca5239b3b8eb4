#!/usr/bin/env bats
# Word documents and presentations, as python-docx and python-pptx see them. NMT_MODEL may name a model into German.
load needs

setup_file() {
  PYTHON=$("$ROOT/tests/peers/python.sh")
  export PYTHON
}

judge() { "$PYTHON" "$ROOT/tests/peers/office_documents.py" "$@"; }

# copy_all FOLDER [LANGUAGE [upper]]: into out/.
copy_all() {
  mkdir -p out
  for file in "$1"/*.{docx,pptx}; do "$ROOT/build/copy-document" "$file" "out/${file##*/}" "${@:2}"; done >segments
}

# With a language, even a paragraph that has not changed is written anew.
keeps_all_of() {
  copy_all "$1"
  judge same "$1" out
  copy_all "$1" de
  judge same "$1" out
  copy_all "$1" de upper
  judge upper "$1" out
  run ! judge same "$1" out
}

@test "office: what the Python libraries write keeps its text and its formats, and all its text is found" {
  mkdir in
  judge make in
  keeps_all_of in
  for text in 'start the machine' 'really green' 'Twelve apples' 'our customers' 'Speak slowly' 'we have sold'; do
    grep -q "$text" segments
  done
  run ! grep 'Click to edit' segments
}

@test "office: real documents keep their text and their formats" {
  needs_data documents
  keeps_all_of "$NMT_DATA/documents"
}

@test "office: real documents keep their structure with a real model" {
  needs_data documents
  [[ -n ${NMT_MODEL:-} ]] || skip "NMT_MODEL is not set"
  mkdir out
  for file in "$NMT_DATA"/documents/*.{docx,pptx}; do nmt-translate "$NMT_MODEL" "$file" -o "out/${file##*/}"; done
  judge structure "$NMT_DATA/documents" out
}
