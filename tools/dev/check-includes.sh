#!/usr/bin/env bash
# Checks that each folder of lib/ includes only what lies below it, in the order of nmt-internals(7).
#
#   tools/dev/check-includes.sh [LIB]
# shellcheck source=pipelines/common.bash
source "$(dirname "$(realpath "$0")")/../../pipelines/common.bash"

[[ ${1-} != --help ]] || show_help
cd "${1:-$PIPELINES/../lib}"

# Lowest first. A folder may use those before it.
order='base text markup formats tokenizer score device model checkpoint convert search memory translate prepare server corpus comm telemetry train report cli'
# Not allowed either, although the order would let them.
apart='comm:model'

grep -rnE '^\s*#\s*include "[a-z_]+/' -- * | awk -F '[:"]' -v order="$order" -v apart=" $apart " '
  function refuse(reason) { printf "lib/%s:%s: includes %s, but %s\n", $1, $2, $4, reason; failed = 1 }
  BEGIN { for (i = split(order, names, " "); i > 0; i--) level[names[i]] = i }
  {
    from = $1; sub(/\/.*/, "", from)
    to = $4; sub(/\/.*/, "", to)
    if (!(from in level && to in level)) refuse("check-includes.sh does not know both folders; add the new one to its order")
    else if (level[to] > level[from] || index(apart, " " from ":" to " ")) refuse(from " must not use " to)
    else if (from != "device" && $4 ~ /^device\/(cpu|cuda)\//) refuse("only lib/device may name a back end")
  }
  END { exit failed }' >&2
