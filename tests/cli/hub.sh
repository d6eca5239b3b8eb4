#!/usr/bin/env bash
# Answers one request as the Hugging Face hub would, from the folder `hub`, and notes it in `requests`.
# The file `token` demands that token. `break` cuts the next large file short, and `spoil` alters every one.
set -euo pipefail
read -r _ path _
start=0 token=''
while IFS=$': \r' read -r name value && [[ -n $name ]]; do
  [[ ${name,,} != range ]] || start=${value//[^0-9]/}
  [[ ${name,,} != authorization ]] || token=${value#Bearer }
done
file=hub${path/resolve\/main\//}
echo "${path##*/} $start" >>requests

answer() { printf 'HTTP/1.1 %s\r\n' "$1" && printf '%s\r\n' "${@:2}" 'Connection: close' ''; }

if [[ -f token && ${token%$'\r'} != "$(<token)" ]]; then
  answer '401 Unauthorized' 'Content-Length: 0'
elif [[ ! -f $file ]]; then
  answer '404 Not Found' 'Content-Length: 0'
else
  size=$(stat --format %s "$file") status='200 OK'
  headers=("Content-Length: $((size - start))" "X-Linked-Size: $size" "X-Linked-ETag: \"$(sha256sum <"$file" | cut -c -64)\"")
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
