# Shared by the checks of nmt-serve: starts a server on a free port of this machine, and calls it.
# The model says English numbers in German, last first.
# shellcheck disable=SC2034 # The tests use it.
MODEL=$ROOT/tests/fixtures/backward.safetensors

# serve ARGUMENT...: sets SERVER and URL.
serve() {
  : >server.log
  nmt-serve --port 0 --threads 1 "$@" 2>server.log 3>&- &
  SERVER=$! URL=''
  while [[ -z $URL ]] && kill -0 $SERVER; do sleep 0.02 && URL=$(sed -n 's/.* at \(http:.*\)/\1/p' server.log); done
  [[ -n $URL ]] || { cat server.log && false; }
}

kill_server() { kill -KILL "$SERVER" && { wait "$SERVER" || true; }; }

teardown() { [[ -z ${SERVER-} ]] || kill_server 2>/dev/null || true; }

# call PATH [CURL FLAG]...: prints the body, and fails unless it has a good status.
call() { curl --silent --show-error --noproxy '*' --fail-with-body "$URL$1" "${@:2}"; }

# answers FILTER PATH [CURL FLAG]...: the JSON of a good answer passes jq's filter.
answers() { call "${@:2}" | tee /dev/stderr | jq --exit-status "$1"; }

# refused STATUS PATTERN PATH [CURL FLAG]...: the answer has that status, and a message that matches *PATTERN*.
refused() {
  local said
  said=$(curl --silent --show-error --noproxy '*' --write-out ' %{http_code}' "$URL$3" "${@:4}")
  echo "$said"
  # shellcheck disable=SC2053 # The pattern is meant as a glob.
  [[ ${said##* } == "$1" && $(jq --raw-output 'select(.error == .message).error' <<<"${said% *}") == *$2* ]]
}

# german TEXT: its translation.
german() { call /translate --data-urlencode "q=$1" -d source=en -d target=de | jq --raw-output .translatedText; }
