# Shared by the tests of the formats that nmt-clean reads.

# gives EXPECTED ARGUMENTS...: nmt-clean prints these pairs, written with | between the sides and / between pairs.
gives() {
  local got
  got=$(nmt-clean "${@:2}" | tr '\t' '|' | paste -sd/)
  echo "got: $got"
  [[ $got == "$1" ]]
}

# says PATTERN ARGUMENTS...: nmt-clean succeeds, and its messages match the glob *PATTERN*.
says() {
  local said
  said=$(nmt-clean "${@:2}" 2>&1 >/dev/null)
  echo "said: $said"
  # shellcheck disable=SC2053 # The pattern is meant as a glob.
  [[ $said == *$1* ]]
}

# sheet: prints a worksheet round the rows on standard input.
sheet() {
  echo '<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><sheetData>'
  cat
  echo '</sheetData></worksheet>'
}

# workbook FILE STRINGS SHEET...: packs a file of shared strings, and files that `sheet` wrote, as an .xlsx file.
workbook() {
  local type=http://schemas.openxmlformats.org/officeDocument/2006/relationships folder links='' sheets='' name
  folder=$(mktemp -d -p .)
  mkdir -p "$folder"/xl/{_rels,worksheets}
  cp "$2" "$folder/xl/sharedStrings.xml"
  for name in "${@:3}"; do
    cp "$name" "$folder/xl/worksheets/$name.xml"
    links+="<Relationship Id='$name' Type='$type/worksheet' Target='worksheets/$name.xml'/>"
    sheets+="<sheet name='$name' r:id='$name' state='$([[ $name == hidden ]] && echo hidden || echo visible)'/>"
  done
  links+="<Relationship Id='s' Type='$type/sharedStrings' Target='/xl/sharedStrings.xml'/>"
  echo "<Relationships>$links</Relationships>" >"$folder/xl/_rels/workbook.xml.rels"
  echo "<workbook xmlns:r='$type'><sheets>$sheets</sheets></workbook>" >"$folder/xl/workbook.xml"
  (cd "$folder" && zip -qr - xl) >"$1"
}
