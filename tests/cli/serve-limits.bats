#!/usr/bin/env bats
# nmt-serve's limits: of sizes, connections, requests in hand, and patience.
load helpers
load serve

# at_work COUNT: waits until that many other requests are being answered.
at_work() {
  for _ in {1..500}; do
    if call /metrics | grep -x "nmt_requests_at_work $(($1 + 1))"; then return; fi
    sleep 0.02
  done
  false
}

# connect: sets SOCKET to a new connection's descriptor.
connect() { exec {SOCKET}<>"/dev/tcp/127.0.0.1/${URL##*:}"; }

# begin PATH LENGTH [HEADER]...: connects, and sends the head of a request.
begin() { connect && printf '%s\r\n' "POST $1 HTTP/1.1" 'Host: localhost' "Content-Length: $2" "${@:3}" '' >&"$SOCKET"; }

# is_told STATUS: it comes within 5 seconds, on the last connection.
is_told() {
  local line
  read -r -t 5 -u "$SOCKET" line && echo "$line" && [[ $line == "HTTP/1.1 $1 "* ]]
}

@test "serve: each path has its limit of size, however the body is sent" {
  serve "en,de=$MODEL"
  head -c 5000000 /dev/zero | tr '\0' a >huge
  for how in 'Expect:' 'Transfer-Encoding: chunked'; do
    refused 413 '4 MiB' /translate --json @huge -H "$how"
    refused 413 '4 MiB' /translate -F 'q=<huge' -F target=de -H "$how"
    refused 413 '16 KiB' /languages -F 'q=<huge' -H "$how"
  done
  refused 413 '16 KiB' /health -X GET -d "q=$(head -c 17000 huge)"
  for path in /translate_file /v2/document; do
    refused 400 "lacks 'target" $path -F file=@huge
    refused 413 '32 MiB' $path -F q=a -H 'Content-Length: 999999999' --max-time 5
  done
  [[ $(german 'One two.') == 'Zwei eins.' ]]
}

@test "serve: a wrong key is refused before the body, and bodies with no key so far leave room for the others" {
  echo secret >keys
  serve "en,de=$MODEL" --keys keys
  begin /translate 1000 'Authorization: Bearer wrong'
  is_told 403
  begin '/translate?api_key=wrong' 1000
  is_told 403
  answers .translatedText /translate -d 'q=One.&target=de&api_key=secret' --user 'name:for a proxy'
  upload=(/translate_file 32000000 'Content-Type: multipart/form-data; boundary=part')
  begin "${upload[@]}" 'Expect: 100-continue'
  is_told 100
  for _ in 1 2; do
    begin "${upload[@]}"
    { printf -- '--part\r\nContent-Disposition: form-data; name="file"\r\n\r\n' && head -c 31000000 /dev/zero; } >&"$SOCKET"
  done
  begin "${upload[@]}" 'Expect: 100-continue'
  is_told 429
  begin "${upload[@]}" 'Expect: 100-continue' 'Authorization: Bearer secret'
  is_told 100
  answers .translatedText /translate -d 'q=One.&target=de&api_key=secret'
}

@test "serve: a connection over the limit is told so, until another has gone" {
  serve "en,de=$MODEL"
  for _ in {1..511}; do connect; done
  answers '.status == "ok"' /health
  connect
  refused 429 '512 connections' /health
  exec {SOCKET}>&-
  answers '.status == "ok"' /health --retry 2
}

@test "serve: silent and slow clients hold up no other, and are dropped after 10 seconds" {
  serve "en,de=$MODEL"
  start=$SECONDS sockets=()
  connect && sockets+=("$SOCKET")
  connect && sockets+=("$SOCKET") && printf 'GET /health HTTP/1.1\r\nX-Slow: ' >&"$SOCKET"
  begin /translate 1000 && sockets+=("$SOCKET")
  for _ in {1..7}; do
    sleep 1
    for socket in "${sockets[@]:1}"; do printf a >&"$socket"; done
  done
  [[ $(german 'One two.') == 'Zwei eins.' ]]
  for socket in "${sockets[@]}"; do run -1 read -r -t 0 -u "$socket"; done
  for socket in "${sockets[@]}"; do timeout 10 cat <&"$socket"; done
  ((SECONDS - start >= 10 && SECONDS - start < 15))
}

@test "serve: a short request does not wait behind many that are longer" {
  serve "en,de=$MODEL"
  printf '%s\n' {One,Two,Six,Ten,Four}\ {one,two,six,ten,four}\ {one,two,six,ten}\ {one,two,six,ten}\ {two,six,ten}. |
    jq --raw-input --slurp --compact-output '{q: ., source: "en", target: "de"}' >medium
  body=$(<medium) sockets=()
  for _ in {1..120}; do begin /translate ${#body} && sockets+=("$SOCKET"); done
  for socket in "${sockets[@]}"; do printf %s "$body" >&"$socket"; done
  at_work 32
  [[ $(german 'One two.') == 'Zwei eins.' ]]
  answered=$(call /metrics | sed -n 's/^nmt_requests_total{protocol="libretranslate",status="200"} //p')
  echo "$answered are answered" && ((answered < 30))
}

@test "serve: too many long requests are refused, those of clients that go are dropped, and TERM finishes the rest" {
  serve "en,de=$MODEL"
  many() { jq --null-input "{q: [range($1) | \"One two six ten four nine.\"], target: \"de\"}"; }
  many 90000 >long
  clients=()
  for _ in {1..8}; do
    curl --silent --noproxy '*' "$URL/translate" --json @long >/dev/null 3>&- &
    clients+=($!)
  done
  at_work 8
  refused 429 'too many requests' /translate --json @long
  [[ $(german 'One two.') == 'Zwei eins.' ]]
  kill "${clients[@]}"
  at_work 0
  call /metrics | grep -Fx 'nmt_requests_total{protocol="libretranslate",status="499"} 8'
  many 4000 >long
  call /translate --json @long >out 3>&- &
  at_work 1
  kill "$SERVER" && wait "$SERVER" && wait $!
  jq --exit-status '.translatedText | length == 4000 and (unique | length == 1)' out
}
