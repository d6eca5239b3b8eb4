# Notices a file or model that is named as in the last call, but has other content. DIR/.checksums keeps the record.
# shellcheck disable=SC2154,SC2034 # The recipes set `dir`, and the callers use `named` and `changed`.

# The tools' flags that name an input. nmt-train itself refuses other content for --data.
INPUT_FLAGS=(-m --model --trusted --glossary --memory --terms --ensemble --compare --source --config --valid)

# Sets `named` to the inputs that these flags for a tool name.
find_named_inputs() {
  local word flag previous=''
  named=()
  for word; do
    for flag in "${INPUT_FLAGS[@]}"; do
      [[ $previous != "$flag" ]] || named+=("$word")
      [[ $word != "$flag"=* ]] || named+=("${word#*=}")
    done
    previous=$word
  done
}

# Of a file, or of what the tools read in a folder: a Hugging Face model, shards, a recipe's model, or checkpoints.
checksum_of() {
  local file files=("$1")
  if [[ -f $1/config.json ]]; then
    files=("$1"/*.{json,safetensors,bin,model,spm})
  elif [[ -f $1/manifest.json || -f $1/model.safetensors ]]; then
    files=("$1"/{manifest.json,model.safetensors})
  elif [[ -d $1 ]]; then
    files=("$1"/{,run/}ckpt-*.safetensors)
  fi
  # Sorted by their sums, as the order of names depends on the locale.
  for file in "${files[@]}"; do [[ ! -f $file ]] || cksum <"$file"; done | LC_ALL=C sort | cksum | cut -d ' ' -f 1
}

declare -A checksums=()

# compare_contents USE INPUT...: sets `changed` to an input whose content is not what was recorded for this use, if any.
# One that has no record, as in a folder of an older release, counts as unchanged. So does one that is gone.
compare_contents() {
  local input key sum
  changed='' checksums=()
  [[ ! -f $dir/.checksums ]] || while read -r sum key; do checksums[$key]=$sum; done <"$dir/.checksums"
  for input in "${@:2}"; do
    [[ -e $input ]] || continue
    key="$1 $(LC_ALL=C printf %q "$input")" sum=$(checksum_of "$input")
    [[ ${checksums[$key]-$sum} == "$sum" ]] || changed=$input
    checksums[$key]=$sum
  done
}

# Records what compare_contents has seen. Call it only once nothing is left that came of the old contents.
record_contents() { ((${#checksums[@]} == 0)) || into "$dir/.checksums" print_checksums; }

print_checksums() {
  local key
  for key in "${!checksums[@]}"; do printf '%s %s\n' "${checksums[$key]}" "$key"; done
}
