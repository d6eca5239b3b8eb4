#!/usr/bin/env bash
# Answers one request as the Hugging Face hub would, from the folder `hub`, and notes it in `requests`.
# The file `token` demands that token. `break` cuts the next large file short, and `spoil` alters every one.
# `busy` turns the next request away for a second, and `proxy` answers with a page. `commit` names the newest revision;
# an earlier one is in the folder hub-COMMIT.
set -euo pipefail
read -r _ path _
start=0 token='' same=''
while IFS=$': \r' read -r name value && [[ -n $name ]]; do
  [[ ${name,,} != range ]] || start=${value//[^0-9]/}
  [[ ${name,,} != authorization ]] || token=${value#Bearer }
  [[ ${name,,} != if-range ]] || same=${value%$'\r'}
done
revision=${path#*/resolve/} && revision=${revision%%/*}
file=hub
[[ ! -d hub-$revision ]] || file=hub-$revision
file+=${path/resolve\/$revision\//}
echo "${path##*/} $start" >>requests

answer() { printf 'HTTP/1.1 %s\r\n' "$1" && printf '%s\r\n' "${@:2}" 'Connection: close' ''; }

if [[ -f token && ${token%$'\r'} != "$(<token)" ]]; then
  answer '401 Unauthorized' 'X-Error-Message: Ask its owner first' 'Content-Length: 0'
elif [[ -f busy ]]; then
  rm busy && answer '429 Too Many Requests' 'Retry-After: 1' 'Content-Length: 0'
elif [[ -f proxy ]]; then
  answer '200 OK' && printf '\n<!DOCTYPE html>\n<title>Sign in</title>\n'
elif [[ ! -f $file ]]; then
  answer '404 Not Found' 'Content-Length: 0'
else
  size=$(stat --format %s "$file") status='200 OK' tag=\"$(sha256sum <"$file" | cut -c -64)\"
  [[ -z $same || $same == "$tag" ]] || start=0
  headers=("Content-Length: $((size - start))" "ETag: $tag")
  [[ $file == *.json ]] || headers+=("X-Linked-Size: $size" "X-Linked-ETag: $tag")
  [[ ! -f commit ]] || headers+=("X-Repo-Commit: $(<commit)")
  ((start == 0)) || status='206 Partial Content' headers+=("Content-Range: bytes $start-$((size - 1))/$size")
  answer "$status" "${headers[@]}"
  if [[ $file == *.safetensors && -f break ]]; then
    rm break && head -c 5000 "$file"
  elif [[ $file == *.safetensors && -f spoil ]]; then
    tr a b <"$file"
  else
    tail -c +$((start + 1)) "$file"
  fi
fi
