#!/usr/bin/env bash
# Translates real gettext catalogues, and counts the entries that msgfmt -c accepts. It fails unless it accepts all.
#
#   tests/bench/catalogues.sh MODEL [FILE.po | FILE.mo]... [-- NMT-TRANSLATE FLAGS]
#
# By default it takes the German catalogues of five programs from /usr/share/locale. Their translations are emptied
# first. The fuzzy marks are cleared before the check, which would otherwise skip every entry.
# shellcheck source=pipelines/common.bash
source "$(dirname "$0")/../../pipelines/common.bash"

[[ ${1-} != --help ]] || show_help
(($# >= 1)) || wrong_usage "give a model"
need_tools
model=$1 files=()
shift
while [[ ${1---} != -- ]]; do files+=("$1") && shift; done
((${#files[@]} > 0)) || files=(/usr/share/locale/de/LC_MESSAGES/{grep,sed,findutils,Linux-PAM,gdk-pixbuf}.mo)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export LC_ALL=C.UTF-8

# A compiled catalogue has lost its flags, without which msgfmt checks no format. So each message with a % gets one.
emptied() {
  local compiled=0
  [[ $1 != *.mo ]] || compiled=1
  if ((compiled)); then msgunfmt "$1"; else msgattrib --no-obsolete --clear-fuzzy "$1"; fi | msgconv --to-code UTF-8 |
    awk -v RS= -v ORS='\n\n' -v compiled=$compiled 'NR == 1 { print; next } !/msgid "translator.credits"/ {
      sub(/\nmsgstr.*/, "")
      print (compiled && /%/ && !/^#,/ ? "#, c-format\n" : "") $0 (/\nmsgid_plural/ ? "\nmsgstr[0] \"\"\nmsgstr[1] \"\"" : "\nmsgstr \"\"")
    }'
}

# counted PATTERN FILE: the number in the first group of a pattern, or 0.
counted() { sed -nE "s/$1/\1/p" "$2" | tr -d , | grep . || echo 0; }

printf '| catalogue | entries | with formats | pass msgfmt -c | left empty | seconds |\n|---|---|---|---|---|---|\n'
status=0
for file in "${files[@]}"; do
  emptied "$file" >"$work/empty.po"
  entries=$(($(grep -c '^msgid ' "$work/empty.po") - 1))
  SECONDS=0
  nmt-translate "$model" "$work/empty.po" -o "$work/filled.po" "${@:2}" 2>"$work/summary" || die "$(<"$work/summary")"
  msgattrib --clear-fuzzy "$work/filled.po" | msgfmt --check --statistics -o /dev/null - 2>"$work/verdict" ||
    die "$file: $(<"$work/verdict")"
  passed=$(counted '^([0-9]+) translated.*' "$work/verdict")
  ((passed == entries)) || status=1
  echo "| ${file##*/} | $entries | $(grep -cP '^#,(.*,)? (?!no-)[a-z-]+-format' "$work/empty.po") | $passed |" \
    "$(counted '.*; left ([0-9,]+) empty.*' "$work/summary") | $SECONDS |"
done
exit $status
