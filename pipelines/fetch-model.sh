#!/usr/bin/env bash
# Downloads a translation model from the Hugging Face hub, once, and prints its folder.
#
#   pipelines/fetch-model.sh OWNER/NAME[@REVISION]
#
# It takes only the files that nmt-ckpt import reads, all of one revision: a branch, tag or commit, by default main.
# The same command again resumes a download.
#
#   HF_ENDPOINT   the hub; https://huggingface.co by default
#   HF_TOKEN      for a private or gated model
#   NMT_MODELS    where models are kept; ~/.cache/nmt-tools/models by default
#
# Example:
#   nmt-ckpt import "$(pipelines/fetch-model.sh Helsinki-NLP/opus-mt-en-fr)" -o en-fr.safetensors
# shellcheck source=pipelines/common.bash
source "$(dirname "$(realpath "$0")")/common.bash"

[[ ${1-} != --help && ${1-} != -h ]] || show_help
{ (($# == 1)) && is_hub_name "$1"; } || wrong_usage "give the name of one model, such as Helsinki-NLP/opus-mt-en-fr"
name=${1%@*} revision=main
[[ $1 != *@* ]] || revision=${1#*@}
endpoint=${HF_ENDPOINT:-https://huggingface.co}
folder=$(as_path "${NMT_MODELS:-${XDG_CACHE_HOME:-$HOME/.cache}/nmt-tools/models}")/${1/\//--}
headers=$folder/${PARTIAL}headers
commit=$folder/${PARTIAL}commit

# The last value of a header, over all the answers of a chain of redirections.
header() { sed -n "s/^$1: *\"\{0,1\}\([^\"[:space:]]*\).*/\1/Ip" "$headers" | tail -n 1; }

# The hub's own words for a refusal.
hub_message() { sed -n 's/^x-error-message: *//Ip' "$headers" | tail -n 1 | tr -cd '[:print:]' | cut -c -300; }

# request FILE: goes on with the partial file, and sets `code` to the HTTP status. Returns curl's exit status.
# The token goes through a pipe, as other users can read a command line.
request() {
  local progress=(--silent) same=() tag=$folder/$PARTIAL$1.etag status=0
  # A server sends the rest only of the same file.
  [[ ! -s $tag || ! -s $folder/$PARTIAL$1 ]] || same=(--header "If-Range: $(<"$tag")")
  [[ ! -t 2 || $1 == *.json ]] || progress=(--progress-bar)
  code=$(curl --fail --location "${progress[@]}" --continue-at - --connect-timeout 30 --speed-limit 1 --speed-time 120 \
    --header @<([[ -z ${HF_TOKEN-} ]] || printf 'Authorization: Bearer %s\n' "$HF_TOKEN") \
    "${same[@]}" --dump-header "$headers" --write-out '%{http_code}' --output "$folder/$PARTIAL$1" "${endpoint%/}/$name/resolve/$revision/$1") ||
    status=$?
  [[ $code != 20[06] ]] || sed -n 's/^etag: *\("[^"]*"\).*/\1/Ip' "$headers" | tail -n 1 >"$tag"
  return $status
}

# Whether the file has the size, and for a large one the SHA-256, that the hub gives.
is_whole() {
  local size checksum
  size=$(header x-linked-size)
  size=${size:-$(sed -n 's|^content-range:.*/\([0-9]\+\).*|\1|Ip' "$headers" | tail -n 1)}
  checksum=$(header x-linked-etag)
  [[ -z $size || $size == "$(stat --format %s "$1")" ]] &&
    [[ ! $checksum =~ ^[0-9a-f]{64}$ || $(sha256sum <"$1") == "$checksum"* ]]
}

# A proxy may answer with a page of its own. No file of a model begins so.
is_web_page() { head -c 200 "$1" | tr -d '[:space:]\357\273\277' | grep -aiE '^<(!doctype|html|head|body|!--|\?xml)' >/dev/null; }

# wait_to_retry TRY: for as long as the hub says, in seconds or as a date, or else longer each time.
wait_to_retry() {
  local seconds
  seconds=$(sed -n 's/^retry-after: *//Ip' "$headers" | tail -n 1 | tr -d '\r')
  [[ ! $seconds =~ GMT$ ]] || seconds=$(($(date -d "$seconds" +%s 2>/dev/null || echo 0) - $(date +%s)))
  [[ $seconds =~ ^(0|[1-9][0-9]{0,8})$ ]] || seconds=$((2 ** $1))
  ((seconds <= 600)) || die "the hub asks for a pause of $seconds s (HTTP $code); run the command again after that"
  say "the hub is busy (HTTP $code); waiting $seconds s"
  sleep "$seconds"
}

# fetch FILE: returns 1 if the model has no such file.
fetch() {
  local partial=$folder/$PARTIAL$1 status code problem try
  [[ ! -f $folder/$1 ]] || return 0
  for try in 1 2 3 4; do
    status=0
    request "$1" || status=$?
    [[ $code != 404 && $status != 37 ]] || return 1 # 37 is a missing file under a file: URL
    if [[ $code == 40[13] ]]; then
      problem=$(hub_message)
      problem="the hub refuses $name (HTTP $code${problem:+: $problem}); check the name"
      [[ -z ${HF_TOKEN-} ]] || die "$problem, and that the account of HF_TOKEN may read the model"
      die "$problem, or for a private or gated model set HF_TOKEN"
    fi
    [[ $code != @(429|50[0234]) || $try == 4 ]] || wait_to_retry $try
    ((status != 23)) || die "cannot write to $folder; free some space, or set NMT_MODELS"
    problem="curl's status $status, HTTP $code"
    if ((status == 0)) && [[ $code != 416 ]]; then
      problem="its size or checksum is wrong"
      if is_web_page "$partial"; then
        problem="a web page came in its place, perhaps from a proxy"
      elif is_whole "$partial"; then
        mv -T -- "$partial" "$folder/$1" || exit 1
        say "fetched $1, $(stat --format %s "$folder/$1" | numfmt --to si --suffix B)"
        return 0
      fi
    fi
    # What is there is kept only after a break in the connection. 33 is a server that cannot resume.
    [[ $status != 0 && $status != 33 && $code != 416 ]] || rm -f -- "$partial"
  done
  die "cannot download $1 of $name from $endpoint ($problem); check the network, and run the command again to resume"
}

fetch_weights() {
  local file shard
  for file in model.safetensors pytorch_model.bin; do
    ! fetch $file || return 0
    fetch $file.index.json || continue
    while IFS= read -r shard; do
      [[ $shard =~ ^[A-Za-z0-9_][A-Za-z0-9_.-]*$ ]] || die "$folder/$file.index.json names a file outside the model's folder"
      fetch "$shard" || die "$name lacks $shard, which its index names"
    done < <(grep -o "\"[^\"]*\.${file##*.}\"" "$folder/$file.index.json" | tr -d '"' | sort -u)
    return 0
  done
  die "$name has no weights for PyTorch; choose a model that transformers can load"
}

# The answer for config.json names its commit. Every other file is then taken from that, after a break too.
fetch_config() {
  [[ ! -s $commit ]] || revision=$(<"$commit")
  [[ -f $commit ]] || rm -f "$folder/config.json"
  [[ ! -f $folder/config.json ]] || return 0
  fetch config.json || die "$endpoint has no model $1; check the name"
  header x-repo-commit | grep -Ex '[0-9a-f]{40}' >"$commit" || true
  [[ ! -s $commit ]] || revision=$(<"$commit")
}

if [[ ! -f $folder/.complete ]]; then
  command -v curl >/dev/null || die "curl is needed to download $name; install it, or give a folder that has the model"
  mkdir -p "$folder"
  exec 9<"$folder"
  flock 9 || true # Another download of this model goes first.
  say "downloading $name to $folder"
  fetch_config "$1"
  for file in generation_config.json tokenizer_config.json special_tokens_map.json added_tokens.json tokenizer.json \
    vocab.json spiece.model sentencepiece.bpe.model source.spm target.spm; do
    fetch $file || true
  done
  fetch_weights
  rm -f "$folder/$PARTIAL"*
  touch "$folder/.complete"
fi
printf '%s\n' "$folder"
