#!/usr/bin/env bats
# HTML and Markdown against html5lib and markdown-it.
load needs

setup_file() { PYTHON=$("$ROOT/tests/peers/python.sh") && export PYTHON; }

copy_document() { "$ROOT/build/copy-document" "$@" >/dev/null; }
same_structure() { "$PYTHON" "$ROOT/tests/peers/markup_structure.py" "$@"; }

copies_and_capitals_agree() {
  local file pairs=()
  for file; do
    copy_document "$file" "${file##*/}"
    cmp "$file" "${file##*/}"
    copy_document "$file" "${file##*/}" de upper
    pairs+=("$file" "${file##*/}")
  done
  same_structure --upper "${pairs[@]}"
}

@test "markup: our own manual keeps its bytes when copied, and its structure in capitals" {
  copies_and_capitals_agree "$ROOT"/{README.md,man/*.md}
}

@test "markup: so do real pages" {
  needs_data documents
  copies_and_capitals_agree "$NMT_DATA"/documents/*.{html,md}
}

@test "markup: the check notices a lost tag, changed code and a dead link" {
  echo $'# One\n*a* `b` [c](#one)' >source.md
  for wrong in $'# One\na `b` [c](#one)' $'# One\n*a* `x` [c](#one)' $'# Eins\n*a* `b` [c](#one)'; do
    echo "$wrong" >wrong.md
    run -1 same_structure source.md wrong.md
    [[ $output == "wrong.md has "* ]]
  done
}
