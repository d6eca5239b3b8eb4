# Bash completion for the tool that this file is named after. It asks the tool's --help, so it has no list to keep.

# These read a help text. An option's line starts with its names, then its value. A further option may follow a wide gap.
_nmt_options() { sed -nE 's/^ {1,12}(-[a-z], *)?(--?[a-z].*)/\2/p'; }
_nmt_subcommands() { sed -nE '/^subcommands:/I,/^$/s/^  ([a-z])/\1/p'; }

_nmt_complete() {
  local tool=${1/#\~\//$HOME/} word=$2 before=$3 help subcommands chosen words=''
  [[ ${tool##*/} != nmt-pipeline || " ${COMP_WORDS[*]:0:COMP_CWORD} " != *' -- '* ]] || tool=${tool%pipeline}train
  help=$("$tool" --help 2>/dev/null </dev/null) || return 0
  subcommands=$(_nmt_subcommands <<<"$help")
  if [[ -n $subcommands ]]; then
    chosen=$(first=${COMP_WORDS[1]} awk '$1 == ENVIRON["first"] { named = $1 } /the default/ { usual = $1 }
      END { print named ? named : usual }' <<<"$subcommands")
    [[ -z $chosen ]] || help=$("$tool" "$chosen" --help 2>/dev/null </dev/null)
  fi
  if [[ $word == -* ]]; then
    words=$(_nmt_options <<<"$help" | grep -oE '(^|  )--[a-z][a-z0-9-]*')
  elif ((COMP_CWORD == 1)); then
    words=$(cut -d ' ' -f 1 <<<"$subcommands")
  elif [[ $before == --* ]]; then
    words=$(_nmt_options <<<"$help" | flag=$before awk '$1 == ENVIRON["flag"] && $2 ~ /\|/ { sub(/=.*/, "", $2); print $2 }' |
      tr '|' '\n' | grep -v '[A-Z]')
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -F _nmt_complete "${BASH_SOURCE[0]##*/}"
